//! The heap: a fast allocator, which gives back what a burst has left free even while calls go on.

use mimalloc::{MiMalloc, sys};
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Free pages wait this long for a new use. Until then they add to the process's memory, and no budget counts them.
const FREE_PAGE_MILLISECONDS: std::ffi::c_long = 25;
const COLLECTING_INTERVAL: Duration = Duration::from_secs(2);

/// Has free memory go back to the system from now on.
pub fn keep_heap_trim() -> std::io::Result<()> {
    mimalloc::option_set(sys::mi_option_purge_delay, FREE_PAGE_MILLISECONDS);
    // By itself the allocator looks for such pages only while it frees others, which a quiet host seldom does.
    let collect = || {
        loop {
            std::thread::sleep(COLLECTING_INTERVAL);
            mimalloc::collect(true);
        }
    };
    std::thread::Builder::new().name("toolbay-heap".into()).spawn(collect)?;
    Ok(())
}
