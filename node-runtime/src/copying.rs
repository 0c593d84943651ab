//! Watches an instance whose memory is to be copied for every call, for whatever a copy must not inherit.

use crate::console::{self, Channel};
use rquickjs::{Ctx, Exception};
use std::cell::{Cell, RefCell};

thread_local! {
    static IS_PREPARING: Cell<bool> = const { Cell::new(false) };
    static IS_SPOILED: Cell<bool> = const { Cell::new(false) };
    /// What the code has printed. Code that turns out to need a call runs again there, and prints it then.
    static HELD_OUTPUT: RefCell<Vec<(Channel, Vec<u8>)>> = const { RefCell::new(Vec::new()) };
}

/// Begins an attempt to prepare the copy, and forgets any earlier one.
pub fn begin_attempt() {
    IS_PREPARING.set(true);
    IS_SPOILED.set(false);
    HELD_OUTPUT.take();
}

/// Ends the preparation with the attempt that is in progress.
pub fn finish() {
    IS_PREPARING.set(false);
    IS_SPOILED.set(false);
    for (channel, bytes) in HELD_OUTPUT.take() {
        console::write(channel, &bytes);
    }
}

/// Whether this attempt has run code that must run in each call.
pub fn is_spoiled() -> bool {
    IS_SPOILED.get()
}

/// Call this on reading a value that each call should read for itself, such as the time or a random number.
pub fn note_fresh_value() {
    if IS_PREPARING.get() {
        IS_SPOILED.set(true);
    }
}

/// Ask this before using an import that only a call has. The host would end an instance that is being prepared.
pub fn must_wait_for_call() -> bool {
    note_fresh_value();
    IS_PREPARING.get()
}

/// Throws if the instance is being prepared. See [`must_wait_for_call`].
pub fn require_call(context: &Ctx) -> rquickjs::Result<()> {
    if must_wait_for_call() {
        return Err(Exception::throw_message(context, "this works only during a call"));
    }
    Ok(())
}

/// Writes to the host's log, or holds the bytes back until it is known that the attempt is kept.
pub fn print(channel: Channel, bytes: &[u8]) {
    if IS_PREPARING.get() {
        HELD_OUTPUT.with_borrow_mut(|held| held.push((channel, bytes.to_vec())));
    } else {
        console::write(channel, bytes);
    }
}
