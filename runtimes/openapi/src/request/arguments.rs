//! Checks a call's arguments, and gives each to the part of the request that it is for.

use super::credentials::Credentials;
use super::data::{Data, raw_fields};
use super::escape::fully_decoded;
use super::media_type::is_json;
use super::shape;
use super::target::Filled;
use crate::operation::{Body, BodyArguments, Field, Operation, Parameter};
use result_budget::excerpt;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use web_api::answer::{JQ_ARGUMENT, OFFSET_ARGUMENT, SAVE_ARGUMENT};

/// An error lists no more names than this.
const MAX_NAMES: usize = 60;

/// What a call has for each part of its request.
pub struct Arguments<'a> {
    pub parameters: Vec<Filled<'a>>,
    pub body: Option<Data>,
    /// Those that narrow the answer.
    pub narrowing: serde_json::Map<String, Value>,
}

impl<'a> Arguments<'a> {
    /// `documentation` is the operation's record of that kind. Only the schemas of given arguments are parsed.
    pub fn read(
        json: &str,
        operation: &'a Operation,
        documentation: &[u8],
        credentials: &Credentials,
    ) -> Result<Self, String> {
        let given = given_arguments(json)?;
        let is_from_n8n = is_from_n8n(&given);
        let schema = InputSchema::of(documentation);
        let mut reader = Reader { given, is_from_n8n, schema, known: Vec::new(), missing: Vec::new() };

        let mut parameters = Vec::new();
        for parameter in &operation.parameters {
            if let Some(value) = reader.parameter(parameter, credentials)? {
                parameters.push((parameter, value));
            }
        }
        let mut body = None;
        if let Some(described) = &operation.body {
            body = reader.body(described)?;
        }
        let narrowing = reader.narrowing();
        reader.finish(&operation.heading.name)?;
        Ok(Self { parameters, body, narrowing })
    }
}

/// Whether an argument that no schema names is the client's own. The host passes these on to a lenient plugin.
pub fn is_added_by_client(name: &str, is_from_n8n: bool) -> bool {
    match name {
        "toolCallId" | "chatInput" | "wait_for_previous" => true,
        // A model may well mean these for the tool.
        "sessionId" | "action" => is_from_n8n,
        _ => false,
    }
}

fn is_from_n8n(given: &[(String, Data)]) -> bool {
    given.iter().any(|(name, value)| match name.as_str() {
        "toolCallId" | "chatInput" => true,
        "action" => value.to_text() == "sendMessage",
        _ => false,
    })
}

fn given_arguments(json: &str) -> Result<Vec<(String, Data)>, String> {
    let mut given = Data::parse(json);
    if let Ok(Data::Text(text)) = &given {
        given = Data::parse(if text.trim().is_empty() { "{}" } else { text });
    }
    match given {
        Ok(Data::Object(fields)) => Ok(fields),
        Ok(Data::Null) => Ok(Vec::new()),
        Ok(other) => Err(format!("the arguments must be an object, and are {}", excerpt(&other.to_json()))),
        Err(error) => Err(format!("the arguments must be a JSON object: {error}")),
    }
}

struct InputSchema<'s> {
    properties: Vec<(String, &'s RawValue)>,
}

impl<'s> InputSchema<'s> {
    fn of(documentation: &'s [u8]) -> Self {
        #[derive(Deserialize)]
        struct Record<'s> {
            #[serde(borrow)]
            input_schema: Top<'s>,
        }
        #[derive(Deserialize)]
        struct Top<'s> {
            #[serde(borrow)]
            properties: Option<&'s RawValue>,
        }
        let record: Record = serde_json::from_slice(documentation).expect("this runtime wrote the record");
        let properties = record.input_schema.properties.and_then(|properties| raw_fields(properties).ok());
        Self { properties: properties.unwrap_or_default() }
    }

    fn of_argument(&self, argument: &str) -> Value {
        let property = self.properties.iter().find(|(name, _)| name == argument);
        property.and_then(|(_, schema)| serde_json::from_str(schema.get()).ok()).unwrap_or_default()
    }
}

/// Takes each argument out of those that were given, so that the unknown ones are left.
struct Reader<'a, 's> {
    given: Vec<(String, Data)>,
    /// n8n sends `null` for each argument that its model left out.
    is_from_n8n: bool,
    schema: InputSchema<'s>,
    known: Vec<&'a str>,
    missing: Vec<&'a str>,
}

