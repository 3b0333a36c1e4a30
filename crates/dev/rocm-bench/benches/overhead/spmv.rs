//! A planned product of a small sparse matrix and a vector.

use std::ptr;

use anyhow::{Result, ensure};
use hip::HipContext;
use rocm_bench::{Clock, Comparison, Target, Unit};
use rocsparse::sys::{self, rocsparse_spmv_stage as Stage};
use rocsparse::{CsrMatrix, RocSparse, result};

const ROWS: usize = 16;
const ROUNDS: usize = 200;
const BATCH: u32 = 100;

pub(crate) fn compare(target: Target) -> Result<bool> {
    let context = HipContext::new(0)?;
    let (stream, raw_stream) = (context.new_stream()?, context.new_stream()?);
    let (sparse, raw_sparse) = (
        RocSparse::new(stream.clone())?,
        RocSparse::new(raw_stream.clone())?,
    );
    let entries = (0..ROWS).flat_map(|row| [(row, row, 3f32), (row, (row + 1) % ROWS, -1.0)]);
    let a = CsrMatrix::<f32>::from_triplets(&sparse, [ROWS; 2], entries)?;
    let x = stream.clone_htod(&[1f32; ROWS])?;
    let (mut y, raw_y) = (
        stream.alloc_zeros(ROWS)?,
        raw_stream.alloc_zeros::<f32>(ROWS)?,
    );
    let plan = sparse.plan_spmv(&a)?;
    context.synchronize()?;

    // The raw side sets its descriptors up once, and then makes the one call.
    let guard = raw_sparse.lock()?;
    let (handle, size) = (guard.handle(), ROWS as i64);
    let (index_type, data_type) = (
        sys::rocsparse_indextype::rocsparse_indextype_i32,
        sys::rocsparse_datatype::rocsparse_datatype_f32_r,
    );
    let [offsets, indices, values] = [
        a.offsets().address(),
        a.indices().address(),
        a.values().address(),
    ]
    .map(|address| address.as_ptr());
    // SAFETY: creating a descriptor only stores its arguments. These few last until the process ends.
    let (matrix, input, output) = unsafe {
        (
            result::create_csr_descr(
                [size; 2],
                2 * size,
                offsets,
                indices,
                values,
                index_type,
                data_type,
            )?,
            result::create_dnvec_descr(size, x.address().as_ptr(), data_type)?,
            result::create_dnvec_descr(size, raw_y.address().as_ptr(), data_type)?,
        )
    };
    let buffer = raw_stream.alloc_zeros::<u8>(1 << 16)?;
    let raw = |stage| -> Result<usize> {
        let (alpha, beta, mut bytes) = (1f32, 0f32, buffer.len());
        // SAFETY: the handle is locked, and the buffers are ready and outlive the streams' work.
        unsafe {
            result::spmv(
                handle,
                sys::rocsparse_operation::rocsparse_operation_none,
                ptr::from_ref(&alpha).cast(),
                matrix,
                input,
                ptr::from_ref(&beta).cast(),
                output,
                data_type,
                sys::rocsparse_spmv_alg::rocsparse_spmv_alg_csr_adaptive,
                stage,
                &raw mut bytes,
                buffer.address().as_ptr(),
            )
        }?;
        Ok(bytes)
    };
    ensure!(
        raw(Stage::rocsparse_spmv_stage_buffer_size)? <= buffer.len(),
        "the buffer is too small"
    );
    raw(Stage::rocsparse_spmv_stage_preprocess)?;

    let is_met = Comparison::new(Unit::Microseconds, ROUNDS)
        .with("raw", || {
            let step = |(): &mut ()| raw(Stage::rocsparse_spmv_stage_compute).map(drop);
            Clock::CallingThread.time(&mut (), BATCH, step, |()| Ok(raw_stream.synchronize()?))
        })
        .with("ours", || {
            let step = |y: &mut hip::HipSlice<f32>| Ok(plan.run(1.0, &a, &x, 0.0, y)?);
            Clock::CallingThread.time(&mut y, BATCH, step, |_| Ok(stream.synchronize()?))
        })
        .ratio("ours", "raw", target)
        .run()?;
    for product in [&y, &raw_y] {
        ensure!(
            stream.clone_dtoh(product)? == [2.0; ROWS],
            "a product is wrong"
        );
    }
    Ok(is_met)
}
