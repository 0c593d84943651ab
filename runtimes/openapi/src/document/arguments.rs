//! Names the arguments of an operation, and writes its input schema.

use super::body::{Content, PlannedBody};
use super::names::ArgumentNames;
use super::parameters::Planned;
use super::references::Document;
use super::schema::{Detail, SchemaWriter, Subject, TooLarge};
use super::text::excerpt;
use crate::operation::{Body, BodyArguments, Field, Location, Parameter};
use serde_json::{Map, Value, json};

const WHOLE_BODY: &str = "body";

/// From the most detail to the least. A model needs a field's name and type more than its description.
const DETAILS: [Detail; 9] = [
    Detail { depth: 10, argument_description_bytes: 2000, field_description_bytes: 1000, enum_bytes: 4000 },
    Detail { depth: 10, argument_description_bytes: 500, field_description_bytes: 200, enum_bytes: 1500 },
    Detail { depth: 6, argument_description_bytes: 300, field_description_bytes: 80, enum_bytes: 600 },
    Detail { depth: 6, argument_description_bytes: 300, field_description_bytes: 0, enum_bytes: 400 },
    Detail { depth: 4, argument_description_bytes: 200, field_description_bytes: 0, enum_bytes: 400 },
    Detail { depth: 3, argument_description_bytes: 200, field_description_bytes: 0, enum_bytes: 400 },
    Detail { depth: 2, argument_description_bytes: 200, field_description_bytes: 0, enum_bytes: 400 },
    Detail { depth: 1, argument_description_bytes: 150, field_description_bytes: 0, enum_bytes: 300 },
    Detail { depth: 0, argument_description_bytes: 150, field_description_bytes: 0, enum_bytes: 300 },
];
/// What is written if nothing else fits, since every argument must be listed.
const LEAST_DETAIL: Detail =
    Detail { depth: 0, argument_description_bytes: 60, field_description_bytes: 0, enum_bytes: 100 };

struct Argument<'a> {
    name: String,
    is_required: bool,
    subject: Subject<'a>,
}

pub struct Arguments<'a> {
    names: ArgumentNames,
    listed: Vec<Argument<'a>>,
}

impl<'a> Arguments<'a> {
    pub fn new(parameters: &[Planned], body: Option<&PlannedBody>) -> Self {
        let mut names: Vec<&str> = parameters.iter().map(|planned| planned.parameter.name.as_str()).collect();
        if let Some(PlannedBody { content: Content::Fields(fields), .. }) = body {
            names.extend(fields.iter().map(|field| field.name.as_str()));
        }
        Self { names: ArgumentNames::new(names.into_iter()), listed: Vec::new() }
    }

    pub fn add_parameter(&mut self, planned: Planned<'a>) -> Parameter {
        let Planned { mut parameter, subject } = planned;
        let Some(mut subject) = subject else { return parameter };
        let place = match parameter.location {
            Location::Path => "path",
            Location::Query => "query",
            Location::Header => "header",
            Location::Cookie => "cookie",
        };
        if parameter.fallback.is_some() {
            subject.notes.push("It is filled in if you leave it out.".into());
        }
        let is_required = parameter.is_required && parameter.fallback.is_none();
        parameter.argument = self.add(&parameter.name, place, is_required, subject);
        parameter
    }

    pub fn add_body(&mut self, planned: PlannedBody<'a>) -> Body {
        let PlannedBody { media_type, is_required, content, encodings } = planned;
        let arguments = match content {
            Content::Whole(subject) => {
                let is_file = subject.is_file;
                let argument = self.names.assign(WHOLE_BODY, "request");
                self.listed.push(Argument { name: argument.clone(), is_required, subject });
                BodyArguments::Whole { argument, is_file }
            }
            Content::Fields(planned_fields) => {
                let mut fields = Vec::new();
                for mut field in planned_fields {
                    if field.is_required && !is_required {
                        field.subject.notes.push("Required if any field of the body is given.".into());
                    }
                    let argument = self.add(&field.name, "body", field.is_required && is_required, field.subject);
                    fields.push(Field { argument, name: field.name, is_required: field.is_required });
                }
                BodyArguments::Fields(fields)
            }
        };
        Body { media_type, is_required, arguments, encodings }
    }

    fn add(&mut self, name: &str, place: &str, is_required: bool, mut subject: Subject<'a>) -> String {
        let argument = self.names.assign(name, place);
        if argument != name {
            subject.notes.push(format!("Sent as `{}` in the {place}.", excerpt(name)));
        }
        self.listed.push(Argument { name: argument.clone(), is_required, subject });
        argument
    }

    /// The schema with the most detail that takes about `max_bytes` or fewer.
    pub fn input_schema(&self, document: &Document<'a>, max_bytes: usize) -> Value {
        let attempts = DETAILS.into_iter().map(|detail| (detail, max_bytes)).chain([(LEAST_DETAIL, usize::MAX)]);
        let mut written = attempts.map(|(detail, bytes)| self.properties(SchemaWriter::new(document, detail, bytes)));
        let properties = written.find_map(Result::ok).unwrap_or_default();
        let mut schema = json!({"type": "object"});
        schema["properties"] = properties.into();
        let required = self.listed.iter().filter(|argument| argument.is_required);
        let required: Vec<&str> = required.map(|argument| argument.name.as_str()).collect();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema["additionalProperties"] = false.into();
        schema
    }

    fn properties(&self, mut writer: SchemaWriter<'_, 'a>) -> Result<Map<String, Value>, TooLarge> {
        let mut properties = Map::new();
        for argument in &self.listed {
            writer.spend(argument.name.len())?;
            properties.insert(argument.name.clone(), writer.write(&argument.subject)?);
        }
        Ok(properties)
    }
}
