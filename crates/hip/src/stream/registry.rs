use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::stream::{HipStream, Ownership, Spent};
use crate::Result;
use crate::device::{Context, per_device};
use crate::order::{Mark, Spare, Timeline};
use crate::result;
use crate::sys::{self, hipStream_t};
use crate::thread::{RawHandle, lock};

/// How many helpers are kept. Others are dropped, and so become spare streams.
const HELPERS: usize = 16;

/// A stream of our own, on which callbacks wait for another stream without holding it up.
struct Helper {
    stream: Arc<HipStream>,
    /// The id of that stream's timeline, and the last number that has been waited for.
    follows: (u64, u64),
}

/// The streams of a device.
#[derive(Default)]
pub(crate) struct Streams {
    by_raw: Mutex<HashMap<RawHandle<hipStream_t>, Weak<HipStream>>>,
    /// The latest last.
    helpers: Mutex<VecDeque<Helper>>,
    default: OnceLock<Arc<HipStream>>,
}

per_device!(pub(crate) streams: Streams);

impl Streams {
    /// The one [`HipStream`] of `raw`.
    pub(super) fn adopt(
        &self,
        context: Context,
        raw: hipStream_t,
        ownership: Ownership,
    ) -> Arc<HipStream> {
        let mut by_raw = lock(&self.by_raw);
        if let Some(stream) = by_raw.get(&RawHandle(raw)).and_then(Weak::upgrade) {
            return stream;
        }
        let stream = HipStream::new(Timeline::new(context, raw), ownership);
        if !matches!(ownership, Ownership::Created(_)) {
            stream.timeline.expose();
        }
        context.timelines().add(stream.timeline.clone());
        by_raw.insert(RawHandle(raw), Arc::downgrade(&stream));
        stream
    }

    /// Notes that the [`HipStream`] of `raw` is being dropped. Another may have taken its place already.
    pub(super) fn forget(&self, raw: hipStream_t) {
        let (mut by_raw, raw) = (lock(&self.by_raw), RawHandle(raw));
        if by_raw.get(&raw).is_some_and(|old| old.strong_count() == 0) {
            by_raw.remove(&raw);
        }
    }

    /// A dropped stream that has finished its work, or else a new one.
    pub(super) fn create(&self, context: Context, priority: i32) -> Result<Arc<HipStream>> {
        context.bind_to_thread()?;
        let is_at_rest = |tail: &Mark| tail.timeline.is_at_rest();
        let spare = context
            .deferred()
            .reclaim::<Spent>(Spare::Stream { priority }, is_at_rest);
        let raw = match spare {
            Some(spent) => spent.into_raw(),
            None => {
                context.with_room(|| result::stream::create(sys::hipStreamNonBlocking, priority))?
            }
        };
        let stream = self.adopt(context, raw, Ownership::Created(priority));
        context.deferred().relieve(context).map(|()| stream)
    }

    pub(super) fn default_stream(&self, context: Context) -> &Arc<HipStream> {
        self.default
            .get_or_init(|| self.adopt(context, std::ptr::null_mut(), Ownership::Borrowed))
    }

    /// The stream of `timeline`, unless that is borrowed or has been dropped.
    pub(crate) fn owner_of(&self, timeline: &Timeline) -> Option<Arc<HipStream>> {
        let raw = RawHandle(timeline.raw());
        let stream = lock(&self.by_raw).get(&raw)?.upgrade();
        stream.filter(|stream| stream.ownership != Ownership::Borrowed)
    }

    /// A stream for this thread alone, whose work so far waits for nothing later than `mark`.
    pub(crate) fn take_helper(&self, mark: &Mark) -> Result<Arc<HipStream>> {
        let is_behind = |Helper { follows, .. }: &Helper| {
            follows.0 == mark.timeline.id && follows.1 <= mark.number
        };
        let found = {
            let mut helpers = lock(&self.helpers);
            let place = helpers.iter().rposition(is_behind);
            place.and_then(|place| helpers.remove(place))
        };
        found.map_or_else(|| self.create(mark.timeline.context, 0), |it| Ok(it.stream))
    }

    /// Keeps a helper that has been made to wait for `mark`.
    pub(crate) fn return_helper(&self, stream: Arc<HipStream>, mark: &Mark) {
        let (mut helpers, follows) = (lock(&self.helpers), (mark.timeline.id, mark.number));
        helpers.push_back(Helper { stream, follows });
        if helpers.len() > HELPERS {
            helpers.pop_front();
        }
    }

    pub(crate) fn drop_helpers(&self) {
        lock(&self.helpers).clear();
    }
}
