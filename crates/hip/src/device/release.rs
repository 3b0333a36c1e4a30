use super::context::Context;
use crate::Result;

/// Makes a call that gives something back to HIP when this is dropped, and keeps its error for `check_err`.
pub(crate) struct Release<F: FnOnce() -> Result<()>>(Context, Option<F>);

impl<F: FnOnce() -> Result<()>> Release<F> {
    pub(crate) fn new(context: Context, call: F) -> Self {
        Self(context, Some(call))
    }
}

impl<F: FnOnce() -> Result<()>> Drop for Release<F> {
    fn drop(&mut self) {
        self.0
            .record_err(self.1.take().map_or(Ok(()), |call| call()));
    }
}
