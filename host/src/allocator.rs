//! The heap: a fast allocator, which gives back what a burst has left free even while calls go on.

use mimalloc::{MiMalloc, sys};
use std::ffi::c_long;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Free pages wait this long for a new use. Until then they add to the process's memory, and no budget counts them.
const FREE_PAGE_MILLISECONDS: c_long = 25;
/// A block that is this part of the host's memory does not wait, since a few of them would be much of it.
const LARGE_BLOCKS_IN_MEMORY: u64 = 64;

/// Sets how soon free memory goes back to the system.
pub fn configure(host_memory: u64) {
    let large_block_kibibytes = c_long::try_from(host_memory / LARGE_BLOCKS_IN_MEMORY / 1024).unwrap_or(c_long::MAX);
    mimalloc::option_set(sys::mi_option_purge_delay, FREE_PAGE_MILLISECONDS);
    mimalloc::option_set(sys::mi_option_arena_purge_immediate_size, large_block_kibibytes);
}

/// By itself the allocator looks for pages to give back only while it frees others, which a quiet host seldom does.
pub fn give_back_free_pages() {
    mimalloc::collect(true);
}
