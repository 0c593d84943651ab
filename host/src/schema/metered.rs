//! The validator's view of a value, which counts every error that is made about it.
//!
//! The validator builds all of its errors before it gives any, and has no limit on them. Each error asks its part of
//! the value for its `lazy_value`, so that is where they are counted.

use super::checkpoints;
use super::explain::quotable;
use super::size::memory_of;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson};
use jsonschema::{JsonType, Keyword, ValidationError};
use jsonschema_value::LazyInstance;
use serde_json::{Map, Number, Value};
use std::borrow::Cow;
use std::sync::LazyLock;

/// The most that one step adds to a path, besides a key: a slash, and the digits of an index.
const STEP_LENGTH: usize = 8;

pub(super) struct Metered;

/// Some part of a value, with the length of its path, which each error about it holds.
#[derive(Clone, Copy)]
pub(super) struct Part<T> {
    contents: T,
    path_length: usize,
}

pub(super) fn root(value: &Value) -> Part<&Value> {
    Part { contents: value, path_length: 0 }
}

impl<T> Part<T> {
    fn with<U>(&self, contents: U) -> Part<U> {
        Part { contents, path_length: self.path_length }
    }

    fn child<'a>(&self, key: &str, contents: &'a Value) -> Part<&'a Value> {
        Part { contents, path_length: self.path_length + STEP_LENGTH + key.len() }
    }
}

impl Json for Metered {
    type Node<'a> = Part<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(buffer: &mut (), text: &str, work: impl FnOnce(Part<&Value>) -> T) -> T {
        // An error about a property's name keeps a copy of that name.
        SerdeJson::with_string_node(buffer, text, |name| work(Part { contents: name, path_length: text.len() }))
    }
}

impl<'a> Node<'a, Metered> for Part<&'a Value> {
    type Object = Part<&'a Map<String, Value>>;
    type Array = Part<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Value::as_object(self.contents).map(|object| self.with(object))
    }

    fn as_array(&self) -> Option<Self::Array> {
        Value::as_array(self.contents).map(|items| self.with(items.as_slice()))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.contents.as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        Value::as_number(self.contents).map(within_range)
    }

    fn as_boolean(&self) -> Option<bool> {
        self.contents.as_bool()
    }

    fn is_null(&self) -> bool {
        Value::is_null(self.contents)
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.contents)
    }

    fn equals_value(&self, expected: &Value) -> bool {
        Node::<SerdeJson>::equals_value(&self.contents, expected)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.contents)
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Borrowed(self.contents)
    }

    fn lazy_value(&self) -> LazyInstance<'a> {
        // An error under a choice among schemas keeps a copy of what it is given here.
        let quoted = quotable(self.contents);
        checkpoints::count_error(self.path_length + memory_of(&quoted) + size_of_keys(self.contents));
        LazyInstance::Ready(quoted)
    }
}

/// The validator compares doubles, so the largest stands for a number that is beyond them.
fn within_range(number: &Number) -> &Number {
    static LARGEST: LazyLock<Number> = LazyLock::new(|| Number::from_f64(f64::MAX).expect("it is finite"));
    static SMALLEST: LazyLock<Number> = LazyLock::new(|| Number::from_f64(f64::MIN).expect("it is finite"));
    if number.as_f64().is_some() {
        number
    } else if number.as_str().starts_with('-') {
        &SMALLEST
    } else {
        &LARGEST
    }
}

/// An error about unexpected properties keeps a copy of their names.
fn size_of_keys(value: &Value) -> usize {
    let keys = value.as_object().into_iter().flat_map(Map::keys);
    keys.map(|key| size_of::<String>() + key.len()).sum()
}

impl<'a> Object<'a, Metered> for Part<&'a Map<String, Value>> {
    type Node = Part<&'a Value>;
    type MemberName = &'a str;
    type MembersIter = Part<serde_json::map::Iter<'a>>;

    fn len(&self) -> usize {
        self.contents.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        Object::<SerdeJson>::get(&self.contents, key).map(|member| self.child(key, member))
    }

    fn members(&self) -> Self::MembersIter {
        self.with(self.contents.iter())
    }
}

impl<'a> Iterator for Part<serde_json::map::Iter<'a>> {
    type Item = (&'a str, Part<&'a Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, member) = self.contents.next()?;
        Some((key, self.child(key, member)))
    }
}

impl<'a> Array<'a, Metered> for Part<&'a [Value]> {
    type Node = Part<&'a Value>;
    type ElementsIter = Part<std::slice::Iter<'a, Value>>;

    fn len(&self) -> usize {
        self.contents.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.with(self.contents.iter())
    }

    fn is_unique(&self) -> bool {
        Array::<SerdeJson>::is_unique(&self.contents)
    }
}

impl<'a> Iterator for Part<std::slice::Iter<'a, Value>> {
    type Item = Part<&'a Value>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.contents.next()?;
        Some(self.child("", item))
    }
}

/// A keyword that every value passes, unless time or stack has run out.
pub(super) struct Checkpoint {
    /// The length of its own path in the schema.
    pub path_length: usize,
}

impl<'a> Keyword<'a, Metered> for Checkpoint {
    fn validate(&self, _: Part<&'a Value>) -> Result<(), ValidationError<'a>> {
        checkpoints::check_time_and_stack();
        checkpoints::enter_reference(self.path_length);
        Ok(())
    }

    fn is_valid(&self, _: Part<&'a Value>) -> bool {
        checkpoints::check_time_and_stack();
        true
    }
}
