use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry as MapEntry;
use std::sync::Arc;

use crate::order::{Mark, Resource, Role, Use};
use crate::sys::hipGraphNode_t;
use crate::thread::RawHandle;

/// Names a resource for as long as a graph retains it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ResourceId(usize);

impl ResourceId {
    pub(crate) fn of(resource: &Arc<Resource>) -> Self {
        Self(Arc::as_ptr(resource).addr())
    }
}

type Key = (ResourceId, Role);

/// What a graph's nodes use, which it retains and is ordered by.
#[derive(Default)]
pub(crate) struct Contents {
    /// The allocator's record of the graph's buffers, which a layer above this one defines. It comes first,
    /// since it must be dropped while they are still retained.
    pub(crate) memory: Option<Arc<dyn Any + Send + Sync>>,
    uses: HashMap<Key, Entry>,
    /// Buffers whose memory has gone on to others. They are kept so that no other resource gets their id.
    retired: Vec<Arc<Resource>>,
    kernels: HashMap<RawHandle<hipGraphNode_t>, KernelNode>,
    /// Work outside the graph that a captured wait named.
    pub(crate) after: Vec<Mark>,
    /// Whether a node waits on another party.
    pub(crate) stalls: bool,
}

struct Entry {
    resource: Arc<Resource>,
    /// Only a kernel node's uses are ever taken back.
    count: usize,
}

struct KernelNode {
    /// The `HipFunction`, which a layer above this one defines.
    function: Box<dyn Any + Send + Sync>,
    uses: Vec<Key>,
}

impl Contents {
    pub(crate) fn with_memory(memory: impl Any + Send + Sync) -> Self {
        Self {
            memory: Some(Arc::new(memory)),
            ..Self::default()
        }
    }

    /// However the graph uses its own buffers, they are its to fill.
    fn key(&self, used: Use<'_>) -> Key {
        let id = ResourceId::of(used.resource);
        let is_own = self.uses.contains_key(&(id, Role::Fill));
        (id, if is_own { Role::Fill } else { used.role })
    }

    pub(crate) fn add(&mut self, used: Use<'_>) {
        let (key, resource) = (self.key(used), used.resource.clone());
        let entry = self.uses.entry(key).or_insert(Entry { resource, count: 0 });
        entry.count += 1;
    }

    pub(crate) fn inherit_waits(&mut self, child: &Self) {
        self.after.extend_from_slice(&child.after);
        self.stalls |= child.stalls;
    }

    /// Says that `node` runs `function`, whose `uses` have been added, and no longer what it ran before.
    pub(crate) fn set_kernel<'u>(
        &mut self,
        node: hipGraphNode_t,
        function: &(impl Any + Clone + Send + Sync),
        uses: impl Iterator<Item = Use<'u>>,
    ) {
        let uses = uses.map(|used| self.key(used)).collect();
        let function = Box::new(function.clone());
        let kernel = KernelNode { function, uses };
        let previous = self.kernels.insert(RawHandle(node), kernel);
        for key in previous.into_iter().flat_map(|kernel| kernel.uses) {
            if let MapEntry::Occupied(mut entry) = self.uses.entry(key) {
                entry.get_mut().count -= 1;
                if entry.get().count == 0 {
                    entry.remove();
                }
            }
        }
    }

    pub(crate) fn function<F: Any>(&self, node: hipGraphNode_t) -> Option<&F> {
        self.kernels.get(&RawHandle(node))?.function.downcast_ref()
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = Use<'_>> + Clone {
        self.uses
            .iter()
            .map(|((_, role), entry)| entry.resource.use_as(*role))
    }

    /// Stops ordering launches by a buffer of the graph's own, which the program has dropped.
    pub(crate) fn retire(&mut self, buffer: &Arc<Resource>) {
        let entry = self.uses.remove(&(ResourceId::of(buffer), Role::Fill));
        self.retired.extend(entry.map(|entry| entry.resource));
    }
}
