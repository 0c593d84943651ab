//! A folder's path, which may hold `{tenant}` and `{subject}`.

use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::fmt::Write;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const TENANT: &str = "{tenant}";
const SUBJECT: &str = "{subject}";
const MAX_NAME: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template(PathBuf);

/// One step of a template's path.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Name(OsString),
    Tenant,
    Subject,
}

impl Template {
    /// `path` must be absolute.
    pub fn new(path: PathBuf) -> Result<Self, String> {
        for part in path.iter().map(|part| part.to_string_lossy()) {
            // As part of a name, "a-b" with "c" would meet "a" with "b-c".
            if [TENANT, SUBJECT].iter().any(|mark| part.contains(mark) && part != *mark) {
                return Err(format!(
                    "{TENANT} and {SUBJECT} must each be a whole folder name, as in /srv/{TENANT}/{SUBJECT}"
                ));
            }
        }
        let template = Self(path.components().collect());
        if template.0.iter().skip(template.fixed_part().iter().count()).any(|part| part == "..") {
            return Err(format!("`..` may not follow {TENANT} or {SUBJECT}"));
        }
        Ok(template)
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }

    pub fn is_per_subject(&self) -> bool {
        self.0.iter().any(|part| part == SUBJECT)
    }

    pub fn is_per_tenant(&self) -> bool {
        self.0.iter().any(|part| part == TENANT)
    }

    /// The part that is the same for everyone.
    pub fn fixed_part(&self) -> PathBuf {
        self.0.iter().take_while(|part| *part != TENANT && *part != SUBJECT).collect()
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> {
        self.0.iter().map(|part| match part.to_str() {
            Some(TENANT) => Part::Tenant,
            Some(SUBJECT) => Part::Subject,
            _ => Part::Name(part.to_owned()),
        })
    }

    /// The same path with `{tenant}` filled in, and `{subject}` still open.
    pub fn for_tenant(&self, tenant: &str) -> Self {
        let name = OsString::from(Self::escape(tenant));
        Self(self.0.iter().map(|part| if part == TENANT { name.as_os_str() } else { part }).collect())
    }

    /// The real path of each folder on disk that this stands for, with any name in place of a placeholder.
    pub fn existing_folders(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = vec![PathBuf::new()];
        for part in self.parts() {
            paths = match part {
                Part::Name(name) => paths.iter().map(|path| path.join(&name)).collect(),
                Part::Tenant | Part::Subject => folders_within(&paths)?,
            };
        }
        Ok(paths.iter().filter(|path| path.is_dir()).filter_map(|path| path.canonicalize().ok()).collect())
    }

    pub fn expand(&self, tenant: &str, subject: Option<&str>) -> PathBuf {
        let expand = |part: &std::ffi::OsStr| match part.to_str() {
            Some(TENANT) => Self::escape(tenant).into(),
            Some(SUBJECT) => subject.map_or("%none".into(), Self::escape).into(),
            _ => part.to_owned(),
        };
        self.0.iter().map(expand).collect()
    }

    /// A file name that no other name shares, even where the file system ignores case.
    pub fn escape(name: &str) -> String {
        let mut escaped = String::new();
        for (index, byte) in name.bytes().enumerate() {
            let inner_dot = byte == b'.' && index > 0 && index + 1 < name.len();
            if byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_@".contains(&byte) || inner_dot {
                escaped.push(byte.into());
            } else {
                let _ = write!(escaped, "%{byte:02x}");
            }
        }
        if escaped.is_empty() || escaped.len() > MAX_NAME {
            format!("%sha256-{}", hex::encode(Sha256::digest(name)))
        } else {
            escaped
        }
    }
}

/// The folders directly inside any of `parents`. Symlinks are left out.
fn folders_within(parents: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for parent in parents {
        let entries = match parent.read_dir() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }
    Ok(folders)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn names_neither_escape_nor_collide(a in "[aA./%2e\\\\\0é]{0,4}|a{118,123}", b in "[aA./%2e\\\\\0é]{0,4}|a{118,123}") {
            let template = Template::new("/srv/{tenant}".into()).unwrap();
            let (first, second) = (template.expand(&a, None), template.expand(&b, None));
            prop_assert_eq!(first.parent(), Some(Path::new("/srv")));
            prop_assert!(first.file_name().is_some());
            prop_assert_eq!(first.to_str().unwrap().eq_ignore_ascii_case(second.to_str().unwrap()), a == b);
        }
    }
}
