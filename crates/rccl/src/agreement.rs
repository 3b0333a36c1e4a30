//! Checks that the operations of a group match each other, as far as one group shows it.

use std::collections::HashMap;

use crate::guard::{HandleGuard, position};
use crate::operation::{Kind, Operation};
use crate::{Comm, Error, Result};

/// Returns, for each guard, how many collectives its rank will have queued after the group.
pub(crate) fn check(
    guards: &[HandleGuard<'_>],
    operations: &[Operation<'_>],
) -> Result<Vec<Option<u64>>> {
    guards
        .iter()
        .try_for_each(|guard| check_sends_to_self(guard.comm, operations))?;

    // The nth collective of one rank meets the nth of every other, whichever groups they are in.
    let mut counts: Vec<_> = guards.iter().map(|guard| guard.usage.collectives).collect();
    let mut earliest = HashMap::new();
    for this in operations
        .iter()
        .filter(|operation| operation.call.is_collective())
    {
        let Some(count) = &mut counts[position(guards, this.comm)] else {
            continue;
        };
        *count += 1;
        if guards.len() == 1 {
            continue;
        }
        let other = *earliest
            .entry((this.comm.place.world, *count))
            .or_insert(this);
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
        let own = operations
            .iter()
            .filter(|operation| std::ptr::eq(operation.comm, comm));
        own.filter(move |operation| operation.call.kind == kind)
            .map(|operation| operation.call.count)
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
    let (rank, kind, count) = (comm.rank(), call.kind, call.count);
    format!(
        "rank {rank} calls {kind:?} with {count} of {:?}",
        call.data_type
    )
}
