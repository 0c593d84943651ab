//! Stops the validator when it runs out of time, stack or memory, by unwinding out of it.

use std::cell::RefCell;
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

struct Bounds {
    deadline: Instant,
    stack_base: usize,
    /// What each error takes, whichever part of the value it is about.
    error_size: usize,
    memory_left: usize,
    /// The references that the validator is within, outermost first.
    references: Vec<EnteredReference>,
}

/// Nothing says when the validator leaves a reference, except that it comes to the next on no deeper a stack.
struct EnteredReference {
    stack_depth: usize,
    /// The length of the path through the schema to here, of which each error keeps a copy.
    path_length: usize,
}

thread_local!(static BOUNDS: RefCell<Option<Bounds>> = const { RefCell::new(None) });

/// Runs one pass of the validator on this thread, within bounds.
pub(super) fn bounded<T>(deadline: Instant, error_size: usize, pass: impl FnOnce() -> T) -> Result<T, Exhausted> {
    let stack_base = stack_position();
    BOUNDS.set(Some(Bounds {
        deadline,
        stack_base,
        error_size,
        memory_left: MAX_ERROR_MEMORY,
        references: Vec::new(),
    }));
    let outcome = catch_unwind(AssertUnwindSafe(pass));
    BOUNDS.set(None);
    outcome.map_err(|payload| payload.downcast_ref().copied().unwrap_or(Exhausted::TimeOrStack))
}

/// Outside a bounded pass it does nothing.
fn enforce(check: impl FnOnce(&mut Bounds) -> Result<(), Exhausted>) {
    if let Some(Err(exhausted)) = BOUNDS.with_borrow_mut(|bounds| bounds.as_mut().map(check)) {
        resume_unwind(Box::new(exhausted));
    }
}

pub(super) fn check_time_and_stack() {
    enforce(|bounds| {
        if bounds.stack_depth() > MAX_STACK || Instant::now() > bounds.deadline {
            return Err(Exhausted::TimeOrStack);
        }
        Ok(())
    });
}

/// Notes that the validator is about to look for errors behind a reference, whose own path has this length.
pub(super) fn enter_reference(own_path_length: usize) {
    enforce(|bounds| {
        let stack_depth = bounds.stack_depth();
        while bounds.references.last().is_some_and(|entered| entered.stack_depth >= stack_depth) {
            bounds.references.pop();
        }
        let path_length = bounds.schema_path_length() + own_path_length;
        bounds.references.push(EnteredReference { stack_depth, path_length });
        Ok(())
    });
}

/// Counts one error, which takes `bytes` for what it keeps of the value.
pub(super) fn count_error(bytes: usize) {
    enforce(|bounds| {
        let size = bounds.error_size + bounds.schema_path_length() + bytes;
        bounds.memory_left = bounds.memory_left.checked_sub(size).ok_or(Exhausted::Memory)?;
        Ok(())
    });
}

impl Bounds {
    fn stack_depth(&self) -> usize {
        self.stack_base.abs_diff(stack_position())
    }

    fn schema_path_length(&self) -> usize {
        self.references.last().map_or(0, |entered| entered.path_length)
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
