//! Encodes the outcome of a request for the client's revision.

use crate::client::TASKS;
use crate::notice::SUBSCRIPTION;
use crate::{Client, Error, Id, List, Object, Revision, agent, json, shape, structured};
use bytes::Bytes;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock, OnceLock};

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
const SKILLS: &str = "io.modelcontextprotocol/skills";
const MAX_COMPLETIONS: usize = 100;
const MANY_ITEMS: usize = 100;

/// The `_meta` field of a stateless result that has none of its own.
static PLAIN_META: LazyLock<String> = LazyLock::new(|| format!(r#""_meta":{}"#, json!({SERVER_INFO: server_info()})));

/// Fields, and keys of `_meta`, that only the host may set.
pub const RESERVED: [&str; 9] = [
    "resultType",
    "cacheScope",
    "inputRequests",
    "requestState",
    "taskId",
    "execution",
    SERVER_INFO,
    SUBSCRIPTION,
    "io.modelcontextprotocol/related-task",
];

/// What a request came to. Each `Value` is an object that has passed its [`shape`].
#[derive(Debug)]
pub enum Reply {
    Empty,
    /// To `initialize` and `server/discover`.
    Welcome {
        instructions: Option<String>,
    },
    Page {
        page: Arc<Page>,
        next_cursor: Option<String>,
    },
    Tool(Value),
    /// The tool did not finish. The model reads the message.
    ToolFailed(String),
    BadToolArguments(String),
    Prompt(Value),
    Resource(Value),
    NoSuchResource(String),
    /// One entry of the list of skills.
    Skill(Value),
    Completion(Vec<String>),
    InputRequired {
        requests: Object,
        state: String,
    },
    TaskCreated(Value),
    TaskState(Value),
    ListenEnded,
    Error(Error),
}

/// A response, ready to send.
#[derive(Debug)]
pub struct Response {
    pub body: Bytes,
    /// The HTTP status, where the response is the whole body.
    pub status: u16,
}

impl Response {
    /// For a request that was refused before anything was known of its client.
    pub fn refusal(id: Option<&Id>, error: &Error) -> Self {
        let status = match error.code {
            code if Error::STATUSES.contains(&code) => code as u16,
            Error::NO_METHOD | Error::NO_SESSION => 404,
            Error::INTERNAL => 500,
            _ => 400,
        };
        Self { body: error.encode(id), status }
    }
}

/// A page as text, for each revision that has asked.
type Serialized = [OnceLock<String>; Revision::ALL.len()];

/// One page of a list. It is serialized once for each kind of client that asks.
#[derive(Debug)]
pub struct Page {
    list: List,
    items: Vec<Arc<Value>>,
    serialized: Serialized,
    /// Agents get other definitions of tools.
    serialized_for_agents: OnceLock<Box<Serialized>>,
}

impl Page {
    pub fn new(list: List, items: Vec<Arc<Value>>) -> Self {
        Self { list, items, serialized: Default::default(), serialized_for_agents: OnceLock::new() }
    }

    pub fn items(&self) -> &[Arc<Value>] {
        &self.items
    }

    fn is_fitted_to_agent(&self, client: &Client) -> bool {
        self.list == List::Tools && client.agent.is_some()
    }

    fn serialized_for(&self, client: &Client) -> &OnceLock<String> {
        let mut serialized = &self.serialized;
        if self.is_fitted_to_agent(client) {
            serialized = self.serialized_for_agents.get_or_init(Box::default);
        }
        &serialized[client.revision as usize]
    }

    /// The result's field that holds the list, as `"name":[...]`.
    fn field(&self, client: &Client) -> &str {
        let revision = client.revision;
        self.serialized_for(client).get_or_init(|| {
            let (name, shape) = match self.list {
                List::Tools => ("tools", shape::TOOL),
                List::Prompts => ("prompts", shape::PROMPT),
                List::Resources => ("resources", shape::RESOURCE),
                List::Templates => ("resourceTemplates", shape::TEMPLATE),
                List::Skills => ("skills", shape::SKILL),
            };
            let fitted = self.items.iter().map(|item| {
                let mut item = Value::clone(item);
                shape.fit(&mut item, revision);
                if self.list == List::Tools && !revision.is_stateless() {
                    fit_schemas(&mut item);
                }
                if self.is_fitted_to_agent(client) {
                    agent::fit_tool(&mut item);
                }
                item
            });
            format!("\"{name}\":{}", fitted.collect::<Value>())
        })
    }
}

/// Older clients reject the whole list over a schema that is not of an object, or a property whose
/// schema is `true` or `false`.
fn fit_schemas(tool: &mut Value) {
    if let Value::Object(tool) = tool {
        tool.retain(|key, schema| key != "outputSchema" || schema["type"] == "object");
    }
    for path in ["/inputSchema/properties", "/outputSchema/properties"] {
        for (_, property) in tool.pointer_mut(path).and_then(Value::as_object_mut).into_iter().flatten() {
            if let Some(anything) = property.as_bool() {
                *property = if anything { json!({}) } else { json!({"not": {}}) };
            }
        }
    }
}

fn fit_structured(result: &mut Value, client: &Client) {
    if result.get("structuredContent").is_some_and(|output| !client.takes_structured(output)) {
        structured::move_into_content(result);
    }
    if let Some(agent) = client.agent {
        agent.fit(result);
    }
}

/// Adds what every result of the stateless revision says about the host.
pub fn add_server_info(result: &mut Value) {
    result["_meta"][SERVER_INFO] = server_info();
}

fn server_info() -> Value {
    json!({"name": "toolbay", "version": env!("CARGO_PKG_VERSION")})
}

fn welcome(revision: Revision, instructions: Option<String>) -> Value {
    let mut capabilities = json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "logging": {},
        "completions": {},
    });
    let mut result = if revision.is_stateless() {
        capabilities["extensions"] = json!({TASKS: {}, "io.modelcontextprotocol/ui": {}});
        json!({"supportedVersions": Revision::names()})
    } else {
        json!({"protocolVersion": revision.name(), "serverInfo": server_info()})
    };
    // Extensions are younger than the earlier revisions, whose clients may reject a capability that they do not know.
    if revision >= Revision::V2025_11_25 {
        capabilities["extensions"][SKILLS] = json!({"directoryRead": true});
    }
    result["capabilities"] = capabilities;
    if let Some(instructions) = instructions {
        result["instructions"] = instructions.into();
    }
    result
}

