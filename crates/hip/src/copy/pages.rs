//! The pages of ordinary memory that a large download fills.

/// The size of a huge page.
const HUGE_PAGE: usize = 2 << 20;

/// Asks for the untouched parts of `memory` to get huge pages, since making room for the data
/// otherwise costs more than copying it.
pub(crate) fn ask_for_huge_pages<T>(memory: &mut [T]) {
    let start = memory.as_mut_ptr().cast::<u8>();
    let head = start.addr().wrapping_neg() % HUGE_PAGE;
    let len = size_of_val(memory).saturating_sub(head) / HUGE_PAGE * HUGE_PAGE;
    if len != 0 {
        // SAFETY: the range is ours, and the advice changes none of its contents. It may be refused.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(start.add(head).cast(), len, libc::MADV_HUGEPAGE)
        };
    }
}

/// Pieces of at most `size` of the `bytes`, each with its offset. If there are several, they meet at
/// multiples of `size` in memory: two threads that first touch the same huge page would each clear one.
pub(crate) fn aligned_pieces<B>(
    bytes: &mut [B],
    size: usize,
) -> impl Iterator<Item = (usize, &mut [B])> {
    const { assert!(size_of::<B>() == 1) };
    let start = bytes.as_ptr().addr();
    let head = if bytes.len() > size {
        size - start % size
    } else {
        0
    };
    let (head, rest) = bytes.split_at_mut(head);
    let pieces = head.chunks_mut(size).chain(rest.chunks_mut(size));
    pieces.map(move |piece| (piece.as_ptr().addr() - start, piece))
}
