//! Runs statements that may change anything.
//!
//! Each call has a connection of its own. So nothing that it sets reaches a later call, and a connection is never found
//! to be dead just when a write has been sent on it, which would leave it unknown whether to send that again.

use crate::request::Request;
use crate::rows::{cells_of, columns_of};
use crate::session::{IDLE, Session};
use crate::tokens::{Token, Tokens};
use crate::wire::Incoming;
use crate::{Error, Limits, Result, RowSink, ServerError, Settings, Statement};
use postgres_protocol::message::backend::Message;

/// What the statements did. All of it has been committed.
#[derive(Debug, Default)]
pub struct Written {
    /// The server's summary of each statement, such as `UPDATE 3`.
    pub tags: Vec<String>,
    /// Whether rows came that the sink was not given, other than because it was full. It gets only the first result.
    pub has_rows_left_out: bool,
}

/// Without parameters there can be several statements, which are one transaction unless they say otherwise.
pub fn write(settings: &Settings, limits: Limits, statement: Statement, sink: &mut dyn RowSink) -> Result<Written> {
    refuse_copy_with_client(statement.sql)?;
    let mut request = Request::default();
    if statement.parameters.is_empty() {
        request.script(statement.sql)?;
    } else {
        request.fetch(statement, u64::MAX)?;
        request.sync();
    }

    let mut session = Session::open(settings, limits)?;
    if session.is_pooled {
        // What the statement sets would reach the pool's other clients.
        request.script("DISCARD ALL")?;
    }

    let mut written = Written::default();
    let outcome = exchange(&mut session, limits, &request, sink, &mut written).map_err(|cause| {
        Error::explained(format!(
            "{cause}\nThe statement may or may not have taken effect, and it was not sent again. Look at the data \
             before you repeat it."
        ))
    })?;
    if session.is_pooled {
        // A pooler that loses its client before this answer has to close its own connection.
        while let Ok(incoming) = session.receive(limits)
            && !matches!(incoming, Incoming::Message(Message::ReadyForQuery(_)))
        {}
    }

    let undone = what_a_failure_leaves(statement.sql, &written);
    match outcome {
        Outcome::Committed => Ok(written),
        Outcome::Failed(error) => Err(Error::Server(error).with_advice(undone)),
        Outcome::LeftOpen => Err(Error::explained(format!(
            "A transaction cannot stay open after a call, so send its COMMIT in the same call. {undone}"
        ))),
    }
}

fn what_a_failure_leaves(sql: &str, written: &Written) -> &'static str {
    if written.tags.iter().any(|tag| tag == "COMMIT") {
        "What came before the last COMMIT was kept, and the rest was rolled back."
    } else if Tokens::of(sql).next().is_some_and(|first| first.is_one_of(&["call", "do"])) {
        // The server does not tell its client of such a commit.
        "The transaction was rolled back. If the procedure or the block ran a COMMIT, what came before that was kept."
    } else if Tokens::of(sql).any(|token| token.is_one_of(&["concurrently"])) {
        "CONCURRENTLY commits in steps, so some of its work may be left, such as an invalid index."
    } else {
        "The transaction was rolled back."
    }
}

enum Outcome {
    Committed,
    Failed(Box<ServerError>),
    LeftOpen,
}

/// After an error from here, nobody knows how far the server came.
fn exchange(
    session: &mut Session,
    limits: Limits,
    request: &Request,
    sink: &mut dyn RowSink,
    written: &mut Written,
) -> Result<Outcome> {
    session.wire.send(&request.0)?;
    let mut failure = None;
    let mut results = 0;
    let mut is_showing_rows = false;
    loop {
        let message = match session.receive(limits)? {
            Incoming::Message(message) => message,
            Incoming::TooLarge { tag: b'E' } => {
                return Err(Error::explained("PostgreSQL's error is too long to read."));
            }
            Incoming::TooLarge { .. } => {
                written.has_rows_left_out = true;
                is_showing_rows = false;
                continue;
            }
        };
        match message {
            Message::RowDescription(description) => {
                results += 1;
                is_showing_rows = results == 1;
                if is_showing_rows {
                    sink.set_columns(columns_of(&description)?);
                }
            }
            Message::DataRow(_) if !is_showing_rows => written.has_rows_left_out = true,
            Message::DataRow(row) if !sink.is_full() => sink.add_row(&cells_of(&row)?),
            Message::CommandComplete(body) => written.tags.push(body.tag()?.into()),
            Message::NoticeResponse(body) => sink.add_notice(&*ServerError::parse(body.fields())?),
            Message::ErrorResponse(body) => failure = Some(ServerError::parse(body.fields())?),
            Message::ReadyForQuery(body) => {
                return Ok(match failure {
                    Some(error) => Outcome::Failed(error),
                    None if body.status() == IDLE => Outcome::Committed,
                    None => Outcome::LeftOpen,
                });
            }
            _ => {}
        }
    }
}

fn refuse_copy_with_client(sql: &str) -> Result {
    let mut previous = Token::Symbol(b';');
    let mut is_in_copy = false;
    for token in Tokens::of(sql) {
        if previous == Token::Symbol(b';') {
            is_in_copy = token.is_one_of(&["copy"]);
        }
        if is_in_copy && previous.is_one_of(&["from", "to"]) && token.is_one_of(&["stdin", "stdout"]) {
            return Err(Error::explained("COPY with STDIN or STDOUT is not supported. Use INSERT or SELECT."));
        }
        previous = token;
    }
    Ok(())
}
