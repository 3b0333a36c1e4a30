use std::collections::HashMap;

use super::contents::ResourceId;
use crate::order::{Access, Accesses, Identity, Role, Use};

/// How the parts of one graph, its nodes or its lanes, have touched each resource.
pub(crate) struct Ledger<Party>(HashMap<ResourceId, Entry<Party>>);

struct Entry<Party> {
    accesses: Accesses<Party>,
    /// A module's kernels, which count for more once one of its globals is handed out.
    kernels: Vec<(Party, u64)>,
    /// What `accesses` has all of those as.
    kernel_access: Option<Access>,
}

impl<Party> Default for Ledger<Party> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Party: Identity> Ledger<Party> {
    fn entry(&mut self, used: Use<'_>) -> &mut Entry<Party> {
        let entry = self.0.entry(ResourceId::of(used.resource));
        entry.or_insert_with(|| Entry {
            accesses: Accesses::default(),
            kernels: Vec::new(),
            kernel_access: None,
        })
    }

    /// The work that `used` must come after.
    pub(crate) fn conflicts(&mut self, used: Use<'_>) -> Vec<(Party, u64)> {
        let entry = self.0.get_mut(&ResourceId::of(used.resource));
        let (Some(access), Some(entry)) = (used.access(), entry) else {
            return Vec::new();
        };
        if let Some(now) = used.resource.kernel_access()
            && entry.kernel_access.replace(now) != Some(now)
        {
            for (party, number) in &entry.kernels {
                entry.accesses.add(party, *number, now);
            }
        }
        let conflicts = entry.accesses.conflicts(access);
        conflicts
            .map(|(party, number)| (party.clone(), number))
            .collect()
    }

    /// Records a use, and returns the accesses to add it to if it needs ordering.
    pub(crate) fn note(
        &mut self,
        party: &Party,
        number: u64,
        used: Use<'_>,
    ) -> Option<(&mut Accesses<Party>, Access)> {
        let (access, entry) = (used.access(), self.entry(used));
        if used.role == Role::Execute && access != Some(Access::Write) {
            entry.kernels.push((party.clone(), number));
        }
        Some((&mut entry.accesses, access?))
    }
}
