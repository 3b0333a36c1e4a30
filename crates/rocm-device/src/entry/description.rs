//! What the code object says of each kernel, from which `rocm-device-build` writes the host's function.
//!
//! It is worked out by the compilation for the GPU, so no `cfg` can make the host's function disagree with
//! the kernel. It is text: a line for each fact, which begins with a word for its kind.

use super::{ByMut, ByRef, Number, Value};

/// What the host passes for a parameter.
#[derive(Debug, Clone, Copy)]
pub enum Role {
    /// One argument.
    Number,
    /// As many 64-bit words as hold it.
    Value,
    /// An address and a length.
    Read,
    Write,
    /// Those, and the launch's threads if they all lie along x, or else zero.
    Output,
    /// An address, the shape and the strides.
    ReadMatrix,
    WriteMatrix,
    /// Nothing, but the launch gets shared memory.
    SharedPerThread,
    SharedPerBlock,
}

impl Role {
    const fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Value => "value",
            Self::Read => "read",
            Self::Write => "write",
            Self::Output => "output",
            Self::ReadMatrix => "read-matrix",
            Self::WriteMatrix => "write-matrix",
            Self::SharedPerThread => "shared-per-thread",
            Self::SharedPerBlock => "shared-per-block",
        }
    }
}

#[derive(Debug)]
pub struct Parameter {
    name: &'static str,
    role: Role,
    size: usize,
    alignment: usize,
    element: &'static str,
}

impl Parameter {
    const fn new<T>(name: &'static str, role: Role) -> Self {
        assert!(size_of::<T>() != 0, "a kernel's elements must have a size");
        Self {
            name,
            role,
            size: size_of::<T>(),
            alignment: align_of::<T>(),
            #[cfg(target_arch = "amdgpu")]
            element: core::any::type_name::<T>(),
            #[cfg(not(target_arch = "amdgpu"))]
            element: "",
        }
    }

    /// How many of its arguments are words. A reference that has any has an address before them.
    pub const fn words(&self) -> usize {
        match self.role {
            Role::Value => self.size.div_ceil(8),
            Role::Read | Role::Write => 1,
            Role::Output => 2,
            Role::ReadMatrix | Role::WriteMatrix => 4,
            Role::Number | Role::SharedPerThread | Role::SharedPerBlock => 0,
        }
    }

    pub const fn number<T: Number>(name: &'static str) -> Self {
        Self::new::<T>(name, Role::Number)
    }

    pub const fn value<T: Value>(name: &'static str) -> Self {
        let fits = size_of::<T>() <= 256;
        assert!(fits, "a value has 256 bytes at most; pass a slice instead");
        Self::new::<T>(name, Role::Value)
    }

    pub const fn by_ref<P: ByRef + ?Sized>(name: &'static str) -> Self {
        Self::new::<P::Element>(name, P::ROLE)
    }

    pub const fn by_mut<P: ByMut + ?Sized>(name: &'static str) -> Self {
        Self::new::<P::Element>(name, P::ROLE)
    }
}

#[derive(Debug)]
pub struct Description {
    pub module: &'static str,
    pub is_unsafe: bool,
    pub block: Option<[u32; 3]>,
    pub parameters: &'static [Parameter],
    pub docs: &'static str,
}

impl Description {
    /// The first `N` bytes of the text, and its whole length.
    pub const fn text<const N: usize>(&self) -> ([u8; N], usize) {
        let mut text = Text([0; N], 0);
        text.push("module ").push(self.module);
        if self.is_unsafe {
            text.push("\nunsafe");
        }
        if let Some([x, y, z]) = self.block {
            text.push("\nblock").number(x as usize);
            text.number(y as usize).number(z as usize);
        }
        let mut rest = self.parameters;
        while let [it, others @ ..] = rest {
            text.push("\nparameter ").push(it.name);
            text.push(" ").push(it.role.name());
            text.number(it.size).number(it.alignment);
            text.push(" ").push(it.element);
            rest = others;
        }
        text.push("\n\n").push(self.docs);
        (text.0, text.1)
    }
}

struct Text<const N: usize>([u8; N], usize);

impl<const N: usize> Text<N> {
    const fn byte(&mut self, byte: u8) {
        if self.1 < N {
            self.0[self.1] = byte;
        }
        self.1 += 1;
    }

    const fn push(&mut self, text: &str) -> &mut Self {
        let mut rest = text.as_bytes();
        while let [byte, others @ ..] = rest {
            self.byte(*byte);
            rest = others;
        }
        self
    }

    /// A space, and the number in decimal.
    const fn number(&mut self, number: usize) -> &mut Self {
        self.byte(b' ');
        let mut digits = match number {
            0 => 1,
            _ => number.ilog10() + 1,
        };
        while digits > 0 {
            digits -= 1;
            self.byte(b'0' + (number / 10_usize.pow(digits) % 10) as u8);
        }
        self
    }
}
