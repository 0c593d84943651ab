//! One running server, and the requests that it has yet to answer.

use super::message::{Fields, Message};
use super::notices;
use crate::bindings::types::{Pause, Question, Stop};
use crate::bindings::{cancellation, context};
use crate::engine::{Engine, Next};
use crate::{exit, notes, package, server_output, waiting};
use serde_json::{Map, Value, json};
use std::collections::VecDeque;
use std::time::Duration;
use wasip2::io::poll::Pollable;

/// The newest revision with a handshake. Servers on either major version of the TypeScript SDK take it.
const REVISION: &str = "2025-11-25";
const METHOD_NOT_FOUND: i64 = -32601;
/// A person may never answer, so the oldest call that waits for one is given up beyond this many.
const MAX_PAUSED: usize = 64;
/// The host takes no more in one round.
const MAX_QUESTIONS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A list, for which no client may be present.
    Listing,
    /// A client's request that cannot wait for a person.
    Completion,
    /// A client's request during which the server may ask the client something.
    Call,
}

pub struct Session {
    engine: Engine,
    pub instructions: String,
    capabilities: Value,
    last_id: u64,
    is_starting: bool,
    /// What the server has asked, and nobody has been asked yet. Each one's key is its id, as JSON.
    questions: Vec<Question>,
    paused: VecDeque<Exchange>,
}

/// A request to the server.
struct Exchange {
    id: u64,
    call_id: String,
    /// The keys of the questions that the client was asked for it.
    asked: Vec<String>,
    outcome: Option<Result<Fields, Fields>>,
}

impl Session {
    /// A server that cannot start ends the instance, so that the next call tries afresh.
    pub fn start(purpose: Purpose) -> Self {
        let engine = Engine::start(&package::program())
            .unwrap_or_else(|error| exit::end_instance(&format!("The runtime cannot start: {error}")));
        let mut session = Self {
            engine,
            instructions: String::new(),
            capabilities: Value::Null,
            last_id: 0,
            is_starting: true,
            questions: Vec::new(),
            paused: VecDeque::new(),
        };
        let params = json!({
            "protocolVersion": REVISION,
            "capabilities": capabilities_to_declare(purpose),
            "clientInfo": {"name": "toolbay", "version": env!("CARGO_PKG_VERSION")},
        });
        let mut introduction = match session.request("initialize", &params.to_string(), Purpose::Listing) {
            Ok(introduction) => introduction,
            Err(stop) => exit::end_instance(&format!("The server did not start: {}", Self::describe(stop))),
        };
        session.instructions = introduction.take("instructions").unwrap_or_default();
        session.capabilities = introduction.take("capabilities").unwrap_or_default();
        session.notify("notifications/initialized", json!({}));
        session.engine.run_due();
        session.read_output(None);
        session.is_starting = false;
        session.engine.has_started();
        notes::show_only_on_failure();
        session
    }

    /// `pointer` is a JSON pointer into the server's capabilities, such as `/resources/subscribe`.
    pub fn can(&self, pointer: &str) -> bool {
        !matches!(self.capabilities.pointer(pointer), None | Some(Value::Null | Value::Bool(false)))
    }

    /// Says why a request ended without a result, where only words can be returned.
    pub fn describe(stop: Stop) -> String {
        match stop {
            Stop::Failed(text) | Stop::InvalidArguments(text) | Stop::Other(text) => text,
            _ => "the server gave no answer".into(),
        }
    }

    /// Everything under `key`, on every page. A server that lacks the method has nothing to list.
    pub fn list(&mut self, method: &str, key: &str) -> Result<Vec<Fields>, String> {
        let mut entries = Vec::new();
        let mut cursors: Vec<String> = Vec::new();
        loop {
            let params = cursors.last().map_or_else(|| json!({}), |cursor| json!({"cursor": cursor}));
            let mut page = match self.request(method, &params.to_string(), Purpose::Listing) {
                Ok(page) => page,
                Err(Stop::NotFound) => return Ok(entries),
                Err(stop) => return Err(Self::describe(stop)),
            };
            entries.extend(page.take::<Vec<Fields>>(key).ok_or(format!("the answer to {method} has no list `{key}`"))?);
            match page.take::<String>("nextCursor") {
                Some(cursor) if cursors.contains(&cursor) => return Err(format!("the pages of {method} never end")),
                Some(cursor) if !cursor.is_empty() => cursors.push(cursor),
                _ => return Ok(entries),
            }
        }
    }

