//! Runs as much of a project as every call can share, in the instance whose memory the host then copies.
//!
//! Only running code shows whether it reads the clock or random numbers, or needs the host. An engine in which some
//! code did is thrown away, and the next attempt leaves that code to each call.

use super::running::{Halt, Running};
use crate::{copying, exit, native, notes};

/// A call that needs no more than this does not make the memory grow, which takes a system call.
const SPARE_HEAP: usize = 512 << 10;

pub fn prepare_copy() {
    let running = whole_project().unwrap_or_else(dependencies_alone);
    running.engine.collect_garbage();
    drop(std::hint::black_box(Vec::<u8>::with_capacity(SPARE_HEAP)));
    running.keep();
    notes::show_only_on_failure();
    native::forget_random_seed();
    copying::finish();
}

fn begin_attempt() -> Running {
    exit::forget();
    notes::take(false);
    copying::begin_attempt();
    Running::start()
}

/// Whether the step that has just run went well, and did nothing that a copy must not inherit.
fn can_keep(running: &Running, outcome: Result<bool, Halt>) -> bool {
    matches!(outcome, Ok(true)) && !copying::is_spoiled() && !running.engine.has_timers()
}

fn whole_project() -> Option<Running> {
    let mut running = begin_attempt();
    let has_loaded = running.load().map(|()| running.is_loaded());
    if can_keep(&running, has_loaded) && can_keep(&running, running.run("warmUp", ())) { Some(running) } else { None }
}

fn dependencies_alone() -> Running {
    let mut left_out: Vec<u32> = Vec::new();
    loop {
        let running = begin_attempt();
        let count: u32 = running.run("countDependencies", ()).unwrap_or(0);
        let mut wanted = (0..count).filter(|position| !left_out.contains(position));
        if let Some(position) = wanted.find(|&position| !can_keep(&running, running.run("loadDependency", (position,))))
        {
            left_out.push(position);
        } else if can_keep(&running, running.run("warmUp", ())) {
            return running;
        } else {
            drop(running);
            return begin_attempt();
        }
    }
}
