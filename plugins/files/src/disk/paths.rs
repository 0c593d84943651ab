//! Finds the file that a path means.

use super::errors::At;
use super::handles::{self, OpenFolder};
use super::names;
use result_budget::excerpt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use toolbay_sdk::{Error, Result, folders};

const MAX_SYMLINKS: usize = 40;
const MAX_NEAR_NAMES: usize = 5;

/// An absolute path, spelled as it is stored for as far as it exists.
pub struct Located {
    pub path: PathBuf,
    exists: bool,
    /// Whether some name in it only looks like the one that was given.
    has_look_alike: bool,
    /// Whether its last name does.
    ends_in_look_alike: bool,
}

impl Located {
    /// Tells the caller which file was taken, if that is not plain.
    pub fn note(&self) -> Option<String> {
        if !self.has_look_alike {
            return None;
        }
        Some(format!("The real path is {}.", self.spelled_out()))
    }

    /// Tells the caller where a new entry went, if its path could have started at several granted folders.
    pub fn note_if_new(&self, given: &str) -> Option<String> {
        if self.exists || self.has_look_alike || !is_relative(given) || folders::granted().len() < 2 {
            return None;
        }
        Some(format!("Its whole path is {}.", self.spelled_out()))
    }

    /// Fails, with the names that are near, unless something is at the path.
    pub fn existing(self) -> Result<Self> {
        if self.exists {
            return Ok(self);
        }
        Err(why_missing(&self.path))
    }

    /// Fails unless the folder that would hold it exists.
    pub fn in_existing_folder(self) -> Result<Self> {
        if !self.exists
            && let Some(folder) = self.path.parent()
            && !exists(folder)
        {
            return Err(Error::new(format!("{}\ncreate_directory makes a folder.", why_missing(folder))));
        }
        Ok(self)
    }

    /// Fails if the last name only looks like the one that was given. A file is not destroyed on a guess.
    pub fn named_exactly(self) -> Result<Self> {
        if !self.ends_in_look_alike {
            return Ok(self);
        }
        Err(Error::new(format!(
            "Nothing was changed: no file has that name, but {} looks the same. \
             Give exactly that path if you mean that file, or else choose another name.",
            self.spelled_out()
        )))
    }

    /// Where a write should go. Renaming over a symlink would replace the link itself.
    pub fn file_to_replace(&self) -> Result<PathBuf> {
        let mut path = self.path.clone();
        if path.is_dir() {
            return Err(ErrorKind::IsADirectory.into()).at(&path);
        }
        for _ in 0..MAX_SYMLINKS {
            if !path.is_symlink() {
                return Ok(path);
            }
            path = path.with_file_name(path.read_link().at(&path)?);
        }
        Err(Error::new(format!("{} is a loop of symlinks", self.path.display())))
    }

    fn spelled_out(&self) -> String {
        names::spelled_out(&self.path.to_string_lossy())
    }
}

/// A file that exists, and that the plugin may read.
pub fn readable(given: &str) -> Result<Located> {
    locate(given, |path| folders::readable(path))?.existing()
}

/// The same for a folder. A denial then names the folder itself, and not the one above it.
pub fn readable_folder(given: &str) -> Result<Located> {
    readable(&as_folder(given))
}

/// A place that the plugin may change, whether or not something is there.
pub fn writable(given: &str) -> Result<Located> {
    let located = locate(given, |path| folders::writable(path))?;
    if located.exists {
        refuse_if_in_two_grants(given, &located.path)?;
    }
    Ok(located)
}

/// A place where the plugin may make a folder.
pub fn writable_folder(given: &str) -> Result<Located> {
    locate(&as_folder(given), |path| folders::writable(path))
}

fn as_folder(given: &str) -> String {
    format!("{}/", if given.is_empty() { "." } else { given })
}

/// Fails if a path that is to be a file's ends in `/`, which is lost once the path is located.
pub fn refuse_folder_path(given: &str) -> Result {
    if !given.ends_with('/') {
        return Ok(());
    }
    Err(Error::new(format!(
        "Nothing was changed: {} ends in /, so it names a folder. Give a path that ends in the file's own name.",
        excerpt(given)
    )))
}

/// Whether a path starts at a granted folder.
pub fn is_relative(given: &str) -> bool {
    folders::expand(given).is_ok_and(|path| path.is_relative() && !path.starts_with("~"))
}

fn exists(path: &Path) -> bool {
    // The second test finds a symlink that leads nowhere.
    handles::stat(path).is_ok() || path.symlink_metadata().is_ok()
}

