//! Reads one operation.

use super::answers::read_answers;
use super::arguments::Arguments;
use super::body::plan_body;
use super::names::LONGEST_TOOL_NAME;
use super::parameters::{Declared, Planned, declared_parameters, plan_declared, plan_template};
use super::paths::Entry;
use super::references::Document;
use super::security::Security;
use super::servers::{Server, listed_servers};
use super::template::Template;
use super::text::{add_sentence, excerpt, is_true, one_line, prose, shorten};
use crate::media_types::is_sendable;
use crate::operation::{Documentation, Heading, Operation};
use serde_json::Value;
use web_api::is_header_name;

const SUMMARY_BYTES: usize = 200;
const DESCRIPTION_BYTES: usize = 4000;
const MAX_NOTES: usize = 5;
const MAX_TAGS: usize = 10;
const TAG_BYTES: usize = 100;

pub struct OperationReader<'d, 'a> {
    pub document: &'d Document<'a>,
    pub security: Security,
    pub default_server: &'d Server,
    pub max_schema_bytes: usize,
}

impl<'a> OperationReader<'_, 'a> {
    /// The error is the reason to leave it out.
    pub fn read(&mut self, entry: &Entry<'a>, name: String) -> Result<(Operation, Documentation), String> {
        check_callable(entry)?;
        let document = self.document;
        let mut notes = Vec::new();
        let declared = declared_parameters(document, entry, &mut notes)?;
        // Each name in the path is compared with each parameter.
        document.allowance.pay(declared.len().saturating_mul(entry.path.len()));
        let is_declared = |name: &str| declared.iter().any(|it| it.place == "path" && it.name == name);
        let template = Template::parse(entry.path, is_declared)?;

        let mut security = self.security.choices(document, entry.operation);
        if declared.iter().any(|parameter| parameter.is_header("authorization")) {
            self.security.add_authorization(&mut security);
        }
        let mut parameters = self.plan_parameters(&template, &declared, &mut notes)?;
        parameters.retain(|it| !self.security.supplies(it.parameter.location, &it.parameter.name, &security));
        let body = plan_body(document, entry, &declared)?;
        let mut arguments = Arguments::new(&parameters, body.as_ref());
        let parameters = parameters.into_iter().map(|planned| arguments.add_parameter(planned)).collect();
        let body = body.map(|planned| arguments.add_body(planned));

        let answers = read_answers(document, entry.operation);
        let answer_types = self.only_accepted_type(&declared).map_or(answers.media_types, |only| vec![only]);
        let mut description = inherited_prose(entry, "description", DESCRIPTION_BYTES);
        let heading = Heading {
            name,
            method: entry.method.clone(),
            path: template.path,
            summary: summary_of(entry, &description),
            is_deprecated: is_true(&entry.operation["deprecated"]),
        };
        if let Some(id) = entry.operation["operationId"].as_str()
            && id.len() > LONGEST_TOOL_NAME
        {
            // The API's own manual knows the operation by the words that its name has lost.
            add_sentence(&mut description, &format!("Its operationId is `{}`.", excerpt(id)));
        }
        for note in notes.iter().take(MAX_NOTES) {
            add_sentence(&mut description, note);
        }
        let tags = document.allowance.texts(&entry.operation["tags"]).take(MAX_TAGS);
        let documentation = Documentation {
            description,
            tags: tags.map(|tag| shorten(tag, TAG_BYTES)).collect(),
            input_schema: arguments.input_schema(document, self.max_schema_bytes),
            answer_outline: answers.outline,
        };
        let server = self.other_server(entry);
        Ok((Operation { heading, server, parameters, body, answer_types, security }, documentation))
    }

    /// A parameter that cannot be sent leaves the operation out only if it is required.
    fn plan_parameters(
        &self,
        template: &Template,
        declared: &[Declared<'a>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Planned<'a>>, String> {
        let mut planned = plan_template(self.document, template, declared);
        for parameter in declared {
            match plan_declared(self.document, template, parameter) {
                Ok(plan) => planned.extend(plan),
                Err(problem) if parameter.is_required() => return Err(problem),
                Err(problem) => notes.push(format!("One of its parameters cannot be given, since {problem}.")),
            }
        }
        Ok(planned)
    }

    /// Some APIs choose their version by the `Accept` header, and declare it as a parameter with one value.
    fn only_accepted_type(&self, declared: &[Declared<'a>]) -> Option<String> {
        let accept = declared.iter().find(|parameter| parameter.is_header("accept") && parameter.is_required())?;
        let value = accept.only_value(self.document);
        let media_type = value.as_ref().unwrap_or(&accept.schema()["default"]).as_str()?;
        is_sendable(media_type).then(|| media_type.into())
    }

    fn other_server(&self, entry: &Entry<'a>) -> Option<String> {
        let servers = own_servers(self.document, entry);
        let server = servers.first()?;
        if servers.contains(self.default_server) {
            None
        } else if server.origin.is_some() && server.origin != self.default_server.origin {
            server.address()
        } else if server.path.is_empty() {
            Some("/".into())
        } else {
            Some(server.path.clone())
        }
    }
}

/// The servers of the operation, or else those of its path.
pub fn own_servers(document: &Document, entry: &Entry) -> Vec<Server> {
    let servers = listed_servers(document, &entry.operation["servers"]);
    if servers.is_empty() { listed_servers(document, entry.of_path("servers")) } else { servers }
}

fn check_callable(entry: &Entry) -> Result<(), String> {
    match entry.method.as_str() {
        _ if !entry.operation.is_object() => Err("it is not an object".into()),
        "TRACE" => Err("TRACE asks a server to send a request's credentials back".into()),
        "CONNECT" => Err("CONNECT opens a tunnel, which a plugin cannot use".into()),
        method if !is_header_name(method) => Err("its method is not a word that HTTP allows".into()),
        _ => Ok(()),
    }
}

fn inherited_prose(entry: &Entry, field: &str, max_bytes: usize) -> String {
    let candidates: [&Value; 2] = [&entry.operation[field], entry.of_path(field)];
    candidates.into_iter().map(|text| prose(text, max_bytes)).find(|text| !text.is_empty()).unwrap_or_default()
}

/// Its own summary, or else the first sentence of its description, or else its path's summary.
fn summary_of(entry: &Entry, description: &str) -> String {
    let description = description.trim_start_matches("<p>").replace("</p>", "\n\n");
    let first_paragraph = one_line(description.split("\n\n").next().unwrap_or_default());
    let first_sentence = first_paragraph.split_inclusive(". ").next().unwrap_or_default();
    let candidates = [
        prose(&entry.operation["summary"], SUMMARY_BYTES),
        shorten(first_sentence, SUMMARY_BYTES),
        prose(entry.of_path("summary"), SUMMARY_BYTES),
    ];
    one_line(&candidates.into_iter().find(|text| !text.is_empty()).unwrap_or_default())
}
