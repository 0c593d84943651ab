//! Reads the parameters of an operation.

use super::keywords::default_of;
use super::paths::Entry;
use super::references::Document;
use super::schema::Subject;
use super::shape::Shape;
use super::template::{QueryValue, Template};
use super::text::{excerpt, is_true, prose};
use super::types::Types;
use super::version::Version;
use crate::media_types::{MediaKind, is_sendable};
use crate::operation::{Encoding, Location, Parameter, Style};
use indexmap::IndexMap;
use serde_json::{Value, json};
use std::sync::LazyLock;
use web_api::is_header_name;

const MAX_ARGUMENTS: usize = 1000;
const LONGEST_NAME: usize = 500;
/// The headers that belong to the request as a whole, or to its connection.
const AUTOMATIC_HEADERS: [&str; 11] = [
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "transfer-encoding",
    "upgrade",
];
const USER_AGENT: &str = "toolbay";

pub static TEXT_SCHEMA: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));
/// What stands for a parameter that the path uses and the document does not declare.
static UNDECLARED: LazyLock<Value> = LazyLock::new(|| json!({"schema": {"type": ["string", "integer"]}}));

/// A parameter as the document declares it.
pub struct Declared<'a> {
    pub name: String,
    /// Its `in`, in small letters.
    pub place: String,
    pub fields: &'a Value,
    pub description: Option<&'a Value>,
}

/// A parameter that is sent, but whose argument has no name yet.
pub struct Planned<'a> {
    pub parameter: Parameter,
    /// What the model is told of it. A value that the path fixes is no argument, and has nothing.
    pub subject: Option<Subject<'a>>,
}

/// The parameters of the path item and of the operation, where the latter's replace the former's. What cannot be read
/// is put in `notes`, and the error is a reason to leave the operation out.
pub fn declared_parameters<'a>(
    document: &Document<'a>,
    entry: &Entry<'a>,
    notes: &mut Vec<String>,
) -> Result<Vec<Declared<'a>>, String> {
    let mut declared = IndexMap::new();
    for list in [entry.of_path("parameters"), &entry.operation["parameters"]] {
        let list = document.resolve(list)?;
        if !list.is_array() && !list.is_null() && list.as_object().is_none_or(|members| !members.is_empty()) {
            return Err("its `parameters` is not a list".into());
        }
        for (count, listed) in document.allowance.items(list).enumerate() {
            if count == MAX_ARGUMENTS {
                return Err(format!("it has more than {MAX_ARGUMENTS} parameters"));
            }
            let chain = match document.chain(listed) {
                Ok(chain) => chain,
                Err(problem) => {
                    notes.push(format!("One of its parameters cannot be given, since {problem}."));
                    continue;
                }
            };
            let fields = chain[chain.len() - 1];
            let name = prose(&fields["name"], LONGEST_NAME);
            let place = prose(&fields["in"], LONGEST_NAME).to_ascii_lowercase();
            let key = if place == "header" { name.to_ascii_lowercase() } else { name.clone() };
            let description = chain.iter().find_map(|link| link.get("description"));
            declared.insert((place.clone(), key), Declared { name, place, fields, description });
        }
    }
    Ok(declared.into_values().collect())
}

impl<'a> Declared<'a> {
    pub fn is_required(&self) -> bool {
        is_true(&self.fields["required"])
    }

    pub fn is_header(&self, name: &str) -> bool {
        self.place == "header" && self.name.eq_ignore_ascii_case(name)
    }

    /// Its media type and what the document says of that, if it has one in place of a style.
    fn content(&self) -> Option<(&'a String, &'a Value)> {
        self.fields["content"].as_object()?.iter().next()
    }

    /// In Swagger, a parameter is its own schema.
    pub fn schema(&self) -> &'a Value {
        let holder = self.content().map_or(self.fields, |(_, media)| media);
        match holder.get("schema") {
            Some(schema) => schema,
            None if ["type", "enum", "items"].iter().any(|keyword| holder.get(keyword).is_some()) => holder,
            None if self.place == "body" || self.content().is_some() => &Value::Null,
            None => &UNDECLARED["schema"],
        }
    }

    pub fn subject(&self) -> Subject<'a> {
        let mut subject = Subject { description: self.description, ..Subject::of(vec![self.schema()]) };
        if is_true(&self.fields["deprecated"]) && !is_true(&self.schema()["deprecated"]) {
            subject.notes.push("Deprecated.".into());
        }
        subject
    }

    pub fn encoding(&self, document: &Document, location: Location) -> Encoding {
        let mut encoding = read_encoding(document, self.fields, location);
        if let Some((media_type, _)) = self.content()
            && is_sendable(media_type)
            && self.place != "querystring"
        {
            encoding.media_type = Some(media_type.clone());
        }
        encoding
    }

    /// The value that the document leaves as the only one.
    pub fn only_value(&self, document: &Document<'a>) -> Option<Value> {
        let shape = Shape::of(document, &[self.schema()]);
        if let [only] = shape.allowed_values()[..] { shape.types().fit(only) } else { None }
    }

    fn plan(&self, document: &Document<'a>, name: &str, location: Location, is_required: bool) -> Planned<'a> {
        let mut fallback = None;
        if is_required {
            fallback = self.only_value(document);
        }
        // The default of a path's parameter is mostly an example, and would choose what a call changes.
        if is_required && fallback.is_none() && location != Location::Path {
            let shape = Shape::of(document, &[self.schema()]);
            fallback = default_of(&shape, shape.types());
        }
        if is_required && fallback.is_none() && self.is_header("user-agent") {
            fallback = Some(USER_AGENT.into());
        }
        let encoding = self.encoding(document, location);
        let may_be_empty = location == Location::Path && is_true(&self.fields["x-multi-segment"]);
        let parameter = Parameter {
            argument: String::new(),
            name: name.into(),
            location,
            is_required,
            encoding,
            fallback,
            may_be_empty,
        };
        Planned { parameter, subject: Some(self.subject()) }
    }
}

