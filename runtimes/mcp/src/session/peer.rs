//! Requests to the server, in the form that its revision wants.

use crate::failure::Failure;
use crate::transport::{Connection, Outcome, RequestId, STATELESS_REVISION, Waiting};
use mcp_client::client::{self, Purpose};
use mcp_client::message::Fields;
use serde_json::{Value, json};
use std::time::Instant;

const TASKS: &str = "io.modelcontextprotocol/tasks";

pub struct Peer {
    pub connection: Connection,
    pub capabilities: Value,
    pub instructions: String,
}

pub fn client_info() -> Value {
    json!({"name": "toolbay", "version": env!("CARGO_PKG_VERSION")})
}

impl Peer {
    pub fn new(connection: Connection) -> Self {
        Self { connection, capabilities: Value::Null, instructions: String::new() }
    }

    pub fn is_stateless(&self) -> bool {
        self.connection.endpoint.is_stateless()
    }

    /// `pointer` is a JSON pointer into the server's capabilities, such as `/resources/subscribe`.
    pub fn can(&self, pointer: &str) -> bool {
        !matches!(self.capabilities.pointer(pointer), None | Some(Value::Null | Value::Bool(false)))
    }

    /// Adds what each request says of its client in the stateless revision.
    pub fn introduced(&self, mut params: Fields, purpose: Purpose) -> Fields {
        if !self.is_stateless() {
            return params;
        }
        let mut capabilities = client::capabilities_to_declare(purpose);
        // The plugin follows a task itself, so any client can call a tool that needs one.
        capabilities.insert("extensions".into(), json!({TASKS: {}}));
        let mut meta: Fields = params.take("_meta").unwrap_or_default();
        meta.set("io.modelcontextprotocol/protocolVersion", STATELESS_REVISION);
        meta.set("io.modelcontextprotocol/clientInfo", client_info());
        meta.set("io.modelcontextprotocol/clientCapabilities", capabilities);
        // The host leaves out the levels that the client does not want.
        if purpose == Purpose::Call && self.can("/logging") {
            meta.set("io.modelcontextprotocol/logLevel", "debug");
        }
        params.with("_meta", meta)
    }

    /// Begins a request that belongs to no call.
    pub fn send(&mut self, method: &str, params: Fields) -> RequestId {
        let params = self.introduced(params, Purpose::Listing);
        self.connection.request(method, &params, Vec::new(), None)
    }

    /// The instance serves no other call meanwhile.
    pub fn wait_for(&mut self, id: RequestId) -> Outcome {
        self.wait_until(id, None).expect("there is no deadline")
    }

    /// It gives `None`, and cancels the request, if the deadline comes first.
    pub fn wait_until(&mut self, id: RequestId, deadline: Option<Instant>) -> Option<Outcome> {
        loop {
            if let Some(outcome) = self.connection.take_outcome(id) {
                return Some(outcome);
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                self.connection.cancel(id);
                return None;
            }
            if self.connection.wait(Waiting::Until(deadline)).is_cancelled {
                self.connection.cancel(id);
                return Some(Err(Failure::Cancelled));
            }
        }
    }
}
