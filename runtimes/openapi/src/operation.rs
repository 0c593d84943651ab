//! One operation of an API, in a form that is the same for every version of OpenAPI, and has no references.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// The key of the archive's list of every [`Heading`], in the document's order.
pub const HEADINGS_KEY: &str = "headings";

/// The key of an [`Operation`] in the archive.
pub fn operation_key(name: &str) -> String {
    format!("operation/{name}")
}

/// The key of an operation's [`Documentation`] in the archive.
pub fn documentation_key(name: &str) -> String {
    format!("documentation/{name}")
}

/// What tells one operation from the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    /// Its name as a tool.
    pub name: String,
    /// In capitals.
    pub method: String,
    /// A template, such as `/repos/{owner}/{repo}`.
    pub path: String,
    pub summary: String,
    pub is_deprecated: bool,
}

impl Heading {
    /// Whether its method promises to change nothing.
    pub fn is_read_only(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS" | "QUERY")
    }
}

/// What a model needs to know to call an operation. A call does not read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Documentation {
    pub description: String,
    pub tags: Vec<String>,
    /// An object's schema, with a property for each argument.
    pub input_schema: Value,
    /// A short outline of a successful answer's fields, or nothing.
    pub answer_outline: String,
}

/// What is needed to turn a call's arguments into a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub heading: Heading,
    /// Its own server, or its path's, where that is not the document's. One that starts with `/` is on the API's host.
    pub server: Option<String>,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// The media types of its successful answers.
    pub answer_types: Vec<String>,
    /// Each entry is one choice, and names the schemes that go together. An empty one needs no credential.
    pub security: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its property in the input schema. That differs from `name` where clients refuse the name, or two have it.
    /// It is empty for a value that the document fixes, which is always the `fallback`.
    pub argument: String,
    pub name: String,
    pub location: Location,
    pub is_required: bool,
    pub encoding: Encoding,
    /// What is sent if the caller gives nothing: the default or only value of a parameter that is required.
    pub fallback: Option<Value>,
    /// Whether it ends the path, and leads to no other operation if it is empty.
    pub may_be_empty: bool,
}

impl Parameter {
    /// Whether the document fixes its value, so that it has no argument.
    pub fn is_fixed(&self) -> bool {
        self.argument.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

/// How a parameter, or a field of a form, is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub style: Style,
    pub explode: bool,
    pub allow_reserved: bool,
    /// The media type in which the whole value is written, in place of a style.
    pub media_type: Option<String>,
    /// Whether it is a file, or a list of files.
    pub is_file: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    #[default]
    Form,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub media_type: String,
    pub is_required: bool,
    pub arguments: BodyArguments,
    /// For a form or multipart body, by the field's name. A field that is not here has the default.
    pub encodings: BTreeMap<String, Encoding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BodyArguments {
    /// One argument is the whole body.
    Whole { argument: String, is_file: bool },
    /// The body is an object, and each of its fields is an argument.
    Fields(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub argument: String,
    pub name: String,
    /// Whether a body must have it. The body itself may still be optional.
    pub is_required: bool,
}
