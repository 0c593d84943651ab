//! Stops the validator when it runs out of time, stack or memory, by unwinding out of it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Instant;

const MAX_STACK: usize = 1 << 20;
/// The memory of the errors that one pass over a value may make.
const MAX_ERROR_MEMORY: usize = 16 << 20;

/// What the validator has run out of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Exhausted {
    TimeOrStack,
    Memory,
}

#[derive(Clone, Copy)]
struct Bounds {
    deadline: Instant,
    stack_base: usize,
    /// What each error takes, whichever part of the value it is about.
    error_size: usize,
    memory_left: usize,
}

thread_local!(static BOUNDS: Cell<Option<Bounds>> = const { Cell::new(None) });

/// Runs one pass of the validator on this thread, within bounds.
pub(super) fn bounded<T>(deadline: Instant, error_size: usize, pass: impl FnOnce() -> T) -> Result<T, Exhausted> {
    BOUNDS.set(Some(Bounds { deadline, stack_base: stack_position(), error_size, memory_left: MAX_ERROR_MEMORY }));
    let outcome = catch_unwind(AssertUnwindSafe(pass));
    BOUNDS.set(None);
    outcome.map_err(|payload| payload.downcast_ref().copied().unwrap_or(Exhausted::TimeOrStack))
}

pub(super) fn check_time_and_stack() {
    let Some(bounds) = BOUNDS.get() else { return };
    if bounds.stack_base.abs_diff(stack_position()) > MAX_STACK || Instant::now() > bounds.deadline {
        resume_unwind(Box::new(Exhausted::TimeOrStack));
    }
}

/// Counts one error, which takes `bytes` more than every error does.
pub(super) fn count_error(bytes: usize) {
    let Some(bounds) = BOUNDS.get() else { return };
    match bounds.memory_left.checked_sub(bounds.error_size + bytes) {
        Some(memory_left) => BOUNDS.set(Some(Bounds { memory_left, ..bounds })),
        None => resume_unwind(Box::new(Exhausted::Memory)),
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
