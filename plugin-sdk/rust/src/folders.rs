//! The folders that the operator granted. `std::fs` works inside them.
//!
//! Outside them every path simply does not exist, and the host never hears of the attempt. Pass a
//! path through [`readable`] or [`writable`] first, so that the caller learns why.

use crate::{Error, HOSTED, Result};
use percent_encoding::percent_decode_str;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;
use wasip2::filesystem::{preopens, types::DescriptorFlags};

/// No system takes a longer path.
const MAX_PATH_BYTES: usize = 4096;
/// Where the host puts the temporary folder.
const TEMPORARY_FOLDER: &str = "/.tmp";
/// The host grants nothing of these.
const SYSTEM_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];
/// Where in the home folder the host keeps its own files, unless it was told otherwise.
const HOST_FOLDERS: [&str; 3] = [".config/toolbay", ".local/share/toolbay", ".cache/toolbay"];

#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: PathBuf,
    pub writable: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

impl Folder {
    fn allows(&self, access: Access) -> bool {
        self.writable || access == Access::Read
    }
}

/// In a native test, the whole file system.
pub fn granted() -> Vec<Folder> {
    folders().to_vec()
}

/// A folder that needs no grant. Only this instance can see it, and it is deleted with the instance.
pub fn temporary() -> PathBuf {
    if HOSTED { std::env::var_os("TMPDIR").unwrap_or(TEMPORARY_FOLDER.into()).into() } else { std::env::temp_dir() }
}

/// An instance's grants never change, so the host is asked once.
fn folders() -> &'static [Folder] {
    static FOLDERS: OnceLock<Vec<Folder>> = OnceLock::new();
    FOLDERS.get_or_init(|| {
        if !HOSTED {
            return vec![Folder { path: "/".into(), writable: true }];
        }
        let mut folders = Vec::new();
        for (descriptor, path) in preopens::get_directories() {
            if path == TEMPORARY_FOLDER {
                continue;
            }
            let flags = descriptor.get_flags().unwrap_or(DescriptorFlags::empty());
            folders.push(Folder { path: path.into(), writable: flags.contains(DescriptorFlags::MUTATE_DIRECTORY) });
        }
        folders
    })
}

/// Makes a path absolute, and fails with the way to grant it unless the plugin may read there.
///
/// End the path with `/` if it names a folder, and a denial names that one and not its parent. The path may be one
/// that [`expand`] takes. A relative path starts at the first granted folder in which the most of it exists.
pub fn readable(path: impl AsRef<Path>) -> Result<PathBuf> {
    resolve(path.as_ref(), Access::Read)
}

/// Like [`readable`], for a path that the plugin will change.
pub fn writable(path: impl AsRef<Path>) -> Result<PathBuf> {
    resolve(path.as_ref(), Access::Write)
}

/// Turns a `file://` URL into its path, and a leading `~` into the user's home. Any other path stays as it is.
pub fn expand(path: impl AsRef<Path>) -> Result<PathBuf> {
    let path = path.as_ref();
    let text = path.to_string_lossy();
    if text.len() > MAX_PATH_BYTES {
        return Err(Error::new(format!("The path has {} bytes, and the limit is {MAX_PATH_BYTES}", text.len())));
    }
    if let Some(after_scheme) = text.strip_prefix("file://") {
        let encoded = after_scheme.strip_prefix("localhost").unwrap_or(after_scheme);
        if !encoded.starts_with('/') {
            return Err(Error::new(format!("{text} is no local file; a file's URL begins with file:///")));
        }
        return match percent_decode_str(encoded).decode_utf8() {
            Ok(decoded) => Ok(decoded.into_owned().into()),
            Err(_) => Err(Error::new(format!("{text} has a name that is not UTF-8, which a plugin cannot open"))),
        };
    }
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(home) = std::env::var_os("HOME")
    {
        return Ok(Path::new(&home).join(rest));
    }
    Ok(path.into())
}

