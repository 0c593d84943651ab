//! Packs a project's `skills` folder into its plugin.

use super::folder::Project;
use super::private_files::{PrivateFiles, is_private_key};
use crate::skills::{MAIN_FILE, MAX_BYTES, MAX_FILE, MAX_FILES, SkillSet};
use anyhow::{Context, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use regex::Regex;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use toolbay_sandbox::{SKILLS_ATTACHMENT, append_attachment};

const FOLDER: &str = "skills";
/// It ends a walk through links that lead in a circle.
const MAX_DEPTH: usize = 16;

const HOW_TO_SHIP_NONE: &str = "If that folder is not for the plugin's clients, put `skills = false` in plugin.toml.";

/// What a build did with a project's skills.
#[derive(Default)]
pub struct ShippedSkills {
    pub names: Vec<String>,
    /// What the author should be told.
    pub warnings: Vec<String>,
}

/// Adds the project's skills to the component, if it has any.
pub fn append_skills(component: &mut Vec<u8>, project: &Project) -> anyhow::Result<ShippedSkills> {
    if !project.ships_skills || !project.folder.join(FOLDER).is_dir() {
        return Ok(ShippedSkills::default());
    }
    append_folder(component, &project.folder).map_err(|error| anyhow!("{error:#}\n{HOW_TO_SHIP_NONE}"))
}

fn append_folder(component: &mut Vec<u8>, project: &Path) -> anyhow::Result<ShippedSkills> {
    let folder = project.join(FOLDER);
    ensure!(!has_main_file(&folder), "{FOLDER}/{MAIN_FILE} needs a folder of its own: move it to {FOLDER}/NAME/");
    let children = children_of(&folder)?;
    // The name may be that of a package of the plugin's code.
    if !children.iter().any(|child| has_main_file(child) || has_skill_inside(child)) {
        return Ok(ShippedSkills::default());
    }
    ensure!(!folder.is_symlink(), "{FOLDER}/ is a link; put a copy there");

    let mut packer = Packer::new(project);
    for child in children {
        if has_main_file(&child) {
            packer.add(&child, 0)?;
        } else {
            packer.leave_out(&child, &format!("it is no folder with a {MAIN_FILE} directly in it"));
        }
    }
    let mut warnings = packer.warnings;
    let archive = packer.archive.into_inner()?;
    let set = SkillSet::read(&archive).map_err(|why| anyhow!("{FOLDER}/ cannot be shipped: {why}"))?;
    let faults: Vec<_> =
        set.faults.iter().map(|(name, why)| format!("{FOLDER}/{name} is not a skill: {why}")).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    warnings.extend(broken_links(&set));
    if !set.skills.is_empty() {
        append_attachment(component, SKILLS_ATTACHMENT, &archive);
    }
    Ok(ShippedSkills { names: set.skills.into_keys().collect(), warnings })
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

/// Some authors sort their skills into groups, and should be told that those are not shipped.
fn has_skill_inside(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| has_main_file(&entry.path()))
}

/// Writes an archive that depends on nothing but the files' names and contents.
struct Packer {
    project: PathBuf,
    private_files: PrivateFiles,
    archive: tar::Builder<Vec<u8>>,
    entry_count: usize,
    byte_count: u64,
    warnings: Vec<String>,
}

impl Packer {
    /// `project` has no links in its path.
    fn new(project: &Path) -> Self {
        Self {
            project: project.to_owned(),
            private_files: PrivateFiles::of(project, &project.join(FOLDER)),
            archive: tar::Builder::new(Vec::new()),
            entry_count: 0,
            byte_count: 0,
            warnings: Vec::new(),
        }
    }

    fn shown(&self, path: &Path) -> String {
        format!("{:?}", path.strip_prefix(&self.project).unwrap_or(path))
    }

    fn leave_out(&mut self, path: &Path, why: &str) {
        self.warnings.push(format!("{} is not shipped, since {why}", self.shown(path)));
    }

    fn add(&mut self, path: &Path, depth: usize) -> anyhow::Result<()> {
        let shown = self.shown(path);
        if let Some(why) = self.private_files.why_private(&with_real_folder(path)?) {
            self.leave_out(path, why);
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
        if let Some(why) = steps.find_map(|step| self.private_files.why_private(step)) {
            bail!("{shown} is a link to {}, which is not shipped, since {why}", self.shown(&target));
        }
        Ok(())
    }
}

/// The same entry, by a path that leads through no link.
fn with_real_folder(path: &Path) -> std::io::Result<PathBuf> {
    let folder = path.parent().unwrap_or(path).canonicalize()?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

/// Many clients do not find front matter behind a byte order mark, or between lines that end in CRLF.
fn with_plain_lines(contents: Vec<u8>) -> Vec<u8> {
    match String::from_utf8(contents) {
        Ok(text) => text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into_bytes(),
        Err(error) => error.into_bytes(),
    }
}

/// The links of each `SKILL.md` that a client could not follow. They only get a warning, since one may be an example.
fn broken_links(set: &SkillSet) -> Vec<String> {
    static CODE_OR_LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)```.*?```|`[^`\n]*`|\]\((?:\./)?([^\s()#?:<]+)[\s)#?]").expect("the pattern is valid")
    });
    let mut warnings = Vec::new();
    for (name, skill) in &set.skills {
        for link in CODE_OR_LINK.captures_iter(&skill.text).filter_map(|found| found.get(1)) {
            let target = percent_decode_str(link.as_str()).decode_utf8_lossy();
            if !skill.files.keys().any(|path| Path::new(path).starts_with(&*target)) {
                warnings.push(format!("{FOLDER}/{name}/{MAIN_FILE} links to {target:?}, which is not in that skill"));
            }
        }
    }
    warnings
}
