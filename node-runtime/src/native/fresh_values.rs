//! The time of day and `Math.random`. QuickJS has its own of both, but does not tell when they are read.

use crate::copying;
use rquickjs::{Ctx, Function, Object, Result, Value};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use wasip2::clocks::wall_clock;
use wasip2::random::random::get_random_u64;

thread_local! {
    /// It is seeded at its first use.
    static RANDOM_STATE: Cell<Option<u64>> = const { Cell::new(None) };
    static IS_CLOCK_HARMLESS: Cell<bool> = const { Cell::new(false) };
}

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("noteFreshValue", Function::new(context.clone(), copying::note_fresh_value)?)?;
    exports.set("withHarmlessClock", Function::new(context.clone(), with_harmless_clock)?)?;
    exports.set("random", Function::new(context.clone(), random)?.with_name("random")?)
}

/// Runs code that reads the time of day, and is known to keep nothing of it that would be wrong in a copy.
fn with_harmless_clock<'js>(work: Function<'js>) -> Result<Value<'js>> {
    let was_harmless = IS_CLOCK_HARMLESS.replace(true);
    let result = work.call(());
    IS_CLOCK_HARMLESS.set(was_harmless);
    result
}

/// Has the next use of `Math.random` ask the host for a seed.
pub fn forget_random_seed() {
    RANDOM_STATE.set(None);
}

/// The generator is SplitMix64.
fn random() -> f64 {
    copying::note_fresh_value();
    let state = RANDOM_STATE.get().unwrap_or_else(get_random_u64).wrapping_add(0x9e37_79b9_7f4a_7c15);
    RANDOM_STATE.set(Some(state));
    let mut bits = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    // A number in JavaScript has 53 bits.
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// `struct timeval` of wasi-libc.
#[repr(C)]
pub struct TimeOfDay {
    seconds: i64,
    microseconds: i64,
}

/// Takes the place of wasi-libc's function. QuickJS calls it for `Date.now()` and `new Date()`.
///
/// # Safety
///
/// `time` must be valid, as for the function of C.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gettimeofday(time: *mut TimeOfDay, _zone: *mut c_void) -> c_int {
    if !IS_CLOCK_HARMLESS.get() {
        copying::note_fresh_value();
    }
    let now = wall_clock::now();
    // SAFETY: The caller vouches for the pointer.
    unsafe { time.write(TimeOfDay { seconds: now.seconds as i64, microseconds: i64::from(now.nanoseconds / 1000) }) };
    0
}
