//! The files of a document, and what each `$ref` in them leads to.

use super::allowance::Allowance;
use super::text::excerpt;
use super::version::Version;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use url::Url;

/// A longer chain of references is taken for a circle.
const MAX_HOPS: usize = 32;
/// How deep a reference's path may lead through other references.
const MAX_DETOURS: usize = 2;
const LONGEST_ID: usize = 2000;

/// One file of a document.
pub struct File {
    pub url: Url,
    /// Its tree, or why it has none.
    pub content: Result<Value, String>,
}

/// A part of a file within which `#` means that part: the whole file, or a schema that has an `$id`.
struct Scope<'a> {
    url: Url,
    value: &'a Value,
    /// The scope of its whole file, as an index of `Document::scopes`.
    file: usize,
}

/// The root file with all the others that have been fetched.
pub struct Document<'a> {
    pub root: &'a Value,
    pub url: &'a Url,
    pub version: Version,
    pub allowance: Allowance,
    scopes: Vec<Scope<'a>>,
    /// The scope of each reference that is not in the first, by the reference's place in memory.
    scope_of_reference: HashMap<*const Value, usize>,
    /// The scope that each address names, or why its file could not be read.
    scope_at: HashMap<Url, Result<usize, &'a str>>,
    /// By the scope of the file, and the anchor's name.
    anchors: HashMap<(usize, &'a str), &'a Value>,
    targets: RefCell<HashMap<*const Value, &'a Value>>,
    missing_files: RefCell<BTreeSet<String>>,
    problems: RefCell<BTreeSet<String>>,
}

impl<'a> Document<'a> {
    pub fn new(url: &'a Url, root: &'a Value, others: &'a [File], version: Version, allowance: Allowance) -> Self {
        let mut document = Self {
            root,
            url,
            version,
            allowance,
            scopes: Vec::new(),
            scope_of_reference: HashMap::new(),
            scope_at: HashMap::new(),
            anchors: HashMap::new(),
            targets: RefCell::default(),
            missing_files: RefCell::default(),
            problems: RefCell::default(),
        };
        document.add_file(url, Ok(root));
        for file in others {
            document.add_file(&file.url, file.content.as_ref().map_err(String::as_str));
        }
        document
    }

    fn add_file(&mut self, url: &Url, content: Result<&'a Value, &'a str>) {
        let file = self.scopes.len();
        let mut url = url.clone();
        url.set_fragment(None);
        self.scope_at.insert(url.clone(), content.map(|_| file));
        if let Ok(value) = content {
            self.scopes.push(Scope { url, value, file });
            self.survey(value, file, false);
        }
    }

    /// Notes the scope of each reference. An `$id` in an example is only data, and starts no scope.
    fn survey(&mut self, value: &'a Value, mut scope: usize, is_data: bool) {
        for item in value.as_array().into_iter().flatten() {
            self.survey(item, scope, is_data);
        }
        let Value::Object(members) = value else { return };
        if !is_data && let Some(id) = members.get("$id").and_then(Value::as_str) {
            scope = self.add_scope(id, value, scope).unwrap_or(scope);
        }
        for (key, member) in members {
            match (key.as_str(), member) {
                ("$ref" | "$dynamicRef", Value::String(_)) if scope != 0 => {
                    self.scope_of_reference.insert(value, scope);
                }
                ("$anchor" | "$dynamicAnchor", Value::String(name)) if !is_data => {
                    self.anchors.entry((self.scopes[scope].file, name)).or_insert(value);
                }
                ("example" | "examples" | "x-example" | "x-examples" | "const" | "enum" | "default", _) => {
                    self.survey(member, scope, true);
                }
                _ => self.survey(member, scope, is_data),
            }
        }
    }

    fn add_scope(&mut self, id: &str, value: &'a Value, outer: usize) -> Option<usize> {
        let mut url = self.scopes[outer].url.join(id).ok()?;
        url.set_fragment(None);
        if id.starts_with('#') || url.as_str().len() > LONGEST_ID {
            return None;
        }
        let scope = self.scopes.len();
        self.scope_at.entry(url.clone()).or_insert(Ok(scope));
        self.scopes.push(Scope { url, value, file: self.scopes[outer].file });
        Some(scope)
    }

    /// The addresses of the files that references have named so far, and that have not been fetched.
    pub fn missing_files(&self) -> Vec<String> {
        self.missing_files.borrow().iter().cloned().collect()
    }

