//! The operations, and their names in the kernels.

macro_rules! operations {
    (
        own { $($own:ident($own_arity:literal) = $own_name:literal,)* }
        library { $($library:ident($library_arity:literal) = $library_name:literal,)* }
    ) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::NoUninit)]
        #[repr(u16)]
        pub(crate) enum Op {
            /// Its operands are the index of a parameter, and that of a field of it.
            Parameter,
            /// Its operands are the low and the high half of its bits.
            Constant,
            /// Its operand is its index among the function's run-time scalars.
            Scalar,
            /// The function's next result.
            Return,
            Cast,
            Reinterpret,
            Select,
            $($own,)*
            $($library,)*
        }

        impl Op {
            /// The function that it calls, if it is an ordinary one.
            pub(crate) fn callee(self) -> Option<Callee> {
                let (name, arity, is_own) = match self {
                    $(Self::$own => ($own_name, $own_arity, true),)*
                    $(Self::$library => ($library_name, $library_arity, false),)*
                    _ => return None,
                };
                Some(Callee { name, arity, is_own })
            }
        }
    };
}

pub(crate) struct Callee {
    pub(crate) name: &'static str,
    pub(crate) arity: usize,
    /// Whether it is in `kernels/arithmetic.h`, rather than in C's math library.
    pub(crate) is_own: bool,
}

operations! {
    own {
        Add(2) = "add",
        Subtract(2) = "subtract",
        Multiply(2) = "multiply",
        Divide(2) = "divide",
        Remainder(2) = "remainder",
        Negate(1) = "negate",
        Abs(1) = "abs",
        Min(2) = "min",
        Max(2) = "max",
        Minimum(2) = "minimum",
        Maximum(2) = "maximum",
        Equal(2) = "equal",
        Unequal(2) = "unequal",
        Less(2) = "less",
        AtMost(2) = "at_most",
        And(2) = "bit_and",
        Or(2) = "bit_or",
        Xor(2) = "bit_xor",
        ShiftLeft(2) = "shift_left",
        ShiftRight(2) = "shift_right",
        CountOnes(1) = "count_ones",
        LeadingZeros(1) = "leading_zeros",
    }
    library {
        Sqrt(1) = "sqrt",
        Rsqrt(1) = "rsqrt",
        Cbrt(1) = "cbrt",
        Exp(1) = "exp",
        Exp2(1) = "exp2",
        ExpM1(1) = "expm1",
        Ln(1) = "log",
        Log2(1) = "log2",
        Log10(1) = "log10",
        Ln1p(1) = "log1p",
        Sin(1) = "sin",
        Cos(1) = "cos",
        Tan(1) = "tan",
        Asin(1) = "asin",
        Acos(1) = "acos",
        Atan(1) = "atan",
        Sinh(1) = "sinh",
        Cosh(1) = "cosh",
        Tanh(1) = "tanh",
        Asinh(1) = "asinh",
        Acosh(1) = "acosh",
        Atanh(1) = "atanh",
        Erf(1) = "erf",
        Erfc(1) = "erfc",
        Floor(1) = "floor",
        Ceil(1) = "ceil",
        Trunc(1) = "trunc",
        Round(1) = "round",
        RoundTiesEven(1) = "rint",
        Pow(2) = "pow",
        Atan2(2) = "atan2",
        Hypot(2) = "hypot",
        Copysign(2) = "copysign",
        MulAdd(3) = "fma",
    }
}