/// `permit` makes a path absolute, or fails with a denial.
fn locate(given: &str, permit: fn(&Path) -> Result<PathBuf>) -> Result<Located> {
    let first_choice = permit(Path::new(given));
    if let Ok(path) = &first_choice
        && exists(path)
    {
        return Ok(Located { path: path.clone(), exists: true, has_look_alike: false, ends_in_look_alike: false });
    }
    let first_choice = match first_choice {
        Ok(path) => Ok(as_stored(&path)?),
        Err(denial) => Err(denial),
    };
    let is_settled = first_choice.as_ref().is_ok_and(|located| located.exists || !is_relative(given));
    if is_settled || !names::may_have_look_alike(given) {
        return first_choice;
    }
    // The choice of a granted folder went by exact names, so a loosely typed path may belong to another.
    let mut best = first_choice;
    for path in in_each_grant(given)? {
        let Ok(path) = folders::readable(path) else { continue };
        let located = as_stored(&path)?;
        if located.exists || !is_relative(given) {
            permit(&located.path)?;
            return Ok(located);
        }
        let has_more = best.as_ref().is_ok_and(|best| missing_parts(&located.path) < missing_parts(&best.path));
        if has_more && permit(&located.path).is_ok() {
            best = Ok(located);
        }
    }
    best
}

/// How many of a path's last names do not exist.
fn missing_parts(path: &Path) -> usize {
    path.ancestors().take_while(|part| !exists(part)).count()
}

/// What the path would be in each granted folder that it could start at.
fn in_each_grant(given: &str) -> Result<Vec<PathBuf>> {
    let path = folders::expand(given)?;
    let mut paths = Vec::new();
    for folder in folders::granted() {
        if is_relative(given) {
            paths.push(folder.path.join(&path));
        } else if let Some(rest) = strip_typed_prefix(&path, &folder.path) {
            paths.push(folder.path.join(rest));
        }
    }
    Ok(paths)
}

/// What follows `folder` in `path`, where names need only be typed alike.
pub fn strip_typed_prefix<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    let mut rest = path.iter();
    for name in folder {
        if names::as_typed(rest.next()?.to_str()?) != names::as_typed(name.to_str()?) {
            return None;
        }
    }
    Some(rest.as_path())
}

/// Replaces each name that does not exist by the one in its folder that is typed the same.
fn as_stored(path: &Path) -> Result<Located> {
    let mut stored = PathBuf::new();
    let mut has_look_alike = false;
    let mut ends_in_look_alike = false;
    for name in path.iter().map(|name| name.to_string_lossy()) {
        ends_in_look_alike = false;
        if !names::may_have_look_alike(&name) || exists(&stored.join(&*name)) {
            stored.push(&*name);
            continue;
        }
        let typed = names::as_typed(&name);
        let mut alike = names_in(&stored, |real| names::as_typed(real) == typed);
        if alike.iter().any(|real| names::is_same_text(real, &name)) {
            alike.retain(|real| names::is_same_text(real, &name));
        }
        match &alike[..] {
            [] => stored.push(&*name),
            [real] => {
                ends_in_look_alike = !names::is_same_text(real, &name);
                has_look_alike |= ends_in_look_alike;
                stored.push(real);
            }
            several => {
                return Err(Error::new(format!(
                    "Several names in {} look like the one given: {}. Give one of them exactly.",
                    stored.display(),
                    list_of(several)
                )));
            }
        }
    }
    Ok(Located { exists: exists(&stored), path: stored, has_look_alike, ends_in_look_alike })
}

/// The names in a folder that pass a test, in order. A folder that cannot be listed has none.
fn names_in(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let Ok(contents) = OpenFolder::open(folder).and_then(|folder| folder.contents()) else { return Vec::new() };
    let mut names: Vec<_> = contents.entries.into_iter().map(|entry| entry.name).collect();
    names.retain(|name| is_wanted(name));
    names.sort_unstable();
    names
}

fn list_of(names: &[String]) -> String {
    let spelled: Vec<_> = names.iter().take(MAX_NEAR_NAMES).map(|name| names::spelled_out(name)).collect();
    spelled.join(", ")
}

/// The error for a path at which nothing was found.
fn why_missing(path: &Path) -> Error {
    let mut message = match handles::stat(path).at(path) {
        Err(error) => error.to_string(),
        Ok(_) => format!("{} changed during the call; try again", path.display()),
    };
    let first_missing = path.ancestors().find(|part| part.parent().is_some_and(exists));
    if let Some(missing) = first_missing
        && let Some(folder) = missing.parent()
        && let Some(name) = missing.file_name().and_then(|name| name.to_str())
    {
        let mut near = names_in(folder, |real| names::is_near(name, real));
        // Another case is the likeliest slip.
        near.sort_by_key(|real| !real.eq_ignore_ascii_case(name));
        if !near.is_empty() {
            message += &format!("\nThe nearest in {}: {}", folder.display(), list_of(&near));
        }
    }
    Error::new(message)
}

/// A relative path that exists in two granted folders does not say which file to change.
fn refuse_if_in_two_grants(given: &str, chosen: &Path) -> Result {
    if !is_relative(given) {
        return Ok(());
    }
    let candidates: Vec<_> = in_each_grant(given)?.iter().filter_map(|path| folders::readable(path).ok()).collect();
    // An exact name wins over those that are only typed alike.
    let is_exact = candidates.iter().any(|candidate| candidate == chosen);
    for candidate in candidates {
        let other = if is_exact { candidate } else { as_stored(&candidate)?.path };
        if other != chosen && handles::is_other_file(&other, chosen) {
            return Err(Error::new(format!(
                "Nothing was changed: {given} could be {} or {}. Give the whole path.",
                chosen.display(),
                other.display()
            )));
        }
    }
    Ok(())
}
