//! Runs one statement that only reads.

use super::authorizer::{ColumnRead, while_watching};
use super::decimals;
use super::errors::{Missing, refusal};
use super::text::{ImplicitJoins, with_backticks};
use crate::parameters::{Parameter, Parameters};
use crate::rows::RowPage;
use crate::value::Value;
use rusqlite::config::DbConfig;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, Result, Statement};
use std::collections::BTreeSet;

pub struct Query<'a> {
    statement: Statement<'a>,
    reads: BTreeSet<ColumnRead>,
    joins: ImplicitJoins,
}

impl<'a> Query<'a> {
    /// By default SQLite takes `"nmae"` for a string if no column has that name. Here that is an error.
    pub fn prepare(connection: &'a Connection, sql: &str) -> Result<Self> {
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        let error = match Self::prepare_as_it_is(connection, sql) {
            Err(error) if matches!(Missing::of(&error), Some(Missing::Column(_))) => error,
            outcome => return outcome,
        };
        // Views that were written for the default must still work, so only the caller's own quotes are made strict.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)?;
        Self::prepare_as_it_is(connection, &with_backticks(sql)).map_err(|second_error| {
            if Missing::of(&second_error) == Missing::of(&error) { error } else { second_error }
        })
    }

    fn prepare_as_it_is(connection: &'a Connection, sql: &str) -> Result<Self> {
        if sql.contains('\0') {
            return Err(refusal("The statement has a NUL character. Pass such text in params."));
        }
        let (statement, reads) = while_watching(connection, || connection.prepare(sql));
        let statement = statement?;
        if !statement.readonly() {
            return Err(rusqlite::Error::InvalidQuery);
        }
        if let Some(read) = reads.iter().find(|read| read.column.contains(char::REPLACEMENT_CHARACTER)) {
            let ColumnRead { table, column } = read;
            return Err(refusal(format!(
                "The name of {table}.{column} is not UTF-8. Select the other columns by name."
            )));
        }
        Ok(Self { statement, reads, joins: ImplicitJoins::of(sql) })
    }

    pub fn may_read(&self, table: &str, column: &str) -> bool {
        self.reads.contains(&ColumnRead { table: table.into(), column: column.into() }) || self.joins.may_use(column)
    }

    pub fn run(&mut self, parameters: &Parameters, page: &mut RowPage) -> Result<()> {
        self.bind(parameters)?;
        page.set_columns(self.statement.column_names());
        let columns = self.statement.column_count();
        let mut rows = self.statement.raw_query();
        while !page.is_full() {
            let Some(row) = rows.next()? else { break };
            if page.skips_row() {
                continue;
            }
            let cells = (0..columns).map(|column| row.get_ref(column).map(value_of)).collect::<Result<Vec<_>>>()?;
            page.add_row(&cells);
        }
        Ok(())
    }

    fn bind(&mut self, parameters: &Parameters) -> Result<()> {
        let placeholders = self.statement.parameter_count();
        let sources: Vec<usize> = (1..=placeholders).map(|placeholder| self.number_of(placeholder)).collect();
        let needed = sources.iter().copied().max().unwrap_or(0);
        if needed != parameters.len() {
            return Err(rusqlite::Error::InvalidParameterCount(parameters.len(), needed));
        }
        for (index, number) in sources.into_iter().enumerate() {
            self.statement.raw_bind_parameter(index + 1, sql_value_of(&parameters[number - 1])?)?;
        }
        Ok(())
    }

    /// SQLite takes `$2` for a name, and counts names as they come. Whoever writes it means the second parameter.
    fn number_of(&self, placeholder: usize) -> usize {
        let name = self.statement.parameter_name(placeholder).unwrap_or("?");
        match name[1..].parse() {
            Ok(0) | Err(_) => placeholder,
            Ok(number) => number,
        }
    }
}

fn value_of(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(float) => Value::Float(float),
        ValueRef::Text(text) => Value::Text(text),
        ValueRef::Blob(bytes) => Value::Bytes(bytes),
    }
}

fn sql_value_of(parameter: &Parameter) -> Result<SqlValue> {
    Ok(match parameter {
        Parameter::Null => SqlValue::Null,
        Parameter::Boolean(value) => SqlValue::Integer(i64::from(*value)),
        Parameter::Number(digits) => decimals::value_of_parameter(digits)?,
        Parameter::Text(text) | Parameter::Json(text) => SqlValue::Text(text.clone()),
        Parameter::Bytes(bytes) => SqlValue::Blob(bytes.clone()),
    })
}
