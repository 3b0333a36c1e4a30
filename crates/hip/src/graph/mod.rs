//! Graphs: work that is described once and launched many times.

mod builder;
mod capturing;
mod chain;
mod executable;
mod node;
mod numbering;
mod stage;
mod template;

pub use self::builder::GraphBuilder;
pub use self::capturing::{CaptureMode, CaptureStatus};
pub use self::executable::HipGraph;
pub use self::node::{GraphNode, NodeKind};
