//! QuickJS and its event loop, which runs only while a call is in progress.

use crate::modules::EsLoader;
use crate::{exit, layer, waiting};
use rquickjs::function::IntoArgs;
use rquickjs::{CaughtError, Context, Ctx, FromJs, Function, Object, Runtime, Value, qjs};
use std::time::Duration;
use wasip2::clocks::monotonic_clock::subscribe_duration;
use wasip2::io::poll::Pollable;

/// Deeper recursion is a `RangeError`, which comes before the sandbox's own stack would end the instance.
const MAX_STACK: usize = 512 << 10;
/// Nearly all that a start allocates stays alive, so looking for garbage then is wasted.
const GARBAGE_WHILE_STARTING: usize = 64 << 20;
/// So many timers may run before anything else is looked at, lest one that sets itself again hold up the rest.
const TASKS_IN_A_ROW: usize = 256;

pub struct Engine {
    context: Context,
    runtime: Runtime,
}

/// What the loop can do next, once it has run what was due.
#[derive(Clone, Copy)]
pub enum Next {
    Timer(Duration),
    /// No timer is set.
    Nothing,
}

impl Engine {
    /// An instance has one engine at a time.
    pub fn new() -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(MAX_STACK);
        runtime.set_gc_threshold(GARBAGE_WHILE_STARTING);
        let loader = EsLoader(|context| layer::load(context, "loader/es-modules"));
        runtime.set_loader(loader, loader);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(|context, promise, reason, is_handled| {
            call::<()>(&context, "trackRejection", (promise, reason, is_handled));
        })));
        Ok(Self { context: Context::full(&runtime)?, runtime })
    }

    /// Runs a server's top level. What it leaves to do is for [`run_due`](Self::run_due).
    pub fn start(program: &str) -> rquickjs::Result<Self> {
        let engine = Self::new()?;
        engine.context.with(|context| {
            call::<()>(&context, "start", (program,));
            settle(&context);
        });
        Ok(engine)
    }

    pub fn with<T>(&self, work: impl FnOnce(Ctx) -> T) -> T {
        self.context.with(work)
    }

    /// Puts off the next collection until the engine holds so many bytes more than the instance's memory has now.
    pub fn allow_garbage(&self, bytes: usize) {
        let memory_size = std::arch::wasm32::memory_size(0) * (64 << 10);
        self.runtime.set_gc_threshold(memory_size + bytes);
    }

    pub fn collect_garbage(&self) {
        self.runtime.run_gc();
    }

    pub fn has_timers(&self) -> bool {
        self.context.with(|context| call(&context, "hasTasks", ()).unwrap_or(false))
    }

    /// Writes a line to the server's stdin.
    pub fn send(&self, line: String) {
        self.context.with(|context| {
            call::<()>(&context, "writeToStdin", (line + "\n",));
            settle(&context);
        });
    }

    /// Whether Node would still be running: something reads stdin, or waits for a timer or a response.
    pub fn is_alive(&self) -> bool {
        !waiting::is_empty() || self.context.with(|context| call(&context, "isAlive", ()).unwrap_or(false))
    }

    /// How long it is until the timers that should run before an answer is returned are all due.
    pub fn time_for_late_timers(&self) -> Duration {
        let milliseconds: f64 = self.context.with(|context| call(&context, "timeForLateTimers", ()).unwrap_or(0.0));
        Duration::from_secs_f64(milliseconds / 1000.0)
    }

    /// Runs the timers whose time has come.
    pub fn run_due(&self) -> Next {
        self.context.with(|context| {
            for _ in 0..TASKS_IN_A_ROW {
                let milliseconds: f64 = call(&context, "runNextTask", ()).unwrap_or(0.0);
                if milliseconds == f64::INFINITY {
                    return Next::Nothing;
                }
                if milliseconds > 0.0 {
                    return Next::Timer(Duration::from_secs_f64(milliseconds / 1000.0));
                }
                settle(&context);
            }
            Next::Timer(Duration::ZERO)
        })
    }

    /// Blocks until `next`, `interruption` or something that the server waits for, and tells the server of the last.
    pub fn wait(&self, next: Next, interruption: Option<&Pollable>) {
        let timer = match next {
            Next::Timer(delay) => Some(subscribe_duration(delay.as_nanos() as u64)),
            Next::Nothing => None,
        };
        let others: Vec<&Pollable> = interruption.into_iter().chain(&timer).collect();
        let ready = waiting::block(&others);
        self.context.with(|context| {
            for id in ready {
                // An earlier callback may have cancelled this one.
                if let Some(Ok(callback)) = waiting::take(id).map(|callback| callback.restore(&context)) {
                    call::<()>(&context, "runCallback", (callback,));
                    settle(&context);
                }
            }
        });
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        layer::forget_loaded_files();
    }
}

/// Calls a function of the layer's `main`. It gives nothing if that threw, or if the server has exited.
fn call<'js, T: FromJs<'js>>(context: &Ctx<'js>, name: &str, arguments: impl IntoArgs<'js>) -> Option<T> {
    if exit::status().is_some() {
        return None;
    }
    let main = layer::load(context, "main");
    match main.and_then(|main: Object| main.get::<_, Function>(name)?.call(arguments)) {
        Ok(value) => Some(value),
        Err(rquickjs::Error::Exception) => {
            report_uncaught(context, context.catch());
            None
        }
        Err(error) => exit::end_instance(&format!("The runtime failed: {error}")),
    }
}

fn report_uncaught<'js>(context: &Ctx<'js>, thrown: Value<'js>) {
    if exit::status().is_some() {
        return;
    }
    let main = layer::load(context, "main");
    let reported = main.and_then(|main| main.get::<_, Function>("reportUncaught")?.call::<_, ()>((thrown.clone(),)));
    if let Err(error) = reported {
        let error = CaughtError::from_error(context, error);
        if exit::status().is_none() {
            exit::end_instance(&format!("The server failed with {thrown:?}, and then with {error}"));
        }
    }
}

/// Runs `process.nextTick`'s callbacks and the promises' jobs until neither is left, as Node does after each task.
pub fn settle(context: &Ctx) {
    while exit::status().is_none() {
        let has_finished_ticks = call::<()>(context, "runTicks", ()).is_some();
        let has_run_jobs = run_jobs(context);
        if has_finished_ticks && !has_run_jobs && call(context, "reportRejections", ()) == Some(false) {
            return;
        }
    }
}

fn run_jobs(context: &Ctx) -> bool {
    let mut has_run_any = false;
    while exit::status().is_none() {
        let mut job_context = std::ptr::null_mut();
        // SAFETY: The context is alive, and it is its runtime's only one.
        let outcome =
            unsafe { qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(context.as_raw().as_ptr()), &mut job_context) };
        if outcome == 0 {
            break;
        }
        if outcome < 0 {
            report_uncaught(context, context.catch());
        }
        has_run_any = true;
    }
    has_run_any
}
