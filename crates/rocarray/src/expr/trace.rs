//! Turns one run of a closure into a list of operations.
//!
//! The closure is run on the host at every call, with an [`Expr`](super::Expr) for each parameter. Each operation
//! on those adds a [`Node`] to the thread's trace. The nodes say what the kernel is. The plain numbers that
//! the closure mixed in are kept apart, as arguments for it.

use std::cell::RefCell;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::Op;
use crate::scalar::Type;
use crate::{Error, Result};

/// One operation. What its `operands` are depends on the [`Op`]; for most they are earlier nodes.
#[derive(Debug, Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub(crate) struct Node {
    pub(crate) op: Op,
    /// The type of its result.
    pub(crate) ty: Type,
    pub(crate) operands: [u32; 3],
}

/// A function: its operations in order, ending with an [`Op::Return`] for each result.
#[derive(Debug, Clone, Default)]
pub(crate) struct Traced {
    pub(crate) nodes: SmallVec<[Node; 16]>,
    pub(crate) scalars: SmallVec<[u64; 4]>,
}

impl Traced {
    /// The function that returns its first parameter, a record of these types.
    pub(crate) fn identity(types: impl IntoIterator<Item = Type, IntoIter: Clone>) -> Self {
        let fields = types.into_iter().zip(0..);
        let node = |op, ty, operands| Node { op, ty, operands };
        let parameters = (fields.clone()).map(|(ty, field)| node(Op::Parameter, ty, [0, field, 0]));
        let returns = fields.map(|(ty, field)| node(Op::Return, ty, [field, 0, 0]));
        Self {
            nodes: parameters.chain(returns).collect(),
            scalars: SmallVec::new(),
        }
    }

    pub(crate) fn result_types(&self) -> impl Iterator<Item = Type> + Clone {
        let last_operation = self.nodes.iter().rposition(|node| node.op != Op::Return);
        let returns = &self.nodes[last_operation.map_or(0, |last| last + 1)..];
        returns.iter().map(|node| node.ty)
    }
}

/// Names a node of one trace of this thread.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Handle {
    trace: u64,
    node: u32,
    ty: Type,
    thread: PhantomData<*const ()>,
}

/// The trace that is being recorded. A closure that itself makes a call starts another inside it.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// Zero outside all closures.
    trace: u64,
    first_node: usize,
    first_scalar: usize,
    has_stray: bool,
}

#[derive(Default)]
struct Recorder {
    frame: Frame,
    traces: u64,
    nodes: Vec<Node>,
    scalars: Vec<u64>,
}

thread_local! {
    static RECORDER: RefCell<Recorder> = RefCell::default();
}

/// `None` while the thread is ending.
#[inline]
fn with_recorder<R>(action: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    RECORDER.try_with(|it| action(&mut it.borrow_mut())).ok()
}

impl Recorder {
    #[inline]
    fn operands_from(&mut self, handles: &[Handle]) -> [u32; 3] {
        let mut operands = [0; 3];
        for (operand, handle) in operands.iter_mut().zip(handles) {
            self.frame.has_stray |= handle.trace != self.frame.trace;
            *operand = handle.node;
        }
        operands
    }
}

impl Handle {
    /// Outside a trace nothing is recorded, and the handle is a stray in every trace.
    #[inline]
    fn record(op: Op, ty: Type, operands: impl FnOnce(&mut Recorder) -> [u32; 3]) -> Self {
        let place = with_recorder(|recorder| {
            let Frame { trace, .. } = recorder.frame;
            let node = (recorder.nodes.len() - recorder.frame.first_node) as u32;
            if trace != 0 {
                let operands = operands(recorder);
                recorder.nodes.push(Node { op, ty, operands });
            }
            (trace, node)
        });
        let (trace, node) = place.unwrap_or_default();
        Self {
            trace,
            node,
            ty,
            thread: PhantomData,
        }
    }

    pub(super) fn operation(op: Op, ty: Type, operands: &[Self]) -> Self {
        Self::record(op, ty, |recorder| recorder.operands_from(operands))
    }

    pub(super) fn parameter(ty: Type, argument: u32, field: u32) -> Self {
        Self::record(Op::Parameter, ty, |_| [argument, field, 0])
    }

    pub(super) fn constant(ty: Type, word: u64) -> Self {
        Self::record(Op::Constant, ty, |_| [word as u32, (word >> 32) as u32, 0])
    }

    pub(super) fn scalar(ty: Type, word: u64) -> Self {
        Self::record(Op::Scalar, ty, |recorder| {
            let slot = recorder.scalars.len() - recorder.frame.first_scalar;
            recorder.scalars.push(word);
            [slot as u32, 0, 0]
        })
    }

    pub(super) fn ty(self) -> Type {
        self.ty
    }
}

/// What a traced function can return.
pub(crate) trait Results: Sized {
    fn for_each(self, visit: &mut impl FnMut(Handle));

    fn handles(self) -> SmallVec<[Handle; 8]> {
        let mut handles = SmallVec::new();
        self.for_each(&mut |handle| handles.push(handle));
        handles
    }
}

macro_rules! results {
    ($($T:ident $field:tt),*) => {
        impl<$($T: Results),*> Results for ($($T,)*) {
            #[inline]
            fn for_each(self, visit: &mut impl FnMut(Handle)) {
                $(self.$field.for_each(visit);)*
            }
        }
    };
}

for_tuples!(results);

/// An open trace. Dropping it goes back to the one around it, also if the closure panics.
struct Tracing {
    outer: Frame,
}

impl Tracing {
    #[inline]
    fn begin() -> Option<Self> {
        with_recorder(|recorder| {
            recorder.traces += 1;
            let frame = Frame {
                trace: recorder.traces,
                first_node: recorder.nodes.len(),
                first_scalar: recorder.scalars.len(),
                has_stray: false,
            };
            let outer = std::mem::replace(&mut recorder.frame, frame);
            Self { outer }
        })
    }

    #[inline]
    fn end(self, traced: &mut Traced) -> Result<()> {
        let has_stray = with_recorder(|recorder| {
            let frame = recorder.frame;
            traced
                .nodes
                .extend_from_slice(&recorder.nodes[frame.first_node..]);
            traced
                .scalars
                .extend_from_slice(&recorder.scalars[frame.first_scalar..]);
            frame.has_stray
        });
        match has_stray {
            Some(false) => Ok(()),
            _ => Err(Error::StrayExpr),
        }
    }
}

impl Drop for Tracing {
    fn drop(&mut self) {
        with_recorder(|recorder| {
            let inner = std::mem::replace(&mut recorder.frame, self.outer);
            recorder.nodes.truncate(inner.first_node);
            recorder.scalars.truncate(inner.first_scalar);
        });
    }
}

/// Records what `body` computes.
#[inline]
pub(crate) fn trace<R: Results>(body: impl FnOnce() -> R) -> Result<Traced> {
    let mut traced = Traced::default();
    trace_into(&mut traced, body)?;
    Ok(traced)
}

/// As [`trace`], into a `traced` that is empty. That spares a small call several copies of it.
#[inline]
pub(crate) fn trace_into<R: Results>(traced: &mut Traced, body: impl FnOnce() -> R) -> Result<()> {
    let ending = || Error::invalid("a closure cannot be traced on a thread that is ending");
    let tracing = Tracing::begin().ok_or_else(ending)?;
    body().for_each(&mut |result| _ = Handle::operation(Op::Return, result.ty, &[result]));
    tracing.end(traced)
}
