//! Runs queries that only read, on a connection that lasts between calls.
//!
//! Each query is one round trip: BEGIN READ ONLY, the settings, the check of its functions, the query and ROLLBACK. The
//! extended protocol takes one statement at a time, and the rollback undoes whatever the query set.

use crate::read_only::{self, CALL_CHECK, Calls};
use crate::request::Request;
use crate::rows::{cells_of, columns_of};
use crate::session::{IDLE, OwnStatement, Session};
use crate::wire::{Incoming, MAX_MESSAGE_BYTES};
use crate::{Error, Limits, Parameter, Result, RowSink, ServerError, Settings, Statement};
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::Message;
use std::time::{Duration, Instant, SystemTime};

/// A router may forget a connection that has been quiet for some minutes, and tell neither end.
const MAX_IDLE_TIME: Duration = Duration::from_secs(180);
/// Once the sink is full, a new connection costs less than waiting for more than this of what is left.
const MAX_UNWANTED_BYTES: u64 = 4 << 20;
const MAX_UNWANTED_TIME: Duration = Duration::from_millis(200);
const CHECK_CALLS: OwnStatement = OwnStatement { name: "toolbay_call_check", sql: CALL_CHECK };
/// A rollback keeps the advisory locks that a view or a stable function took. This gives no row.
const RELEASE_LOCKS: OwnStatement =
    OwnStatement { name: "toolbay_release_locks", sql: "SELECT WHERE pg_catalog.pg_advisory_unlock_all() IS NULL" };

#[derive(Default)]
pub struct Reader {
    /// With the time of its last use, by a clock that goes on while the machine sleeps.
    kept: Option<(Session, SystemTime)>,
}

#[derive(Clone, Copy)]
enum Wanted {
    Rows { at_most: u64 },
    ParameterTypes,
}

/// One round trip, and what its answers have said so far.
struct Exchange<'a> {
    statement: Statement<'a>,
    calls: Calls,
    wanted: Wanted,
    sink: &'a mut dyn RowSink,
    /// How many of this crate's own statements have yet to finish before the caller's begins.
    statements_ahead: usize,
    has_begun: bool,
    parameter_types: Vec<u32>,
    failure: Option<Error>,
}

impl Reader {
    /// Gives `sink` the columns, and then at most `max_rows` rows.
    pub fn query(
        &mut self,
        settings: &Settings,
        limits: Limits,
        statement: Statement,
        max_rows: u64,
        sink: &mut dyn RowSink,
    ) -> Result {
        let calls = read_only::check(statement.sql)?;
        self.run(settings, limits, &mut Exchange::new(statement, calls, Wanted::Rows { at_most: max_rows }, sink))
    }

    /// Says for each parameter whether the server takes it as an array. The statement can be any, and is not run.
    pub fn array_parameters(&mut self, settings: &Settings, limits: Limits, statement: Statement) -> Result<Vec<bool>> {
        let mut rows: Vec<Vec<String>> = Vec::new();
        let mut exchange = Exchange::new(statement, Calls::default(), Wanted::ParameterTypes, &mut rows);
        self.run(settings, limits, &mut exchange)?;
        let types: Vec<String> = exchange.parameter_types.iter().map(u32::to_string).collect();
        let sql = "SELECT oid FROM pg_catalog.pg_type WHERE typcategory = 'A' AND oid = ANY ($1)";
        let parameters = &[format!("{{{}}}", types.join(",")).into()];
        self.query(settings, limits, Statement { sql, parameters }, u64::MAX, &mut rows)?;
        let array_types = rows.concat();
        Ok(types.iter().map(|type_id| array_types.contains(type_id)).collect())
    }

    fn run(&mut self, settings: &Settings, limits: Limits, exchange: &mut Exchange) -> Result {
        if let Some((session, last_use)) = self.kept.take()
            && last_use.elapsed().is_ok_and(|idle_time| idle_time < MAX_IDLE_TIME)
        {
            match self.run_on(session, limits, exchange) {
                // The server closed the connection between calls.
                Err(Error::Lost(_) | Error::Server(_)) if !exchange.has_begun => {}
                outcome => return outcome,
            }
        }
        self.run_on(Session::open(settings, limits)?, limits, exchange)
    }

