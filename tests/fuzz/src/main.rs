//! Runs the target that `FUZZ_TARGET` names under libFuzzer. `make fuzz` builds and starts it.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<toolbay_fuzz::Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    toolbay_fuzz::TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET names no target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
