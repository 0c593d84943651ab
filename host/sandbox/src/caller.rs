//! What the sandbox asks of, and reports to, whoever made a call.

use crate::contract::{Change, Level};
use crate::denial::Denial;
use crate::subject::Subject;
use futures_util::future::BoxFuture;

/// The host's side of a call. It lives for as long as the guest can run for that call, so it can hold the permits
/// that admitted it. The defaults describe a call that no client made.
pub trait Caller: Send + Sync {
    fn subject(&self) -> Option<&Subject> {
        None
    }

    /// It hears, before the guest runs, that one of the stored secrets differs between subjects.
    fn has_personal_secret(&self) {}

    /// It hears that the guest uses something that its settings do not fix: the tenant's name, a folder, storage or
    /// the network.
    fn uses_surroundings(&self) {}

    /// Whether a model reads the result, and not a person at a terminal.
    fn is_model(&self) -> bool {
        false
    }

    /// Whether the caller came with a key or a token, and so is not to learn the host's paths.
    fn is_hosted_user(&self) -> bool {
        false
    }

    /// Whether the caller would be served a tool of this name, as the plugin knows it.
    fn is_served(&self, _name: &str) -> bool {
        false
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

    /// It hears of each denial as it happens, since a call that is cancelled has no outcome to carry them.
    fn denied(&self, _denial: &Denial) {}

    /// It is awaited once, before the guest first opens a writable folder, writes to storage or sends a request.
    /// After an error, which says why, the guest can do none of them.
    fn before_side_effects(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(std::future::ready(Ok(())))
    }
}
