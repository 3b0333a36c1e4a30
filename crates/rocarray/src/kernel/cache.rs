//! Compiles each kernel once, and keeps it loaded.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use foldhash::fast::FixedState;
use hip::{HipContext, HipFunction};
use hiprtc::{CompileOptions, Source};

use super::emit;
use super::recipe::Recipe;
use crate::{Error, Result, WaveSize};

/// A program that makes closures without end must not fill the device with their code. At this many, all are
/// let go, and those still in use come back from the disk cache.
const MOST_KERNELS: usize = 4096;

static LOADED: RwLock<HashMap<Recipe, HipFunction, FixedState>> =
    RwLock::new(HashMap::with_hasher(FixedState::with_seed(0)));
static LOADS: AtomicU64 = AtomicU64::new(0);

macro_rules! headers {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../kernels/", $name)))),*]
    };
}

const HEADERS: [(&str, &str); 12] = headers![
    "arithmetic.h",
    "indices.h",
    "keys.h",
    "look_back.h",
    "operands.h",
    "platform.h",
    "rank.h",
    "record.h",
    "reduction.h",
    "ticket.h",
    "values.h",
    "wave.h"
];

pub(crate) fn loads() -> u64 {
    LOADS.load(Relaxed)
}

#[inline]
pub(super) fn function(context: &HipContext, recipe: &Recipe) -> Result<HipFunction> {
    let loaded = LOADED.read().unwrap_or_else(PoisonError::into_inner);
    let found = loaded.get(recipe).cloned();
    drop(loaded);
    found.map_or_else(|| load(context, recipe), Ok)
}

/// Compiling takes long, so it is done unlocked, and two threads may both do it.
#[cold]
fn load(context: &HipContext, recipe: &Recipe) -> Result<HipFunction> {
    hip::interop::check_may_block()?;
    let (name, text) = recipe.kernel.file();
    let mut options = CompileOptions::new()
        .default_includes(false)
        .option("-ffp-contract=off")
        .header("settings.h", emit::settings(recipe))
        .header("call.h", emit::call(recipe));
    for (name, text) in HEADERS {
        options = options.header(name, text);
    }
    if recipe.wave == WaveSize::Of64 {
        options = options.option("-mwavefrontsize64");
    }
    let source = Source::new(text).with_name(format!("{name}.hip"));
    let code = (options.compile(source, context.target())).map_err(|cause| Error::Compile {
        kernel: name,
        cause: cause.into(),
    })?;
    let function = context.load_module(code)?.load_function(name)?;
    LOADS.fetch_add(1, Relaxed);

    let mut loaded = LOADED.write().unwrap_or_else(PoisonError::into_inner);
    let evicted = (loaded.len() >= MOST_KERNELS).then(|| std::mem::take(&mut *loaded));
    loaded.insert(recipe.clone(), function.clone());
    drop((loaded, evicted));
    Ok(function)
}
