//! Decodes a client's request into what it asks for, whatever its revision.

use crate::json::{field, take_field};
use crate::{Client, Error, Id, Level, Object, Revision, excerpt, nearest};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
const PROGRESS_TOKEN: &str = "progressToken";

const MAX_SUBSCRIPTIONS: usize = 1000;
const MAX_URI: usize = 8 << 10;

const METHODS: [&str; 21] = [
    "initialize",
    "server/discover",
    "ping",
    "logging/setLevel",
    "tools/list",
    "tools/call",
    "prompts/list",
    "prompts/get",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "resources/directory/read",
    "skills/list",
    "skills/get",
    "completion/complete",
    "subscriptions/listen",
    "tasks/get",
    "tasks/update",
    "tasks/cancel",
];

#[derive(Debug)]
pub struct Request {
    pub client: Arc<Client>,
    pub method: Method,
}

#[derive(Debug)]
pub enum Method {
    /// The request's `client` is what the session is to remember.
    Initialize,
    Discover,
    Ping,
    SetLevel(Level),
    List {
        list: List,
        cursor: Option<String>,
    },
    Call(Box<Call>),
    /// It has the URI of a skill's `SKILL.md`.
    GetSkill(String),
    ReadDirectory(String),
    Subscribe(String),
    Unsubscribe(String),
    Listen(Interests),
    GetTask(String),
    UpdateTask {
        id: String,
        answers: Object,
    },
    CancelTask(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
    Skills,
}

impl List {
    pub const ALL: [Self; 5] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates, Self::Skills];
}

/// A request that runs a plugin.
#[derive(Debug)]
pub struct Call {
    pub target: Target,
    /// Always an object.
    pub arguments: Value,
    pub answers: Object,
    pub sealed_state: Option<String>,
    pub progress_token: Option<Id>,
    /// The request's `_meta`, without the keys that belong to the protocol.
    pub meta: Object,
}

#[derive(Clone, Debug, Serialize)]
pub enum Target {
    Tool(String),
    Prompt(String),
    Resource(String),
    /// The call's `arguments` are the ones chosen so far.
    Completion {
        of: Reference,
        argument: String,
        typed: String,
    },
}

#[derive(Clone, Debug, Serialize)]
pub enum Reference {
    Prompt(String),
    Template(String),
}

/// The changes that a client wants to hear of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interests {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resources_list_changed: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub resource_subscriptions: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub task_ids: BTreeSet<String>,
}

impl Interests {
    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        self.resource_subscriptions.iter().chain(&self.task_ids).map(|name| name.len() + 64).sum()
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.resource_subscriptions.len() + self.task_ids.len() > MAX_SUBSCRIPTIONS || self.size() > 256 << 10 {
            return Err(Error::invalid_params(format!(
                "a client can have {MAX_SUBSCRIPTIONS} subscriptions, of 256 KiB in all"
            )));
        }
        Ok(())
    }
}

/// Whether the request carries its own revision, and so belongs to no session.
pub fn is_stateless(params: &Object) -> bool {
    let Some(Value::Object(meta)) = field(params, "_meta") else { return false };
    field(meta, VERSION).is_some() || field(meta, CAPABILITIES).is_some()
}

/// The request that a notification cancels, if it is a cancellation.
pub fn cancelled(method: &str, params: &Object) -> Option<Id> {
    (method == "notifications/cancelled").then(|| Id::from_value(params.get("requestId")?.clone()))?
}

