//! Finds the folders of a repository, and checks that each is granted.

use crate::files;
use std::fs;
use std::path::{Path, PathBuf};
use toolbay_sdk::{Error, Result, folders};

/// Git follows no longer a chain of repositories that borrow objects from each other.
const MAX_ALTERNATES_DEPTH: usize = 5;
const MAX_NAMED_REPOSITORIES: usize = 30;

pub struct Location {
    /// The folder with HEAD and the index.
    pub git_folder: PathBuf,
    /// The folder with the objects and branches. Only in a linked worktree does it differ from `git_folder`.
    pub common_folder: PathBuf,
    /// The folder in which `.git` was found. It may lack a grant. A bare repository has none.
    pub top: Option<PathBuf>,
    /// The repository's own folder of objects, and those that it borrows from.
    pub object_folders: Vec<PathBuf>,
}

impl Location {
    /// The repository that `repo_path` is in, or else the only granted one.
    pub fn find(repo_path: Option<&str>) -> Result<Self> {
        let start = match repo_path {
            // A plugin has no current folder, so `.` does not choose among several grants.
            Some(path) if !["", ".", "./"].contains(&path) => granted_folder(Path::new(path))?,
            _ => only_repository()?,
        };
        if let Err(error) = fs::metadata(&start) {
            return Err(Error::new(format!("{} cannot be opened: {error}", start.display())));
        }
        for folder in start.ancestors().take_while(|folder| folders::readable(folder).is_ok()) {
            if let Some(location) = Self::at(folder)? {
                return Ok(location);
            }
        }
        Err(no_repository(&start))
    }

    /// The repository whose top is exactly `folder`.
    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let dot_git = folder.join(".git");
        if dot_git.is_file() {
            let text = files::read_text(&dot_git)?;
            let Some(target) = text.strip_prefix("gitdir: ") else {
                return Err(Error::new(format!(
                    "{} does not name a repository, as such a file must",
                    dot_git.display()
                )));
            };
            return Self::linked(folder, &folder.join(target.trim_end())).map(Some);
        }
        if dot_git.is_symlink() && !dot_git.exists() {
            return Err(Error::new(format!(
                "{} is a symlink that is absolute, broken or leads out of its grant, so a plugin cannot follow it. For \
                the history alone, give its target as repo_path",
                dot_git.display()
            )));
        }
        if is_git_folder(&dot_git) {
            return Self::new(dot_git, Some(folder)).map(Some);
        }
        if is_git_folder(folder) {
            let top = if folder.ends_with(".git") { folder.parent() } else { None };
            return Self::new(folder.to_owned(), top).map(Some);
        }
        Ok(None)
    }

    /// A worktree or a submodule, whose `.git` is a file that names its real folder.
    fn linked(top: &Path, git_folder: &Path) -> Result<Self> {
        // A worktree needs all of the main repository's folder, so the advice names that.
        let main = git_folder.parent().filter(|parent| parent.ends_with("worktrees")).and_then(Path::parent);
        granted_folder(main.unwrap_or(git_folder))
            .map_err(|denial| format!("{} keeps its history in another folder.\n{denial}", top.display()))?;
        let git_folder = granted_folder(git_folder)?;
        if !is_git_folder(&git_folder) {
            return Err(Error::new(format!(
                "{} belongs to {}, which is missing. If it was moved, `git worktree repair` mends that",
                top.display(),
                git_folder.display()
            )));
        }
        Self::new(git_folder, Some(top))
    }

    fn new(git_folder: PathBuf, top: Option<&Path>) -> Result<Self> {
        let common_folder = match files::read_text(&git_folder.join("commondir")) {
            Ok(text) => granted_folder(&git_folder.join(text.trim_end()))?,
            Err(_) => git_folder.clone(),
        };
        let mut object_folders = Vec::new();
        add_object_folders(common_folder.join("objects"), 0, &mut object_folders)?;
        Ok(Self { git_folder, common_folder, top: top.map(Path::to_owned), object_folders })
    }
}

pub fn granted_folder(path: &Path) -> Result<PathBuf> {
    // The last slash makes a denial advise this folder, and not its parent.
    folders::readable(path.join(""))
}

fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && (folder.join("refs").is_dir() || folder.join("commondir").is_file())
}

fn only_repository() -> Result<PathBuf> {
    let mut granted: Vec<PathBuf> = folders::granted().into_iter().map(|folder| folder.path).collect();
    granted.dedup();
    if granted.is_empty() {
        return granted_folder(Path::new("."));
    }
    if let [only] = &granted[..] {
        return Ok(only.clone());
    }
    let with_repository: Vec<&PathBuf> = granted.iter().filter(|folder| folder.join(".git").exists()).collect();
    if let [only] = with_repository[..] {
        return Ok(only.clone());
    }
    let names: Vec<_> = granted.iter().map(|folder| folder.to_string_lossy()).collect();
    Err(Error::new(format!("Several folders are granted, so give repo_path: {}", names.join(", "))))
}

/// The caller named a folder above the repositories, or was granted only a part of one.
fn no_repository(folder: &Path) -> Error {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut inside: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| path.join(".git").exists()).collect();
    inside.sort();
    let name = folder.display();
    if !inside.is_empty() {
        let named: Vec<_> = inside.iter().take(MAX_NAMED_REPOSITORIES).map(|path| path.to_string_lossy()).collect();
        let rest = match inside.len() - named.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        return Error::new(format!(
            "{name} is not a Git repository. Give one of those in it as repo_path: {}{rest}",
            named.join(", ")
        ));
    }
    let mut text = format!(
        "{name} is not in a Git repository, as far as the granted folders go. Give the folder that holds .git as \
        repo_path."
    );
    if let Some(denial) = folder.ancestors().find_map(|above| granted_folder(above).err()) {
        text += &format!(" If that is further up, it needs a grant. This is for the next folder up:\n{denial}");
    }
    Error::new(text)
}

fn add_object_folders(folder: PathBuf, depth: usize, found: &mut Vec<PathBuf>) -> Result {
    if depth > MAX_ALTERNATES_DEPTH || found.contains(&folder) {
        return Ok(());
    }
    found.push(folder.clone());
    let alternates = files::read_text(&folder.join("info/alternates")).unwrap_or_default();
    for line in alternates.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let other = granted_folder(&folder.join(line))
            .map_err(|denial| format!("This repository borrows objects from another.\n{denial}"))?;
        add_object_folders(other, depth + 1, found)?;
    }
    Ok(())
}
