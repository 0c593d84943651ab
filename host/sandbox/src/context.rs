//! The contract's `context` interface: what a plugin learns of, and reports about, its call.

use crate::bindings::toolbay::plugin::context::Host;
use crate::contract::{Change, Level};
use crate::instance::Instance;

const MAX_MESSAGE: usize = 8 << 10;

impl Instance {
    fn report(&self, text: String) -> String {
        self.call.redactor.excerpt(text, MAX_MESSAGE)
    }
}

impl Host for Instance {
    fn tenant(&mut self) -> String {
        self.call.caller.uses_surroundings();
        self.call.terms.share.tenant.clone()
    }

    async fn subject(&mut self) -> wasmtime::Result<Option<String>> {
        let call = self.call.clone();
        let Some(subject) = call.use_subject() else { return Ok(None) };
        match call.terms.storage.alias(&call.terms.share.tenant, subject).await {
            Ok(alias) => Ok(Some(alias.to_string())),
            Err(cause) => Err(wasmtime::Error::msg(format!("it cannot be told who is calling: {cause}"))),
        }
    }

    fn client_capabilities(&mut self) -> String {
        self.call.caller.client_capabilities()
    }

    fn request_meta(&mut self) -> String {
        self.call.caller.request_meta()
    }

    fn call_id(&mut self) -> String {
        self.call.caller.call_id()
    }

    fn in_task(&mut self) -> bool {
        self.call.caller.in_task()
    }

    fn answer(&mut self, key: String) -> Option<String> {
        self.call.caller.answer(&key)
    }

    fn saved_state(&mut self) -> Option<Vec<u8>> {
        self.call.caller.saved_state()
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.call.caller.progress(done, total, message.map(|message| self.report(message)));
    }

    fn log(&mut self, level: Level, message: String) {
        self.call.caller.log(level, self.report(message));
    }

    fn changed(&mut self, what: Change) {
        self.call.caller.changed(match what {
            Change::Document(uri) => Change::Document(self.report(uri)),
            list => list,
        });
    }
}