fn failed_result(message: String) -> Value {
    json!({"content": [{"type": "text", "text": message}], "isError": true})
}

fn no_such_resource_code(revision: Revision) -> i64 {
    if revision.is_stateless() { Error::INVALID_PARAMS } else { -32002 }
}

fn code_in(error: &Error, revision: Revision) -> i64 {
    // Older revisions have no such code.
    if error.code == Error::MISSING_CAPABILITY && !revision.is_stateless() {
        Error::INVALID_REQUEST
    } else {
        error.code
    }
}

impl Reply {
    /// Gives a tool's result the form in which this client makes use of all of it.
    pub fn for_client(self, client: &Client) -> Self {
        let mut result = match self {
            Self::Tool(result) => result,
            Self::ToolFailed(message) => failed_result(message),
            other => return other,
        };
        fit_structured(&mut result, client);
        Self::Tool(result)
    }

    /// Adds a last paragraph to a tool's result or failure.
    pub fn add_note(&mut self, note: &str) {
        match self {
            Self::Tool(result) => {
                if let Some(Value::Array(content)) = result.get_mut("content") {
                    content.push(json!({"type": "text", "text": note}));
                }
            }
            Self::ToolFailed(message) | Self::BadToolArguments(message) => *message = format!("{message}\n\n{note}"),
            _ => {}
        }
    }

    fn into_result(self, id: &Id, revision: Revision) -> Result<Value, Error> {
        let error_code = self.error_code_in(revision);
        let fitted = |mut result: Value, shape: shape::Shape| {
            if revision < Revision::NEWEST {
                shape.fit(&mut result, revision);
            }
            result
        };
        Ok(match self {
            Self::Empty | Self::Page { next_cursor: None, .. } => json!({}),
            Self::Page { next_cursor, .. } => json!({"nextCursor": next_cursor}),
            Self::Welcome { instructions } => welcome(revision, instructions),
            Self::Tool(result) => fitted(result, shape::TOOL_RESULT),
            Self::BadToolArguments(message) if let Some(code) = error_code => return Err(Error::new(code, message)),
            Self::ToolFailed(message) | Self::BadToolArguments(message) => failed_result(message),
            Self::Prompt(result) => fitted(result, shape::PROMPT_RESULT),
            Self::Resource(result) => fitted(result, shape::RESOURCE_RESULT),
            Self::Skill(entry) => json!({"skill": entry}),
            Self::NoSuchResource(uri) => {
                let code = no_such_resource_code(revision);
                return Err(Error::new(code, format!("unknown resource {:?}", crate::excerpt(&uri)))
                    .with_data(json!({"uri": uri})));
            }
            Self::Completion(mut values) => {
                let total = values.len();
                values.truncate(MAX_COMPLETIONS);
                json!({"completion": {"values": values, "total": total, "hasMore": total > MAX_COMPLETIONS}})
            }
            Self::InputRequired { requests, state } if requests.is_empty() => json!({"requestState": state}),
            Self::InputRequired { requests, state } => json!({"inputRequests": requests, "requestState": state}),
            Self::TaskCreated(task) | Self::TaskState(task) => task,
            Self::ListenEnded => json!({"_meta": {SUBSCRIPTION: id}}),
            Self::Error(error) => return Err(Error { code: code_in(&error, revision), ..error }),
        })
    }

