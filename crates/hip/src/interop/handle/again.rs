//! Repeating a library's call at the least cost.

use super::{Library, Locked};
use crate::order::{Role, Use};
use crate::sys::hipStream_t;
use crate::thread::{Restriction, restricted};
use crate::{HipView, HipViewMut, capture};

impl<L: Library> Locked<'_, L> {
    /// Like naming two inputs and an output in [`work`](Self::work) and submitting that. With their number
    /// fixed, the compiler makes it one straight line. `None`, with nothing done, if one is another device's.
    #[doc(hidden)]
    #[inline(always)]
    pub fn submit_again(
        &self,
        [a, b]: [HipView<'_, u8>; 2],
        output: HipViewMut<'_, u8>,
        queue: impl FnOnce(hipStream_t) -> Result<(), L::Error>,
    ) -> Option<Result<(), L::Error>> {
        let timeline = &self.stream().timeline;
        let workspace = self.workspace().as_view().region();
        let in_workspace = if workspace.len == 0 {
            Role::Keep
        } else {
            Role::Write
        };
        let uses = [
            a.region().use_as(Role::Read),
            b.region().use_as(Role::Read),
            output.region().use_as(Role::Write),
            self.library().resource.use_as(Role::Write),
            workspace.use_as(in_workspace),
        ];
        let is_local = |used: &Use<'_>| std::ptr::eq(used.resource.context, timeline.context);
        // The handle and its workspace are always the stream's device's.
        if !uses[..3].iter().all(is_local) {
            return None;
        }
        // `one_call` sets only a device that has others beside it. Here that call must also report an
        // earlier fault, after which hipBLASLt would end the process.
        if timeline.has_the_only_device
            && let Err(error) = timeline.context.bind_to_thread()
        {
            return Some(Err(error.into()));
        }
        let mut failure = None;
        let opened = timeline.one_call(
            uses.iter().copied(),
            #[inline(always)]
            |raw, _| {
                let _relaxed = capture::relax_if_anyone_captures()?;
                let queued = restricted(
                    Restriction::Submit,
                    #[inline(always)]
                    || queue(raw),
                );
                if let Err(error) = queued {
                    failure = Some(error);
                }
                Ok(())
            },
        );
        Some(match opened {
            Ok(()) => failure.map_or(Ok(()), Err),
            Err(error) => Err(error.into()),
        })
    }
}