impl Request {
    /// `session` is the client to assume unless the request describes its own.
    pub fn decode(method: &str, params: Object, session: impl FnOnce() -> Arc<Client>) -> Result<Self, Error> {
        let stateless = is_stateless(&params);
        let mut params = Params(params);
        let mut meta = Params(params.object("_meta")?.unwrap_or_default());
        let mut client = if stateless { Arc::new(stateless_client(&mut meta)?) } else { session() };
        let method = match (method, client.revision.is_stateless()) {
            ("initialize", false) => {
                let revision = Revision::parse(&params.text("protocolVersion")?).filter(|known| !known.is_stateless());
                let capabilities = params.object("capabilities")?.unwrap_or_default();
                let revision = revision.unwrap_or(Revision::NEWEST_STATEFUL);
                let info = field(&params.0, "clientInfo");
                client = Arc::new(Client::new(revision, capabilities, Some(Level::Info), info)?);
                Method::Initialize
            }
            ("ping", false) => Method::Ping,
            ("logging/setLevel", false) => Method::SetLevel(params.typed("level")?.ok_or_else(|| missing("level"))?),
            ("resources/subscribe", false) => Method::Subscribe(params.uri()?),
            ("resources/unsubscribe", false) => Method::Unsubscribe(params.uri()?),
            ("server/discover", true) => Method::Discover,
            ("server/discover", false) => return Err(missing_meta()),
            ("subscriptions/listen", true) => Method::Listen(params.interests(&client)?),
            ("tasks/get" | "tasks/update" | "tasks/cancel", true) => {
                client.check_tasks()?;
                let id = params.text("taskId")?;
                match method {
                    "tasks/get" => Method::GetTask(id),
                    "tasks/cancel" => Method::CancelTask(id),
                    _ => Method::UpdateTask { id, answers: params.object("inputResponses")?.unwrap_or_default() },
                }
            }
            ("tools/list", _) => params.list(List::Tools)?,
            ("prompts/list", _) => params.list(List::Prompts)?,
            ("resources/list", _) => params.list(List::Resources)?,
            ("resources/templates/list", _) => params.list(List::Templates)?,
            ("skills/list", _) => params.list(List::Skills)?,
            ("skills/get", _) => Method::GetSkill(params.uri()?),
            ("resources/directory/read", _) => {
                if params.optional_text("cursor")?.is_some() {
                    return Err(Error::invalid_params("the cursor is not valid, since a directory has one page"));
                }
                Method::ReadDirectory(params.uri()?)
            }
            ("tools/call", _) => call(Target::Tool(params.text("name")?), params, meta, stateless)?,
            ("prompts/get", _) => call(Target::Prompt(params.text("name")?), params, meta, stateless)?,
            ("resources/read", _) => call(Target::Resource(params.uri()?), params, meta, stateless)?,
            ("completion/complete", _) => {
                let target = params.completion()?;
                call(target, Params(params.object("context")?.unwrap_or_default()), meta, stateless)?
            }
            _ => return Err(no_method(method, client.revision)),
        };
        Ok(Self { client, method })
    }
}

fn stateless_client(meta: &mut Params) -> Result<Client, Error> {
    let requested = meta.optional_text(VERSION)?.ok_or_else(missing_meta)?;
    let revision = Revision::parse(&requested).filter(|known| known.is_stateless());
    let revision = revision.ok_or_else(|| unsupported_version(&requested))?;
    let capabilities = meta.object(CAPABILITIES)?.ok_or_else(missing_meta)?;
    let log_level = meta.typed(LOG_LEVEL)?;
    Client::new(revision, capabilities, log_level, field(&meta.0, CLIENT_INFO))
}

fn call(target: Target, mut params: Params, mut meta: Params, is_stateless: bool) -> Result<Method, Error> {
    Ok(Method::Call(Box::new(Call {
        target,
        arguments: params.object("arguments")?.unwrap_or_default().into(),
        answers: params.object("inputResponses")?.unwrap_or_default(),
        sealed_state: params.optional_text("requestState")?,
        progress_token: meta.take(PROGRESS_TOKEN).and_then(Id::from_value),
        meta: meta.into_plugins_meta(is_stateless),
    })))
}

pub(crate) fn unsupported_version(requested: &str) -> Error {
    let requested = excerpt(requested);
    let message = match Revision::parse(requested) {
        Some(_) => format!("MCP {requested} begins with `initialize`, and has no version in `_meta`"),
        None => format!("unsupported protocol version {requested:?}"),
    };
    Error::new(Error::UNSUPPORTED_VERSION, message)
        .with_data(json!({"supported": Revision::names(), "requested": requested}))
}

