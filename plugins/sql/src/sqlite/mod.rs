//! SQLite itself: its connections, the statements that it may run, and what its errors mean.

#[allow(unsafe_code)]
mod authorizer;
pub mod comparisons;
pub mod decimals;
pub mod errors;
#[cfg(any(target_os = "wasi", test))]
#[allow(unsafe_code)]
mod memcmp;
mod regexp;
pub mod schema;
pub mod statement;
pub mod sums;
pub mod text;
#[allow(unsafe_code)]
pub mod vfs;

use rusqlite::{Connection, OpenFlags};
use vfs::SharedStorage;

/// This is a few milliseconds of work.
const STEPS_BETWEEN_CHECKS: i32 = 100_000;

/// Opens `main` for reading, or else an empty database.
pub fn open_for_reading(main: Option<&SharedStorage>) -> rusqlite::Result<Connection> {
    let open = |name: &str| Connection::open_with_flags_and_vfs(name, OpenFlags::SQLITE_OPEN_READ_ONLY, vfs::NAME);
    let mut connection = match main {
        Some(storage) => vfs::with_name(storage, open)?,
        None => open(":memory:")?,
    };
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(|| crate::interruption::check().is_err()))?;
    decimals::register_collation(&connection)?;
    regexp::register(&connection)?;
    Ok(connection)
}

pub fn open_for_loading(storage: &SharedStorage) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let connection = vfs::with_name(storage, |name| Connection::open_with_flags_and_vfs(name, flags, vfs::NAME))?;
    // Large pages save calls to the host. A load that fails is thrown away, so it needs no journal.
    connection.execute_batch("PRAGMA page_size=65536; PRAGMA journal_mode=OFF")?;
    decimals::register_collation(&connection)?;
    Ok(connection)
}

/// It is read-only if the connection is.
pub fn attach(connection: &Connection, storage: &SharedStorage, schema: &str) -> rusqlite::Result<()> {
    vfs::with_name(storage, |name| connection.execute("ATTACH ?1 AS ?2", [name, schema]))?;
    Ok(())
}
