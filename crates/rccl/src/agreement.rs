//! Checks that the operations of a group match each other, as far as one group shows it.

use std::collections::HashMap;
use std::ptr;

use crate::guard::{HandleGuard, position};
use crate::operation::{Kind, Operation};
use crate::{Comm, Error, Result};

/// Returns, for each guard, how many collectives its rank will have queued after the group.
pub(crate) fn check(guards: &[HandleGuard<'_>], operations: &[Operation<'_>]) -> Result<Vec<u64>> {
    for guard in guards {
        check_sends_to_self(guard.comm, operations)?;
    }

    // The nth collective of one rank meets the nth of every other, whichever groups they are in.
    let mut counts = Vec::from_iter(guards.iter().map(|guard| guard.locked.state().collectives));
    let mut earliest = HashMap::new();
    for this in operations.iter().filter(|this| this.call.is_collective()) {
        let at = position(guards, this.comm);
        counts[at] += 1;
        if guards.len() == 1 || guards[at].locked.state().has_raw_calls {
            continue;
        }
        let meeting = (this.comm.place.world, counts[at]);
        let other = *earliest.entry(meeting).or_insert(this);
        if other.call != this.call {
            let description = format!("{}, but {}", describe(other), describe(this));
            return Err(Error::Mismatch { description });
        }
    }
    Ok(counts)
}

/// RCCL copies what a rank sends itself straight into the matching buffer, whatever its size.
fn check_sends_to_self(comm: &Comm, operations: &[Operation<'_>]) -> Result<()> {
    let sizes = |kind| {
        let matches =
            move |this: &&Operation<'_>| ptr::eq(this.comm, comm) && this.call.kind == kind;
        operations
            .iter()
            .filter(matches)
            .map(|this| this.call.count)
    };
    let peer = comm.rank();
    let (sent, received) = (sizes(Kind::Send { peer }), sizes(Kind::Recv { peer }));
    if sent.clone().eq(received.clone()) {
        return Ok(());
    }
    let description = format!(
        "in one group, rank {peer} sends itself {:?} bytes and receives {:?}",
        Vec::from_iter(sent),
        Vec::from_iter(received),
    );
    Err(Error::Mismatch { description })
}

fn describe(Operation { comm, call, .. }: &Operation<'_>) -> String {
    let (rank, kind, count, data_type) = (comm.rank(), call.kind, call.count, call.data_type);
    format!("rank {rank} calls {kind:?} with {count} of {data_type:?}")
}
