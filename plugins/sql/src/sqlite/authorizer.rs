//! Watches a statement being prepared: refuses what is no query, and notes the columns that it reads.
//!
//! rusqlite's own hook would panic at a name that is not UTF-8.

use rusqlite::{Connection, ffi};
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

/// With an argument, any other pragma changes a setting.
const PRAGMAS_THAT_ASK: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnRead {
    pub table: String,
    pub column: String,
}

/// Gives what `prepare` gives, and the columns that were named meanwhile. SQLite leaves out those of `USING`.
pub fn while_watching<T>(connection: &Connection, prepare: impl FnOnce() -> T) -> (T, BTreeSet<ColumnRead>) {
    let mut reads = BTreeSet::new();
    // SAFETY: the connection is open, and the hook is removed while `reads` is still alive.
    unsafe { ffi::sqlite3_set_authorizer(connection.handle(), Some(authorize), (&raw mut reads).cast()) };
    let prepared = prepare();
    // SAFETY: the connection is open.
    unsafe { ffi::sqlite3_set_authorizer(connection.handle(), None, ptr::null_mut()) };
    (prepared, reads)
}

/// Writes are let through here, because virtual tables prepare some that they never run. They are refused afterwards.
unsafe extern "C" fn authorize(
    reads: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    _schema: *const c_char,
    _view: *const c_char,
) -> c_int {
    let text_of = |pointer: *const c_char| {
        if pointer.is_null() {
            return String::new();
        }
        // SAFETY: SQLite passes text that ends with a NUL.
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
    };
    match action {
        ffi::SQLITE_READ => {
            // SAFETY: this is the pointer that `while_watching` gave, and nothing else uses it meanwhile.
            let reads = unsafe { &mut *reads.cast::<BTreeSet<ColumnRead>>() };
            reads.insert(ColumnRead { table: text_of(first), column: text_of(second) });
            ffi::SQLITE_OK
        }
        ffi::SQLITE_PRAGMA if second.is_null() => ffi::SQLITE_OK,
        ffi::SQLITE_PRAGMA if PRAGMAS_THAT_ASK.contains(&&*text_of(first).to_lowercase()) => ffi::SQLITE_OK,
        ffi::SQLITE_PRAGMA | ffi::SQLITE_ATTACH | ffi::SQLITE_DETACH => ffi::SQLITE_DENY,
        ffi::SQLITE_TRANSACTION | ffi::SQLITE_SAVEPOINT => ffi::SQLITE_DENY,
        _ => ffi::SQLITE_OK,
    }
}

pub fn is_keyword(word: &str) -> bool {
    // SAFETY: the pointer and the length are those of one string.
    unsafe { ffi::sqlite3_keyword_check(word.as_ptr().cast(), word.len() as c_int) != 0 }
}
