//! What a repository is in the middle of, such as a merge or a rebase, in the words of `git status`.

use crate::files;
use crate::history::revision;
use crate::id::Id;
use crate::repository::Repository;
use toolbay_sdk::Result;

const CHECKOUT: &str = "checkout: moving from ";
const SHOWN_COMMANDS: usize = 2;

/// Reads the files in which Git keeps its state between commands.
pub struct Operations<'a>(pub &'a Repository);

pub struct Rebase {
    pub branch: Option<String>,
    pub onto: String,
    pub is_interactive: bool,
}

impl Operations<'_> {
    /// The commits that are being merged into HEAD.
    pub fn merge_heads(&self) -> Vec<Id> {
        self.read("MERGE_HEAD").unwrap_or_default().lines().filter_map(|line| Id::from_hex(line.as_bytes())).collect()
    }

    pub fn rebase(&self) -> Option<Rebase> {
        let folder = ["rebase-apply", "rebase-merge"].into_iter().find(|folder| self.exists(folder))?;
        if self.exists("rebase-apply/applying") {
            return None;
        }
        Some(Rebase {
            branch: self.read_name(&format!("{folder}/head-name")),
            onto: self.read_name(&format!("{folder}/onto")).unwrap_or_default(),
            is_interactive: self.exists("rebase-merge/interactive"),
        })
    }

    /// The branch on which a bisection was started.
    pub fn bisection(&self) -> Option<String> {
        if self.exists("BISECT_LOG") { self.read_name("BISECT_START") } else { None }
    }

    /// Such as `HEAD detached at v1.0`. It needs the checkout to be in HEAD's log.
    pub fn detachment(&self) -> Result<Option<String>> {
        let library = &self.0.library;
        let Some((message, id)) = library.last_move_of_head(CHECKOUT)? else { return Ok(None) };
        let Some((_, target)) = message.split_once(" to ") else { return Ok(None) };
        let name = match library.full_name(target) {
            Some(name) if target != "HEAD" && revision::commit(self.0, &name) == Ok(id) => {
                name.strip_prefix("refs/tags/").or(name.strip_prefix("refs/remotes/")).unwrap_or(&name).to_owned()
            }
            _ => self.0.abbreviate(id),
        };
        let word = if self.0.head()? == Some(id) { "at" } else { "from" };
        Ok(Some(format!("HEAD detached {word} {name}")))
    }

    /// One paragraph for each thing that is going on.
    pub fn describe(&self, has_conflicts: bool) -> Result<Vec<String>> {
        let mut paragraphs = Vec::new();
        let rebase = self.rebase();
        let commands =
            if rebase.as_ref().is_some_and(|rebase| rebase.is_interactive) { self.commands() } else { "".into() };
        if self.exists("MERGE_HEAD") {
            if !commands.is_empty() {
                paragraphs.push(commands.trim_end().to_owned());
            }
            let text = if has_conflicts {
                "You have unmerged paths."
            } else {
                "All conflicts fixed but you are still merging."
            };
            paragraphs.push(text.to_owned());
        } else if self.exists("rebase-apply/applying") {
            paragraphs.push("You are in the middle of an am session.".to_owned());
        } else if let Some(rebase) = rebase {
            let is_editing = !has_conflicts && !self.exists("rebase-apply") && !self.exists("MERGE_MSG");
            let activity = match (&rebase.branch, is_editing) {
                (Some(branch), true) => {
                    format!("editing a commit while rebasing branch '{branch}' on '{}'", rebase.onto)
                }
                (Some(branch), false) => format!("rebasing branch '{branch}' on '{}'", rebase.onto),
                (None, true) => "editing a commit during a rebase".to_owned(),
                (None, false) => "rebasing".to_owned(),
            };
            paragraphs.push(format!("{commands}You are currently {activity}."));
        } else {
            paragraphs.extend(self.sequence()?);
        }
        if let Some(branch) = self.bisection() {
            paragraphs.push(format!("You are currently bisecting, started from branch '{branch}'."));
        }
        Ok(paragraphs)
    }

    /// A cherry-pick or a revert.
    fn sequence(&self) -> Result<Option<String>> {
        let to_do = self.read("sequencer/todo").unwrap_or_default();
        for (command, reference, noun, verb) in [
            ("pick", "CHERRY_PICK_HEAD", "Cherry-pick", "cherry-picking"),
            ("revert", "REVERT_HEAD", "Revert", "reverting"),
        ] {
            if let Some(id) = self.0.library.resolve(reference)? {
                return Ok(Some(format!("You are currently {verb} commit {}.", self.0.abbreviate(id))));
            }
            if to_do.starts_with(command) {
                return Ok(Some(format!("{noun} currently in progress.")));
            }
        }
        Ok(None)
    }

    /// The last commands that an interactive rebase has done, and the next ones.
    fn commands(&self) -> String {
        let done = self.read_commands("rebase-merge/done");
        let mut text = match done.len() {
            0 => "No commands done.\n".to_owned(),
            1 => "Last command done (1 command done):\n".to_owned(),
            count => format!("Last commands done ({count} commands done):\n"),
        };
        text.extend(done[done.len().saturating_sub(SHOWN_COMMANDS)..].iter().map(|line| self.format_command(line)));

        let remaining = self.read_commands("rebase-merge/git-rebase-todo");
        text += &match remaining.len() {
            0 => "No commands remaining.\n".to_owned(),
            1 => "Next command to do (1 remaining command):\n".to_owned(),
            count => format!("Next commands to do ({count} remaining commands):\n"),
        };
        text.extend(remaining.iter().take(SHOWN_COMMANDS).map(|line| self.format_command(line)));
        text
    }

    fn read_commands(&self, file: &str) -> Vec<String> {
        let text = self.read(file).unwrap_or_default();
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(str::to_owned)
            .collect()
    }

    fn format_command(&self, line: &str) -> String {
        let words: Vec<String> = line.splitn(3, ' ').map(|word| self.shorten(word)).collect();
        format!("   {}\n", words.join(" "))
    }

    /// Reads a file that holds a branch's name or a commit's id.
    fn read_name(&self, file: &str) -> Option<String> {
        let text = self.read(file)?;
        let name = text.trim_end();
        if name == "detached HEAD" {
            return None;
        }
        Some(self.shorten(name.strip_prefix("refs/heads/").unwrap_or(name)))
    }

    fn shorten(&self, word: &str) -> String {
        Id::from_hex(word.as_bytes()).map_or_else(|| word.to_owned(), |id| self.0.abbreviate(id))
    }

    fn read(&self, file: &str) -> Option<String> {
        files::read_text(&self.0.location.git_folder.join(file)).ok()
    }

    fn exists(&self, file: &str) -> bool {
        self.0.location.git_folder.join(file).exists()
    }
}
