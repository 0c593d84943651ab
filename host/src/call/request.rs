//! What a caller asks for.

use super::history::SavedCall;
use serde_json::Value;
use std::sync::Arc;
use toolbay_protocol::headers::Headers;
use toolbay_protocol::request::Target;
use toolbay_protocol::{Error, Id, Object};

pub struct Request {
    /// The id of the JSON-RPC request, if there is one.
    pub id: Option<Id>,
    pub target: Target,
    /// It is always an object.
    pub arguments: Value,
    /// What the plugin sees as the request's `_meta`.
    pub meta: Object,
    /// The HTTP headers, which must agree with the arguments that they mirror.
    pub headers: Option<Arc<dyn Headers>>,
    /// The paused call that this one continues, or why it could not be read.
    pub saved: Option<Result<Box<SavedCall>, Error>>,
    pub answers: Object,
}

impl Request {
    pub fn new(target: Target, arguments: Value) -> Self {
        Self { id: None, target, arguments, meta: Object::new(), headers: None, saved: None, answers: Object::new() }
    }
}