/// Reads the style of a parameter, or of a form's field. A style that its place cannot have gives way to the default.
pub fn read_encoding(document: &Document, fields: &Value, location: Location) -> Encoding {
    let is_keyed = matches!(location, Location::Query | Location::Cookie);
    let plain_style = if is_keyed { Style::Form } else { Style::Simple };
    let collection_format = fields["collectionFormat"].as_str();
    let style = match (collection_format.or(fields["style"].as_str()).unwrap_or_default(), location) {
        ("label", Location::Path) => Style::Label,
        ("matrix", Location::Path) => Style::Matrix,
        ("deepObject", Location::Query) => Style::DeepObject,
        ("ssv", _) | ("spaceDelimited", Location::Query) => Style::SpaceDelimited,
        ("pipes", _) | ("pipeDelimited", Location::Query) => Style::PipeDelimited,
        ("tsv", _) => Style::TabDelimited,
        _ => plain_style,
    };
    let explode = if let Some(explode) = fields.get("explode") {
        is_true(explode)
    } else if collection_format.is_some() || (document.version == Version::Swagger2 && fields["type"] == "array") {
        collection_format == Some("multi") && is_keyed
    } else {
        matches!(style, Style::Form | Style::DeepObject)
    };
    // GitHub and Azure have extensions for a path parameter that keeps its slashes.
    let flags = ["allowReserved", "x-multi-segment", "x-ms-skip-url-encoding"];
    let allow_reserved = flags.into_iter().any(|flag| is_true(&fields[flag]));
    Encoding { style, explode, allow_reserved, ..Encoding::default() }
}

/// The parameters that the path itself names, in its order.
pub fn plan_template<'a>(document: &Document<'a>, template: &Template, declared: &[Declared<'a>]) -> Vec<Planned<'a>> {
    let undeclared = Declared { name: String::new(), place: String::new(), fields: &UNDECLARED, description: None };
    let in_path = || declared.iter().filter(|it| it.place == "path" || it.place.is_empty());
    let find = |name: &str| {
        in_path().find(|it| it.name == name).or_else(|| in_path().find(|it| it.name.eq_ignore_ascii_case(name)))
    };
    let mut planned = Vec::new();
    for variable in &template.variables {
        let mut plan = find(&variable.name).unwrap_or(&undeclared).plan(document, &variable.name, Location::Path, true);
        plan.parameter.encoding.allow_reserved |= variable.keeps_slashes;
        planned.push(plan);
    }
    for (key, value) in &template.query {
        let in_query = |name: &str| declared.iter().find(|it| it.place == "query" && it.name == name);
        match value {
            QueryValue::Variable(name) => {
                let declaration = in_query(key).or(in_query(name)).or(find(name)).unwrap_or(&undeclared);
                planned.push(declaration.plan(document, key, Location::Query, declaration.is_required()));
            }
            // A bare key only marks the parameter that sets this operation apart.
            QueryValue::Fixed(text) if text.is_empty() && in_query(key).is_some() => {}
            QueryValue::Fixed(text) => {
                let plan = undeclared.plan(document, key, Location::Query, true);
                let parameter = Parameter { fallback: Some(text.as_str().into()), ..plan.parameter };
                planned.push(Planned { parameter, subject: None });
            }
        }
    }
    planned
}

/// A parameter outside the path and the body, or nothing if it is not for the model to give. The error is a clause that
/// says why it cannot be sent.
pub fn plan_declared<'a>(
    document: &Document<'a>,
    template: &Template,
    declared: &Declared<'a>,
) -> Result<Option<Planned<'a>>, String> {
    let name = declared.name.as_str();
    let is_in_written_query = template.query.iter().any(|(key, value)| match value {
        QueryValue::Variable(variable) => key == name || variable == name,
        QueryValue::Fixed(text) => key == name && !text.is_empty(),
    });
    let location = match declared.place.as_str() {
        "path" | "body" | "formdata" => return Ok(None),
        "" if template.variables.iter().any(|variable| variable.name == name) => return Ok(None),
        _ if name.is_empty() => return Err("a parameter has no name".into()),
        "query" if is_in_written_query => return Ok(None),
        "query" => Location::Query,
        "querystring" if is_whole_form(document, declared) => Location::Query,
        "querystring" => return Err(format!("the parameter {:?} is a whole query that is no form", excerpt(name))),
        "header" if AUTOMATIC_HEADERS.iter().any(|header| declared.is_header(header)) => return Ok(None),
        "header" | "cookie" if !is_header_name(name) => {
            return Err(format!("{:?} cannot be the name of a {}", excerpt(name), declared.place));
        }
        "header" => Location::Header,
        "cookie" => Location::Cookie,
        _ => return Err(format!("the parameter {:?} is not in the path, query, headers or cookies", excerpt(name))),
    };
    Ok(Some(declared.plan(document, name, location, declared.is_required())))
}

/// Such a query is written as an exploded object is.
fn is_whole_form<'a>(document: &Document<'a>, declared: &Declared<'a>) -> bool {
    declared.content().is_some_and(|(media_type, _)| MediaKind::of(media_type) == MediaKind::Form)
        && Shape::of(document, &[declared.schema()]).types().is_only(Types::OBJECT)
}
