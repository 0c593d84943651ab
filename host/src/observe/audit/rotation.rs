//! Moves a full file aside, and saves each tenant's newest lines from the file that it replaces.
//!
//! A rotation itself only renames: `FILE.1` to `FILE.expiring`, and `FILE` to `FILE.1`. Reading the expiring file
//! takes seconds, so a thread sifts it into `FILE.kept` while calls go on. The files' names tell how far that has come,
//! so any process can finish what another began, with no line lost or doubled.

use super::shares::copy_fair_shares;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

const BUFFER: usize = 256 << 10;

/// The files beside one audit log.
pub struct Rotation {
    current: PathBuf,
    previous: PathBuf,
    expiring: PathBuf,
    kept: PathBuf,
    /// The next `kept`, while it is being written.
    draft: PathBuf,
    /// The next `kept`, once it is whole. From then on, `expiring` is not needed.
    sifted: PathBuf,
    /// Whoever changes any file but `current` holds a lock on this one.
    lock: PathBuf,
    kept_size: u64,
}

/// Options that create a file which only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

impl Rotation {
    /// If `path` is a link, its target rotates and the link stays.
    pub fn of(path: &Path, size: u64) -> io::Result<Self> {
        let current = path.canonicalize()?;
        Ok(Self {
            previous: current.with_added_extension("1"),
            expiring: current.with_added_extension("expiring"),
            kept: current.with_added_extension("kept"),
            draft: current.with_added_extension("draft"),
            sifted: current.with_added_extension("sifted"),
            lock: current.with_added_extension("lock"),
            kept_size: size / 2,
            current,
        })
    }

    /// The caller holds the lock on the full file. It gets the thread that sifts, if there is anything to sift.
    pub fn rotate(self) -> io::Result<Option<JoinHandle<()>>> {
        let lock = self.open_lock()?;
        // If a whole file has filled since the last sifting began, waiting for it is what keeps the disk bounded.
        lock.lock()?;
        self.sift()?;
        if self.previous.is_file() {
            fs::rename(&self.previous, &self.expiring)?;
        }
        fs::rename(&self.current, &self.previous)?;
        if self.is_unfinished() { self.sift_in_background(lock).map(Some) } else { Ok(None) }
    }

    /// Goes on with a sifting whose process has ended, if there is one.
    pub fn resume(self) -> io::Result<Option<JoinHandle<()>>> {
        if !self.is_unfinished() {
            return Ok(None);
        }
        let lock = self.open_lock()?;
        if lock.try_lock().is_ok() { self.sift_in_background(lock).map(Some) } else { Ok(None) }
    }

    fn open_lock(&self) -> io::Result<File> {
        private_file().write(true).open(&self.lock)
    }

    fn is_unfinished(&self) -> bool {
        self.expiring.exists() || self.sifted.exists()
    }

    fn sift_in_background(self, lock: File) -> io::Result<JoinHandle<()>> {
        std::thread::Builder::new().name("toolbay-sift".into()).spawn(move || {
            if let Err(error) = self.sift() {
                let file = &self.expiring;
                tracing::error!(?file, %error, "cannot sift the old audit lines; the next rotation tries again");
            }
            drop(lock);
        })
    }

    fn sift(&self) -> io::Result<()> {
        if self.expiring.exists() {
            if !self.sifted.exists() {
                if let Err(error) = self.write_draft() {
                    // The disk may be full, and the log itself needs the room.
                    let _ = fs::remove_file(&self.draft);
                    return Err(error);
                }
                fs::rename(&self.draft, &self.sifted)?;
            }
            fs::remove_file(&self.expiring)?;
        }
        if self.sifted.exists() {
            fs::rename(&self.sifted, &self.kept)?;
        }
        Ok(())
    }

    fn write_draft(&self) -> io::Result<()> {
        let mut sources = Vec::new();
        for path in [&self.kept, &self.expiring] {
            if path.exists() {
                sources.push(BufReader::with_capacity(BUFFER, File::open(path)?));
            }
        }
        let mut draft = BufWriter::with_capacity(BUFFER, private_file().write(true).truncate(true).open(&self.draft)?);
        copy_fair_shares(&mut sources, self.kept_size, &mut draft)?;
        // It replaces the only other copy of these lines.
        draft.into_inner()?.sync_all()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLDEST: &str = "{\"tenant\":\"a\"}\n";
    const OLDER: &str = "{\"tenant\":\"b\"}\n";
    const BOTH: &str = "{\"tenant\":\"a\"}\n{\"tenant\":\"b\"}\n";

    fn folder_with(files: &[(&str, &str)]) -> (tempfile::TempDir, Rotation) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("log"), "full\n").unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let rotation = Rotation::of(&folder.path().join("log"), 1000).unwrap();
        (folder, rotation)
    }

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_sifting_that_was_cut_short_at_any_step_ends_with_each_line_once() {
        let steps: [&[_]; 4] = [
            &[("log.kept", OLDEST), ("log.expiring", OLDER)],
            &[("log.kept", OLDEST), ("log.expiring", OLDER), ("log.draft", "{\"ten")],
            &[("log.kept", OLDEST), ("log.expiring", OLDER), ("log.sifted", BOTH)],
            &[("log.kept", OLDEST), ("log.sifted", BOTH)],
        ];
        for files in steps {
            let (folder, rotation) = folder_with(files);
            rotation.resume().unwrap().unwrap().join().unwrap();
            assert_eq!(fs::read_to_string(folder.path().join("log.kept")).unwrap(), BOTH, "from {files:?}");
            assert_eq!(names(folder.path()), ["log", "log.kept", "log.lock"]);
        }
    }

    #[test]
    fn a_rotation_first_finishes_the_one_before() {
        let (folder, rotation) = folder_with(&[("log.expiring", OLDEST), ("log.1", OLDER)]);
        rotation.rotate().unwrap().unwrap().join().unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("log.kept")).unwrap(), BOTH);
        assert_eq!(fs::read_to_string(folder.path().join("log.1")).unwrap(), "full\n");
    }

    #[test]
    fn a_sifting_that_fails_loses_nothing() {
        let (folder, rotation) = folder_with(&[("log.expiring", OLDEST), ("log.1", OLDER)]);
        fs::create_dir(folder.path().join("log.draft")).unwrap();
        assert!(rotation.rotate().is_err());
        assert_eq!(fs::read_to_string(folder.path().join("log.expiring")).unwrap(), OLDEST);
        assert_eq!(fs::read_to_string(folder.path().join("log.1")).unwrap(), OLDER);
    }

    #[test]
    fn a_sifting_that_another_process_has_in_hand_is_left_to_it() {
        let (_folder, rotation) = folder_with(&[("log.expiring", OLDER)]);
        let other = rotation.open_lock().unwrap();
        other.lock().unwrap();
        assert!(rotation.resume().unwrap().is_none());
    }
}
