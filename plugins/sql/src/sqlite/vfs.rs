//! All that SQLite can reach of the system. It opens no path: only storage that was registered, and scratch space.

use crate::scratch::Scratch;
use crate::snapshot::{InPlace, READ_VERSION_OFFSET, WAL_READ_VERSION};
use rusqlite::ffi;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::time::SystemTime;
use std::{io, mem, ptr, slice};

pub const NAME: &CStr = c"toolbay";
const MAX_NAME_BYTES: c_int = 64;
/// SQLite counts time from the first Julian day.
const UNIX_EPOCH_IN_MILLISECONDS: i64 = 210_866_760_000_000;

pub enum Storage {
    /// A granted file. There is no way to write to it.
    InPlace(Box<InPlace>),
    Scratch(Scratch),
}

impl Storage {
    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::InPlace(snapshot) => snapshot.read(offset, buffer),
            Self::Scratch(scratch) => scratch.read(offset, buffer),
        }
    }
}

pub type SharedStorage = Rc<RefCell<Storage>>;

thread_local! {
    static REGISTERED: RefCell<HashMap<String, SharedStorage>> = RefCell::default();
    static NAMES_MADE: Cell<u64> = const { Cell::new(0) };
    static LAST_FAILURE: RefCell<Option<io::Error>> = const { RefCell::new(None) };
}

/// Lets SQLite open `storage` within `open`, by the name that `open` is given.
pub fn with_name<T>(storage: &SharedStorage, open: impl FnOnce(&str) -> T) -> T {
    NAMES_MADE.set(NAMES_MADE.get() + 1);
    let name = format!("database-{}", NAMES_MADE.get());
    REGISTERED.with_borrow_mut(|registered| registered.insert(name.clone(), storage.clone()));
    let opened = open(&name);
    REGISTERED.with_borrow_mut(|registered| registered.remove(&name));
    opened
}

/// The cause of what SQLite calls a disk I/O error.
pub fn take_last_failure() -> Option<io::Error> {
    LAST_FAILURE.take()
}

/// SQLite is built for WASI without a system layer of its own, and calls this when it starts. A native build of this
/// crate is only for its unit tests, which open no database.
#[cfg_attr(target_os = "wasi", unsafe(no_mangle))]
#[cfg_attr(not(target_os = "wasi"), allow(dead_code))]
extern "C" fn sqlite3_os_init() -> c_int {
    let vfs = ffi::sqlite3_vfs {
        iVersion: 2,
        szOsFile: size_of::<OpenFile>() as c_int,
        mxPathname: MAX_NAME_BYTES,
        zName: NAME.as_ptr(),
        xOpen: Some(open),
        xDelete: Some(delete),
        xAccess: Some(access),
        xFullPathname: Some(full_pathname),
        xRandomness: Some(randomness),
        xCurrentTimeInt64: Some(current_time),
        // SAFETY: the other fields are pointers and optional functions, for which zero means none.
        ..unsafe { mem::zeroed() }
    };
    let is_default = 1;
    // SAFETY: the structure is complete, and is never freed.
    unsafe { ffi::sqlite3_vfs_register(Box::into_raw(Box::new(vfs)), is_default) }
}

/// SQLite allocates this, and knows only the first field.
#[repr(C)]
struct OpenFile {
    base: ffi::sqlite3_file,
    storage: SharedStorage,
    is_read_only: bool,
}

static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(do_nothing),
    xFileSize: Some(file_size),
    xLock: Some(do_nothing),
    xUnlock: Some(do_nothing),
    xCheckReservedLock: Some(check_reserved_lock),
    xFileControl: Some(file_control),
    xSectorSize: None,
    xDeviceCharacteristics: Some(device_characteristics),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

// SAFETY, for all that follows: only SQLite calls these functions. Each pointer is valid for the length that comes
// with it, each name ends with a NUL, and each file is one that `open` has filled and `close` has not yet dropped.

unsafe fn opened<'a>(file: *mut ffi::sqlite3_file) -> &'a OpenFile {
    unsafe { &*file.cast::<OpenFile>() }
}

fn failed(error: io::Error, code: c_int) -> c_int {
    LAST_FAILURE.set(Some(error));
    code
}