    /// `params` is a JSON object. In a later round of a call, the request that was sent in its first goes on.
    pub fn request(&mut self, method: &str, params: &str, purpose: Purpose) -> Result<Fields, Stop> {
        let cancelled = cancellation::subscribe();
        let mut exchange = match purpose {
            Purpose::Call if context::saved_state().is_some() => self.resume()?,
            _ => self.begin(method, params, purpose, &cancelled),
        };
        loop {
            // What is due runs even after the answer, since a server may save its work only then.
            let next = self.engine.run_due();
            self.read_output(Some(&mut exchange));
            if let Some(outcome) = exchange.outcome.take() {
                return outcome.map_err(|error| stop_for(error, purpose));
            }
            if let Some(status) = exit::status() {
                exit::end_instance(&format!("The server exited with status {status}."));
            }
            if !self.questions.is_empty() {
                if self.refuse_questions(purpose) {
                    continue;
                }
                return Err(self.pause(exchange));
            }
            if self.is_starting && !self.engine.is_alive() {
                exit::end_instance(
                    "The server ended without reading its input. It may need an argument such as --stdio.",
                );
            }
            if matches!(next, Next::Nothing) && waiting::is_empty() {
                self.give_up(&exchange);
                return Err(Stop::Failed("the server has nothing left to wait for, and has not answered".into()));
            }
            self.engine.wait(next, &cancelled);
            // A start goes on, since the next call needs it.
            if cancelled.ready() && !self.is_starting {
                self.give_up(&exchange);
                return Err(Stop::Failed("the call was cancelled".into()));
            }
        }
    }

