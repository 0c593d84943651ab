//! The end of the server's process. It takes the instance with it, and the host starts another at the next call.

use crate::notes;
use std::cell::Cell;

thread_local! {
    static STATUS: Cell<Option<i32>> = const { Cell::new(None) };
}

/// No more of the server's code runs after this. An answer that it has already written still counts.
pub fn record(status: i32) {
    STATUS.set(Some(status));
}

/// For when the engine whose code exited has been thrown away.
pub fn forget() {
    STATUS.set(None);
}

pub fn status() -> Option<i32> {
    STATUS.get()
}

/// The host puts the end of stderr in the call's error.
pub fn end_instance(why: &str) -> ! {
    for note in notes::take(true) {
        eprintln!("{note}");
    }
    eprintln!("{why}");
    std::process::exit(1)
}
