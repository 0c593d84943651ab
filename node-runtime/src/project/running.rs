//! The project's bundle in its engine, and the event loop, which runs only for a function that has yet to finish.

use super::outcome::Outcome;
use crate::engine::{self, Engine, Next};
use crate::native::Text;
use crate::{copying, exit, layer, waiting};
use mcp_client::bindings::cancellation;
use mcp_client::bindings::types::Stop;
use rquickjs::function::IntoArgs;
use rquickjs::promise::PromiseState;
use rquickjs::{CaughtError, Ctx, FromJs, Function, Object, Persistent, Promise, Value, qjs};
use std::cell::RefCell;
use std::time::Duration;

/// Most values are freed by their counts. A collection is only for cycles, and it writes to every page of a copy.
const GARBAGE_AFTER_LOADING: usize = 16 << 20;

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

pub struct Running {
    /// The functions that the SDK's `src/wasm/main.ts` returns.
    sdk: Persistent<Object<'static>>,
    has_pending_work: Persistent<Function<'static>>,
    stage: Stage,
    /// It comes last, since the values above must be freed while it lives.
    pub engine: Engine,
}

enum Stage {
    /// The project's top level has yet to run.
    Unloaded,
    Loaded,
    /// A stateful plugin's instance has served a call, which may have left timers and requests.
    Used,
    /// The top level failed, with this message.
    Failed(String),
}

/// What a function of the SDK gave: its result, or a promise of that.
enum Returned<T> {
    Now(T),
    Later(Persistent<Promise<'static>>),
}

/// Calls one of the SDK's functions for the contract, once the project's top level has run.
pub fn serve<T, Arguments>(function: &str, arguments: Arguments) -> Result<T, Stop>
where
    T: for<'js> FromJs<'js>,
    Arguments: for<'js> IntoArgs<'js>,
{
    RUNNING.with_borrow_mut(|running| {
        let running = running.get_or_insert_with(Running::start);
        running.get_ready().map_err(Stop::Failed)?;
        let outcome: Outcome<T> = running.run(function, arguments).map_err(|halt| Stop::Failed(halt.explain()))?;
        outcome.0
    })
}

/// Why a function will never give a result.
pub enum Halt {
    Exited(i32),
    NothingToWaitFor,
    /// It ran in an instance that is to be copied, and has turned out to need a call.
    NeedsCall,
}

impl Halt {
    fn explain(self) -> String {
        match self {
            Self::Exited(status) => exit::end_instance(&format!("The plugin exited with status {status}.")),
            Self::NothingToWaitFor | Self::NeedsCall => {
                "the plugin awaits a promise that can never settle, since it has no timer or request left".into()
            }
        }
    }
}

impl Running {
    /// Runs the layer and the SDK, and none of the project's code.
    pub fn start() -> Self {
        let engine =
            Engine::new().unwrap_or_else(|error| exit::end_instance(&format!("The runtime cannot start: {error}")));
        let (sdk, has_pending_work) = engine.with(|context| {
            let open = || {
                let project = layer::load(&context, "project")?;
                let sdk: Object = project.get::<_, Function>("openBundle")?.call(())?;
                let has_pending_work: Function = project.get("hasPendingWork")?;
                Ok((Persistent::save(&context, sdk), Persistent::save(&context, has_pending_work)))
            };
            open().unwrap_or_else(|error| fail(&context, error))
        });
        Self { sdk, has_pending_work, stage: Stage::Unloaded, engine }
    }

    /// Makes this the engine that serves the instance's calls, and those of its copies.
    pub fn keep(self) {
        self.engine.allow_garbage(GARBAGE_AFTER_LOADING);
        RUNNING.set(Some(self));
    }

    /// Runs the project's top level.
    pub fn load(&mut self) -> Result<(), Halt> {
        let failure: Option<Text> = self.run("load", ())?;
        self.stage = failure.map_or(Stage::Loaded, |failure| Stage::Failed(failure.0));
        Ok(())
    }

