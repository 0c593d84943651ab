//! The heap: a fast allocator, which gives back what a burst has left free even while calls go on.

use mimalloc::{MiMalloc, sys};
use std::ffi::c_long;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Free pages wait this long for a new use. Until then they add to the process's memory, and no budget counts them.
const FREE_PAGE_MILLISECONDS: c_long = 25;
/// A block of this size or more does not wait, since a few of them would be much of a small host's memory.
const LARGE_BLOCK_KIBIBYTES: c_long = 4 << 10;

/// Sets how soon free memory goes back to the system.
pub fn configure() {
    mimalloc::option_set(sys::mi_option_purge_delay, FREE_PAGE_MILLISECONDS);
    mimalloc::option_set(sys::mi_option_arena_purge_immediate_size, LARGE_BLOCK_KIBIBYTES);
}

/// By itself the allocator looks for pages to give back only while it frees others, which a quiet host seldom does.
pub fn give_back_free_pages() {
    mimalloc::collect(true);
}
