//! Runs a graph's branches one after another, where HIP would crash on them.
//!
//! HIP gives the branches new streams, and skips any that shares a hardware queue with the launching
//! stream. It has only one to spare, and runs off the end of its list if two do. Which queue a stream gets
//! depends on all that the process has created and destroyed, so no branch is safe.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::fault::Fault;
use crate::sys::{hipGraph_t, hipGraphExec_t, hipGraphNode_t};
use crate::{HipVersion, Result, result};

/// Seen in 6.4.3, and not in 7.2.4.
pub(super) const TOO_FEW_STREAMS: Fault = Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 2));

type Edge = (hipGraphNode_t, hipGraphNode_t);

/// Instantiates `graph` as a chain. The graph itself keeps its edges.
///
/// HIP keeps to one stream only if the chain starts at the oldest node, which must therefore be a root.
///
/// # Safety
///
/// The graph must be alive, and not in use on another thread.
pub(super) unsafe fn instantiate(graph: hipGraph_t) -> Result<hipGraphExec_t> {
    // SAFETY: the caller has the graph alive and to itself, and all the edges join its own nodes.
    unsafe {
        let replace = |old: &[Edge], new: &[Edge]| {
            old.iter()
                .try_for_each(|&(from, to)| result::graph::remove_edge(graph, from, to))?;
            new.iter()
                .try_for_each(|&(from, to)| result::graph::add_edge(graph, from, to))
        };
        let edges = result::graph::edges(graph)?;
        let order = in_order(&result::graph::nodes(graph)?, &edges);
        let chain = Vec::from_iter(order.windows(2).map(|pair| (pair[0], pair[1])));
        if HashSet::<_>::from_iter(&edges) == HashSet::from_iter(&chain) {
            return result::graph::instantiate(graph);
        }
        replace(&edges, &chain)?;
        let exec = result::graph::instantiate(graph);
        replace(&chain, &edges).and(exec)
    }
}

/// The nodes, each after all that it depends on.
fn in_order(nodes: &[hipGraphNode_t], edges: &[Edge]) -> Vec<hipGraphNode_t> {
    let (mut successors, mut unmet) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, usize>::new());
    for &(from, to) in edges {
        successors.entry(from).or_default().push(to);
        *unmet.entry(to).or_default() += 1;
    }
    let roots = nodes
        .iter()
        .copied()
        .filter(|node| !unmet.contains_key(node));
    let (mut ready, mut order) = (VecDeque::from_iter(roots), Vec::new());
    while let Some(node) = ready.pop_front() {
        order.push(node);
        for next in successors.remove(&node).unwrap_or_default() {
            let left = unmet.entry(next).or_default();
            *left -= 1;
            ready.extend((*left == 0).then_some(next));
        }
    }
    order
}
