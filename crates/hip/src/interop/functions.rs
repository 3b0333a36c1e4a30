/// Defines the functions of a library's `result` module, each of which calls one C function.
///
/// The module must have `sys`, `Result` and `check(name, status)` in scope. The list starts with `safe:`,
/// or with `unsafe` and the text of its functions' safety section. A function names its output parameter,
/// if any, after `->`. The C function gets the inputs and then the output, unless arguments are given.
#[macro_export]
macro_rules! c_functions {
    (safe: $($rest:tt)*) => { $crate::c_functions!(@each [] $($rest)*); };
    (unsafe $safety:literal: $($rest:tt)*) => { $crate::c_functions!(@each [unsafe $safety] $($rest)*); };
    (
        @each $kind:tt
        $($(#[$meta:meta])* fn $name:ident $inputs:tt $(-> $output:tt)? = $c:ident $(($($args:tt)*))?;)*
    ) => {$(
        $crate::c_functions!(@one $kind $(#[$meta])* $name $inputs [$($output)?] $c [$($($args)*)?]);
    )*};
    (
        @one [$($unsafe:tt $safety:literal)?] $(#[$meta:meta])* $name:ident
        ($($input:ident: $type:ty),* $(,)?) [$(($output:ident: $output_type:ty))?] $c:ident $args:tt
    ) => {
        #[doc = concat!("Calls [`", stringify!($c), "`](sys::", stringify!($c), ").")]
        $(#[$meta])*
        #[doc = "\n# Errors\n\nIf the function cannot be loaded, or fails."]
        $(#[doc = concat!("\n# Safety\n\n", $safety)])?
        #[inline]
        #[allow(unused_parens, clippy::unused_unit, reason = "there may be one output, or none")]
        #[allow(clippy::too_many_arguments, reason = "they are the C function's")]
        pub $($unsafe)? fn $name($($input: $type),*) -> Result<($($output_type)?)> {
            $(let mut $output = <$output_type>::default();)?
            // SAFETY: the output outlives the call. A function with any other pointer is `unsafe` itself.
            let status = unsafe { $crate::c_functions!(@call $c $args $($input,)* $(&mut $output)?) };
            check(stringify!($c), status).map(|()| ($($output)?))
        }
    };
    (@call $c:ident [] $($args:tt)*) => { sys::$c($($args)*) };
    (@call $c:ident [$($args:tt)+] $($_default:tt)*) => { sys::$c($($args)+) };
}
