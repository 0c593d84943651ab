//! Reads the YAML at the top of a `SKILL.md` as JSON.
//!
//! A client parses the same YAML, and refuses the skill if it gets anything else. So this refuses whatever parsers
//! disagree on or JSON cannot hold: tags, aliases, repeated keys, and numbers that are not written as JSON's are.

use granit_parser::{Event, Parser, ScalarStyle};
use regex::Regex;
use serde_json::{Number, Value};
use std::sync::LazyLock;
use toolbay_protocol::{Object, excerpt};

const MAX_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 16;
const YAML_ADVICE: &str = "indent with spaces, and put text in quotes if it has `: ` in it or starts with a symbol";

/// A collection whose end has not been read yet.
enum Open {
    Sequence(Vec<Value>),
    /// The key is that of the next value, once it has been read.
    Mapping(Object, Option<String>),
}

#[derive(Default)]
struct Tree {
    open: Vec<Open>,
    root: Option<Value>,
}

/// The error continues "the file ...".
pub(super) fn read(text: &str) -> Result<Object, String> {
    let yaml = between_fences(text.strip_prefix('\u{feff}').unwrap_or(text))
        .ok_or("must start with front matter: a line `---`, then `name:` and `description:`, and another `---`")?;
    if yaml.len() > MAX_BYTES {
        return Err(format!("has more than {} KiB of front matter", MAX_BYTES >> 10));
    }
    let mut tree = Tree::default();
    for event in Parser::new_from_str(yaml) {
        // The file has the opening fence before the YAML's first line.
        let (event, span) = event.map_err(|error| {
            let line = error.marker().line() + 1;
            format!("is not valid YAML at line {line}: {}; {YAML_ADVICE}", error.kind())
        })?;
        tree.take(event).map_err(|problem| format!("has, at line {}, {problem}", span.start.line() + 1))?;
    }
    match tree.root {
        Some(Value::Object(fields)) => Ok(fields),
        _ => Err("must have `name:` and `description:` in its front matter".into()),
    }
}

fn between_fences(text: &str) -> Option<&str> {
    let is_fence = |line: &str| line.trim_end_matches([' ', '\t', '\r', '\n']) == "---";
    let (first_line, rest) = text.split_once('\n')?;
    if !is_fence(first_line) {
        return None;
    }
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) {
            return Some(&rest[..length]);
        }
        length += line.len();
    }
    None
}

impl Tree {
    fn take(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Alias { .. } => Err("an alias; write the value out".into()),
            Event::Scalar { tag: Some(_), .. }
            | Event::SequenceStart { tag: Some(_), .. }
            | Event::MappingStart { tag: Some(_), .. } => Err("a tag; put text that starts with `!` in quotes".into()),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } => self.add(plain_scalar(&value)?),
            Event::Scalar { value, .. } => self.add(value.into_owned().into()),
            Event::SequenceStart { .. } => self.begin(Open::Sequence(Vec::new())),
            Event::MappingStart { .. } => self.begin(Open::Mapping(Object::new(), None)),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some(Open::Sequence(items)) => self.add(items.into()),
                Some(Open::Mapping(fields, _)) => self.add(fields.into()),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn begin(&mut self, collection: Open) -> Result<(), String> {
        if self.open.len() >= MAX_DEPTH {
            return Err(format!("values that are nested more than {MAX_DEPTH} deep"));
        }
        self.open.push(collection);
        Ok(())
    }

    fn add(&mut self, value: Value) -> Result<(), String> {
        match self.open.last_mut() {
            None if self.root.is_some() => return Err("a second YAML document".into()),
            None => self.root = Some(value),
            Some(Open::Sequence(items)) => items.push(value),
            Some(Open::Mapping(fields, next_key)) => match (next_key.take(), value) {
                (Some(key), value) => {
                    fields.insert(key, value);
                }
                (None, Value::String(key)) if fields.contains_key(&key) => {
                    return Err(format!("the key {:?} for the second time", excerpt(&key)));
                }
                (None, Value::String(key)) => *next_key = Some(key),
                (None, _) => return Err("a key that is not text; put it in quotes".into()),
            },
        }
        Ok(())
    }
}

/// What YAML 1.2 makes of a value that has no quotes.
fn plain_scalar(text: &str) -> Result<Value, String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let decimal = r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?";
        let others = r"0o[0-7]+|0x[0-9a-fA-F]+|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)";
        Regex::new(&format!("^({decimal}|{others})$")).expect("the pattern is valid")
    });
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Value::Null),
        "true" | "True" | "TRUE" => Ok(true.into()),
        "false" | "False" | "FALSE" => Ok(false.into()),
        _ if NUMBER.is_match(text) => match text.parse::<Number>() {
            Ok(number) => Ok(number.into()),
            Err(_) => Err(format!("the number {}, which JSON would write otherwise; put it in quotes", excerpt(text))),
        },
        _ => Ok(text.into()),
    }
}
