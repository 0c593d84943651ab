//! The files that a call names, as one database. SQLite files are read where they are, and the others are loaded.

mod cache;
mod catalog;
mod contents;
mod loading;
mod paths;
mod query;
mod sheets;

pub use paths::hint;
pub use sheets::OptionsByTable;

use crate::interruption;
use crate::parameters::Parameters;
use crate::rows::RowPage;
use crate::scratch;
use crate::snapshot::Snapshots;
use crate::source::{Source, Table, TableList};
use crate::sqlite::errors::explain;
use crate::sqlite::schema::StoredTable;
use crate::sqlite::{attach, open_for_reading};
use cache::Cache;
use catalog::Catalog;
use paths::Found;
use sheets::Names;
use std::cell::RefCell;
use std::path::PathBuf;
use toolbay_sdk::{Context, Error, Result};

const MAX_FILES: usize = 100;

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

pub struct Files {
    databases: Vec<Database>,
    table_files: Vec<PathBuf>,
    options: OptionsByTable,
}

struct Database {
    path: PathBuf,
    /// The first is `main`, and the others have their files' names.
    schema: String,
    snapshots: Snapshots,
}

impl Files {
    pub fn new(given: &[String], options: OptionsByTable) -> Result<Self> {
        if given.len() > MAX_FILES {
            return Err(Error::new(format!("files has {} paths, and a call takes {MAX_FILES}.", given.len())));
        }
        let mut files = Self { databases: Vec::new(), table_files: Vec::new(), options };
        let mut schemas = Names::default();
        schemas.reserve("temp");
        for path in given {
            match paths::find(path)? {
                Found::TableFile(path) if files.table_files.contains(&path) => {}
                Found::TableFile(path) => files.table_files.push(path),
                Found::Database { given, .. } if files.databases.iter().any(|known| known.path == given) => {}
                Found::Database { given, real } => {
                    let wanted = if files.databases.is_empty() { "main".into() } else { sheets::name_of_file(&given) };
                    let schema = schemas.claim(&[wanted]);
                    files.databases.push(Database { path: given, schema, snapshots: Snapshots::new(&real) });
                }
            }
        }
        Ok(files)
    }

    /// Repeats `work` until it has seen one committed state of each database. An error from any other is as worthless
    /// as a result.
    fn on_snapshots<T>(&mut self, mut work: impl FnMut(&mut Catalog) -> Result<T>) -> Result<T> {
        CACHE.with_borrow_mut(|cache| {
            cache.begin_call();
            loop {
                let outcome = self.open(cache).and_then(|mut catalog| work(&mut catalog));
                let mut were_intact = true;
                for database in &mut self.databases {
                    were_intact &= database.snapshots.was_intact()?;
                }
                let lacked_room = scratch::take_was_full() && outcome.is_err();
                if lacked_room && cache.drop_earlier_calls_sheets() {
                    continue;
                }
                if were_intact {
                    return outcome;
                }
                interruption::check()?;
            }
        })
    }

    fn open<'a>(&mut self, cache: &'a mut Cache) -> Result<Catalog<'a>> {
        let main = self.databases.first_mut().map(|main| main.snapshots.take()).transpose()?;
        let connection = open_for_reading(main.as_ref()).map_err(|error| explain(&error))?;
        let mut stored = Vec::new();
        let mut names = Names::default();
        for database in &mut self.databases {
            let storage = database.snapshots.take()?;
            let cannot_read = |error| format!("Cannot read {}: {}", database.path.display(), explain(&error));
            if database.schema != "main" {
                attach(&connection, &storage, &database.schema).map_err(cannot_read)?;
            }
            stored.extend(StoredTable::all(&connection, &database.schema).map_err(cannot_read)?);
        }
        for table in &stored {
            names.reserve(&table.name);
        }
        let sheets = sheets::find(&self.table_files, &self.options, names)?;
        let schemas = self.databases.iter().map(|database| (database.schema.clone(), database.path.clone())).collect();
        Ok(Catalog { connection, schemas, stored, sheets, cache })
    }
}

impl Source for Files {
    fn tables(&mut self, _: &Context) -> Result<TableList> {
        self.on_snapshots(|catalog| catalog.list())
    }

    fn describe(&mut self, _: &Context, table: &str) -> Result<Table> {
        self.on_snapshots(|catalog| catalog.describe(table))
    }

    fn query(&mut self, _: &Context, sql: &str, parameters: &Parameters, page: &mut RowPage) -> Result {
        self.on_snapshots(|catalog| {
            page.clear();
            query::run(catalog, sql, parameters, page)
        })
    }
}
