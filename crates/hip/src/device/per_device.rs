/// Gives each [`HipContext`](super::HipContext) a `$type`, and a method `$name` that returns it. A layer thus
/// keeps its own state, which the context need not know of. Like the context, it is never dropped.
macro_rules! per_device {
    ($visibility:vis $name:ident: $type:ty) => {
        impl $crate::HipContext {
            #[inline]
            $visibility fn $name(&self) -> &'static $type {
                static ALL: std::sync::OnceLock<Box<[$type]>> = std::sync::OnceLock::new();
                let create = || self.peers.iter().map(|_| Default::default()).collect();
                &ALL.get_or_init(create)[self.ordinal()]
            }
        }
    };
}
pub(crate) use per_device;