fn resolve(given: &Path, access: Access) -> Result<PathBuf> {
    let mut path = expand(given)?;
    if path.is_relative()
        && !path.starts_with("~")
        && let Some(folder) = start_of(&path, access)
    {
        path = folder.path.join(path);
    }
    let path = without_parent_steps(&path);

    // The innermost folder is the one that `std::fs` goes through.
    let around = folders().iter().filter(|folder| path.starts_with(&folder.path));
    let innermost = around.max_by_key(|folder| (&folder.path, folder.writable));
    if innermost.is_some_and(|folder| folder.allows(access)) {
        return Ok(path);
    }
    let names_folder = given.to_string_lossy().ends_with('/');
    let folder = if names_folder { &path } else { path.parent().unwrap_or(&path) };
    Err(denial(&path, folder, access))
}

/// The granted folder at which a relative path starts.
fn start_of(relative: &Path, access: Access) -> Option<&'static Folder> {
    if let [only] = folders() {
        return Some(only);
    }
    folders().iter().min_by_key(|folder| {
        let is_missing = |part: &&Path| folder.path.join(part).symlink_metadata().is_err();
        let missing_parts = relative.ancestors().take_while(is_missing).count();
        (missing_parts, !folder.allows(access))
    })
}

fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// Says that `path` is out of reach, and how to grant `folder` if that can be done.
fn denial(path: &Path, folder: &Path, access: Access) -> Error {
    let verb = if access == Access::Write { "write" } else { "read" };
    let plugin = std::env::args().next().unwrap_or_default();
    let mut lines = vec![format!("{plugin} may not {verb} {}", path.display())];

    let mut names = Vec::new();
    for each in folders() {
        names.push(format!("{}{}", each.path.display(), if each.writable { "" } else { " (read only)" }));
    }
    lines.push(format!("Granted folders: {}", if names.is_empty() { "none".into() } else { names.join(", ") }));

    let home = PathBuf::from(std::env::var_os("HOME").unwrap_or("~".into()));
    match why_never_granted(folder, &home) {
        Some(reason) => lines.push(reason),
        None => lines.extend(how_to_grant(verb, folder)),
    }
    Error::new(lines.join("\n"))
}

/// The host would refuse such a grant, so advising it would send the user in a circle.
fn why_never_granted(folder: &Path, home: &Path) -> Option<String> {
    // An empty path stands for a relative one, where no folder is granted yet.
    if folder.as_os_str().is_empty() {
        return None;
    }
    if home.starts_with(folder) || folder == Path::new("/") {
        return Some("The home folder, and those above it, cannot be granted. Use a folder inside it.".into());
    }
    if let Some(system) = SYSTEM_FOLDERS.iter().find(|system| folder.starts_with(system)) {
        return Some(format!("Nothing in {system} can be granted, since it has the system's processes and devices."));
    }
    for own in HOST_FOLDERS.map(|own| home.join(own)) {
        if folder.starts_with(&own) {
            return Some(format!("Nothing in {} can be granted, since it has Toolbay's own files.", own.display()));
        }
        if own.starts_with(folder) {
            return Some(format!(
                "{} cannot be granted, since Toolbay's own files are in {}. Use another folder inside it.",
                folder.display(),
                own.display()
            ));
        }
    }
    None
}

fn how_to_grant(verb: &str, folder: &Path) -> Option<String> {
    let advice = std::env::var("TOOLBAY_GRANT").ok()?;
    let folder = folder.to_string_lossy().replace(char::is_control, "?");
    let quoted = shlex::try_quote(if folder.is_empty() { "DIR" } else { &folder }).ok()?;
    Some(advice.replacen("{}", &format!("--{verb} {quoted}"), 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_decoded_and_a_plain_path_is_not() {
        assert_eq!(expand("file:///a%20b/%C3%A9"), Ok("/a b/é".into()));
        assert_eq!(expand("file://localhost/a"), Ok("/a".into()));
        assert_eq!(expand("/a%20b"), Ok("/a%20b".into()));
        assert!(expand("file://elsewhere/a").is_err());
    }

    #[test]
    fn only_a_folder_that_can_be_granted_is_advised() {
        let is_advised = |folder: &str| why_never_granted(Path::new(folder), Path::new("/home/ann")).is_none();
        for folder in ["/", "/home", "/proc/1", "/home/ann/.local", "/home/ann/.config/toolbay/deep"] {
            assert!(!is_advised(folder), "{folder}");
        }
        for folder in ["", "/etc", "/devices", "/home/ann/.config/git", "/home/ann/.local/share/fonts"] {
            assert!(is_advised(folder), "{folder}");
        }
    }
}