unsafe extern "C" fn open(
    _: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    granted_flags: *mut c_int,
) -> c_int {
    let storage = if name.is_null() {
        Some(Rc::new(RefCell::new(Storage::Scratch(Scratch::default()))))
    } else {
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        REGISTERED.with_borrow(|registered| registered.get(&*name).cloned())
    };
    let Some(storage) = storage else {
        unsafe { (*file).pMethods = ptr::null() };
        return ffi::SQLITE_CANTOPEN;
    };
    let base = ffi::sqlite3_file { pMethods: &METHODS };
    let is_read_only = flags & ffi::SQLITE_OPEN_READONLY != 0;
    unsafe { file.cast::<OpenFile>().write(OpenFile { base, storage, is_read_only }) };
    if !granted_flags.is_null() {
        unsafe { *granted_flags = flags };
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(file: *mut ffi::sqlite3_file) -> c_int {
    unsafe { file.cast::<OpenFile>().drop_in_place() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn read(file: *mut ffi::sqlite3_file, buffer: *mut c_void, length: c_int, offset: i64) -> c_int {
    let buffer = unsafe { slice::from_raw_parts_mut(buffer.cast::<u8>(), length as usize) };
    let outcome = unsafe { opened(file) }.storage.borrow_mut().read(offset as u64, buffer);
    match outcome {
        Ok(count) if count == buffer.len() => ffi::SQLITE_OK,
        Ok(count) => {
            buffer[count..].fill(0);
            ffi::SQLITE_IOERR_SHORT_READ
        }
        Err(error) => failed(error, ffi::SQLITE_IOERR_READ),
    }
}

unsafe extern "C" fn write(file: *mut ffi::sqlite3_file, bytes: *const c_void, length: c_int, offset: i64) -> c_int {
    let bytes = unsafe { slice::from_raw_parts(bytes.cast::<u8>(), length as usize) };
    let Storage::Scratch(scratch) = &mut *unsafe { opened(file) }.storage.borrow_mut() else {
        return ffi::SQLITE_READONLY;
    };
    match scratch.write(offset as u64, bytes) {
        Ok(()) => ffi::SQLITE_OK,
        Err(error) => failed(error, ffi::SQLITE_IOERR_WRITE),
    }
}

unsafe extern "C" fn truncate(file: *mut ffi::sqlite3_file, length: i64) -> c_int {
    let Storage::Scratch(scratch) = &mut *unsafe { opened(file) }.storage.borrow_mut() else {
        return ffi::SQLITE_READONLY;
    };
    scratch.set_length(length as u64);
    ffi::SQLITE_OK
}

unsafe extern "C" fn file_size(file: *mut ffi::sqlite3_file, size: *mut i64) -> c_int {
    let length = match &*unsafe { opened(file) }.storage.borrow() {
        Storage::InPlace(snapshot) => snapshot.length(),
        Storage::Scratch(scratch) => scratch.length(),
    };
    unsafe { *size = length as i64 };
    ffi::SQLITE_OK
}

/// Told that a file never changes, SQLite looks for no journal or log beside it. A snapshot has those applied already.
unsafe extern "C" fn device_characteristics(file: *mut ffi::sqlite3_file) -> c_int {
    if unsafe { opened(file) }.is_read_only { ffi::SQLITE_IOCAP_IMMUTABLE } else { 0 }
}

extern "C" fn do_nothing(_: *mut ffi::sqlite3_file, _: c_int) -> c_int {
    ffi::SQLITE_OK
}

unsafe extern "C" fn check_reserved_lock(_: *mut ffi::sqlite3_file, is_locked: *mut c_int) -> c_int {
    unsafe { *is_locked = 0 };
    ffi::SQLITE_OK
}

/// Answers `PRAGMA journal_mode` from the file's header. SQLite would say `delete` of every snapshot.
unsafe extern "C" fn file_control(file: *mut ffi::sqlite3_file, operation: c_int, argument: *mut c_void) -> c_int {
    if operation != ffi::SQLITE_FCNTL_PRAGMA {
        return ffi::SQLITE_NOTFOUND;
    }
    // SAFETY: for this operation, the argument is a place for the answer, the pragma's name, and its value or null.
    let [answer, name, value] = unsafe { &mut *argument.cast::<[*mut c_char; 3]>() };
    if !value.is_null() || !unsafe { CStr::from_ptr(*name) }.to_bytes().eq_ignore_ascii_case(b"journal_mode") {
        return ffi::SQLITE_NOTFOUND;
    }
    let mut version = [0];
    if let Err(error) = unsafe { opened(file) }.storage.borrow_mut().read(READ_VERSION_OFFSET as u64, &mut version) {
        return failed(error, ffi::SQLITE_IOERR_READ);
    }
    let mode = if version == [WAL_READ_VERSION] { c"wal" } else { c"delete" };
    // SAFETY: the format has no placeholder. SQLite frees the copy.
    *answer = unsafe { ffi::sqlite3_mprintf(mode.as_ptr()) };
    ffi::SQLITE_OK
}

extern "C" fn delete(_: *mut ffi::sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    ffi::SQLITE_OK
}

unsafe extern "C" fn access(_: *mut ffi::sqlite3_vfs, _: *const c_char, _: c_int, exists: *mut c_int) -> c_int {
    unsafe { *exists = 0 };
    ffi::SQLITE_OK
}

unsafe extern "C" fn full_pathname(
    _: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    full_name: *mut c_char,
) -> c_int {
    let length = unsafe { CStr::from_ptr(name) }.to_bytes_with_nul().len();
    if length > room as usize {
        return ffi::SQLITE_CANTOPEN;
    }
    unsafe { ptr::copy_nonoverlapping(name, full_name, length) };
    ffi::SQLITE_OK
}

/// This seeds `random()`. The standard library seeds its hashers from the system.
unsafe extern "C" fn randomness(_: *mut ffi::sqlite3_vfs, length: c_int, buffer: *mut c_char) -> c_int {
    let hasher = RandomState::new();
    for index in 0..length as usize {
        unsafe { *buffer.add(index) = hasher.hash_one(index) as c_char };
    }
    length
}

unsafe extern "C" fn current_time(_: *mut ffi::sqlite3_vfs, milliseconds: *mut i64) -> c_int {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    unsafe { *milliseconds = UNIX_EPOCH_IN_MILLISECONDS + since_epoch.as_millis() as i64 };
    ffi::SQLITE_OK
}
