//! Finds the repeated node numbers that a [`Turn`] could not prevent.

use std::collections::HashSet;

use super::template::Template;
use crate::capture::Turn;
use crate::sys::hipGraphDebugDotFlags;
use crate::{CaptureError, Result};

const NO_DETAILS: hipGraphDebugDotFlags = hipGraphDebugDotFlags(0);

/// Fails if two nodes of `graph` have one number.
pub(super) fn check(graph: &Template) -> Result<()> {
    if Turn::may_have_raced() && repeats_a_node(&graph.to_dot(NO_DETAILS)?) {
        return Err(CaptureError::Misnumbered.into());
    }
    Ok(())
}

/// HIP shows the numbers only in a drawing, which declares each node as `"graph_1_node_7"[…]`.
fn repeats_a_node(dot: &str) -> bool {
    let declared = dot.lines().filter_map(|line| {
        let quoted = line.trim_start().strip_prefix("\"graph_")?;
        let (name, rest) = quoted.split_once('"')?;
        rest.starts_with('[').then_some(name)
    });
    let mut seen = HashSet::new();
    !declared.into_iter().all(|name| seen.insert(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HipContext;

    #[test]
    fn a_number_that_is_used_twice_shows_in_hips_drawing() -> Result<()> {
        let stream = HipContext::new(0)?.new_stream()?;
        let mut x = stream.alloc_zeros::<u32>(1)?;
        let graph = stream.capture(|| (0..3).try_for_each(|value| stream.fill(&mut x, value)))?;
        let dot = graph.template.to_dot(NO_DETAILS)?;
        assert!(!repeats_a_node(&dot), "{dot}");

        let edge = dot.lines().find_map(|line| line.trim().split_once(" -> "));
        let (from, to) = edge.expect("the fills depend on each other");
        let to = &to[..=to.rfind('"').unwrap()];
        assert!(repeats_a_node(&dot.replace(to, from)), "{dot}");
        Ok(())
    }
}
