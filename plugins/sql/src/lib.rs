//! Queries SQLite, PostgreSQL, and CSV, JSON Lines and Excel files with SQL.

#![deny(unsafe_code)]

mod files;
mod interruption;
mod listing;
mod names;
mod parameters;
mod postgres;
mod read_ahead;
mod rows;
mod scratch;
mod snapshot;
mod source;
mod sqlite;
#[allow(unsafe_code)]
mod system;
mod value;

use files::{Files, OptionsByTable};
use postgres::Postgres;
use source::Source;
use std::cell::RefCell;
use toolbay_sdk::Result;

toolbay_sdk::declare_tools!("../tools.json");

thread_local! {
    static POSTGRES: RefCell<Postgres> = RefCell::default();
}

#[toolbay_sdk::plugin(stateful)]
mod sql {
    use crate::files::OptionsByTable;
    use crate::parameters::Parameter;
    use crate::rows::RowPage;
    use crate::{POSTGRES, listing, postgres, require_a_source, with_source};
    use result_budget::Budget;
    use toolbay_sdk::{Context, JsonText, Output, Result};

    /// List the tables and their columns in SQLite, CSV, TSV, JSON Lines or .xlsx files, or else in the PostgreSQL
    /// database that is configured.
    #[tool(read_only, idempotent, open_world = false)]
    fn list_tables(
        context: &Context,
        /// Paths in the granted folders. Leave it out for PostgreSQL.
        files: Option<Vec<String>>,
        /// How to read a CSV or sheet that is misread, by table name, or "*" for all.
        options: Option<OptionsByTable>,
        /// Where to go on in a result that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let budget = Budget::for_result()?;
        require_a_source(files.as_deref())?;
        let tables = with_source(files, options, |source| source.tables(context))?;
        Ok(listing::list(&tables, budget, offset))
    }

    /// Show one table's columns, keys and indexes, or how its file was read.
    #[tool(read_only, idempotent, open_world = false)]
    fn describe_table(
        context: &Context,
        /// Its name, as list_tables gives it.
        table: &str,
        /// Paths in the granted folders. Leave it out for PostgreSQL.
        files: Option<Vec<String>>,
        /// How to read a CSV or sheet that is misread, by table name, or "*" for all.
        options: Option<OptionsByTable>,
        /// Where to go on in a result that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let budget = Budget::for_result()?;
        require_a_source(files.as_deref())?;
        let table = with_source(files, options, |source| source.describe(context, table))?;
        Ok(listing::describe(&table, budget, offset))
    }

    /// Run one read-only SQL statement on files, in SQLite's dialect, or else on the PostgreSQL database that is
    /// configured. SQLite, CSV, TSV, JSON Lines and .xlsx files can be joined: sales.csv is the table sales, and each
    /// sheet of a workbook with several is a table. Their sum() is exact, and so is decimal_mul(a, b), where a * b
    /// gives a float. You get the column names and then each row as a JSON array.
    #[tool(read_only, idempotent, open_world = false)]
    fn query(
        context: &Context,
        /// The statement.
        sql: &str,
        /// Paths in the granted folders. Leave it out for PostgreSQL.
        files: Option<Vec<String>>,
        /// Values for $1, $2 and so on. Bytes are {"hex": "00ff"}.
        params: Option<Vec<JsonText>>,
        /// How to read a CSV or sheet that is misread, by table name, or "*" for all.
        options: Option<OptionsByTable>,
        /// Rows to skip, to go on in a result that was cut. The statement runs again.
        #[arg(default = 0)]
        offset: u64,
    ) -> Result<Output> {
        let mut page = RowPage::new(Budget::for_result()?, offset);
        let parameters = Parameter::all_from_json(params)?;
        with_source(files, options, |source| source.query(context, sql, &parameters, &mut page))?;
        Ok(page.into_output())
    }

    /// Run SQL that changes the PostgreSQL database. The call is one transaction, and may hold several statements if
    /// it has no params.
    #[tool(when = allows_writes, destructive, open_world = false)]
    fn execute(
        context: &Context,
        /// The statements.
        sql: &str,
        /// Values for $1, $2 and so on. Bytes are {"hex": "00ff"}.
        params: Option<Vec<JsonText>>,
    ) -> Result<Output> {
        let mut page = RowPage::new(Budget::for_result()?, 0);
        let parameters = Parameter::all_from_json(params)?;
        POSTGRES.with_borrow_mut(|postgres| postgres.execute(context, sql, &parameters, &mut page))?;
        Ok(page.into_output_of_write())
    }

    fn allows_writes(_: &Context) -> Result<bool> {
        Ok(postgres::allows_writes())
    }
}

/// A call that names no file is for PostgreSQL. Without that either, a query can still compute on an empty database.
fn with_source<T>(
    files: Option<Vec<String>>,
    options: Option<OptionsByTable>,
    work: impl FnOnce(&mut dyn Source) -> Result<T>,
) -> Result<T> {
    let files = files.unwrap_or_default();
    let options = options.unwrap_or_default();
    if files.is_empty() && !options.is_empty() {
        return Err("options says how to read files, and the call names none. Add files, or leave out options.".into());
    }
    if files.is_empty() && postgres::is_configured() {
        return POSTGRES.with_borrow_mut(|postgres| work(postgres));
    }
    work(&mut Files::new(&files, options)?)
}

fn require_a_source(files: Option<&[String]>) -> Result {
    if files.unwrap_or_default().is_empty() && !postgres::is_configured() {
        return Err(no_source_advice().into());
    }
    Ok(())
}

fn no_source_advice() -> String {
    format!("Name the files to read in files. {}\n{}", files::hint(), postgres::HOW_TO_CONFIGURE)
}