    pub fn is_loaded(&self) -> bool {
        matches!(self.stage, Stage::Loaded)
    }

    fn get_ready(&mut self) -> Result<(), String> {
        if let Stage::Unloaded = self.stage {
            if let Err(halt) = self.load() {
                self.stage = Stage::Failed(format!("the plugin fails as it loads: {}", halt.explain()));
            }
            self.engine.allow_garbage(GARBAGE_AFTER_LOADING);
        }
        match &self.stage {
            Stage::Failed(failure) => {
                // A module runs only once in an engine, so only a new instance can try again.
                cancellation::end_instance();
                return Err(failure.clone());
            }
            Stage::Used => {
                if !waiting::is_empty() {
                    self.engine.wait(Next::Timer(Duration::ZERO), None);
                }
                self.engine.run_due();
            }
            Stage::Unloaded | Stage::Loaded => self.stage = Stage::Used,
        }
        Ok(())
    }

    /// Calls a function of the SDK, and waits for its result if it gives a promise.
    pub fn run<T, Arguments>(&self, function: &str, arguments: Arguments) -> Result<T, Halt>
    where
        T: for<'js> FromJs<'js>,
        Arguments: for<'js> IntoArgs<'js>,
    {
        check_that_it_runs()?;
        let returned = self.engine.with(|context| match self.call(&context, function, arguments) {
            Ok(returned) => Ok(returned),
            Err(error) => {
                check_that_it_runs()?;
                fail(&context, error)
            }
        })?;
        match returned {
            Returned::Now(value) => Ok(value),
            Returned::Later(promise) => self.wait_for(&promise),
        }
    }

    fn call<'js, T: FromJs<'js>>(
        &self,
        context: &Ctx<'js>,
        function: &str,
        arguments: impl IntoArgs<'js>,
    ) -> rquickjs::Result<Returned<T>> {
        let function: Function = self.sdk.clone().restore(context)?.get(function)?;
        let value: Value = function.call(arguments)?;
        // SAFETY: The context is alive.
        let has_jobs = unsafe { qjs::JS_IsJobPending(qjs::JS_GetRuntime(context.as_raw().as_ptr())) };
        if has_jobs || self.has_pending_work.clone().restore(context)?.call(())? {
            engine::settle(context);
        }
        match value.try_into_promise() {
            Ok(promise) => Ok(Returned::Later(Persistent::save(context, promise))),
            Err(value) => Ok(Returned::Now(T::from_js(context, value)?)),
        }
    }

    fn wait_for<T: for<'js> FromJs<'js>>(&self, promise: &Persistent<Promise<'static>>) -> Result<T, Halt> {
        let mut next = None;
        loop {
            check_that_it_runs()?;
            if let Some(value) = self.engine.with(|context| result_of(&context, promise)) {
                return Ok(value);
            }
            if copying::is_spoiled() {
                return Err(Halt::NeedsCall);
            }
            // Either step may settle the promise, so it is looked at between them.
            match next.take() {
                None => next = Some(self.engine.run_due()),
                Some(Next::Nothing) if waiting::is_empty() => return Err(Halt::NothingToWaitFor),
                Some(next) => self.engine.wait(next, None),
            }
        }
    }
}

fn check_that_it_runs() -> Result<(), Halt> {
    match exit::status() {
        Some(status) => Err(Halt::Exited(status)),
        None => Ok(()),
    }
}

fn result_of<'js, T: FromJs<'js>>(context: &Ctx<'js>, promise: &Persistent<Promise<'static>>) -> Option<T> {
    let promise = promise.clone().restore(context).unwrap_or_else(|error| fail(context, error));
    if promise.state() == PromiseState::Pending {
        return None;
    }
    promise.result().map(|result| result.unwrap_or_else(|error| fail(context, error)))
}

/// The SDK catches whatever the project throws, so this is for a fault of its own, or for want of memory.
fn fail(context: &Ctx, error: rquickjs::Error) -> ! {
    exit::end_instance(&format!("The runtime failed: {}", CaughtError::from_error(context, error)))
}
