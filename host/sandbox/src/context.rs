//! The contract's `context` interface: what a plugin learns of, and reports about, its call.

use crate::bindings::toolbay::plugin::context::Host;
use crate::contract::{Change, Level};
use crate::instance::Instance;

const MAX_MESSAGE: usize = 8 << 10;

/// The host's side of a call. It lives as long as the instance does, so it can hold the permits
/// that admitted the call. The defaults describe a call that no client made.
pub trait Caller: Send + Sync {
    fn subject(&self) -> Option<&str> {
        None
    }

    fn client_capabilities(&self) -> String {
        "{}".into()
    }

    fn request_meta(&self) -> String {
        "{}".into()
    }

    fn call_id(&self) -> String {
        String::new()
    }

    fn in_task(&self) -> bool {
        false
    }

    fn answer(&self, _key: &str) -> Option<String> {
        None
    }

    fn saved_state(&self) -> Option<Vec<u8>> {
        None
    }

    fn progress(&self, _done: f64, _total: Option<f64>, _message: Option<String>) {}

    fn log(&self, _level: Level, _message: String) {}

    fn changed(&self, _what: Change) {}
}

impl Instance {
    fn report(&self, text: String) -> String {
        let mut text = self.trace.redactor.text(text);
        text.truncate(text.floor_char_boundary(MAX_MESSAGE));
        text
    }
}

impl Host for Instance {
    fn tenant(&mut self) -> String {
        self.trace.binding.terms.share.tenant.clone()
    }

    fn subject(&mut self) -> Option<String> {
        self.trace.caller.subject().map(String::from)
    }

    fn client_capabilities(&mut self) -> String {
        self.trace.caller.client_capabilities()
    }

    fn request_meta(&mut self) -> String {
        self.trace.caller.request_meta()
    }

    fn call_id(&mut self) -> String {
        self.trace.caller.call_id()
    }

    fn in_task(&mut self) -> bool {
        self.trace.caller.in_task()
    }

    fn answer(&mut self, key: String) -> Option<String> {
        self.trace.caller.answer(&key)
    }

    fn saved_state(&mut self) -> Option<Vec<u8>> {
        self.trace.caller.saved_state()
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.trace.caller.progress(done, total, message.map(|message| self.report(message)));
    }

    fn log(&mut self, level: Level, message: String) {
        self.trace.caller.log(level, self.report(message));
    }

    fn changed(&mut self, what: Change) {
        self.trace.caller.changed(match what {
            Change::Document(uri) => Change::Document(self.report(uri)),
            list => list,
        });
    }
}
