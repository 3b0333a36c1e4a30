use std::collections::HashMap;
use std::collections::hash_map::Entry as MapEntry;
use std::sync::Arc;

use crate::order::{Mark, Resource, Role, Use};
use crate::sys::hipGraphNode_t;
use crate::thread::Handle;
use crate::{HipFunction, LaunchArgs};

/// Names a resource for as long as a graph retains it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ResourceId(usize);

impl ResourceId {
    pub(super) fn of(resource: &Arc<Resource>) -> Self {
        Self(Arc::as_ptr(resource).addr())
    }
}

type Key = (ResourceId, Role);

/// What a graph's nodes use, which it retains and is ordered by.
#[derive(Default)]
pub(super) struct Contents {
    uses: HashMap<Key, Entry>,
    kernels: HashMap<Handle<hipGraphNode_t>, KernelNode>,
    /// Work outside the graph that a captured wait named.
    pub(super) after: Vec<Mark>,
    /// Whether a node waits on another party.
    pub(super) stalls: bool,
}

struct Entry {
    resource: Arc<Resource>,
    /// Only a kernel node's uses are ever taken back.
    count: usize,
}

struct KernelNode {
    function: HipFunction,
    uses: Vec<Key>,
}

impl Contents {
    /// However the graph uses its own buffers, they are its to fill.
    fn key(&self, used: Use<'_>) -> Key {
        let id = ResourceId::of(used.resource);
        (
            id,
            if self.uses.contains_key(&(id, Role::Fill)) {
                Role::Fill
            } else {
                used.role
            },
        )
    }

    pub(super) fn add(&mut self, used: Use<'_>) {
        let entry = self.uses.entry(self.key(used));
        entry
            .or_insert_with(|| Entry {
                resource: used.resource.clone(),
                count: 0,
            })
            .count += 1;
    }

    pub(super) fn inherit_waits(&mut self, child: &Self) {
        self.after.extend_from_slice(&child.after);
        self.stalls |= child.stalls;
    }

    /// Says that `node` runs `launch`, whose uses have been added, and no longer what it ran before.
    pub(super) fn set_kernel(&mut self, node: hipGraphNode_t, launch: &LaunchArgs<'_>) {
        let uses = launch.uses().map(|used| self.key(used)).collect();
        let previous = self.kernels.insert(
            Handle(node),
            KernelNode {
                function: launch.function().clone(),
                uses,
            },
        );
        for key in previous.into_iter().flat_map(|kernel| kernel.uses) {
            if let MapEntry::Occupied(mut entry) = self.uses.entry(key) {
                entry.get_mut().count -= 1;
                if entry.get().count == 0 {
                    entry.remove();
                }
            }
        }
    }

    pub(super) fn function(&self, node: hipGraphNode_t) -> Option<&HipFunction> {
        self.kernels
            .get(&Handle(node))
            .map(|kernel| &kernel.function)
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = Use<'_>> + Clone {
        self.uses
            .iter()
            .map(|((_, role), entry)| entry.resource.use_as(*role))
    }

    /// The graph's own buffer `id`, if nothing else refers to it any more and it was not leaked.
    pub(super) fn abandoned(&self, id: ResourceId) -> Option<&Arc<Resource>> {
        self.uses
            .get(&(id, Role::Fill))
            .map(|entry| &entry.resource)
            .filter(|resource| Arc::strong_count(resource) == 1 && !resource.is_disowned())
    }
}
