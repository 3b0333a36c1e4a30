//! What the generated declarations of the sys crates expand to.
//!
//! `feature = "link"` is evaluated in the crate that invokes a macro. Any crate can, so what a
//! macro cannot check, its caller must vouch for with the word `unsafe`.

/// Defines `library()` and `COMPONENT`, given the component and, if it can be linked, a function that
/// every release of it exports.
#[doc(hidden)]
#[macro_export]
macro_rules! library {
    ($component:ident) => {
        $crate::library!($component { COMPONENT.load() });
    };
    ($component:ident, $anchor:ident) => {
        $crate::library!($component {
            #[cfg(feature = "link")]
            {
                #[allow(clashing_extern_declarations, reason = "only its address is used")]
                unsafe extern "C" {
                    fn $anchor();
                }
                $crate::__private::load_linked(COMPONENT, $anchor as *const ())
            }
            #[cfg(not(feature = "link"))]
            COMPONENT.load()
        });
    };
    ($component:ident { $($load:tt)* }) => {
        const COMPONENT: &$crate::Component = &$crate::components::$component;

        /// The loaded library: its file, its install and its symbols. The first call loads it.
        ///
        /// # Errors
        ///
        /// If no acceptable ROCm install holds the library. The message says where it looked.
        pub fn library() -> Result<&'static $crate::Library, $crate::LoadError> {
            $($load)*
        }
    };
}

/// Defines functions that call the C functions of the same name. What [`library!`] defines must be in
/// scope.
///
/// A `linked` one is left to the linker under the feature `link`. A `lazy` one is always resolved
/// on its first call; it may name another symbol, and the HIP versions for which it holds. One that
/// ends in `compiles` may run ROCm's compiler, so no library is loaded while it runs.
#[doc(hidden)]
#[macro_export]
macro_rules! functions {
    ($(
        $(#[$meta:meta])*
        $mode:ident fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty
        $(= $symbol:ident in $versions:expr)? $(, $guard:ident)?;
    )*) => {$(
        $(#[$meta])*
        #[inline]
        pub unsafe fn $name($($arg: $type),*) -> Result<$output, $crate::LoadError> {
            static WAS_CALLED: ::core::sync::atomic::AtomicBool =
                ::core::sync::atomic::AtomicBool::new(false);
            let _call = $crate::__private::Call::enter_function(COMPONENT, &WAS_CALLED)?;
            $(let _guard = $crate::__private::$guard(library);)?
            // SAFETY: the signature is the one in the headers of the loaded release, the library is
            // never closed, and the caller keeps the C function's contract.
            unsafe { $crate::call!($mode $name($($arg: $type),*) -> $output $(, $symbol in $versions)?) }
        }
    )*};
}

/// The body of one of [`functions!`]. It is an unsafe operation:
///
/// ```
/// fn library() -> Result<&'static rocm_loader::Library, rocm_loader::LoadError> {
///     rocm_loader::components::HIP.load()
/// }
/// fn init() -> Result<u32, rocm_loader::LoadError> {
///     let flags = 0;
///     unsafe { rocm_loader::call!(lazy hipInit(flags: u32) -> u32) }
/// }
/// ```
///
/// ```compile_fail,E0133
/// # fn library() -> Result<&'static rocm_loader::Library, rocm_loader::LoadError> {
/// #     rocm_loader::components::HIP.load()
/// # }
/// fn init() -> Result<u32, rocm_loader::LoadError> {
///     let flags = 0;
///     rocm_loader::call!(lazy hipInit(flags: u32) -> u32)
/// }
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! call {
    (linked $name:ident($($arg:ident: $type:ty),*) -> $output:ty) => {{
        #[cfg(feature = "link")]
        {
            unsafe extern "C" {
                fn $name($($arg: $type),*) -> $output;
            }
            Ok($name($($arg),*))
        }
        #[cfg(not(feature = "link"))]
        $crate::call!(lazy $name($($arg: $type),*) -> $output)
    }};
    (lazy $name:ident($($arg:ident: $type:ty),*) -> $output:ty) => {
        $crate::call!(lazy $name($($arg: $type),*) -> $output, $name in ..)
    };
    (lazy $name:ident($($arg:ident: $type:ty),*) -> $output:ty, $symbol:ident in $versions:expr) => {{
        static SYMBOL: $crate::__private::Symbol = $crate::__private::Symbol::unresolved();
        let address = SYMBOL.get(library, stringify!($symbol), $versions)?;
        type Function = unsafe extern "C" fn($($type),*) -> $output;
        Ok(::core::mem::transmute::<*mut _, Function>(address)($($arg),*))
    }};
}

/// Defines C enums as open newtypes: a newer ROCm may return values that have no name here.
#[doc(hidden)]
#[macro_export]
macro_rules! enums {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident: $repr:ty { $($(#[$variant_meta:meta])* $variant:ident = $value:expr,)* }
    )*) => {$(
        $(#[$meta])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $repr);

        impl $name {
            $($(#[$variant_meta])* pub const $variant: Self = Self($value);)*
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                const NAMES: &[($repr, &str)] = &[$(($value, stringify!($variant))),*];
                match NAMES.iter().find(|(value, _)| *value == self.0) {
                    Some((_, name)) => f.write_str(name),
                    None => f.debug_tuple(stringify!($name)).field(&self.0).finish(),
                }
            }
        }
    )*};
}

/// Implements `Default` as all zero bytes for C structs and unions, and `Debug` for the unions.
///
/// With `unsafe` the caller promises that zero is valid for the type.
///
/// ```
/// struct Plain(*const u8);
/// rocm_loader::plain_data!(unsafe struct Plain);
/// ```
///
/// ```compile_fail
/// struct Reference(&'static u8);
/// rocm_loader::plain_data!(struct Reference);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! plain_data {
    (unsafe struct $name:ident) => {
        impl Default for $name {
            #[inline]
            fn default() -> Self {
                // SAFETY: the fields are numbers, raw pointers, optional function pointers, and
                // arrays and records of those. Zero is valid for each.
                unsafe { ::core::mem::zeroed() }
            }
        }
    };
    (unsafe union $name:ident) => {
        $crate::plain_data!(unsafe struct $name);

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

/// Defines getters and setters for C bit-fields, each given as `storage[first bit; width]`. Of a
/// wider field, they get the low 32 bits and clear the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! bit_fields {
    ($name:ident { $($get:ident, $set:ident = $storage:ident[$first:literal; $width:literal],)* }) => {
        impl $name {$(
            pub fn $get(&self) -> u32 {
                ($first..$first + $width).rev().fold(0, |value, bit: usize| {
                    value << 1 | u32::from(self.$storage[bit / 8] >> (bit % 8) & 1)
                })
            }

            pub fn $set(&mut self, value: u32) {
                for (index, bit) in (0..).zip($first..$first + $width) {
                    let (bit, rest): (usize, u32) = (bit, value.checked_shr(index).unwrap_or(0));
                    let byte: &mut u8 = &mut self.$storage[bit / 8];
                    *byte = *byte & !(1 << (bit % 8)) | ((rest & 1) as u8) << (bit % 8);
                }
            }
        )*}
    };
}

/// Fails the build unless each record has the size, alignment and offsets that clang computed.
#[doc(hidden)]
#[macro_export]
macro_rules! layouts {
    ($($name:ident: size $size:literal, align $align:literal { $($field:ident: $offset:literal),* })*) => {$(
        const _: () = {
            assert!(size_of::<$name>() == $size);
            assert!(align_of::<$name>() == $align);
            $(assert!(::core::mem::offset_of!($name, $field) == $offset);)*
        };
    )*};
}
