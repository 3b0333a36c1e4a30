use std::collections::HashMap;

use smallvec::SmallVec;

use crate::thread::RawHandle;

/// Beyond this many parties, searching them all would show.
const FEW: usize = 8;

/// What makes accesses: a stream, a lane of a capture, or a node of a graph.
pub(crate) trait Identity: Clone + PartialEq {
    /// A number that no other party has at the same time.
    fn key(&self) -> usize;
}

impl Identity for usize {
    fn key(&self) -> usize {
        *self
    }
}

impl<T> Identity for RawHandle<*mut T> {
    fn key(&self) -> usize {
        self.0.addr()
    }
}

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
pub(crate) struct Accesses<Party> {
    entries: SmallVec<[Entry<Party>; 1]>,
    /// Present if there are more than a [few](FEW) entries.
    crowd: Option<Box<Crowd>>,
}

/// Keeps a read as cheap among thousands of readers as among two.
#[derive(Debug)]
struct Crowd {
    /// Where each party's entry is.
    places: HashMap<usize, usize>,
    /// How many parties have written. Their entries come first.
    writers: usize,
    /// How many requests to prune are passed over, which spreads the cost of the next.
    unpruned: usize,
}

#[derive(Debug)]
struct Entry<Party> {
    party: Party,
    last_use: u64,
    /// Zero if the party has only read.
    last_write: u64,
}

impl<Party> Default for Accesses<Party> {
    fn default() -> Self {
        Self {
            entries: SmallVec::new(),
            crowd: None,
        }
    }
}

impl<Party: Identity> Accesses<Party> {
    /// The work that `access` must come after.
    #[inline]
    pub(crate) fn conflicts(&self, access: Access) -> impl Iterator<Item = (&Party, u64)> {
        let candidates = match (&self.crowd, access) {
            (Some(crowd), Access::Read) => &self.entries[..crowd.writers],
            _ => &self.entries,
        };
        candidates.iter().filter_map(move |entry| {
            let number = match access {
                Access::Read => entry.last_write,
                Access::Write => entry.last_use,
            };
            (number != 0).then_some((&entry.party, number))
        })
    }

    /// Whether there are too many parties to look at them all for each access.
    #[inline]
    pub(crate) fn is_crowded(&self) -> bool {
        self.crowd.is_some()
    }

    pub(crate) fn parties(&self) -> impl Iterator<Item = &Party> {
        self.entries.iter().map(|entry| &entry.party)
    }

    /// Records an access that is ordered after its [conflicts](Self::conflicts), and so can stand
    /// in for them.
    #[inline]
    pub(crate) fn supersede(&mut self, party: &Party, number: u64, access: Access) {
        self.add(party, number, access);
        if access == Access::Write && self.entries.len() > 1 {
            self.retain(|entry| entry.party == *party);
        }
    }

    /// Records an access and forgets nothing.
    #[inline]
    pub(crate) fn add(&mut self, party: &Party, number: u64, access: Access) {
        let written = if access == Access::Write { number } else { 0 };
        if self.is_crowded() {
            return self.add_to_crowd(party, number, written);
        }
        match self.entries.iter_mut().find(|entry| entry.party == *party) {
            Some(entry) => entry.advance(number, written),
            None => {
                self.entries.push(Entry {
                    party: party.clone(),
                    last_use: number,
                    last_write: written,
                });
                if self.entries.len() > FEW {
                    self.count_crowd();
                }
            }
        }
    }

    #[inline(never)]
    fn add_to_crowd(&mut self, party: &Party, number: u64, written: u64) {
        let (entries, Some(crowd)) = (&mut self.entries, &mut self.crowd) else {
            return;
        };
        let place = *crowd.places.entry(party.key()).or_insert_with(|| {
            entries.push(Entry {
                party: party.clone(),
                last_use: 0,
                last_write: 0,
            });
            entries.len() - 1
        });
        entries[place].advance(number, written);
        if written != 0 && place >= crowd.writers {
            entries.swap(place, crowd.writers);
            for place in [place, crowd.writers] {
                crowd.places.insert(entries[place].party.key(), place);
            }
            crowd.writers += 1;
        }
    }

