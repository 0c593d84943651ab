//! The caller of one call of a kept instance, which the instance lets go of when that call ends.

use crate::activity::Activity;
use crate::caller::Caller;
use crate::contract::{Change, Level};
use crate::denial::Denial;
use crate::subject::Subject;
use crate::turn::Turn;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use tokio_util::sync::CancellationToken;

/// A response or a stream can hold a call's context long after the call. It must not hold the call's permits too.
pub(crate) struct KeptCaller {
    pub cancelled: CancellationToken,
    pub activity: Arc<Activity>,
    /// Whether the guest has begun a request, which may go out after the call has ended.
    pub has_begun_request: AtomicBool,
    /// Whether the guest wants its instance to end with this call.
    pub has_asked_to_end: AtomicBool,
    subject: Option<Subject>,
    turn: Weak<Turn>,
    caller: Mutex<Option<Arc<dyn Caller>>>,
}

/// Stands in for a caller that has been let go of.
struct Nobody;

impl Caller for Nobody {}

impl KeptCaller {
    pub fn new(
        caller: Arc<dyn Caller>,
        cancelled: CancellationToken,
        activity: Arc<Activity>,
        turn: Option<&Arc<Turn>>,
    ) -> Self {
        let turn = turn.map(Arc::downgrade).unwrap_or_default();
        let subject = caller.subject().cloned();
        Self {
            cancelled,
            activity,
            has_begun_request: false.into(),
            has_asked_to_end: false.into(),
            subject,
            turn,
            caller: Mutex::new(Some(caller)),
        }
    }

    pub fn turn(&self) -> Option<Arc<Turn>> {
        self.turn.upgrade()
    }

    pub fn let_go(&self) {
        let caller = self.caller.lock().take();
        drop(caller);
    }

    fn caller(&self) -> Arc<dyn Caller> {
        self.caller.lock().clone().unwrap_or_else(|| Arc::new(Nobody))
    }

    /// The caller, for as long as it waits for the result.
    fn waiting_caller(&self) -> Option<Arc<dyn Caller>> {
        if self.cancelled.is_cancelled() { None } else { self.caller.lock().clone() }
    }
}

impl Caller for KeptCaller {
    fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    fn has_personal_secret(&self) {
        self.caller().has_personal_secret();
    }

    fn uses_surroundings(&self) {
        self.caller().uses_surroundings();
    }

    fn is_model(&self) -> bool {
        self.caller().is_model()
    }

    fn is_hosted_user(&self) -> bool {
        self.caller().is_hosted_user()
    }

    fn is_served(&self, name: &str) -> bool {
        self.caller().is_served(name)
    }

    fn client_capabilities(&self) -> String {
        self.caller().client_capabilities()
    }

    fn request_meta(&self) -> String {
        self.caller().request_meta()
    }

    fn call_id(&self) -> String {
        self.caller().call_id()
    }

    fn in_task(&self) -> bool {
        self.caller().in_task()
    }

    fn answer(&self, key: &str) -> Option<String> {
        self.caller().answer(key)
    }

    fn saved_state(&self) -> Option<Vec<u8>> {
        self.caller().saved_state()
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        if let Some(caller) = self.waiting_caller() {
            caller.progress(done, total, message);
        }
    }

    fn log(&self, level: Level, message: String) {
        if let Some(caller) = self.waiting_caller() {
            caller.log(level, message);
        }
    }

    fn changed(&self, what: Change) {
        self.caller().changed(what);
    }

    fn denied(&self, denial: &Denial) {
        let caller = self.caller.lock().clone();
        match caller {
            Some(caller) => caller.denied(denial),
            None => self.activity.add_late_denial(denial),
        }
    }

    fn before_side_effects(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async {
            match self.waiting_caller() {
                Some(caller) => caller.before_side_effects().await,
                None => Err("the call has ended".into()),
            }
        })
    }
}
