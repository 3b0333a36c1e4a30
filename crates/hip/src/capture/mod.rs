//! Recording a thread's work as a graph, in place of running it.
//!
//! A [`Capture`] belongs to the thread that began it, and spreads to each stream that the thread gives
//! work. A stream's part is a [`Lane`]. Lanes number their work as timelines do, and the same rule of
//! conflicts that makes one stream wait for another here adds an edge between nodes. What the nodes use
//! goes into the [`Contents`], which the graph keeps alive and declares at each launch.

mod buffers;
mod contents;
mod copy;
mod exclusion;
mod lane;
mod ledger;
mod open;
mod raw_graph;
mod recording;
mod turn;

pub(crate) use self::buffers::Position;
pub(crate) use self::contents::Contents;
pub use self::copy::queue_copy;
pub(crate) use self::lane::{CapturedPoint, Lane, draw_into_own_capture, note_raw_use};
pub(crate) use self::ledger::Ledger;
pub(crate) use self::open::{Capture, captured_stream};
pub(crate) use self::raw_graph::RawGraph;
pub(crate) use self::turn::Turn;
pub(crate) use crate::order::permit::{NoCaptures, is_anyone_capturing, relax_if_anyone_captures};
