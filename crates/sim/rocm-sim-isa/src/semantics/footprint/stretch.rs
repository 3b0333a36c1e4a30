//! Consecutive instructions whose registers can be followed in one go.

use std::collections::BTreeMap;

use super::{Footprint, Register};

/// Registers in a [`Group`]. At a byte for each, they fill one of the host's vectors.
pub(crate) const GROUP_LEN: usize = 16;

/// Consecutive instructions of a block, which either all only compute or all do more.
pub(crate) struct Stretch {
    pub(crate) footprints: Box<[Footprint]>,
    /// The registers that they use, if they only compute.
    pub(crate) groups: Option<Box<[Group]>>,
}

/// What a stretch does with consecutive registers. Each has a byte of all ones or all zeros in both masks.
#[derive(Debug, Default)]
pub(crate) struct Group {
    /// Its place among the groups of all registers.
    pub(crate) index: usize,
    /// Those that are read before the stretch writes them.
    pub(crate) inputs: [u8; GROUP_LEN],
    pub(crate) outputs: [u8; GROUP_LEN],
}

impl Stretch {
    /// Divides the `footprints` of a block.
    pub(crate) fn all_of(
        footprints: impl Iterator<Item = Footprint>,
        is_wave64: bool,
    ) -> Box<[Self]> {
        let (mut footprints, mut all) = (footprints.peekable(), Vec::new());
        while let Some(computes) = footprints.peek().map(|first| first.role.only_computes()) {
            let is_alike = |next: &Footprint| next.role.only_computes() == computes;
            let footprints = Box::from_iter(std::iter::from_fn(|| footprints.next_if(is_alike)));
            let groups = computes.then(|| groups(&footprints, is_wave64));
            all.push(Self { footprints, groups });
        }
        all.into()
    }
}

fn groups(footprints: &[Footprint], is_wave64: bool) -> Box<[Group]> {
    fn of(groups: &mut BTreeMap<usize, Group>, register: usize) -> (&mut Group, usize) {
        let index = register / GROUP_LEN;
        let group = groups.entry(index).or_default();
        group.index = index;
        (group, register % GROUP_LEN)
    }

    let mut groups = BTreeMap::new();
    for footprint in footprints {
        let (first, second) = &footprint.assignments;
        let assignments = || first.iter().chain(second);
        for source in assignments().flat_map(|assignment| assignment.sources) {
            let (group, byte) = of(&mut groups, source.index());
            group.inputs[byte] |= !group.outputs[byte];
        }
        for assignment in assignments() {
            let flags = assignment.flag_registers(is_wave64).into_iter().flatten();
            for register in assignment.results().chain(flags.map(Register::index)) {
                let (group, byte) = of(&mut groups, register);
                group.outputs[byte] = u8::MAX;
            }
        }
    }
    groups.into_values().collect()
}
