//! Pairs of constants that mean the same to HIP and to CUDA.

pub(crate) struct Table<H: 'static, C: 'static>(pub(crate) &'static [(H, C)]);

impl<H: Copy + PartialEq, C: Copy + PartialEq> Table<H, C> {
    pub(crate) fn to_cuda(&self, hip: H) -> Option<C> {
        self.0.iter().find(|pair| pair.0 == hip).map(|pair| pair.1)
    }

    pub(crate) fn to_hip(&self, cuda: C) -> Option<H> {
        self.0.iter().find(|pair| pair.1 == cuda).map(|pair| pair.0)
    }
}

macro_rules! tables {
    ($($(#[$meta:meta])* $name:ident: $hip:ty => $cuda:ty { $($from:ident => $to:ident,)* })*) => {$(
        $(#[$meta])*
        pub(super) const $name: $crate::table::Table<$hip, $cuda> =
            $crate::table::Table(&[$((<$hip>::$from, <$cuda>::$to)),*]);
    )*};
}

#[cfg(test)]
mod audit {
    use std::fmt::Debug;

    use super::Table;

    /// The letters and digits of a name after `prefix`, in lower case.
    fn stem(value: impl Debug, prefix: &str) -> String {
        let name = format!("{value:?}");
        let rest = name.strip_prefix(prefix).unwrap_or(&name).chars();
        let kept = rest.filter(char::is_ascii_alphanumeric);
        kept.collect::<String>().to_lowercase()
    }

    impl<H: Copy + PartialEq + Debug, C: Copy + PartialEq + Debug> Table<H, C> {
        /// Holds the table against the two vendors' headers.
        ///
        /// Each pair must have one name, apart from the `prefixes`, or be among the `synonyms`. Each
        /// constant that HIP names must be in the table or among the `absent`, and none in both.
        #[track_caller]
        pub(crate) fn audit(
            &self,
            new: fn(u32) -> H,
            prefixes: [&str; 2],
            synonyms: &[(&str, &str)],
            absent: &str,
        ) {
            let mut differing = Vec::new();
            for &(hip, cuda) in self.0 {
                assert_eq!(self.to_cuda(hip), Some(cuda), "{hip:?} is there twice");
                assert_eq!(self.to_hip(cuda), Some(hip), "{cuda:?} is there twice");
                let pair = (stem(hip, prefixes[0]), stem(cuda, prefixes[1]));
                differing.extend((pair.0 != pair.1).then_some(pair));
            }
            let differing: Vec<_> = differing.iter().map(|(h, c)| (&**h, &**c)).collect();
            assert_eq!(differing, synonyms);

            // `Debug` puts the number of a constant that has no name in parentheses.
            let named = (0..=1100)
                .map(new)
                .filter(|hip| !format!("{hip:?}").ends_with(')'));
            let missing = named.filter(|&hip| self.to_cuda(hip).is_none());
            let missing: Vec<_> = missing.map(|hip| stem(hip, prefixes[0])).collect();
            assert_eq!(missing, absent.split_whitespace().collect::<Vec<_>>());
        }
    }
}
