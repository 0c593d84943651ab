//! An open repository, from which every tool reads.

use crate::config::{self, Config};
use crate::history::commit::Commit;
use crate::history::tree::Tree;
use crate::id::{Algorithm, Id};
use crate::libgit2::{Index, Kind, Library, Object};
use crate::location::{Location, granted_folder};
use crate::{files, notes, pack_index};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use toolbay_sdk::{Error, Result};

/// A walk through history reads each tree twice in a row, as the old side and as the new one.
const MAX_BYTES_OF_KEPT_TREES: usize = 8 << 20;
const MIN_DIGITS: usize = 7;

pub struct Repository {
    pub library: Library,
    pub location: Location,
    pub config: Config,
    pub algorithm: Algorithm,
    /// Or else why there is none to read.
    working_tree: Result<PathBuf, String>,
    /// The commits whose parents a shallow clone left out.
    shallow: HashSet<Id>,
    index: OnceCell<Index>,
    digits: OnceCell<usize>,
    trees: RefCell<HashMap<Id, Rc<Tree>>>,
    bytes_of_trees: Cell<usize>,
}

impl Repository {
    pub fn find(repo_path: Option<&str>) -> Result<Self> {
        Self::open(Location::find(repo_path)?)
    }

    pub fn open(location: Location) -> Result<Self> {
        let library = Library::open(&location.git_folder, &config::overrides()?)
            .map_err(|cause| format!("The repository {} cannot be read: {cause}", location.git_folder.display()))?;
        let config = Config { settings: library.settings()? };

        let working_tree = find_working_tree(&location, &config);
        if let Ok(folder) = &working_tree {
            library.set_working_tree(folder)?;
        }
        let shallow = files::read(&location.common_folder.join("shallow")).unwrap_or_default();
        Ok(Self {
            algorithm: library.algorithm(),
            library,
            location,
            config,
            working_tree,
            shallow: shallow.split(|byte| *byte == b'\n').filter_map(Id::from_hex).collect(),
            index: OnceCell::new(),
            digits: OnceCell::new(),
            trees: RefCell::default(),
            bytes_of_trees: Cell::new(0),
        })
    }

    pub fn working_tree(&self) -> Result<&Path> {
        self.working_tree.as_deref().map_err(Error::new)
    }

    pub fn index(&self) -> Result<&Index> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        self.working_tree()?;
        let index = self.library.load_index().map_err(explain_unreadable_index)?;
        Ok(self.index.get_or_init(|| index))
    }

    /// The commit that is checked out. A branch with no commits yet has none.
    pub fn head(&self) -> Result<Option<Id>> {
        self.library.resolve("HEAD")
    }

    pub fn is_shallow(&self) -> bool {
        !self.shallow.is_empty()
    }

    pub fn object(&self, id: Id) -> Result<Object> {
        self.library.object(id)?.ok_or_else(|| self.missing(id))
    }

    pub fn kind_and_size(&self, id: Id) -> Result<(Kind, usize)> {
        self.library.kind_and_size(id)?.ok_or_else(|| self.missing(id))
    }

    pub fn commit(&self, id: Id) -> Result<Commit> {
        let mut commit = Commit::parse(id, self.object(id)?).ok_or_else(|| format!("The commit {id} is damaged"))?;
        if self.shallow.contains(&id) && !commit.parents.is_empty() {
            commit.parents.clear();
            commit.has_missing_parents = true;
        }
        Ok(commit)
    }

    pub fn tree(&self, id: Id) -> Result<Rc<Tree>> {
        let mut trees = self.trees.borrow_mut();
        if let Some(tree) = trees.get(&id) {
            return Ok(tree.clone());
        }
        let object = self.object(id)?;
        self.bytes_of_trees.set(self.bytes_of_trees.get() + object.len());
        if self.bytes_of_trees.get() > MAX_BYTES_OF_KEPT_TREES {
            trees.clear();
            self.bytes_of_trees.set(object.len());
        }
        let tree = Rc::new(Tree::parse(object, self.algorithm).ok_or_else(|| format!("The tree {id} is damaged"))?);
        trees.insert(id, tree.clone());
        Ok(tree)
    }

    /// The start of an id, as long as Git would make it.
    pub fn abbreviate(&self, id: Id) -> String {
        let mut hex = id.to_string();
        let mut digits = *self.digits.get_or_init(|| self.usual_digits());
        while digits < hex.len() && !id.is_zero() && self.library.is_ambiguous(id, digits) {
            digits += 1;
        }
        hex.truncate(digits);
        hex
    }

    /// `git replace` and grafts make Git show another history than the stored one.
    pub fn note_replacements(&self) {
        let folder = &self.location.common_folder;
        let has_replacements = self.library.references_in("refs/replace/").is_ok_and(|names| !names.is_empty());
        if has_replacements || folder.join("info/grafts").exists() {
            notes::add(
                "This repository has replacements or grafts, which are not applied: this is the stored history.",
            );
        }
    }

    fn usual_digits(&self) -> usize {
        if self.config.flag("core.abbrev") == Some(false) {
            return self.algorithm.bytes() * 2;
        }
        if let Some(digits) = self.config.number("core.abbrev") {
            return digits.max(4);
        }
        let mut objects = 0;
        for folder in &self.location.object_folders {
            for entry in fs::read_dir(folder.join("pack")).into_iter().flatten().flatten() {
                if entry.path().extension().is_some_and(|extension| extension == "idx") {
                    objects += pack_index::count_objects(&entry.path()).unwrap_or(0);
                }
            }
        }
        // Two ids are likely to meet at twice the bits of their count, and a digit has four bits.
        let bits = objects.max(1).ilog2() as usize + 1;
        bits.div_ceil(2).max(MIN_DIGITS)
    }

    fn missing(&self, id: Id) -> Error {
        let is_promise = |name: &str| name.ends_with(".promisor") || name == "extensions.partialclone";
        if self.config.settings.iter().any(|(name, _)| is_promise(name)) {
            return Error::new(format!(
                "This is a partial clone, which has not downloaded the object {id}, and this plugin downloads \
                nothing. Running the same command in git downloads what it needs"
            ));
        }
        Error::new(format!("The object {id} is missing from the repository. `git fsck` tells what is damaged"))
    }
}

fn find_working_tree(location: &Location, config: &Config) -> Result<PathBuf, String> {
    // A linked worktree shares the main repository's config, but not its place or its bareness.
    let is_linked = location.git_folder != location.common_folder;
    let folder = match config.text("core.worktree") {
        _ if is_linked => location.top.clone(),
        _ if config.flag("core.bare") == Some(true) => None,
        Some(path) => Some(location.git_folder.join(path)),
        None => location.top.clone(),
    };
    let Some(folder) = folder else {
        return Err(format!(
            "{} is a bare repository, so it has no files to compare. Its history can be read, and a diff takes a range \
            such as main~1..main",
            location.git_folder.display()
        ));
    };
    granted_folder(&folder).map_err(|denial| format!("This needs the repository's working tree as well.\n{denial}"))
}

fn explain_unreadable_index(cause: Error) -> Error {
    let cause = cause.to_string();
    let (kind, command) = if cause.contains("'link'") {
        ("split", "git config core.splitIndex false && git update-index --no-split-index")
    } else if cause.contains("'sdir'") || cause.contains("/'") {
        ("sparse", "git sparse-checkout reapply --no-sparse-index")
    } else {
        return Error::new(format!("The repository's index cannot be read: {cause}"));
    };
    Error::new(format!(
        "This repository has a {kind} index, which this plugin cannot read. `{command}` makes it an ordinary one. \
        Whatever names only commits works as it is"
    ))
}
