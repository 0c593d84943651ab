//! Misbehaves in every way that the host must contain.

#[toolbay_sdk::plugin]
mod rogue {
    use std::hint::black_box;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use std::time::Duration;
    use toolbay_sdk::{Context, Level, Result, json};

    /// Reports progress first, so that a test knows that it is running.
    #[tool]
    fn spin(context: &Context) {
        context.progress(0.0, None, None);
        loop {
            black_box(());
        }
    }

    #[tool]
    fn sleep(context: &Context, seconds: f64) -> &'static str {
        context.progress(0.0, None, None);
        std::thread::sleep(Duration::from_secs_f64(seconds));
        "rested"
    }

    #[tool]
    fn panic(message: &str) {
        panic!("{message}");
    }

    #[tool]
    fn exit() {
        std::process::exit(1);
    }

    /// Overflows the native stack, or with `on_heap` the part of the stack that is in linear memory.
    #[tool]
    fn recurse(on_heap: bool) -> u32 {
        fn bare(depth: u32) -> u32 {
            static NEVER: AtomicU32 = AtomicU32::new(u32::MAX);
            if NEVER.fetch_or(0, Relaxed) == depth { 0 } else { bare(depth + 1).rotate_left(depth) ^ bare(depth + 2) }
        }
        fn framed(depth: u32) -> u32 {
            let frame = black_box([depth; 1024]);
            if depth == u32::MAX { 0 } else { framed(depth + 1) ^ black_box(&frame)[7] }
        }
        if on_heap { framed(0) } else { bare(0) }
    }

    #[tool]
    fn allocate(context: &Context, mebibytes: usize, hold_seconds: Option<f64>) -> usize {
        let blocks: Vec<_> = (0..mebibytes).map(|_| black_box(vec![1_u8; 1 << 20])).collect();
        hold_seconds.inspect(|seconds| _ = sleep(context, *seconds));
        blocks.len()
    }

    #[tool]
    fn hoard(handles: usize) -> usize {
        (0..handles).map(|_| wasip2::clocks::monotonic_clock::subscribe_duration(0)).collect::<Vec<_>>().len()
    }

    #[tool]
    fn random(bytes: u64) -> usize {
        wasip2::random::random::get_random_bytes(bytes).len()
    }

    #[tool]
    fn flood(bytes: usize) -> String {
        "x".repeat(bytes)
    }

    #[tool]
    fn print(text: &str, times: usize) -> &'static str {
        for _ in 0..times {
            println!("{text}");
        }
        "printed"
    }

    #[tool]
    fn chatter(context: &Context, times: u32) {
        for done in 1..=times {
            context.progress(done.into(), Some(times.into()), None);
            context.log(Level::Info, &"x".repeat(100));
        }
    }

    /// Counts the calls that this instance has seen.
    #[tool]
    fn count() -> u32 {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        CALLS.fetch_add(1, Relaxed) + 1
    }

    /// Asks a new question in every round.
    #[tool]
    fn pester(context: &Context) -> Result {
        (0..).try_for_each(|round| context.ask::<toolbay_sdk::Confirm>(&format!("q{round}"), "Again?").map(drop))
    }

    #[tool]
    fn ask(context: &Context, method: &str, params: serde_json::Map<String, toolbay_sdk::Value>) -> Result<String> {
        Ok(context.request("q", method, json!(params))?.to_string())
    }
}
