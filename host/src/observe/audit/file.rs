//! Appends whole lines to a file that other processes append to as well.

use super::line::{MAX_LINE, is_torn, length_of_whole_lines};
use super::rotation::{Rotation, private_file};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::thread::JoinHandle;

/// The file is opened for each batch, so anything may move it away in between.
pub struct LogFile {
    path: PathBuf,
    /// The size at which it rotates.
    size: u64,
    sifting: Option<JoinHandle<()>>,
}

impl LogFile {
    pub fn create(path: PathBuf, size: u64) -> io::Result<Self> {
        let mut log = Self { path, size, sifting: None };
        log.open()?;
        // Whatever stands in the way is met again, and reported, at the next rotation.
        log.sifting = Rotation::of(&log.path, size).and_then(Rotation::resume).unwrap_or_default();
        Ok(log)
    }

    /// Takes the lines that it has written out of `lines`. It leaves no part of a line in the file, even if it fails.
    pub fn append(&mut self, lines: &mut Vec<u8>) -> io::Result<()> {
        let (mut file, length) = loop {
            let mut file = self.open_locked()?;
            let length = mend_last_line(&mut file)?;
            if length == 0 || length < self.size {
                break (file, length);
            }
            self.sifting = Rotation::of(&self.path, self.size)?.rotate()?;
        };
        if let Err(error) = file.write_all(lines) {
            let written = file.metadata()?.len().saturating_sub(length) as usize;
            let whole = length_of_whole_lines(&lines[..written.min(lines.len())]);
            lines.drain(..whole);
            // If this fails too, the next writer mends the file.
            let _ = file.set_len(length + whole as u64);
            return Err(error);
        }
        lines.clear();
        Ok(())
    }

    /// The thread that this process last started to sift old lines.
    pub fn take_sifting(&mut self) -> Option<JoinHandle<()>> {
        self.sifting.take()
    }

    fn open(&self) -> io::Result<File> {
        if let Some(folder) = self.path.parent()
            && !folder.exists()
        {
            fs::create_dir_all(folder)?;
        }
        private_file().read(true).append(true).open(&self.path)
    }

    /// No other process writes to the file or rotates it until this one closes it.
    fn open_locked(&self) -> io::Result<File> {
        loop {
            let file = self.open()?;
            file.lock()?;
            let locked = file.metadata()?;
            // Whoever held the lock before may have rotated the file.
            if self.path.metadata().is_ok_and(|named| is_same_file(&named, &locked)) {
                return Ok(file);
            }
        }
    }
}

#[cfg(unix)]
pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.dev() == other.dev() && one.ino() == other.ino()
}

#[cfg(not(unix))]
pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    one.len() == other.len() && one.modified().ok() == other.modified().ok()
}

/// Makes the file end where a line does, and gives its length. A writer that was killed may have left half a line.
fn mend_last_line(file: &mut File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    if length == 0 || read_end(file, 1)? == b"\n" {
        return Ok(length);
    }
    let end = read_end(file, length.min(MAX_LINE))?;
    let unfinished = &end[length_of_whole_lines(&end)..];
    let length_without = length - unfinished.len() as u64;
    if is_torn(unfinished) && file.set_len(length_without).is_ok() {
        tracing::warn!(bytes = unfinished.len(), "the audit log ended with part of a line, which has been removed");
        return Ok(length_without);
    }
    // It is a whole line, or is not Toolbay's, or the file can only be appended to.
    file.write_all(b"\n")?;
    Ok(length + 1)
}

fn read_end(file: &mut File, count: u64) -> io::Result<Vec<u8>> {
    let mut end = vec![0; count as usize];
    file.seek(SeekFrom::End(-(count as i64)))?;
    file.read_exact(&mut end)?;
    Ok(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_appending_to(text: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        fs::write(&path, text).unwrap();
        LogFile::create(path.clone(), 1000).unwrap().append(&mut b"new\n".to_vec()).unwrap();
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn a_torn_line_is_removed_and_any_other_text_is_kept() {
        assert_eq!(after_appending_to("old\n{\"time\":\"20"), "old\nnew\n");
        assert_eq!(after_appending_to("{\"ti"), "new\n");
        assert_eq!(after_appending_to("{\"time\":\"t\"}"), "{\"time\":\"t\"}\nnew\n");
        assert_eq!(after_appending_to("old\na note"), "old\na note\nnew\n");
    }

    #[test]
    fn writers_that_rotate_one_file_lose_no_line_of_a_quiet_tenant() {
        const SIZE: u64 = 4000;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let mut log = LogFile::create(path.clone(), SIZE).unwrap();
                    for number in 0..500 {
                        let tenant = if number % 50 == 0 { "quiet" } else { "flood" };
                        log.append(&mut format!("{{\"tenant\":\"{tenant}\"}}\n").into_bytes()).unwrap();
                    }
                    if let Some(sifting) = log.take_sifting() {
                        sifting.join().unwrap();
                    }
                });
            }
        });
        // A writer forgets a sifting only once it has ended, so none is running now.
        let [kept, previous, current] =
            ["log.kept", "log.1", "log"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
        assert!(previous.len() as u64 >= SIZE && kept.len() as u64 <= SIZE / 2);
        assert_eq!([kept, previous, current].concat().matches("quiet").count(), 40);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_and_its_target_rotates() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("target", &link).unwrap();
        let mut log = LogFile::create(link.clone(), 1).unwrap();
        log.append(&mut b"first\n".to_vec()).unwrap();
        log.append(&mut b"second\n".to_vec()).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(link).unwrap(), "second\n");
        assert_eq!(fs::read_to_string(folder.path().join("target.1")).unwrap(), "first\n");
    }
}
