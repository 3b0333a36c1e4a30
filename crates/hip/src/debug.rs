/// Implements `Debug` for a type by showing these fields, and that there are more.
macro_rules! debug_fields {
    ($type:ident $(<$life:lifetime>)? as $this:ident: $($field:ident = $value:expr),*) => {
        impl std::fmt::Debug for $type $(<$life>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                f.debug_struct(stringify!($type))
                    $(.field(stringify!($field), &$value))*
                    .finish_non_exhaustive()
            }
        }
    };
}