pub(crate) fn missing_meta() -> Error {
    Error::invalid_params(format!("`_meta` must have `{VERSION}` and `{CAPABILITIES}`"))
}

fn missing(key: &str) -> Error {
    Error::invalid_params(format!("`{key}` is missing"))
}

fn no_method(method: &str, revision: Revision) -> Error {
    let method = excerpt(method);
    if METHODS.contains(&method) {
        return Error::new(Error::NO_METHOD, format!("MCP {} has no method {method:?}", revision.name()));
    }
    // `listTools` and `call_tool` name the verb first, and `tools/list` the noun.
    let lower = method.to_lowercase();
    let has_all_words = |known: &&str| known.split('/').all(|word| lower.contains(word.trim_end_matches('s')));
    let guess = METHODS.into_iter().filter(has_all_words).max_by_key(|known| known.len());
    let hint = guess.or_else(|| nearest(method, METHODS)).map(|known| format!("; did you mean {known:?}?"));
    Error::new(Error::NO_METHOD, format!("unknown method {method:?}{}", hint.unwrap_or_default()))
}

/// Moves fields out of an object, so that large arguments are never copied.
struct Params(Object);

impl Params {
    fn take(&mut self, key: &str) -> Option<Value> {
        take_field(&mut self.0, key).filter(|value| !value.is_null())
    }

    /// A request's `_meta` without the keys that the host has taken.
    fn into_plugins_meta(mut self, is_stateless: bool) -> Object {
        let is_about_client = |key: &str| is_stateless && [VERSION, CAPABILITIES, LOG_LEVEL].contains(&key);
        self.0.retain(|key, _| key != PROGRESS_TOKEN && !is_about_client(key));
        self.0
    }

    fn optional_text(&mut self, key: &str) -> Result<Option<String>, Error> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(Error::invalid_params(format!("`{key}` must be a string"))),
        }
    }

    fn text(&mut self, key: &str) -> Result<String, Error> {
        self.optional_text(key)?.ok_or_else(|| missing(key))
    }

    fn object(&mut self, key: &str) -> Result<Option<Object>, Error> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::Object(object)) => Ok(Some(object)),
            Some(_) => Err(Error::invalid_params(format!("`{key}` must be an object"))),
        }
    }

    fn nested(&mut self, key: &str) -> Result<Self, Error> {
        self.object(key)?.map(Self).ok_or_else(|| missing(key))
    }

    fn typed<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        let invalid =
            |error: serde_json::Error| Error::invalid_params(format!("`{key}`: {}", excerpt(&error.to_string())));
        self.take(key).map(serde_json::from_value).transpose().map_err(invalid)
    }

    fn uri(&mut self) -> Result<String, Error> {
        let uri = self.text("uri")?;
        if uri.len() > MAX_URI {
            return Err(Error::invalid_params("`uri` is longer than 8 KiB"));
        }
        Ok(uri)
    }

    fn list(&mut self, list: List) -> Result<Method, Error> {
        Ok(Method::List { list, cursor: self.optional_text("cursor")? })
    }

    fn interests(&mut self, client: &Client) -> Result<Interests, Error> {
        let interests: Interests = self.typed("notifications")?.ok_or_else(|| missing("notifications"))?;
        interests.check()?;
        if !interests.task_ids.is_empty() {
            client.check_tasks()?;
        }
        Ok(interests)
    }

    fn completion(&mut self) -> Result<Target, Error> {
        let mut reference = self.nested("ref")?;
        let of = match reference.text("type")?.as_str() {
            "ref/prompt" => Reference::Prompt(reference.text("name")?),
            "ref/resource" => Reference::Template(reference.uri()?),
            _ => return Err(Error::invalid_params("`ref.type` must be `ref/prompt` or `ref/resource`")),
        };
        let mut argument = self.nested("argument")?;
        Ok(Target::Completion { of, argument: argument.text("name")?, typed: argument.text("value")? })
    }
}
