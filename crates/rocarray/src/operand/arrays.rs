//! The arrays of a call, with their element types as values.

use hip::{HipStream, HipView, HipViewMut, LaunchArgs};
use smallvec::SmallVec;

use crate::layout::Layout;
use crate::scalar::Type;
use crate::view::Window;
use crate::{Error, Number, Record, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u16)]
pub(crate) enum Kind {
    /// Elements in memory.
    Buffer,
    /// As `Buffer`, but each index gives the element before it, and the first gives itself.
    Lagging,
    /// Consecutive integers.
    Counter,
    /// A counter with no end, which takes the shape of the other arrays.
    Endless,
}

/// Where a kernel finds the elements of one array.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub(crate) ty: Type,
    pub(crate) kind: Kind,
    pub(crate) is_mutable: bool,
    /// The address of the first element, or a counter's first value.
    pub(crate) origin: u64,
    pub(crate) layout: Layout,
}

#[derive(Debug)]
pub(crate) enum Memory<'a> {
    Shared(HipView<'a, u8>),
    Exclusive(HipViewMut<'a, u8>),
}

/// Arrays that are read or written side by side. Every element of a place lies in memory that is borrowed here.
#[derive(Debug, Default)]
pub(crate) struct Arrays<'a> {
    pub(crate) places: SmallVec<[Place; 4]>,
    pub(crate) memory: SmallVec<[Memory<'a>; 4]>,
    /// Why an operand was refused. It waits here so that adding one, which nearly always works, returns nothing.
    refusal: Option<Box<Error>>,
}

const BYTES: &str = "any elements can be viewed as bytes";

impl<'a> Arrays<'a> {
    #[inline]
    pub(crate) fn of<R: Record>(buffers: &'a mut R::Buffers) -> Self {
        let mut arrays = Self::default();
        R::bind(buffers, &mut arrays);
        arrays
    }

    #[inline]
    pub(super) fn push_shared<T: Number>(&mut self, data: HipView<'a, T>, window: &Window) {
        let bytes = data.transmute(data.num_bytes()).expect(BYTES);
        self.push_buffer(T::TYPE, Memory::Shared(bytes), window);
    }

    #[inline]
    pub(super) fn push_exclusive<T: Number>(&mut self, data: HipViewMut<'a, T>, window: &Window) {
        let len = data.num_bytes();
        let bytes = data.into_transmuted(len).expect(BYTES);
        self.push_buffer(T::TYPE, Memory::Exclusive(bytes), window);
    }

    #[inline(always)]
    pub(crate) fn push_buffer(&mut self, ty: Type, memory: Memory<'a>, window: &Window) {
        let (address, is_mutable) = match &memory {
            Memory::Shared(bytes) => (bytes.address(), false),
            Memory::Exclusive(bytes) => (bytes.address(), true),
        };
        let offset = window.origin.wrapping_mul(ty.size());
        self.memory.push(memory);
        self.places.push(Place {
            ty,
            kind: Kind::Buffer,
            is_mutable,
            origin: address.get().wrapping_add(offset) as u64,
            layout: window.layout,
        });
    }

    pub(crate) fn push_counter(&mut self, ty: Type, kind: Kind, first: u64, layout: Layout) {
        self.places.push(Place {
            ty,
            kind,
            is_mutable: false,
            origin: first,
            layout,
        });
    }

    #[cold]
    pub(super) fn refuse(&mut self, error: Error) {
        self.refusal.get_or_insert(error.into());
    }

    #[inline]
    fn check_accepted(&mut self) -> Result<()> {
        self.refusal.take().map_or(Ok(()), |error| Err(*error))
    }

    /// The shape that all have, once they have been broadcast or checked. Its strides mean nothing.
    #[inline]
    pub(crate) fn shape(&self) -> &Layout {
        &self.places[0].layout
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = Type> + Clone {
        self.places.iter().map(|place| place.ty)
    }

    /// Those of the arrays that are not counters.
    pub(crate) fn types_in_memory(&self) -> impl Iterator<Item = Type> + Clone {
        let in_memory = |place: &&Place| matches!(place.kind, Kind::Buffer | Kind::Lagging);
        self.places.iter().filter(in_memory).map(|place| place.ty)
    }

    /// Whether all were accepted, and are plain runs of one length.
    #[inline]
    pub(crate) fn are_flat(&self) -> bool {
        let len = self.places.first().and_then(|it| it.layout.flat_len());
        self.refusal.is_none()
            && len.is_some()
            && self.places.iter().all(|it| it.layout.flat_len() == len)
    }

    /// Gives all arrays one shape, by repeating elements.
    #[inline]
    pub(crate) fn broadcast(&mut self) -> Result<()> {
        self.check_accepted()?;
        let shape = self.shape();
        let fits = |place: &Place| place.kind != Kind::Endless && place.layout.has_shape_of(shape);
        if self.places.iter().all(fits) {
            return Ok(());
        }
        let finite = self.places.iter().filter(|it| it.kind != Kind::Endless);
        let mut layouts = finite.map(|place| &place.layout);
        let endless = || Error::invalid("a range with no end needs another operand beside it");
        let first = *layouts.next().ok_or_else(endless)?;
        let shape = layouts.try_fold(first, |shape, layout| shape.joined(layout))?;
        self.broadcast_to(&shape)
    }

    pub(crate) fn broadcast_to(&mut self, shape: &Layout) -> Result<()> {
        for place in &mut self.places {
            if place.kind == Kind::Endless {
                (place.kind, place.layout) = (Kind::Counter, shape.to_row_major());
            }
            let layout = place.layout.broadcast_to(shape)?;
            // An array that repeats elements must not be written.
            place.is_mutable &= layout.count() == place.layout.count();
            place.layout = layout;
        }
        Ok(())
    }

    /// Checks that these outputs each have `count` elements, whatever their shapes.
    #[inline]
    pub(crate) fn check_count(&mut self, count: usize) -> Result<()> {
        self.check_accepted()?;
        let misfit = self.places.iter().find(|it| it.layout.count() != count);
        misfit.map_or(Ok(()), |it| Err(it.layout.misfit(&Layout::flat(count))))
    }

    /// Checks that these outputs have one shape.
    pub(crate) fn check_same_shape(&mut self) -> Result<()> {
        self.check_accepted()?;
        let shape = self.shape();
        let misfit = self.places.iter().find(|it| !it.layout.has_shape_of(shape));
        misfit.map_or(Ok(()), |it| Err(it.layout.misfit(shape)))
    }

    /// Reorders the axes of all. `order` has each axis once.
    pub(crate) fn permute(&mut self, order: &[usize]) {
        (self.places.iter_mut()).for_each(|place| place.layout.permute(order));
    }

    /// Zeroes all the memory that is borrowed mutably.
    pub(crate) fn clear(&mut self, stream: &HipStream) -> Result<()> {
        for memory in &mut self.memory {
            if let Memory::Exclusive(bytes) = memory {
                stream.memset_zeros(bytes)?;
            }
        }
        Ok(())
    }

    /// The elements of each, for arrays that are dense and mutable and have some.
    pub(crate) fn into_dense_bytes(self) -> impl Iterator<Item = HipViewMut<'a, u8>> {
        self.places
            .into_iter()
            .zip(self.memory)
            .map(|(place, memory)| {
                let Memory::Exclusive(bytes) = memory else {
                    unreachable!("the arrays are mutable");
                };
                let start = place.origin as usize - bytes.address().get();
                let elements =
                    bytes.into_slice(start..start + place.layout.count() * place.ty.size());
                elements.expect("the elements of a place lie in its memory")
            })
    }

    /// Tells a launch that the kernel reads all of these.
    #[inline]
    pub(crate) fn declare_read<'l>(&'l self, launch: &mut LaunchArgs<'l>) {
        for memory in &self.memory {
            match memory {
                Memory::Shared(bytes) => launch.reads(bytes),
                Memory::Exclusive(bytes) => launch.reads(bytes),
            };
        }
    }

    /// Tells a launch that the kernel writes those that are mutable, and reads the others.
    #[inline]
    pub(crate) fn declare_written<'l>(&'l mut self, launch: &mut LaunchArgs<'l>) {
        for memory in &mut self.memory {
            match memory {
                Memory::Shared(bytes) => launch.reads(bytes),
                Memory::Exclusive(bytes) => launch.writes(bytes),
            };
        }
    }
}
