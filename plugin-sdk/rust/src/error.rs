//! Why a function ended without a result.

use crate::bindings::toolbay::plugin::types::Stop;
use std::fmt;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Any error, or any string, converts into this with `?`, and reaches the model as an `isError`
/// result. It also carries a question to the client, so pass it on and do not swallow it.
#[derive(Debug, PartialEq)]
pub struct Error(pub(crate) Stop);

impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Stop::Failed(message.to_string()))
    }

    pub fn invalid_arguments(message: impl fmt::Display) -> Self {
        Self(Stop::InvalidArguments(message.to_string()))
    }

    /// No such resource, prompt or tool.
    pub fn not_found() -> Self {
        Self(Stop::NotFound)
    }

    /// A JSON-RPC error, which goes to the client and not to the model.
    pub fn json_rpc(code: i64, message: &str, data: crate::Value) -> Self {
        Self(Stop::Other(crate::json!({"code": code, "message": message, "data": data}).to_string()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match &self.0 {
            Stop::Failed(text) | Stop::InvalidArguments(text) | Stop::Other(text) => text,
            Stop::NotFound => "not found",
            Stop::NeedsInput(_) => "waiting for the client's answer",
            Stop::NeedsTask(_) => "waiting to become a task",
        })
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes: Vec<_> =
            std::iter::successors(Some(&*error), |error| error.source()).map(ToString::to_string).collect();
        Self::new(causes.join(": "))
    }
}
