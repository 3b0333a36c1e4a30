//! Advice on managed memory. Nothing migrates here, but what was set can be read back, by page.

use std::collections::BTreeMap;
use std::ops::Range;

use super::PAGE;
use crate::sync::Mutex;
use crate::topology::{Agent, AgentHandle};

/// Each entry holds from its address up to the next entry.
static RUNS: Mutex<BTreeMap<u64, Attributes>> = Mutex::new(BTreeMap::new());

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Attributes {
    pub(crate) coarse_grained: bool,
    pub(crate) read_only: bool,
    pub(crate) read_mostly: bool,
    pub(crate) preferred_location: AgentHandle,
    pub(crate) prefetch_location: AgentHandle,
    pub(crate) access: BTreeMap<Agent, Access>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Migrating,
    InPlace,
}

fn pages(start: u64, len: u64) -> Range<u64> {
    start / PAGE * PAGE..start.saturating_add(len).saturating_add(PAGE - 1) / PAGE * PAGE
}

fn at(runs: &BTreeMap<u64, Attributes>, address: u64) -> Attributes {
    let run = runs.range(..=address).next_back();
    run.map(|(_, attributes)| attributes.clone())
        .unwrap_or_default()
}

/// Applies `change` to every page of the `len` bytes at `start`.
pub(crate) fn update(start: u64, len: u64, change: impl Fn(&mut Attributes)) {
    let pages = pages(start, len);
    let mut runs = RUNS.lock();
    for edge in [pages.start, pages.end] {
        let attributes = at(&runs, edge);
        runs.insert(edge, attributes);
    }
    runs.range_mut(pages.clone())
        .for_each(|(_, attributes)| change(attributes));

    let edges = Vec::from_iter(runs.range(pages.start..=pages.end).map(|(&edge, _)| edge));
    for edge in edges {
        if edge > 0 && at(&runs, edge - 1) == runs[&edge] {
            runs.remove(&edge);
        }
    }
}

/// What `read` gives for the `len` bytes at `start`, if it is the same for every page.
pub(crate) fn uniform<T: PartialEq>(
    start: u64,
    len: u64,
    read: impl Fn(&Attributes) -> T,
) -> Option<T> {
    let pages = pages(start, len);
    let runs = RUNS.lock();
    let first = read(&at(&runs, pages.start));
    let mut rest = runs.range(pages);
    rest.all(|(_, attributes)| read(attributes) == first)
        .then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_holds_for_its_pages_and_leaves_nothing_once_undone() {
        let read = |page, count| uniform(page * PAGE, count * PAGE, |a| a.read_mostly);
        update(10 * PAGE + 1, PAGE, |a| a.read_mostly = true);
        let answers = [read(9, 1), read(10, 2), read(11, 2), read(12, 1)];
        assert_eq!(answers, [Some(false), Some(true), None, Some(false)]);

        update(PAGE, 100 * PAGE, |a| *a = Attributes::default());
        assert!(RUNS.lock().is_empty());
    }
}
