//! Prefetching: telling the processor to load memory into its cache before the code needs it.
//!
//! A tick visits a few thousand actors scattered over a large world, so it waits on memory more
//! than it computes. A hint changes no result.

/// How many iterations ahead a loop prefetches. Where one lookup gives the address of the next,
/// the first is prefetched this much earlier again.
pub(crate) const AHEAD: usize = 12;

/// The bytes in a cache line.
const LINE: usize = 64;

/// Starts loading the cache line that holds `value`.
#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    hint(std::ptr::from_ref(value).cast());
}

/// Starts loading the first `lines` cache lines that `items` lie in.
#[inline(always)]
pub(crate) fn prefetch_slice<T>(items: &[T], lines: usize) {
    let start = items.as_ptr().cast::<i8>();
    let bytes = size_of_val(items);
    if bytes == 0 {
        return;
    }
    // The count of steps depends on the length alone. If it depended on where the items start in
    // their line, its branch would be mispredicted.
    let last = bytes.min((lines - 1) * LINE + 1) - 1;
    let mut offset = 0;
    while offset < last {
        hint(start.wrapping_add(offset));
        offset += LINE;
    }
    hint(start.wrapping_add(last));
}

/// Starts loading the cache line of the item at `index`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch_at<T>(items: &[T], index: usize) {
    hint(items.as_ptr().wrapping_add(index).cast());
}

/// Starts loading the cache line that a growing list will reach next.
#[inline(always)]
pub(crate) fn prefetch_after<T>(items: &[T]) {
    hint(items.as_ptr_range().end.cast::<i8>().wrapping_add(LINE));
}

#[inline(always)]
#[allow(unsafe_code, unused_variables)]
fn hint(address: *const i8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the instruction is part of SSE, which the `cfg` requires. It reads and writes
    // nothing, and cannot fault at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
}
