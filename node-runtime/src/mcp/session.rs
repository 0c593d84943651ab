//! One running server. It runs the server until a request is answered, and hands each message to the call that it is for.

use super::errors::stop_for;
use super::exchange::{Exchange, dismiss};
use super::input;
use super::patience::{Patience, finish_late_work};
use crate::engine::{Engine, Next};
use crate::results::{describe, failure};
use crate::{exit, notes, package, server_output, waiting};
use mcp_client::bindings::types::{Question, Stop};
use mcp_client::bindings::{cancellation, context};
use mcp_client::client::{self, Purpose};
use mcp_client::message::{Fields, Message};
use mcp_client::notices;
use serde_json::{Value, json};
use std::collections::{HashSet, VecDeque};
use std::time::Duration;

/// The newest revision with a handshake. Servers on either major version of the TypeScript SDK take it.
const REVISION: &str = "2025-11-25";
/// A person may never answer, so the oldest call that waits for one is given up beyond this many.
const MAX_PAUSED: usize = 64;
const GARBAGE_AFTER_STARTING: usize = 2 << 20;

pub struct Session {
    engine: Engine,
    pub instructions: String,
    capabilities: Value,
    last_id: u64,
    is_starting: bool,
    /// What the server asks for itself and for no call: its roots, and whatever it asks as it starts.
    own_questions: Vec<Question>,
    paused: VecDeque<Exchange>,
    subscriptions: HashSet<String>,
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
            own_questions: Vec::new(),
            paused: VecDeque::new(),
            subscriptions: HashSet::new(),
        };
        let params = json!({
            "protocolVersion": REVISION,
            "capabilities": client::capabilities_to_declare(purpose),
            "clientInfo": {"name": "toolbay", "version": env!("CARGO_PKG_VERSION")},
        });
        let mut introduction = match session.request("initialize", &params.to_string(), Purpose::Listing) {
            Ok(introduction) => introduction,
            Err(stop) => exit::end_instance(&format!("The server did not start: {}", describe(stop))),
        };
        session.instructions = introduction.take("instructions").unwrap_or_default();
        session.capabilities = introduction.take("capabilities").unwrap_or_default();
        input::notification(&session.engine, "notifications/initialized", json!({}));
        session.engine.run_due();
        session.read_output(None);
        session.is_starting = false;
        session.engine.allow_garbage(GARBAGE_AFTER_STARTING);
        notes::show_only_on_failure();
        session
    }

    /// `pointer` is a JSON pointer into the server's capabilities, such as `/resources/subscribe`.
    pub fn can(&self, pointer: &str) -> bool {
        !matches!(self.capabilities.pointer(pointer), None | Some(Value::Null | Value::Bool(false)))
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
                Err(stop) => return Err(describe(stop)),
            };
            entries.extend(page.take::<Vec<Fields>>(key).ok_or(format!("the answer to {method} has no list `{key}`"))?);
            match page.take::<String>("nextCursor") {
                Some(cursor) if cursors.contains(&cursor) => return Err(format!("the pages of {method} never end")),
                Some(cursor) if !cursor.is_empty() => cursors.push(cursor),
                _ => return Ok(entries),
            }
        }
    }

    /// The host keeps the clients' subscriptions, and a server tells of changes only to what it was asked to watch.
    pub fn subscribe(&mut self, uri: &str) {
        if self.can("/resources/subscribe") && self.subscriptions.insert(uri.to_owned()) {
            let params = json!({"uri": uri}).to_string();
            let _refusal_changes_nothing = self.request("resources/subscribe", &params, Purpose::Completion);
        }
    }

    /// `params` is a JSON object. In a later round of a call, the exchange that its first round began goes on.
    pub fn request(&mut self, method: &str, params: &str, purpose: Purpose) -> Result<Fields, Stop> {
        let cancelled = cancellation::subscribe();
        let mut earlier_waits = waiting::mark();
        let mut patience = Patience::default();
        let mut exchange = match purpose {
            Purpose::Call if context::saved_state().is_some() => self.resume()?,
            _ => self.begin(purpose),
        };
        loop {
            let next = self.engine.run_due();
            self.read_output(Some(&mut exchange));
            if let Some(outcome) = exchange.outcome.take() {
                if purpose == Purpose::Call {
                    finish_late_work(&self.engine, next, earlier_waits, &cancelled);
                    self.read_output(Some(&mut exchange));
                }
                for question in &exchange.unasked {
                    dismiss(&self.engine, question);
                }
                return outcome.map_err(|error| stop_for(error, purpose));
            }
            self.end_if_server_has_ended(&exchange);
            // A start goes on, since the next call needs it.
            if !self.is_starting && cancelled.ready() {
                return Err(self.give_up(&exchange, "the call was cancelled"));
            }

            // A server must know its roots before it gets a call. Nobody can be asked during any other request, so
            // there the questions are refused, but only once the server has failed to answer without them.
            if purpose == Purpose::Call || exchange.is_sent {
                exchange.unasked.append(&mut self.own_questions);
            }
            if exchange.refuse_questions(&self.engine, purpose) {
                continue;
            }
            if !exchange.unasked.is_empty() {
                return Err(self.pause(exchange));
            }

            if !exchange.is_sent {
                if !self.is_starting {
                    notes::forget_obstacle();
                }
                earlier_waits = waiting::mark();
                exchange.send(&self.engine, method, params, purpose);
            } else if let Some(reason) = patience.reason_to_give_up(next) {
                return Err(self.give_up(&exchange, reason));
            } else {
                self.engine.wait(next, if self.is_starting { None } else { Some(&cancelled) });
            }
        }
    }

    fn begin(&mut self, purpose: Purpose) -> Exchange {
        // What arrived between calls would have been dealt with by now under Node, and before any timer for it.
        if !waiting::is_empty() {
            self.engine.wait(Next::Timer(Duration::ZERO), None);
        }
        self.last_id += 1;
        Exchange::new(self.last_id, purpose)
    }

    fn end_if_server_has_ended(&self, exchange: &Exchange) {
        if let Some(status) = exit::status() {
            let mut why = format!("The server exited with status {status}.");
            if !exchange.is_sent && !self.is_starting {
                why.push_str(" That was before it got this request, and the next one starts it again.");
            }
            exit::end_instance(&why);
        }
        if self.is_starting && exchange.is_sent && !self.engine.is_alive() {
            exit::end_instance("The server ended without reading its input. It may need an argument such as --stdio.");
        }
    }

    fn pause(&mut self, mut exchange: Exchange) -> Stop {
        let pause = exchange.pause();
        self.paused.push_back(exchange);
        if self.paused.len() > MAX_PAUSED
            && let Some(oldest) = self.paused.pop_front()
        {
            oldest.cancel(&self.engine);
        }
        Stop::NeedsInput(pause)
    }

    fn resume(&mut self) -> Result<Exchange, Stop> {
        let call_id = context::call_id();
        let position = self.paused.iter().position(|exchange| exchange.call_id == call_id);
        let Some(mut exchange) = position.and_then(|position| self.paused.remove(position)) else {
            let why = "the server no longer waits for this answer. It may have done a part of the work; call it again";
            return Err(failure(why));
        };
        exchange.resume(&self.engine);
        Ok(exchange)
    }

    /// Cancels a request, and lets the server act on that.
    fn give_up(&mut self, exchange: &Exchange, why: &str) -> Stop {
        exchange.cancel(&self.engine);
        self.engine.run_due();
        self.read_output(None);
        failure(why)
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
                Some(Message::Request { id, method, .. }) if method == "ping" => input::result(&self.engine, &id, "{}"),
                Some(Message::Request { id, method, params }) => {
                    self.take_question(Question { key: id, method, params }, current.as_deref_mut());
                }
                Some(Message::Notification { method, mut params }) if method == "notifications/cancelled" => {
                    let key = params.take_json("requestId").unwrap_or_default();
                    self.own_questions.retain(|question| question.key != key);
                    for exchange in current.as_deref_mut().into_iter().chain(&mut self.paused) {
                        exchange.unasked.retain(|question| question.key != key);
                    }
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

    /// A question on stdout does not say which call it is for. It cannot be for one that the server has yet to get.
    fn take_question(&mut self, question: Question, current: Option<&mut Exchange>) {
        if self.is_starting || question.method == "roots/list" {
            self.own_questions.push(question);
        } else if let Some(exchange) = current.filter(|exchange| exchange.is_sent) {
            exchange.unasked.push(question);
        } else if let Some(exchange) = self.paused.back_mut() {
            exchange.unasked.push(question);
        } else {
            dismiss(&self.engine, &question);
        }
    }
}