    /// The code of the error that this client gets, or `None` if it gets a result.
    pub fn error_code(&self, client: &Client) -> Option<i64> {
        self.error_code_in(client.revision)
    }

    fn error_code_in(&self, revision: Revision) -> Option<i64> {
        match self {
            Self::BadToolArguments(_) if revision < Revision::V2025_11_25 => Some(Error::INVALID_PARAMS),
            Self::NoSuchResource(_) => Some(no_such_resource_code(revision)),
            Self::Error(error) => Some(code_in(error, revision)),
            _ => None,
        }
    }

    /// Whether encoding it for this client takes long, whatever its caller knows of its size.
    pub fn is_slow_to_encode(&self, client: &Client) -> bool {
        let Self::Page { page, .. } = self else { return false };
        // One skill can have hundreds of files.
        let most_quick_items = if page.list == List::Skills { 0 } else { MANY_ITEMS };
        page.items.len() > most_quick_items && page.serialized_for(client).get().is_none()
    }

    /// The result or error that a finished task holds, and that the command line prints.
    pub fn into_complete_result(self) -> Result<Value, Error> {
        let mut result = self.into_result(&Id::Text(String::new()), Revision::NEWEST)?;
        result["resultType"] = "complete".into();
        Ok(result)
    }

    pub fn encode(self, id: &Id, client: &Client) -> Response {
        let revision = client.revision;
        let page = if let Self::Page { page, .. } = &self { Some(page.clone()) } else { None };
        let cacheable = matches!(self, Self::Welcome { .. } | Self::Page { .. } | Self::Resource(_) | Self::Skill(_));
        let result_type = match self {
            Self::InputRequired { .. } => r#""resultType":"input_required""#,
            Self::TaskCreated(_) => r#""resultType":"task""#,
            _ => r#""resultType":"complete""#,
        };
        let mut result = match self.for_client(client).into_result(id, revision) {
            Ok(result) => result,
            Err(error) => return Response { status: error_status(&error, revision), body: error.encode(Some(id)) },
        };
        // These fields are the same in many responses, so they are kept as text.
        let mut result_type_field = None;
        let mut meta_field = None;
        if revision.is_stateless() {
            result_type_field = Some(result_type);
            if result.as_object().is_some_and(|fields| json::field(fields, "_meta").is_some()) {
                add_server_info(&mut result);
            } else {
                meta_field = Some(PLAIN_META.as_str());
            }
            if cacheable {
                // A plugin can appear at any moment, and what a tenant sees is its own.
                result["ttlMs"] = result["ttlMs"].as_u64().unwrap_or(0).into();
                result["cacheScope"] = "private".into();
            }
        }
        let page_field = page.as_ref().map(|page| page.field(client));
        let body = write_response(id, &result, [result_type_field, meta_field, page_field].into_iter().flatten());
        Response { body: body.into(), status: 200 }
    }
}

/// `more_fields` are members of the result that are text already, each as `"name":value`.
fn write_response<'a>(id: &Id, result: &Value, more_fields: impl Iterator<Item = &'a str>) -> String {
    let mut body = String::with_capacity(512);
    body.push_str(r#"{"jsonrpc":"2.0","id":"#);
    json::append(&id.to_value(), &mut body);
    body.push_str(r#","result":"#);
    json::append(result, &mut body);
    // The result's closing brace makes way for them.
    body.pop();
    for field in more_fields {
        if !body.ends_with('{') {
            body.push(',');
        }
        body.push_str(field);
    }
    body.push_str("}}");
    body
}

/// Older clients read any other status than 200 as a failure of the transport.
fn error_status(error: &Error, revision: Revision) -> u16 {
    match error.code {
        code if Error::STATUSES.contains(&code) => code as u16,
        Error::HEADER_MISMATCH | Error::MISSING_CAPABILITY if revision.is_stateless() => 400,
        _ => 200,
    }
}
