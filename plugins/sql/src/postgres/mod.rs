//! PostgreSQL as a source of the tools. The connection and its read-only rules are in the crate `postgres-session`.

mod catalog;
mod page;
mod parameters;
mod password;
mod setup;

pub use setup::{HOW_TO_CONFIGURE, allows_writes, is_configured};

use crate::parameters::Parameters;
use crate::rows::RowPage;
use crate::source::{Source, Table, TableList};
use page::PageSink;
use password::Password;
use postgres_session::{Error, Limits, Reader, Settings, Statement};
use std::io::ErrorKind;
use std::time::{Duration, Instant};
use toolbay_sdk::{Context, Result};

const QUERY_CANCELED: &str = "57014";
const READ_ONLY_TRANSACTION: &str = "25006";
/// An error can repeat a whole value, so each of its lines is cut to this.
const MAX_ERROR_LINE_BYTES: usize = 500;
const MAX_ERROR_LINES: usize = 12;
const LONGEST_STATEMENT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Default)]
pub struct Postgres {
    /// A change of the variables starts a new instance, so they are read once.
    setup: Option<(Settings, Password)>,
    reader: Reader,
}

/// What one call works with.
struct Database<'a> {
    settings: &'a Settings,
    password: &'a Password,
    reader: &'a mut Reader,
    limits: Limits<'a>,
    /// This is set once the password has been hidden in what the catalog gave.
    password_note: Option<String>,
}

impl Source for Postgres {
    fn tables(&mut self, context: &Context) -> Result<TableList> {
        self.with_database(context, catalog::tables)
    }

    fn describe(&mut self, context: &Context, table: &str) -> Result<Table> {
        self.with_database(context, |database| catalog::describe(database, table))
    }

    fn query(&mut self, context: &Context, sql: &str, parameters: &Parameters, page: &mut RowPage) -> Result {
        self.with_database(context, |database| {
            let parameters = &parameters::for_statement(database, sql, parameters)?;
            let max_rows = page.most_rows_needed();
            let mut sink = PageSink::new(page, database.password);
            database.reader.query(
                database.settings,
                database.limits,
                Statement { sql, parameters },
                max_rows,
                &mut sink,
            )
        })
    }
}

impl Postgres {
    pub fn execute(&mut self, context: &Context, sql: &str, parameters: &Parameters, page: &mut RowPage) -> Result {
        if !allows_writes() {
            return Err(toolbay_sdk::Error::new(setup::how_to_write()));
        }
        self.with_database(context, |database| {
            let parameters = &parameters::for_statement(database, sql, parameters)?;
            let mut sink = PageSink::new(page, database.password);
            let statement = Statement { sql, parameters };
            let written = postgres_session::write(database.settings, database.limits, statement, &mut sink)?;
            sink.report(&written);
            Ok(())
        })
    }

    fn with_database<T>(
        &mut self,
        context: &Context,
        work: impl FnOnce(&mut Database) -> postgres_session::Result<T>,
    ) -> Result<T> {
        let (settings, password) = match &mut self.setup {
            Some(setup) => &*setup,
            empty => &*empty.insert(setup::read().map_err(toolbay_sdk::Error::new)?),
        };
        // The statement stops a little before the call's own limit, which would end the instance.
        let time_left = context.time_left().min(LONGEST_STATEMENT);
        let deadline = Instant::now() + time_left - Limits::GRACE.min(time_left / 2);
        let limits = Limits { deadline, is_cancelled: &|| context.is_cancelled() };
        let mut database = Database { settings, password, reader: &mut self.reader, limits, password_note: None };
        work(&mut database).map_err(|error| {
            let original = error.to_string();
            let mut message = password.hidden_in_text(&original);
            if let Error::Server(_) = error {
                message = shortened(&message);
            }
            if password.is_in(original.as_bytes()) || database.password_note.is_some() {
                message = format!("{message}\n{}", password.note());
            }
            if let Some(advice) = advice_for(&error, settings) {
                message = format!("{message}\n{advice}");
            }
            toolbay_sdk::Error::new(message)
        })
    }
}

fn advice_for(error: &Error, settings: &Settings) -> Option<String> {
    match error {
        Error::NoPassword => Some(setup::how_to_give_password()),
        Error::NotReadOnly(_) => Some(setup::how_to_write()),
        Error::Server(error) if error.code == READ_ONLY_TRANSACTION => Some(setup::how_to_write()),
        Error::Server(error) if error.code == QUERY_CANCELED => {
            Some("A statement is stopped at its time limit. Ask for less, or see its plan with EXPLAIN.".into())
        }
        Error::Unreachable(_, cause) if cause.kind() == ErrorKind::ConnectionRefused => {
            Some(format!("Check that the server is running, and that it listens on port {}.", settings.port))
        }
        _ => None,
    }
}

/// Keeps the first lines, and the last, which says what became of the statement.
fn shortened(message: &str) -> String {
    let mut lines: Vec<&str> = message.lines().collect();
    if lines.len() > MAX_ERROR_LINES {
        lines.splice(MAX_ERROR_LINES - 2..lines.len() - 1, ["…"]);
    }
    let cut = |line: &str| {
        let start = &line[..line.floor_char_boundary(MAX_ERROR_LINE_BYTES)];
        if start.len() < line.len() { format!("{start}…") } else { start.to_owned() }
    };
    lines.into_iter().map(cut).collect::<Vec<_>>().join("\n")
}
