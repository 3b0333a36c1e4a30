use smallvec::SmallVec;

/// How work touches memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// The last write of one resource and every read since, by the party that made them.
///
/// A party's own work runs in the order of its numbers, which start at 1.
#[derive(Debug)]
pub(crate) struct Accesses<Party>(SmallVec<[Entry<Party>; 1]>);

#[derive(Debug)]
struct Entry<Party> {
    party: Party,
    last_use: u64,
    /// Zero if the party has only read.
    last_write: u64,
}

impl<Party> Default for Accesses<Party> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<Party: Clone + PartialEq> Accesses<Party> {
    /// The work that `access` must come after.
    #[inline]
    pub(crate) fn conflicts(&self, access: Access) -> impl Iterator<Item = (&Party, u64)> {
        self.0.iter().filter_map(move |entry| {
            let number = match access {
                Access::Read => entry.last_write,
                Access::Write => entry.last_use,
            };
            (number != 0).then_some((&entry.party, number))
        })
    }

    pub(crate) fn parties(&self) -> impl Iterator<Item = &Party> {
        self.0.iter().map(|entry| &entry.party)
    }

    /// Records an access that is ordered after its [conflicts](Self::conflicts), and so can stand
    /// in for them.
    #[inline]
    pub(crate) fn supersede(&mut self, party: &Party, number: u64, access: Access) {
        self.add(party, number, access);
        if access == Access::Write && self.0.len() > 1 {
            self.0.retain(|entry| entry.party == *party);
        }
    }

    /// Records an access and forgets nothing.
    #[inline]
    pub(crate) fn add(&mut self, party: &Party, number: u64, access: Access) {
        let written = if access == Access::Write { number } else { 0 };
        match self.0.iter_mut().find(|entry| entry.party == *party) {
            Some(entry) => {
                entry.last_use = entry.last_use.max(number);
                entry.last_write = entry.last_write.max(written);
            }
            None => self.0.push(Entry {
                party: party.clone(),
                last_use: number,
                last_write: written,
            }),
        }
    }

    /// Moves on the numbers of a party that is already listed.
    #[inline]
    pub(crate) fn advance(&mut self, is_party: impl Fn(&Party) -> bool, used: u64, written: u64) {
        if let Some(entry) = self.0.iter_mut().find(|entry| is_party(&entry.party)) {
            entry.last_use = entry.last_use.max(used);
            entry.last_write = entry.last_write.max(written);
        }
    }

    /// Forgets the parties whose last use is `finished`.
    #[inline]
    pub(crate) fn prune(&mut self, finished: impl Fn(&Party, u64) -> bool) {
        if self.0.len() > 1 {
            self.0
                .retain(|entry| !finished(&entry.party, entry.last_use));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Read, Write};
    use super::*;

    fn conflicts(accesses: &Accesses<char>, access: Access) -> Vec<(char, u64)> {
        accesses
            .conflicts(access)
            .map(|(party, number)| (*party, number))
            .collect()
    }

    #[test]
    fn a_write_follows_every_reader_and_a_read_only_the_writer() {
        let mut accesses = Accesses::default();
        accesses.supersede(&'a', 1, Write);
        accesses.supersede(&'b', 4, Read);
        accesses.supersede(&'a', 2, Read);
        assert_eq!(conflicts(&accesses, Read), [('a', 1)]);
        assert_eq!(conflicts(&accesses, Write), [('a', 2), ('b', 4)]);

        accesses.supersede(&'c', 9, Write);
        assert_eq!(conflicts(&accesses, Write), [('c', 9)]);
    }

    #[test]
    fn an_unordered_write_keeps_the_others_and_never_moves_back() {
        let mut accesses = Accesses::default();
        accesses.add(&'a', 5, Write);
        accesses.add(&'b', 2, Write);
        accesses.add(&'a', 3, Write);
        assert_eq!(conflicts(&accesses, Read), [('a', 5), ('b', 2)]);
    }
}
