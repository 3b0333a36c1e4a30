//! Our own kernels: those that check and rearrange structures, and those that stand in for rocSPARSE's.

use std::collections::BTreeSet;

use hip::{HipFunction, HipStream};
use rocm_kernels::KernelFile;

use crate::Result;

static KERNELS: KernelFile = KernelFile::new(
    "rocsparse.hip",
    concat!(
        include_str!("common.h"),
        include_str!("structure.hip"),
        include_str!("values.hip"),
        include_str!("products.hip"),
        include_str!("pivots.hip"),
    ),
);

const INDEX_TYPES: [&str; 2] = ["i32", "i64"];

/// The kernels that are compiled together, for structures. `I` and `J` stand for each type of index.
const FOR_STRUCTURES: &str = "first_outside<I> first_bad_offset<I> first_unsorted<I> first_missing_pivot<I> \
    coordinates<I> locate<I> offsets_of<I> count_up<I> divide<I,J> gather<I> digits<I> reorder \
    mark_distinct<I> mark_less<I> count_marks list_marks";

/// The same for values of one type, `T`.
const FOR_VALUES: &str = "gather<T> conjugate_all<T> sum_runs<T> combine<T> scale<T> assign<T> mark_nonzeros<T> \
    take_marked<T,I> spread<T,I> multiply<T,I> multiply_unless_finite<T,I> add_transposed<T,I> sample<T,I> \
    first_bad_pivot<T,I> first_stray_pivot<T,I> mirror<T,I> take_roots<T,I> balance_rows<T,I> unbalance_factors<T,I>";

/// The kernel `name`, with these template arguments.
pub(crate) fn find(stream: &HipStream, name: &str, types: &[&str]) -> Result<HipFunction> {
    let expression = match types {
        [] => name.to_owned(),
        _ => format!("{name}<{}>", types.join(",")),
    };
    let family = || match types.first().filter(|first| !INDEX_TYPES.contains(first)) {
        Some(element) => instances(&FOR_VALUES.replace('T', element)),
        None => instances(FOR_STRUCTURES),
    };
    Ok(KERNELS.function_among(stream.context(), &expression, family)?)
}

/// Each of `kernels`, for every type of index.
fn instances(kernels: &str) -> Vec<String> {
    let lists = INDEX_TYPES.map(|i| INDEX_TYPES.map(|j| kernels.replace('I', i).replace('J', j)));
    let all = lists
        .as_flattened()
        .iter()
        .flat_map(|list| list.split_whitespace());
    BTreeSet::from_iter(all)
        .into_iter()
        .map(String::from)
        .collect()
}

/// Queues `kernel<types>(count, arguments)` with a thread for each of `count` items, or as many `threads`
/// as are given. With no items it does nothing. It is `unsafe`, as any launch is.
macro_rules! launch {
    ($stream:expr, $kernel:ident $(<$($type:ty),+>)? ($count:expr; $($argument:expr),* $(,)?)) => {
        launch!($stream, threads = $count, $kernel $(<$($type),+>)? ($count; $($argument),*))
    };
    (
        $stream:expr, threads = $threads:expr,
        $kernel:ident $(<$($type:ty),+>)? ($count:expr; $($argument:expr),* $(,)?)
    ) => {
        match ($count, rocm_kernels::grid_stride($threads)) {
            (0usize, _) => Ok::<(), $crate::Error>(()),
            (count, config) => {
                let types: &[&str] = &[$($(<$type as $crate::element::sealed::Named>::NAME),+)?];
                let function = $crate::kernels::find(&$stream, stringify!($kernel), types)?;
                let mut builder = $stream.launch_builder(&function);
                Ok(builder.arg(count as u64)$(.arg($argument))*.launch(config)?)
            }
        }
    };
}
pub(crate) use launch;

/// Runs `search`, whose kernel lowers its one word to the least item that it objects to, and waits for that.
pub(crate) fn first_found(
    stream: &HipStream,
    search: impl FnOnce(&mut hip::HipSlice<u64>) -> Result<()>,
) -> Result<Option<usize>> {
    let mut first = stream.clone_htod(&[u64::MAX])?;
    search(&mut first)?;
    let first = stream.clone_dtoh(&first)?[0];
    Ok((first != u64::MAX).then_some(first as usize))
}