    /// Moves on the numbers of a party that is already listed.
    #[inline]
    pub(crate) fn advance(&mut self, is_party: impl Fn(&Party) -> bool, used: u64, written: u64) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| is_party(&entry.party)) {
            entry.advance(used, written);
        }
        if self.is_crowded() {
            self.count_crowd();
        }
    }

    /// Forgets the parties whose last use is `finished`. Of a crowd, it does so only now and then.
    #[inline]
    pub(crate) fn prune(&mut self, finished: impl Fn(&Party, u64) -> bool) {
        match &mut self.crowd {
            Some(crowd) if crowd.unpruned > 0 => crowd.unpruned -= 1,
            _ if self.entries.len() > 1 => {
                self.retain(|entry| !finished(&entry.party, entry.last_use))
            }
            _ => {}
        }
    }

    fn retain(&mut self, keep: impl Fn(&Entry<Party>) -> bool) {
        self.entries.retain(|entry| keep(entry));
        if self.is_crowded() {
            self.entries.shrink_to_fit();
            self.count_crowd();
        }
    }

    /// Makes `crowd` fit the entries.
    #[cold]
    fn count_crowd(&mut self) {
        let entries = &mut self.entries;
        self.crowd = (entries.len() > FEW).then(|| {
            entries.sort_by_key(|entry| entry.last_write == 0);
            Box::new(Crowd {
                places: entries
                    .iter()
                    .map(|entry| entry.party.key())
                    .zip(0..)
                    .collect(),
                writers: entries.partition_point(|entry| entry.last_write != 0),
                unpruned: entries.len(),
            })
        });
    }
}

impl<Party> Entry<Party> {
    #[inline]
    fn advance(&mut self, used: u64, written: u64) {
        self.last_use = self.last_use.max(used);
        self.last_write = self.last_write.max(written);
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Read, Write};
    use super::*;

    impl Identity for char {
        fn key(&self) -> usize {
            *self as usize
        }
    }

    /// The reference keeps every party's numbers in a table, and forgets them at once.
    #[test]
    fn a_crowd_has_the_conflicts_that_a_table_has() {
        use rand::{RngExt, SeedableRng};

        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        let (mut accesses, mut table) = (Accesses::<usize>::default(), [(0, 0); 60]);
        let (mut finished, mut crowded_steps) = (0, 0);
        for number in 1..20_000 {
            let party = random.random_range(0..table.len());
            match random.random_range(0..100) {
                0 => {
                    accesses.supersede(&party, number, Write);
                    table.fill((0, 0));
                    table[party] = (number, number);
                }
                1..6 => {
                    accesses.add(&party, number, Write);
                    table[party] = (number, number);
                }
                6 => finished = random.random_range(finished..number),
                _ => {
                    accesses.supersede(&party, number, Read);
                    table[party].0 = number;
                }
            }
            accesses.prune(|_, used| used <= finished);
            crowded_steps += usize::from(accesses.is_crowded());
            for access in [Read, Write] {
                let is_pending = |&(_, number): &(usize, u64)| number > finished;
                let found = accesses
                    .conflicts(access)
                    .map(|(&party, number)| (party, number));
                let mut found = Vec::from_iter(found.filter(is_pending));
                found.sort_unstable();
                let last = |(used, written)| if access == Read { written } else { used };
                let expected = table.map(last).into_iter().enumerate().filter(is_pending);
                assert_eq!(found, Vec::from_iter(expected));
            }
        }
        assert!((5_000..19_000).contains(&crowded_steps), "{crowded_steps}");
    }

    #[test]
    fn readers_that_have_finished_do_not_pile_up() {
        let mut accesses = Accesses::default();
        for party in 0..10_000usize {
            accesses.supersede(&party, 1, Read);
            accesses.prune(|&other, _| other + 100 < party);
            assert!(accesses.parties().count() <= 203);
        }
    }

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