    /// What was wrong with each reference that has led nowhere so far.
    pub fn problems(&self) -> Vec<String> {
        self.problems.borrow().iter().cloned().collect()
    }

    /// The value itself, or the end of the references that start at it. The error is a clause that says what is wrong.
    pub fn resolve(&self, value: &'a Value) -> Result<&'a Value, String> {
        Ok(self.chain(value)?.pop().unwrap_or(value))
    }

    /// The value, and then each one that its references lead to.
    pub fn chain(&self, value: &'a Value) -> Result<Vec<&'a Value>, String> {
        let mut chain = vec![value];
        while let Some(target) = self.follow(chain[chain.len() - 1]) {
            if chain.len() > MAX_HOPS {
                return Err(format!("the reference to {} leads in a circle", referred_name(value)));
            }
            chain.push(target?);
        }
        Ok(chain)
    }

    /// Takes one step, if the value is a reference.
    pub fn follow(&self, value: &'a Value) -> Option<Result<&'a Value, String>> {
        self.follow_with_detours(value, MAX_DETOURS)
    }

    fn follow_with_detours(&self, value: &'a Value, detours: usize) -> Option<Result<&'a Value, String>> {
        let reference = reference_in(value)?;
        if !self.allowance.pay(reference.len()) {
            return Some(Err("the document has too many references".into()));
        }
        if let Some(target) = self.targets.borrow().get(&std::ptr::from_ref(value)) {
            return Some(Ok(target));
        }
        let scope = self.scope_of_reference.get(&std::ptr::from_ref(value)).copied().unwrap_or_default();
        let target = self.find(reference.trim(), scope, detours);
        match &target {
            Ok(target) => _ = self.targets.borrow_mut().insert(value, target),
            Err(problem) => _ = self.problems.borrow_mut().insert(problem.clone()),
        }
        Some(target)
    }

    fn find(&self, reference: &str, mut scope: usize, detours: usize) -> Result<&'a Value, String> {
        // Early tools for Swagger wrote only the name of a definition.
        if let Some(definition) = self.root["definitions"].get(reference) {
            return Ok(definition);
        }
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        if !address.is_empty() {
            scope = self.find_scope(address, scope)?;
        }
        let file = self.scopes[scope].file;
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        if let Some(anchored) = self.anchors.get(&(file, &*decoded)) {
            return Ok(anchored);
        }
        // Many documents give a schema an `$id`, and still mean the whole file by `#`.
        for start in [scope, file] {
            for pointer in [&*decoded, fragment] {
                if let Some(target) = self.walk(self.scopes[start].value, pointer, detours) {
                    return Ok(target);
                }
            }
        }
        Err(format!("the document has no {}", excerpt(reference)))
    }

    fn find_scope(&self, address: &str, from: usize) -> Result<usize, String> {
        let scope = &self.scopes[from];
        if let Ok(url) = scope.url.join(address)
            && let Some(Ok(found)) = self.scope_at.get(&url)
        {
            return Ok(*found);
        }
        let unread = |why: &str| format!("{} could not be read: {}", excerpt(address), excerpt(why));
        let url = self.scopes[scope.file].url.join(address).map_err(|error| unread(&error.to_string()))?;
        match self.scope_at.get(&url) {
            Some(found) => found.map_err(unread),
            None if matches!(url.scheme(), "http" | "https" | "file") => {
                self.missing_files.borrow_mut().insert(url.into());
                Err(unread("it has not been fetched"))
            }
            None => Err(unread("it is no file or web address")),
        }
    }

    fn walk(&self, mut value: &'a Value, pointer: &str, detours: usize) -> Option<&'a Value> {
        if pointer.is_empty() || pointer == "/" {
            return Some(value);
        }
        for step in pointer.strip_prefix('/').unwrap_or(pointer).split('/') {
            let key = step.replace("~1", "/").replace("~0", "~");
            value = match child(value, &key) {
                Some(child) => child,
                None => child(self.follow_with_detours(value, detours.checked_sub(1)?)?.ok()?, &key)?,
            };
        }
        Some(value)
    }
}

fn child<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    }
}

/// A property that is named `$ref` has a schema as its value, and so is no reference.
pub fn reference_in(value: &Value) -> Option<&str> {
    value.get("$ref").or_else(|| value.get("$dynamicRef"))?.as_str()
}

/// The last step of a reference, such as `Pet`.
pub fn referred_name(value: &Value) -> String {
    excerpt(reference_in(value).unwrap_or_default().rsplit('/').next().unwrap_or_default())
}