    /// Keeps the session only if it is known to be idle.
    fn run_on(&mut self, mut session: Session, limits: Limits, exchange: &mut Exchange) -> Result {
        exchange.send(&mut session, limits)?;
        let status = match exchange.receive_until_full(&mut session, limits)? {
            Some(status) => Some(status),
            None => skip_unwanted(&mut session, limits),
        };
        let has_failed_early = exchange.statements_ahead > 0 && matches!(exchange.failure, Some(Error::Server(_)));
        let is_idle = match status {
            _ if has_failed_early || session.was_cancelled() => false,
            Some(IDLE) => true,
            // After an error, the server skipped the ROLLBACK too.
            Some(_) => {
                session.run_own(&format!("ROLLBACK; {}", RELEASE_LOCKS.sql), limits).is_ok() && !session.was_cancelled()
            }
            None => false,
        };
        if is_idle {
            self.kept = Some((session, SystemTime::now()));
        }
        exchange.failure.take().map_or(Ok(()), Err)
    }
}

impl<'a> Exchange<'a> {
    fn new(statement: Statement<'a>, calls: Calls, wanted: Wanted, sink: &'a mut dyn RowSink) -> Self {
        let parameter_types = Vec::new();
        Self { statement, calls, wanted, sink, statements_ahead: 0, has_begun: false, parameter_types, failure: None }
    }

    fn send(&mut self, session: &mut Session, limits: Limits) -> Result {
        let mut request = Request::default();
        // This is prepared first, since the server skips all that follows an error.
        session.prepare(&mut request, RELEASE_LOCKS)?;
        request.run("BEGIN READ ONLY", &[])?;
        session.add_settings(&mut request, limits)?;
        self.statements_ahead = 2;
        if !self.calls.is_empty() {
            session.add_own(&mut request, CHECK_CALLS, &self.calls.parameters().map(Parameter::from))?;
            self.statements_ahead += 1;
        }
        match self.wanted {
            Wanted::Rows { at_most } => request.fetch(self.statement, at_most)?,
            Wanted::ParameterTypes => request.describe(self.statement)?,
        }
        request.run("ROLLBACK", &[])?;
        session.add_own(&mut request, RELEASE_LOCKS, &[])?;
        request.sync();
        Ok(session.wire.send(&request.0)?)
    }

    /// Gives the session's status at the end, or `None` if the sink was full before then.
    fn receive_until_full(&mut self, session: &mut Session, limits: Limits) -> Result<Option<u8>> {
        while !self.sink.is_full() {
            let Incoming::Message(message) = session.receive(limits)? else {
                return Err(Error::explained(format!(
                    "A row or a message from PostgreSQL has more than {} MiB, which is the limit. Leave its large \
                     columns out, or select length(column) and substr(column, start, count).",
                    MAX_MESSAGE_BYTES >> 20
                )));
            };
            match message {
                Message::ReadyForQuery(body) => return Ok(Some(body.status())),
                Message::ErrorResponse(body) => {
                    let error = Error::Server(ServerError::parse(body.fields())?);
                    self.failure = Some(if self.statements_ahead > 0 { self.calls.explain(error) } else { error });
                }
                Message::CommandComplete(_) => {
                    self.has_begun = true;
                    self.statements_ahead = self.statements_ahead.saturating_sub(1);
                }
                _ if self.statements_ahead > 0 => {}
                Message::RowDescription(description) => self.sink.set_columns(columns_of(&description)?),
                Message::DataRow(row) => self.sink.add_row(&cells_of(&row)?),
                Message::NoticeResponse(body) => self.sink.add_notice(&*ServerError::parse(body.fields())?),
                Message::ParameterDescription(body) => self.parameter_types = body.parameters().collect()?,
                _ => {}
            }
        }
        Ok(None)
    }
}

/// Reads to the end of the answer and gives the session's status, or else cancels the query.
fn skip_unwanted(session: &mut Session, limits: Limits) -> Option<u8> {
    let limits = Limits { deadline: limits.deadline.min(Instant::now() + MAX_UNWANTED_TIME), ..limits };
    let most_bytes = session.wire.total_bytes + MAX_UNWANTED_BYTES;
    while session.wire.total_bytes < most_bytes {
        match session.wire.receive(limits) {
            Ok(Incoming::Message(Message::ReadyForQuery(body))) => return Some(body.status()),
            Ok(Incoming::Message(_)) => {}
            Ok(Incoming::TooLarge { .. }) | Err(_) => break,
        }
    }
    session.cancel();
    None
}