impl<'a> Reader<'a, '_> {
    /// Of two with one name, the later counts.
    fn remove(&mut self, argument: &str) -> Option<Data> {
        self.given.extract_if(.., |(name, _)| name == argument).last().map(|(_, value)| value)
    }

    fn take(&mut self, argument: &'a str) -> Result<Option<Data>, String> {
        self.known.push(argument);
        let Some(mut value) = self.remove(argument) else { return Ok(None) };
        shape::conform(&mut value, &self.schema.of_argument(argument), argument)?;
        Ok(Some(value))
    }

    fn parameter(&mut self, parameter: &'a Parameter, credentials: &Credentials) -> Result<Option<Data>, String> {
        let argument = &parameter.argument;
        let fallback = parameter.fallback.as_ref().map(Data::from);
        if parameter.is_fixed() {
            return Ok(fallback);
        }
        if credentials.supplies(parameter) {
            return match self.remove(argument) {
                None | Some(Data::Null) => Ok(None),
                Some(_) => Err(format!("`{argument}` comes from the plugin's settings, so leave it out")),
            };
        }
        match self.take(argument)? {
            None | Some(Data::Null) => {}
            // The host fills in a granted place whatever it is used for, and all cookies share one place.
            Some(value) if credentials.has_placeholder(&fully_decoded(&value.to_json())) => {
                return Err(format!("`{argument}` cannot hold a secret's placeholder. Secrets are added for you"));
            }
            Some(value) => return Ok(Some(value)),
        }
        if parameter.is_required && fallback.is_none() {
            self.missing.push(argument);
        }
        Ok(fallback)
    }

    fn body(&mut self, body: &'a Body) -> Result<Option<Data>, String> {
        match &body.arguments {
            BodyArguments::Whole { argument, .. } => self.whole_body(body, argument),
            BodyArguments::Fields(fields) => self.body_of_fields(body, fields),
        }
    }

    fn whole_body(&mut self, body: &Body, argument: &'a str) -> Result<Option<Data>, String> {
        let is_json = is_json(&body.media_type);
        match self.take(argument)? {
            Some(Data::Null) if is_json && body.is_required && !self.is_from_n8n => return Ok(Some(Data::Null)),
            None | Some(Data::Null) => {}
            // Where the body may be anything, a string that holds an object is meant as that object.
            Some(Data::Text(text)) if is_json && shape::allows(&self.schema.of_argument(argument), "object") => {
                return Ok(Some(Data::parse(&text).ok().filter(Data::is_compound).unwrap_or(Data::Text(text))));
            }
            Some(value) => return Ok(Some(value)),
        }
        if body.is_required {
            self.missing.push(argument);
        }
        Ok(None)
    }

    fn body_of_fields(&mut self, body: &Body, fields: &'a [Field]) -> Result<Option<Data>, String> {
        // A form has no way to write `null`.
        let sends_null = !self.is_from_n8n && is_json(&body.media_type);
        let mut object = Vec::new();
        let mut absent = Vec::new();
        for field in fields {
            match self.take(&field.argument)? {
                Some(value) if sends_null || !value.is_null() => object.push((field.name.clone(), value)),
                _ if field.is_required => absent.push(field),
                _ => {}
            }
        }
        if object.is_empty() && !body.is_required {
            return Ok(None);
        }
        for field in absent {
            match self.schema.of_argument(&field.argument).get("default") {
                Some(default) => object.push((field.name.clone(), Data::from(default))),
                None => self.missing.push(&field.argument),
            }
        }
        Ok(Some(Data::Object(object)))
    }

    fn narrowing(&mut self) -> serde_json::Map<String, Value> {
        let mut narrowing = serde_json::Map::new();
        if let Some(filter) = self.remove(JQ_ARGUMENT) {
            narrowing.insert(JQ_ARGUMENT.into(), filter.to_value());
        }
        for name in [OFFSET_ARGUMENT, SAVE_ARGUMENT] {
            if let Some(given) = self.remove(name) {
                // The value may come in a string.
                let value = serde_json::from_str(&given.to_text()).unwrap_or(given.to_value());
                narrowing.insert(name.into(), value);
            }
        }
        narrowing
    }

    /// Names every argument that is unknown or missing, so that one more try is enough.
    fn finish(self, operation_name: &str) -> Result<(), String> {
        let mut unknown = Vec::new();
        for (name, _) in &self.given {
            if !is_added_by_client(name, self.is_from_n8n) {
                unknown.push(name.as_str());
            }
        }
        let mut problems = Vec::new();
        if !self.missing.is_empty() {
            problems.push(format!("{operation_name} needs {}", listed(&self.missing)));
        }
        if !unknown.is_empty() {
            problems.push(format!("{operation_name} has no argument {}", listed(&unknown)));
            let known = if self.known.is_empty() { "none".into() } else { listed(&self.known) };
            problems.push(format!("It takes {known}"));
        }
        if problems.is_empty() { Ok(()) } else { Err(problems.join(". ")) }
    }
}

fn listed(names: &[&str]) -> String {
    let mut quoted: Vec<String> = names.iter().take(MAX_NAMES).map(|name| format!("`{}`", excerpt(name))).collect();
    if names.len() > MAX_NAMES {
        quoted.push(format!("and {} more", names.len() - MAX_NAMES));
    }
    quoted.join(", ")
}
