//! Where the lines go: to a file, to this process's stdout or stderr, or to another pipe or device.

use super::file::LogFile;
use super::line::length_of_whole_lines;
use crate::config::hosting;
use anyhow::{Context, ensure};
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_SIZE: u64 = 1 << 30;
/// Linux mixes no other process's bytes into a write to a pipe of at most this size.
const ATOMIC_WRITE: usize = 4096;
const FULL_PIPE_PAUSE: Duration = Duration::from_millis(10);

/// What a process has its stdout for.
#[derive(Clone, Copy, PartialEq)]
pub enum StdoutUse {
    Nothing,
    /// It carries MCP messages or a tool's result, so audit lines that are meant for it go to stderr.
    Answers,
}

pub enum Destination {
    File(LogFile),
    /// A copy of the descriptor. Opening `/dev/stdout` again fails for a socket, and for another user's pipe.
    Stdout(File),
    Stderr,
    Device(PathBuf),
}

/// What a path leads to.
enum Kind {
    File,
    Stdout(File),
    Stderr,
    Device,
}

impl Destination {
    pub fn open(path: &Path, config: &hosting::Audit, stdout_use: StdoutUse) -> anyhow::Result<Self> {
        let size = config.size.as_ref().map_or(DEFAULT_SIZE, |size| size.0.0);
        let opened = kind_of(path).and_then(|kind| match kind {
            Kind::File => Ok(Self::File(LogFile::create(path.into(), size)?)),
            Kind::Stdout(_) if stdout_use == StdoutUse::Answers => {
                tracing::info!("stdout carries the answers, so the audit log goes to stderr");
                Ok(Self::Stderr)
            }
            Kind::Stdout(stdout) => Ok(Self::Stdout(stdout)),
            Kind::Stderr => Ok(Self::Stderr),
            Kind::Device => {
                open_device(path)?;
                Ok(Self::Device(path.into()))
            }
        });
        opened.with_context(|| cannot_write(path))
    }

    /// Takes what it has written out of `lines`, even if it fails.
    pub fn append(&mut self, lines: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::File(file) => file.append(lines),
            Self::Stdout(stdout) => write_to_stream(stdout, lines),
            // The lock keeps the log's own lines from landing inside one of these.
            Self::Stderr => write_to_stream(&mut io::stderr().lock(), lines),
            Self::Device(path) => write_to_stream(&mut open_device(path)?, lines),
        }
    }
}

/// Where this config's lines go from now on.
pub fn claim_path(config: &hosting::Audit) -> anyhow::Result<PathBuf> {
    let usual = path_of(config)?;
    let Some(claimant) = &config.claimant else { return Ok(usual.into()) };
    let path = claimant.claim_file().with_context(|| cannot_write(usual))?;
    if path != usual {
        tracing::info!(file = ?path, "this config has an audit log of its own, since audit.jsonl was another's first");
    }
    Ok(path)
}

/// Fails if this user could not write the log. It leaves nothing behind, since the host may run as another user.
pub fn check_audit_file(config: &hosting::Audit) -> anyhow::Result<()> {
    let usual = path_of(config)?;
    let path = &match &config.claimant {
        Some(claimant) => claimant.file().with_context(|| cannot_write(usual))?,
        None => usual.into(),
    };
    let checked = kind_of(path).and_then(|kind| match kind {
        Kind::File => check_file(path),
        Kind::Device => check_device(path),
        Kind::Stdout(_) | Kind::Stderr => Ok(()),
    });
    checked.with_context(|| cannot_write(path))
}

fn check_file(path: &Path) -> anyhow::Result<()> {
    if path.exists() {
        OpenOptions::new().read(true).append(true).open(path)?;
    }
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = real.ancestors().skip(1).find(|folder| folder.exists()).context("it has no folder")?;
    // A rotation makes new files, and writing a byte finds a full disk.
    let trial = tempfile::tempfile_in(folder).and_then(|mut trial| trial.write_all(b"\n"));
    trial.map_err(|error| anyhow::anyhow!("cannot write a file in {folder:?}: {}", error.kind()))
}

fn check_device(path: &Path) -> anyhow::Result<()> {
    // Opening a named pipe would wait for its reader, and closing it would tell the reader that the log has ended.
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&path.metadata()?.file_type()) {
        return Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?);
    }
    open_device(path)?;
    Ok(())
}

fn path_of(config: &hosting::Audit) -> anyhow::Result<&Path> {
    config.file.as_deref().context("the audit log has no file")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the audit log {path:?} (set `audit.file` to a file that this user can write)")
}

fn kind_of(path: &Path) -> anyhow::Result<Kind> {
    let Ok(target) = path.metadata() else { return Ok(Kind::File) };
    ensure!(!target.is_dir(), "it is a directory");
    // `/dev/stdout` leads to a plain file if stdout is redirected to one, but is not itself such a file.
    if path.symlink_metadata()?.is_file() && !path.starts_with("/dev/fd") {
        return Ok(Kind::File);
    }
    #[cfg(unix)]
    {
        use super::file::is_same_file;
        use std::os::fd::AsFd;
        // Under systemd both are one socket, which must have one writer at a time.
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        if is_same_file(&target, &stderr.metadata()?) {
            return Ok(Kind::Stderr);
        }
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        if is_same_file(&target, &stdout.metadata()?) {
            return Ok(Kind::Stdout(stdout));
        }
    }
    let is_descriptor = path.starts_with("/proc") || path.starts_with("/dev/fd");
    Ok(if target.is_file() && !is_descriptor { Kind::File } else { Kind::Device })
}

fn open_device(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).open(path)
}

fn write_to_stream(stream: &mut impl Write, lines: &mut Vec<u8>) -> io::Result<()> {
    let mut done = 0;
    let mut outcome = Ok(());
    while done < lines.len() && outcome.is_ok() {
        match stream.write(next_piece(&lines[done..])) {
            Ok(0) => outcome = Err(ErrorKind::WriteZero.into()),
            Ok(count) => done += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(FULL_PIPE_PAUSE),
            Err(error) => outcome = Err(error),
        }
    }
    lines.drain(..done);
    outcome
}

/// As many whole lines as one atomic write takes, or else the start of a longer line.
fn next_piece(lines: &[u8]) -> &[u8] {
    let most = &lines[..lines.len().min(ATOMIC_WRITE)];
    match length_of_whole_lines(most) {
        0 => most,
        whole => &most[..whole],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_to_a_stream_ends_where_a_line_does() {
        let line = "x".repeat(1499) + "\n";
        assert_eq!(next_piece(line.repeat(5).as_bytes()), line.repeat(2).as_bytes());
        assert_eq!(next_piece(&[b'x'; 5000]).len(), ATOMIC_WRITE);
    }

    #[test]
    fn a_stream_that_fails_is_later_sent_exactly_the_rest() {
        let mut lines = b"first\nsecond\n".to_vec();
        let mut room = [0; 8];
        assert!(write_to_stream(&mut &mut room[..], &mut lines).is_err());
        assert_eq!(&room, b"first\nse");
        assert_eq!(lines, b"cond\n");
    }
}
