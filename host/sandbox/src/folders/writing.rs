//! Writes to a place in a file that other handles may be using too. Everything here blocks.

use std::fs::File;
use std::io;

#[cfg(unix)]
pub(crate) fn write_at(file: &File, offset: u64, data: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, data, offset)
}

#[cfg(not(unix))]
pub(crate) fn write_at(mut file: &File, offset: u64, data: &[u8]) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Write::write_all(&mut file, data)
}

/// The system finds the end, so that what another tenant or replica appends at the same time is not overwritten.
#[cfg(unix)]
pub(crate) fn append(mut file: &File, data: &[u8]) -> io::Result<()> {
    use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
    let flags = fcntl_getfl(file)?;
    fcntl_setfl(file, flags | OFlags::APPEND)?;
    let written = io::Write::write_all(&mut file, data);
    fcntl_setfl(file, flags)?;
    written
}

#[cfg(not(unix))]
pub(crate) fn append(file: &File, data: &[u8]) -> io::Result<()> {
    write_at(file, file.metadata()?.len(), data)
}