    fn begin(&mut self, method: &str, params: &str, purpose: Purpose, cancelled: &Pollable) -> Exchange {
        // What arrived or fell due between calls would have been dealt with by now under Node.
        if !waiting::is_empty() {
            self.engine.wait(Next::Timer(Duration::ZERO), cancelled);
        }
        self.engine.run_due();
        self.read_output(None);

        self.last_id += 1;
        let id = self.last_id;
        let mut params = params.to_owned();
        let mut call_id = String::new();
        if purpose == Purpose::Call {
            params.insert_str(params.len() - 1, &format!(r#","_meta":{}"#, meta_to_send(id)));
            call_id = context::call_id();
        }
        self.engine.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#));
        Exchange { id, call_id, asked: Vec::new(), outcome: None }
    }

    fn pause(&mut self, mut exchange: Exchange) -> Stop {
        let count = self.questions.len().min(MAX_QUESTIONS);
        let questions: Vec<Question> = self.questions.drain(..count).collect();
        exchange.asked = questions.iter().map(|question| question.key.clone()).collect();
        self.paused.push_back(exchange);
        if self.paused.len() > MAX_PAUSED
            && let Some(oldest) = self.paused.pop_front()
        {
            self.give_up(&oldest);
        }
        // The state only marks the next round as one that must not send the request again.
        Stop::NeedsInput(Pause { questions, state: Some(vec![1]) })
    }

    fn resume(&mut self) -> Result<Exchange, Stop> {
        let call_id = context::call_id();
        let position = self.paused.iter().position(|exchange| exchange.call_id == call_id);
        let Some(mut exchange) = position.and_then(|position| self.paused.remove(position)) else {
            let why = "the server no longer waits for this answer. It may have done a part of the work; call it again";
            return Err(Stop::Failed(why.into()));
        };
        for key in std::mem::take(&mut exchange.asked) {
            match context::answer(&key) {
                Some(answer) => self.engine.send(format!(r#"{{"jsonrpc":"2.0","id":{key},"result":{answer}}}"#)),
                None => self.send_error(&key, "The client did not answer"),
            }
        }
        Ok(exchange)
    }

    /// Tells the server that nobody waits for a request any more, and lets it act on that.
    fn give_up(&mut self, exchange: &Exchange) {
        self.notify("notifications/cancelled", json!({"requestId": exchange.id}));
        for key in &exchange.asked {
            self.send_error(key, "The request was cancelled");
        }
        self.engine.run_due();
    }

    /// Answers each question that cannot be put to this client with an error, and says whether there was one.
    fn refuse_questions(&mut self, purpose: Purpose) -> bool {
        let capabilities = client_capabilities();
        let cannot_be_asked = |question: &mut Question| {
            let topic = match question.method.as_str() {
                "elicitation/create" => "elicitation",
                "sampling/createMessage" => "sampling",
                "roots/list" => "roots",
                _ => return true,
            };
            purpose != Purpose::Call || !capabilities.contains_key(topic)
        };
        let refused: Vec<Question> = self.questions.extract_if(.., cannot_be_asked).collect();
        for question in &refused {
            self.send_error(&question.key, &format!("The client does not support {}", question.method));
        }
        !refused.is_empty()
    }

    fn read_output(&mut self, mut current: Option<&mut Exchange>) {
        let current_id = current.as_ref().map_or(0, |exchange| exchange.id);
        while let Some(mut line) = server_output::next_line() {
            match Message::parse(&mut line) {
                Some(Message::Response { id, outcome }) => {
                    let mut open = current.as_deref_mut().into_iter().chain(&mut self.paused);
                    if let Some(exchange) = open.find(|exchange| exchange.id == id) {
                        exchange.outcome = Some(outcome);
                    }
                }
                Some(Message::Request { id, method, .. }) if method == "ping" => {
                    self.engine.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#));
                }
                Some(Message::Request { id, method, params }) => {
                    self.questions.push(Question { key: id, method, params });
                }
                Some(Message::Notification { method, params }) => match notices::changed_list(&method) {
                    // Servers announce what they register as they start, and every list already has that.
                    Some(_) if self.is_starting => {}
                    Some(list) => context::changed(&list),
                    None => notices::pass_on(&method, params, current_id),
                },
                None => eprintln!("{}", String::from_utf8_lossy(&line)),
            }
        }
    }

    fn notify(&self, method: &str, params: Value) {
        self.engine.send(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    fn send_error(&self, id: &str, message: &str) {
        let error = json!({"code": METHOD_NOT_FOUND, "message": message});
        self.engine.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#));
    }
}

fn client_capabilities() -> Map<String, Value> {
    serde_json::from_str(&context::client_capabilities()).unwrap_or_default()
}

/// A user's server hears what that user's client can do. Lists are for every client, so they are made as for one
/// that can be asked questions.
fn capabilities_to_declare(purpose: Purpose) -> Map<String, Value> {
    let mut capabilities = client_capabilities();
    capabilities.retain(|name, _| matches!(name.as_str(), "elicitation" | "sampling" | "roots"));
    if purpose == Purpose::Listing {
        capabilities.insert("elicitation".into(), json!({"form": {}, "url": {}}));
    }
    capabilities
}

/// The keys of MCP's own belong to the client's revision, and would make the server take this for a request of it.
fn meta_to_send(progress_token: u64) -> Value {
    let mut meta: Map<String, Value> = serde_json::from_str(&context::request_meta()).unwrap_or_default();
    meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
    meta.insert("progressToken".into(), progress_token.into());
    meta.into()
}

fn stop_for(mut error: Fields, purpose: Purpose) -> Stop {
    let code: i64 = error.take("code").unwrap_or(-32603);
    let mut message: String = error.take("message").unwrap_or_default();
    if purpose != Purpose::Call && code == METHOD_NOT_FOUND {
        return Stop::NotFound;
    }
    for note in notes::take(true) {
        if !message.contains(&note) {
            message = format!("{message}\n{note}");
        }
    }
    if purpose == Purpose::Listing {
        return Stop::Failed(message);
    }
    let mut object = json!({"code": code, "message": message});
    if let Some(data) = error.take::<Value>("data") {
        object["data"] = data;
    }
    Stop::Other(object.to_string())
}
