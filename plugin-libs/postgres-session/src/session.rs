//! A connection that has signed in, and what reading and writing both do with one.

use crate::request::Request;
use crate::rows::cells_of;
use crate::settings::Encryption;
use crate::sign_in::{BackendKey, SignIn};
use crate::wire::{Incoming, Wire};
use crate::{Error, Limits, Parameter, Result, RowSink, ServerError, Settings, Statement};
use bytes::BytesMut;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use std::time::{Duration, Instant};

/// The status of a session that is in no transaction.
pub(crate) const IDLE: u8 = b'I';

/// On other systems, the server refuses `client_connection_check_interval`.
const PROBE: &str = "\
    SELECT pg_catalog.pg_backend_pid(), \
    (EXTRACT(epoch FROM pg_catalog.current_setting('statement_timeout')::interval) * 1000)::pg_catalog.int8, \
    pg_catalog.current_setting('client_connection_check_interval', true) IS NOT NULL \
    AND pg_catalog.version() ~ 'linux|^PostgreSQL (1[5-9]|[2-9][0-9]).*darwin'";

const SET_TIMEOUT: OwnStatement =
    OwnStatement { name: "toolbay_timeout", sql: "SELECT pg_catalog.set_config('statement_timeout', $1, true)" };

/// A statement of this crate's own that goes with every query, and the name under which the server keeps it.
#[derive(Clone, Copy)]
pub(crate) struct OwnStatement {
    pub name: &'static str,
    pub sql: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Transaction,
    Session,
}

pub(crate) struct Session {
    pub wire: Wire,
    key: BackendKey,
    /// Whether a pooler such as PgBouncer lends the server's connection to others between transactions.
    pub is_pooled: bool,
    /// The names of the statements that the server has been sent to keep.
    prepared: Vec<&'static str>,
    /// The role's own `statement_timeout`, which is never raised.
    own_timeout: Option<Duration>,
    can_watch_client: bool,
    /// Once a statement has been cancelled, this is when the wait for the server's answer ends.
    answer_due: Option<Instant>,
}

impl Session {
    pub fn open(settings: &Settings, limits: Limits) -> Result<Self> {
        let opened = Self::open_with(settings.encryption, settings, limits);
        let is_turned_away = |error: &Error| matches!(error.code(), Some("28000" | "08P01"));
        if settings.encryption == Encryption::IfNeeded && opened.as_ref().is_err_and(is_turned_away) {
            match Self::open_with(Encryption::Always, settings, limits) {
                // The server has no TLS, so the first refusal had another cause.
                Err(Error::Explained(_)) => {}
                with_tls => return with_tls,
            }
        }
        opened
    }

    fn open_with(encryption: Encryption, settings: &Settings, limits: Limits) -> Result<Self> {
        let mut wire = Wire::connect(settings, limits)?;
        if encryption == Encryption::Always {
            wire.start_tls(settings, limits)?;
        }
        let key = SignIn { wire: &mut wire, settings, limits }.run()?;
        let mut session = Self {
            wire,
            key,
            is_pooled: true,
            prepared: Vec::new(),
            own_timeout: None,
            can_watch_client: false,
            answer_due: None,
        };
        if let [row] = &session.run_own(PROBE, limits)?[..]
            && let [process_id, timeout, can_watch_client] = &row[..]
        {
            // A pooler makes up the process id that it gives to its client.
            session.is_pooled = *process_id != key.process_id.to_string();
            session.own_timeout = timeout.parse().ok().filter(|timeout| *timeout > 0).map(Duration::from_millis);
            session.can_watch_client = can_watch_client == "t";
        }
        // Behind a pooler, settings that outlast a transaction would reach the pool's other clients.
        if !session.is_pooled {
            session.run_own(&session.settings_statement(Scope::Session, limits), limits)?;
        }
        Ok(session)
    }

    /// To plan these statements takes longer than many a query, but behind a pooler none can be kept.
    pub fn prepare(&mut self, request: &mut Request, own: OwnStatement) -> Result {
        if !self.is_pooled && !self.prepared.contains(&own.name) {
            request.parse(own.name, Statement { sql: own.sql, parameters: &[] })?;
            self.prepared.push(own.name);
        }
        Ok(())
    }

