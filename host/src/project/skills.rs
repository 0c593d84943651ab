//! Packs a project's `skills` folder into its plugin.

use crate::skills::{MAIN_FILE, MAX_BYTES, MAX_FILE, MAX_FILES, SkillSet};
use anyhow::{Context, anyhow, bail, ensure};
use ignore::gitignore::Gitignore;
use percent_encoding::percent_decode_str;
use regex::Regex;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use toolbay_sandbox::{SKILLS_ATTACHMENT, append_attachment};

const FOLDER: &str = "skills";
/// It ends a walk through links that lead in a circle.
const MAX_DEPTH: usize = 16;

/// Adds the project's skills to the component, if it has any. It gives what the author should be told.
pub fn append_skills(component: &mut Vec<u8>, project: &Path) -> anyhow::Result<Vec<String>> {
    let folder = project.join(FOLDER);
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    ensure!(!has_main_file(&folder), "{FOLDER}/{MAIN_FILE} needs a folder of its own: move it to {FOLDER}/NAME/");
    let children = children_of(&folder)?;
    // The name may be that of a package of the plugin's code.
    if !children.iter().any(|child| has_main_file(child)) {
        return Ok(Vec::new());
    }

    let mut packer = Packer::new(project);
    for child in children {
        if has_main_file(&child) {
            packer.add(&child, 0)?;
        } else {
            packer
                .notes
                .push(format!("{} is not shipped, since it is no folder with a {MAIN_FILE}", packer.shown(&child)));
        }
    }
    let mut notes = packer.notes;
    let archive = packer.archive.into_inner()?;
    let set = SkillSet::read(&archive).map_err(|why| anyhow!("{FOLDER}/ cannot be shipped: {why}"))?;
    let faults: Vec<_> =
        set.faults.iter().map(|(name, why)| format!("{FOLDER}/{name} is not a skill: {why}")).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    notes.extend(broken_links(&set));
    if !set.skills.is_empty() {
        append_attachment(component, SKILLS_ATTACHMENT, &archive);
    }
    Ok(notes)
}

fn children_of(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let read = || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut children = read().with_context(|| format!("cannot read {}", folder.display()))?;
    children.sort();
    Ok(children)
}

/// A `skill.md` counts, so that its author is told of the right spelling.
fn has_main_file(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().eq_ignore_ascii_case(MAIN_FILE))
}

/// Writes an archive that depends on nothing but the files' names and contents.
struct Packer {
    project: PathBuf,
    ignored: Gitignore,
    archive: tar::Builder<Vec<u8>>,
    entry_count: usize,
    byte_count: u64,
    notes: Vec<String>,
}

impl Packer {
    /// `project` has no links in its path.
    fn new(project: &Path) -> Self {
        // As git does, this passes over a line that it cannot read.
        let (ignored, _) = Gitignore::new(project.join(".gitignore"));
        let archive = tar::Builder::new(Vec::new());
        Self { project: project.to_owned(), ignored, archive, entry_count: 0, byte_count: 0, notes: Vec::new() }
    }

    fn shown(&self, path: &Path) -> String {
        format!("{:?}", path.strip_prefix(&self.project).unwrap_or(path))
    }

    /// What is hidden or ignored may be a secret, and the rest of these are a toolchain's.
    fn why_private(&self, path: &Path) -> Option<&'static str> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') {
            Some("it is hidden")
        } else if name == "__pycache__" || name == "node_modules" {
            Some("a toolchain made it")
        } else if self.ignored.matched(path, path.is_dir()).is_ignore() {
            Some(".gitignore names it")
        } else {
            None
        }
    }

    fn add(&mut self, path: &Path, depth: usize) -> anyhow::Result<()> {
        let shown = self.shown(path);
        if let Some(why) = self.why_private(path) {
            self.notes.push(format!("{shown} is not shipped, since {why}"));
            return Ok(());
        }
        self.check_link(path)?;
        self.entry_count += 1;
        ensure!(self.entry_count <= 4 * MAX_FILES, "a plugin's skills can have {MAX_FILES} files");
        if path.is_dir() {
            ensure!(depth < MAX_DEPTH, "{shown} is over {MAX_DEPTH} folders deep; do links lead in a circle?");
            return children_of(path)?.iter().try_for_each(|child| self.add(child, depth + 1));
        }
        ensure!(path.is_file(), "{shown} is neither a file nor a folder; remove it");
        let mut contents = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut contents));
        read.with_context(|| format!("cannot read {shown}"))?;
        ensure!(contents.len() as u64 <= MAX_FILE, "{shown} is larger than a skill's {} MiB a file", MAX_FILE >> 20);
        ensure!(!is_private_key(&contents), "{shown} is a private key, and every user would get it; move it away");
        if depth == 1 && path.ends_with(MAIN_FILE) {
            contents = with_plain_lines(contents);
        }
        self.byte_count += contents.len() as u64;
        ensure!(self.byte_count <= MAX_BYTES, "a plugin's skills can have {} MiB in all", MAX_BYTES >> 20);

        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(contents.len() as u64);
        let name = path.strip_prefix(self.project.join(FOLDER))?;
        ensure!(name.to_str().is_some(), "the name of {shown} is not UTF-8; rename it");
        Ok(self.archive.append_data(&mut header, name, contents.as_slice())?)
    }

    /// A link may lead only to what could be shipped anyway.
    fn check_link(&self, path: &Path) -> anyhow::Result<()> {
        let shown = self.shown(path);
        let folder = self.project.join(FOLDER);
        let target = path.canonicalize().with_context(|| format!("{shown} is a link to nothing; remove it"))?;
        if !target.starts_with(&folder) {
            bail!("{shown} leads out of {FOLDER}/ by a link, to {}; put a copy there", target.display());
        }
        let mut steps = target.ancestors().take_while(|step| *step != folder);
        if let Some(why) = steps.find_map(|step| self.why_private(step)) {
            bail!("{shown} is a link to {}, which is not shipped, since {why}", self.shown(&target));
        }
        Ok(())
    }
}

fn is_private_key(contents: &[u8]) -> bool {
    static KEY: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        // The key's own Base64 must follow, so that a guide can show the armor. JSON writes a line's end as `\n`.
        let pattern = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+([A-Za-z0-9+/]{64}|Proc-Type:)";
        regex::bytes::Regex::new(pattern).expect("the pattern is valid")
    });
    KEY.is_match(contents)
}

/// Many clients do not find front matter behind a byte order mark, or between lines that end in CRLF.
fn with_plain_lines(contents: Vec<u8>) -> Vec<u8> {
    match String::from_utf8(contents) {
        Ok(text) => text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into_bytes(),
        Err(error) => error.into_bytes(),
    }
}

/// The links of each `SKILL.md` that a client could not follow. They only get a note, since one may be an example.
fn broken_links(set: &SkillSet) -> Vec<String> {
    static CODE_OR_LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)```.*?```|`[^`\n]*`|\]\((?:\./)?([^\s()#?:<]+)[\s)#?]").expect("the pattern is valid")
    });
    let mut notes = Vec::new();
    for (name, skill) in &set.skills {
        for link in CODE_OR_LINK.captures_iter(&skill.text).filter_map(|found| found.get(1)) {
            let target = percent_decode_str(link.as_str()).decode_utf8_lossy();
            if !skill.files.keys().any(|path| Path::new(path).starts_with(&*target)) {
                notes.push(format!("{FOLDER}/{name}/{MAIN_FILE} links to {target:?}, which is not in that skill"));
            }
        }
    }
    notes
}
