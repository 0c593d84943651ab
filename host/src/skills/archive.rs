//! Reads the tar archive of a plugin's skills. A skill that breaks a rule is left out, and its siblings stay.

use super::file::SkillFile;
use super::front_matter;
use super::rules::{self, MAIN_FILE, MAX_BYTES, MAX_FILES, MAX_SKILLS};
use super::set::{Skill, SkillSet};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use tar::EntryType;
use toolbay_sandbox::{Code, SKILLS_ATTACHMENT};

/// Folders count too, so that no archive takes long to pass over.
const MAX_ENTRIES: usize = 4 * MAX_FILES;

/// An entry of the archive that is not a folder.
struct Member<'a> {
    /// From its skill's folder. It is empty for what lies beside the skills.
    path: String,
    offset: u64,
    /// A link or a device has none.
    contents: Option<&'a [u8]>,
}

impl SkillSet {
    /// Reads the plugin's file, so it blocks.
    pub fn of_code(code: &Code) -> Self {
        let Some(size) = code.attachment_size(SKILLS_ATTACHMENT) else { return Self::default() };
        let read = || {
            if size > rules::MAX_ARCHIVE {
                return Err(rules::too_large());
            }
            let archive = code.read_attachment(SKILLS_ATTACHMENT, 0, size).map_err(|error| error.to_string())?;
            Self::read(&archive)
        };
        read().unwrap_or_else(|why| Self { failure: Some(why), ..Self::default() })
    }

    /// The error says why nothing of the archive can be used.
    pub fn read(archive: &[u8]) -> Result<Self, String> {
        let folders = members_by_folder(archive)?;
        if folders.len() > MAX_SKILLS {
            return Err(format!("a plugin can have at most {MAX_SKILLS} skills"));
        }
        let mut set = Self { digest: Sha256::digest(archive).into(), ..Self::default() };
        for (name, members) in folders {
            match read_skill(&name, &members) {
                Ok(skill) => {
                    set.skills.insert(name, skill);
                }
                Err(why) => {
                    set.faults.insert(name, why);
                }
            }
        }
        Ok(set)
    }
}

fn members_by_folder(archive: &[u8]) -> Result<BTreeMap<String, Vec<Member<'_>>>, String> {
    let damaged = || String::from("their attachment is not a whole, uncompressed tar archive with names in UTF-8");
    let mut folders = BTreeMap::<String, Vec<Member>>::new();
    let mut file_count = 0;
    let mut byte_count = 0;
    let mut reader = tar::Archive::new(archive);
    for (index, entry) in reader.entries().map_err(|_| damaged())?.enumerate() {
        let entry = entry.map_err(|_| damaged())?;
        if index >= MAX_ENTRIES {
            return Err(format!("their archive has more than {MAX_ENTRIES} entries"));
        }
        let kind = entry.header().entry_type();
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let offset = entry.raw_file_position();
        let mut contents = None;
        if kind == EntryType::Regular {
            let rest = archive.get(offset as usize..).ok_or_else(damaged)?;
            contents = Some(rest.get(..entry.size() as usize).ok_or_else(damaged)?);
            byte_count += entry.size();
        }
        file_count += 1;
        if file_count > MAX_FILES || byte_count > MAX_BYTES {
            return Err(rules::too_large());
        }
        let full_path = entry.path_bytes();
        let full_path = str::from_utf8(&full_path).map_err(|_| damaged())?;
        let full_path = full_path.strip_prefix("./").unwrap_or(full_path);
        let (folder, path) = full_path.split_once('/').unwrap_or((full_path, ""));
        let member = Member { path: path.to_owned(), offset, contents };
        folders.entry(toolbay_protocol::excerpt(folder).to_owned()).or_default().push(member);
    }
    Ok(folders)
}

fn read_skill(name: &str, members: &[Member]) -> Result<Skill, String> {
    if members.iter().any(|member| member.path.is_empty()) {
        return Err(format!("it is not a folder, and a skill is a folder with a {MAIN_FILE}"));
    }
    rules::check_name(name)?;
    rules::check_paths(members.iter().map(|member| member.path.as_str()).collect())?;
    let mut files = BTreeMap::new();
    let mut main_contents = None;
    for Member { path, offset, contents } in members {
        let contents = contents.ok_or_else(|| format!("{path:?} is a link or a device, and must be a file"))?;
        if path == MAIN_FILE {
            main_contents = Some(contents);
        }
        files.insert(path.clone(), SkillFile::new(path, *offset, contents));
    }
    rules::check_sizes(&files)?;

    let main_contents = main_contents.ok_or_else(|| format!("it has no {MAIN_FILE}, in exactly that spelling"))?;
    if !files[MAIN_FILE].is_text {
        return Err(format!("its {MAIN_FILE} is not text in UTF-8; save it in that encoding"));
    }
    let text = String::from_utf8_lossy(main_contents).into_owned();
    let front_matter = front_matter::read(&text).map_err(|why| format!("its {MAIN_FILE} {why}"))?;
    rules::check_front_matter(name, &front_matter).map_err(|why| format!("in its {MAIN_FILE}, {why}"))?;
    Ok(Skill { front_matter, text, files })
}
