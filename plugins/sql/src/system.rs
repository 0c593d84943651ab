//! What the standard library offers on Unix, and not yet on WASI.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::Path;

/// Tells a file from another that later takes its name. No other file can get the same while this one is open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileIdentity(libc::ino_t);

impl FileIdentity {
    pub fn of_file(file: &File) -> io::Result<Self> {
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: the descriptor is open, and `status` has room for what the call writes.
        if unsafe { libc::fstat(file.as_raw_fd(), status.as_mut_ptr()) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: a call that succeeds fills it.
        Ok(Self(unsafe { status.assume_init() }.st_ino))
    }

    pub fn of_path(path: &Path) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_encoded_bytes())?;
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: the path ends with a NUL, and `status` has room for what the call writes.
        if unsafe { libc::stat(path.as_ptr(), status.as_mut_ptr()) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: a call that succeeds fills it.
        Ok(Self(unsafe { status.assume_init() }.st_ino))
    }
}

/// Fills `buffer` unless the file ends first, and gives the number of bytes read.
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        let rest = &mut buffer[filled..];
        let position = (offset + filled as u64) as libc::off_t;
        // SAFETY: the descriptor is open, and the pointer and the length are those of one slice.
        let count = unsafe { libc::pread(file.as_raw_fd(), rest.as_mut_ptr().cast(), rest.len(), position) };
        match usize::try_from(count) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(_) => return Err(io::Error::last_os_error()),
        }
    }
    Ok(filled)
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut written = 0;
    while written < bytes.len() {
        let rest = &bytes[written..];
        let position = (offset + written as u64) as libc::off_t;
        // SAFETY: the descriptor is open, and the pointer and the length are those of one slice.
        let count = unsafe { libc::pwrite(file.as_raw_fd(), rest.as_ptr().cast(), rest.len(), position) };
        match usize::try_from(count) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => written += count,
            Err(_) => return Err(io::Error::last_os_error()),
        }
    }
    Ok(())
}
