//! Walks a tree: finds what a pattern wants, and leaves out what is excluded or ignored. Symlinks are not entered.

use super::ignoring::{Ignoring, with_last_slash};
use super::pattern::{Fit, Pattern, Progress};
use super::skipped::Skipped;
use crate::disk::{self, At, Kind, OpenFolder, names};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use toolbay_sdk::Result;

/// The part of a tree that a call is about.
#[derive(Clone)]
pub struct Scope {
    pub start: PathBuf,
    pub wanted: Pattern,
    pub excluded: Pattern,
    pub includes_ignored: bool,
}

/// A folder that is yet to be read, with all that the folders above it have decided.
pub struct Place {
    /// It is absolute, and ends in `/`.
    path: String,
    wanted: Progress,
    excluded: Progress,
    ignoring: Ignoring,
    /// Whether the call has its very name, in its path or its pattern.
    is_named: bool,
}

/// An entry that matches, or a folder in which something may.
pub struct Entry {
    pub name: String,
    pub kind: Kind,
    pub fit: Fit,
    pub inside: Option<Box<Place>>,
}

/// An entry that matches, and where it is.
pub struct Found<'a> {
    pub folder: &'a OpenFolder,
    folder_path: &'a str,
    start_length: usize,
    pub entry: &'a Entry,
}

impl Found<'_> {
    pub fn path(&self) -> String {
        [self.folder_path, &self.entry.name].concat()
    }

    /// Its path from the start of the walk.
    pub fn relative_path(&self) -> String {
        [&self.folder_path[self.start_length..], &self.entry.name].concat()
    }
}

pub struct Walker<'a> {
    scope: &'a Scope,
    start: OpenFolder,
    /// It ends in `/`.
    start_path: String,
    pub skipped: Skipped,
}

impl<'a> Walker<'a> {
    pub fn new(scope: &'a Scope) -> Result<Self> {
        let start = OpenFolder::open(&scope.start).at(&scope.start)?;
        Ok(Self { scope, start, start_path: with_last_slash(&scope.start), skipped: Skipped::default() })
    }

    pub fn first_place(&self) -> Place {
        let scope = self.scope;
        Place {
            path: self.start_path.clone(),
            wanted: scope.wanted.start(),
            excluded: scope.excluded.start(),
            ignoring: if scope.includes_ignored { Ignoring::Nothing } else { Ignoring::above(&scope.start) },
            is_named: true,
        }
    }

    /// Shows `visit` each match, in the order of their paths, until it breaks off.
    pub fn visit_matches(&mut self, mut visit: impl FnMut(Found) -> ControlFlow<()>) -> Result {
        let first = self.first_place();
        let (folder, entries) = self.read(&first).at(&self.scope.start)?;
        let mut open_folders = vec![(folder, first.path, entries.into_iter())];
        while let Some((folder, folder_path, entries)) = open_folders.last_mut() {
            let Some(entry) = entries.next() else {
                open_folders.pop();
                continue;
            };
            let start_length = self.start_path.len();
            if entry.fit != Fit::None && visit(Found { folder, folder_path, start_length, entry: &entry }).is_break() {
                break;
            }
            let Some(place) = entry.inside else { continue };
            match self.read(&place) {
                Ok((folder, entries)) => open_folders.push((folder, place.path, entries.into_iter())),
                Err(error) => {
                    let relative = &place.path[start_length..];
                    self.skipped.unreadable.add(format!("{relative} ({})", disk::cause_of(&error)));
                }
            }
        }
        Ok(())
    }

    /// The entries of one folder that matter to the walk, by name.
    pub fn read(&mut self, place: &Place) -> io::Result<(OpenFolder, Vec<Entry>)> {
        let relative = &place.path[self.start_path.len()..];
        let folder = self.start.open_folder(relative.trim_end_matches('/'))?;
        let contents = folder.contents()?;
        if contents.is_incomplete {
            self.skipped.unreadable.add(format!("some entries of ./{relative}"));
        }

        let has = |name: &str| contents.entries.iter().any(|entry| entry.name == name);
        let mut ignoring = place.ignoring.clone().inside(&folder, &place.path, has);
        // Whoever names a folder wants to see into it. A repository that ignores all by default is another matter.
        if place.is_named && ignoring.ignores_any_name(&place.path) && !has(".git") {
            ignoring = Ignoring::OnlyGit;
        }

        let mut entries = Vec::new();
        for entry in contents.entries {
            entries.extend(self.judge(entry.name, entry.kind, place, &ignoring));
        }
        entries.sort_unstable_by(|one, other| names::order(&one.name, &other.name));
        Ok((folder, entries))
    }

    fn judge(&mut self, name: String, kind: Kind, place: &Place, ignoring: &Ignoring) -> Option<Entry> {
        let typed = names::as_typed(&name);
        let path = || [&place.path, name.as_str()].concat();
        let is_folder = kind == Kind::Folder;
        let is_linked_folder =
            kind == Kind::Symlink && disk::stat(Path::new(&path())).is_ok_and(|facts| facts.kind == Kind::Folder);

        let wanted = self.scope.wanted.step(&place.wanted, &typed, is_folder || is_linked_folder);
        let may_match_inside = !wanted.inside.is_empty();
        if wanted.fit == Fit::None && !may_match_inside {
            return None;
        }
        let excluded = self.scope.excluded.step(&place.excluded, &typed, is_folder || is_linked_folder);
        if excluded.fit == Fit::Exact {
            return None;
        }

        let relative_path = || path()[self.start_path.len()..].to_owned();
        let is_ignored = ignoring.ignores(&place.path, &name, is_folder);
        if is_ignored && !wanted.is_named {
            if is_folder {
                self.skipped.ignored.add(relative_path() + "/");
            } else {
                self.skipped.ignored.add(relative_path());
            }
            return None;
        }
        if is_linked_folder && may_match_inside {
            self.skipped.linked_folders.add(relative_path());
        }
        let mut inside = None;
        if is_folder && may_match_inside {
            inside = Some(Box::new(Place {
                path: path() + "/",
                wanted: wanted.inside,
                excluded: excluded.inside,
                ignoring: if is_ignored { Ignoring::OnlyGit } else { ignoring.clone() },
                is_named: wanted.is_named,
            }));
        }
        Some(Entry { name, kind, fit: wanted.fit, inside })
    }
}
