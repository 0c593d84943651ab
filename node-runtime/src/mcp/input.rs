//! The messages that go to the server's stdin. Each `id`, `params` and `result` here is JSON.

use crate::engine::Engine;
use serde_json::{Value, json};

pub const METHOD_NOT_FOUND: i64 = -32601;

pub fn request(engine: &Engine, id: u64, method: &str, params: &str) {
    send(engine, format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#));
}

pub fn notification(engine: &Engine, method: &str, params: Value) {
    send(engine, json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
}

pub fn result(engine: &Engine, id: &str, result: &str) {
    send(engine, format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#));
}

pub fn error(engine: &Engine, id: &str, message: &str) {
    let error = json!({"code": METHOD_NOT_FOUND, "message": message});
    send(engine, format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#));
}

/// A message is one line. JSON has a line break only where a space does as well.
fn send(engine: &Engine, mut message: String) {
    if memchr::memchr2(b'\n', b'\r', message.as_bytes()).is_some() {
        message = message.replace(['\n', '\r'], " ");
    }
    engine.send(message);
}
