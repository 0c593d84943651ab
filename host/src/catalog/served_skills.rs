//! One plugin's skills as a tenant is served them.
//!
//! A file's URI is `skill://PLUGIN/SKILL/PATH`. The plugin's name is the operator's choice, so no plugin can take
//! another's URIs, and a model sees where a skill comes from.

use crate::config::Filter;
use crate::skills::{MAIN_FILE, Skill, SkillFile, SkillSet};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const SCHEME: &str = "skill://";
const ENCODED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct ServedSkills {
    plugin: String,
    set: Arc<SkillSet>,
    /// The names of those that the filter opens.
    open: BTreeSet<String>,
}

/// The parts of a URI that could be a skill's. The later ones are empty where it stops short of them.
pub(super) struct SkillUri<'a> {
    pub plugin: &'a str,
    skill: &'a str,
    /// It is percent-decoded.
    path: String,
}

impl<'a> SkillUri<'a> {
    pub fn parse(uri: &'a str) -> Option<Self> {
        let mut parts = uri.strip_prefix(SCHEME)?.splitn(3, '/');
        let plugin = parts.next()?;
        let skill = parts.next().unwrap_or_default();
        let path = percent_decode_str(parts.next().unwrap_or_default()).decode_utf8_lossy().into_owned();
        Some(Self { plugin, skill, path })
    }
}

impl ServedSkills {
    /// A client checks a skill against the list of all of its files, so a skill is served whole or not at all.
    pub(super) fn new(plugin: &str, set: Arc<SkillSet>, filter: &Filter, problems: &mut Vec<String>) -> Self {
        problems.extend(set.problems());
        let mut served = Self { plugin: plugin.to_owned(), set: set.clone(), open: BTreeSet::new() };
        for (name, skill) in &set.skills {
            let open_files = skill.files.keys().filter(|path| filter.opens_uri(&served.uri(name, path))).count();
            if open_files == skill.files.len() {
                served.open.insert(name.clone());
            } else if open_files > 0 {
                problems.push(format!(
                    "the skill {name:?} is left out: `resources` opens only some of its files; add \
                     \"{SCHEME}{plugin}/{name}/*\" to it"
                ));
            }
        }
        served
    }

    fn uri(&self, skill: &str, path: &str) -> String {
        format!("{SCHEME}{}/{skill}/{}", self.plugin, utf8_percent_encode(path, ENCODED_IN_PATH))
    }

    fn open_skills(&self) -> impl Iterator<Item = (&str, &Skill)> {
        self.open.iter().map(|name| (name.as_str(), &self.set.skills[name]))
    }

    pub(super) fn file_count(&self) -> usize {
        self.open_skills().map(|(_, skill)| skill.files.len()).sum()
    }

    /// Whether the URI is within the folder of one of its skills, open or not. No plugin's code answers for those.
    pub(super) fn reserves(&self, uri: &str) -> bool {
        SkillUri::parse(uri).is_some_and(|uri| uri.plugin == self.plugin && self.set.skills.contains_key(uri.skill))
    }

    /// The file, with its URI as it is listed. Patterns are matched against that, whatever a client has encoded.
    pub fn file(&self, uri: &str) -> Option<(String, &SkillFile)> {
        let uri = SkillUri::parse(uri)?;
        if uri.plugin != self.plugin || !self.open.contains(uri.skill) {
            return None;
        }
        let file = self.set.skills[uri.skill].files.get(&uri.path)?;
        Some((self.uri(uri.skill, &uri.path), file))
    }

    /// For each skill, the URI of its `SKILL.md`, its entry in `skills/list`, and its entry in `resources/list`.
    pub(super) fn definitions(&self) -> Vec<(String, Value, Value)> {
        let mut definitions = Vec::new();
        for (name, skill) in self.open_skills() {
            let uri = self.uri(name, MAIN_FILE);
            let mut files = Vec::new();
            for (path, file) in &skill.files {
                files.push(json!({"uri": self.uri(name, path), "digest": file.digest, "size": file.size}));
            }
            let entry = json!({"uri": uri, "frontmatter": skill.front_matter, "resources": files});
            definitions.push((uri, entry, self.resource(name, skill, MAIN_FILE)));
        }
        definitions
    }

    fn resource(&self, name: &str, skill: &Skill, path: &str) -> Value {
        let file = &skill.files[path];
        let file_name = path.rsplit('/').next();
        let mut resource =
            json!({"uri": self.uri(name, path), "name": file_name, "mimeType": file.mime_type, "size": file.size});
        if path == MAIN_FILE {
            resource["name"] = name.into();
            resource["description"] = skill.front_matter["description"].clone();
        }
        resource
    }

    /// The resources that are directly in a folder, for a caller who may read the URIs that pass. No folder is empty,
    /// so there are none exactly if that caller is served no such folder.
    pub(super) fn children(&self, folder: &SkillUri, passes: impl Fn(&str) -> bool) -> Vec<Value> {
        let directory = |uri: &str, name: &str| json!({"uri": uri, "name": name, "mimeType": "inode/directory"});
        let prefix = if folder.path.is_empty() { String::new() } else { format!("{}/", folder.path) };
        let is_whole_plugin = folder.skill.is_empty() && folder.path.is_empty();
        let mut children = BTreeMap::new();
        for (name, skill) in self.open_skills() {
            let is_wanted = is_whole_plugin || name == folder.skill;
            if !is_wanted || !skill.files.keys().all(|path| passes(&self.uri(name, path))) {
                continue;
            }
            if is_whole_plugin {
                children.insert(name, directory(self.uri(name, "").trim_end_matches('/'), name));
                continue;
            }
            for path in skill.files.keys() {
                let Some(rest) = path.strip_prefix(&prefix) else { continue };
                match rest.split_once('/') {
                    Some((child, _)) => {
                        children.insert(child, directory(&self.uri(name, &(prefix.clone() + child)), child))
                    }
                    None => children.insert(rest, self.resource(name, skill, path)),
                };
            }
        }
        children.into_values().collect()
    }
}

/// Whether the URI of every file in an entry of `skills/list` passes.
pub(super) fn is_whole_skill_open(entry: &Value, passes: impl Fn(&str) -> bool) -> bool {
    let mut files = entry["resources"].as_array().into_iter().flatten();
    files.all(|file| file["uri"].as_str().is_some_and(&passes))
}