    pub fn add_own(&mut self, request: &mut Request, own: OwnStatement, parameters: &[Parameter]) -> Result {
        if self.is_pooled {
            return request.run(own.sql, parameters);
        }
        self.prepare(request, own)?;
        request.run_parsed(own.name, parameters)
    }

    /// Adds one statement, which makes those settings that the session lacks, for the rest of the transaction.
    pub fn add_settings(&mut self, request: &mut Request, limits: Limits) -> Result {
        if self.is_pooled {
            return request.run(&self.settings_statement(Scope::Transaction, limits), &[]);
        }
        self.add_own(request, SET_TIMEOUT, &[self.timeout_in_milliseconds(limits).into()])
    }

    fn timeout_in_milliseconds(&self, limits: Limits) -> String {
        let timeout = limits.time_left().min(self.own_timeout.unwrap_or(Duration::MAX));
        timeout.as_millis().min(i32::MAX as u128).to_string()
    }

    /// The statement that bounds the time of those after it, and has values printed exactly and in one form.
    fn settings_statement(&self, scope: Scope, limits: Limits) -> String {
        let timeout = self.timeout_in_milliseconds(limits);
        let mut settings = vec![
            ("statement_timeout", timeout.as_str()),
            ("standard_conforming_strings", "on"),
            ("extra_float_digits", "3"),
            ("bytea_output", "hex"),
            ("datestyle", "ISO"),
        ];
        // With this, a statement also stops when Toolbay does.
        if self.can_watch_client {
            settings.push(("client_connection_check_interval", "1000"));
        }
        let is_local = scope == Scope::Transaction;
        let call = |(name, value)| format!("pg_catalog.set_config('{name}','{value}',{is_local})");
        format!("SELECT {}", settings.into_iter().map(call).collect::<Vec<_>>().join(","))
    }

    /// Runs a statement of this crate's own, and gives its rows.
    pub fn run_own(&mut self, sql: &str, limits: Limits) -> Result<Vec<Vec<String>>> {
        let mut request = Request::default();
        request.script(sql)?;
        self.wire.send(&request.0)?;
        let mut rows = Vec::new();
        let mut failure = None;
        loop {
            match self.receive(limits)? {
                Incoming::Message(Message::DataRow(row)) => rows.add_row(&cells_of(&row)?),
                Incoming::Message(Message::ErrorResponse(body)) => failure = Some(ServerError::parse(body.fields())?),
                Incoming::Message(Message::ReadyForQuery(_)) => {
                    return failure.map(Error::Server).map_or(Ok(rows), Err);
                }
                _ => {}
            }
        }
    }

    /// The next message. When the limits end, this cancels the statement, and waits a little for the server to say so.
    /// After an error from here, the session is of no more use.
    pub fn receive(&mut self, limits: Limits) -> Result<Incoming> {
        let incoming = match self.answer_due {
            Some(deadline) => self.wire.receive(Limits { deadline, is_cancelled: &|| false }),
            None => self.wire.receive(limits),
        };
        match incoming {
            Err(Error::NoAnswer) if self.answer_due.is_none() => {
                self.cancel();
                self.receive(limits)
            }
            Ok(Incoming::Message(Message::ErrorResponse(body))) => {
                let error = ServerError::parse(body.fields())?;
                if error.is_fatal {
                    return Err(Error::Server(error));
                }
                Ok(Incoming::Message(Message::ErrorResponse(body)))
            }
            other => other,
        }
    }

    pub fn cancel(&mut self) {
        self.answer_due = Some(Instant::now() + Limits::GRACE / 2);
        // If this fails, the statement's timeout still stops it.
        self.wire.cancel(self.key.process_id, self.key.secret).ok();
    }

    /// A request to cancel can arrive late, and would then stop the next statement.
    pub fn was_cancelled(&self) -> bool {
        self.answer_due.is_some()
    }
}

impl Drop for Session {
    /// Without this goodbye, the server logs an error.
    fn drop(&mut self) {
        let mut goodbye = BytesMut::new();
        frontend::terminate(&mut goodbye);
        self.wire.send(&goodbye).ok();
    }
}
