//! Reads files by position. The standard library reads through a stream, for which the host changes threads at each
//! call.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

unsafe extern "C" {
    fn pread(file: c_int, into: *mut u8, length: usize, offset: i64) -> isize;
}

/// Gives fewer than `length` bytes only at the end of the file.
pub fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let mut filled = 0;
    while filled < length {
        let rest = &mut bytes[filled..];
        let place = (offset + filled as u64).cast_signed();
        match unsafe { pread(file.as_raw_fd(), rest.as_mut_ptr(), rest.len(), place) } {
            0 => break,
            count => filled += usize::try_from(count).map_err(|_| io::Error::last_os_error())?,
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
    read_at(&file, 0, size)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}
