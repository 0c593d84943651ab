//! What the host knows of a client.

use crate::agent::Agent;
use crate::{Error, Object, Revision};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const TASKS: &str = "io.modelcontextprotocol/tasks";

/// A session keeps these for its whole life, so they are bounded.
const MAX_CAPABILITIES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

/// From `initialize`, or from the request itself in the stateless revision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    pub(crate) revision: Revision,
    capabilities: Object,
    /// The least level of log message that the client wants, if it wants any.
    pub log_level: Option<Level>,
    /// Whether the client said which revision it speaks.
    declared: bool,
    /// Which agent the client says that it is, if it is a known one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<Agent>,
}

impl Client {
    /// A client that sends requests without introducing itself.
    pub fn assumed(revision: Revision) -> Self {
        Self { revision, capabilities: Object::new(), log_level: None, declared: false, agent: None }
    }

    /// Toolbay's own command line.
    pub fn terminal() -> Self {
        Self { log_level: Some(Level::Info), ..Self::assumed(Revision::NEWEST) }
    }

    pub(crate) fn new(
        revision: Revision,
        mut capabilities: Object,
        log_level: Option<Level>,
        info: Option<&Value>,
    ) -> Result<Self, Error> {
        if !capabilities.is_empty() && json!(capabilities).to_string().len() > MAX_CAPABILITIES {
            return Err(Error::invalid_params("the client's capabilities are larger than 16 KiB"));
        }
        if revision < Revision::V2025_06_18 {
            capabilities.remove("elicitation");
        }
        if let Some(Value::Object(modes)) = capabilities.get_mut("elicitation") {
            if revision < Revision::V2025_11_25 {
                modes.clear();
            }
            if !modes.contains_key("url") {
                modes.entry("form").or_insert(json!({}));
            }
        }
        if !revision.is_stateless()
            && let Some(Value::Object(extensions)) = capabilities.get_mut("extensions")
        {
            extensions.remove(TASKS);
        }
        let agent = info.and_then(Agent::from_client_info);
        Ok(Self { revision, capabilities, log_level, declared: true, agent })
    }

    /// What the client can do, in the newest revision's terms.
    pub fn capabilities(&self) -> &Object {
        &self.capabilities
    }

    /// Whether the client answers a question by repeating its request. If not, the host must send
    /// the question as a request of its own.
    pub fn answers_by_retry(&self) -> bool {
        self.revision.is_stateless()
    }

    /// Whether a model sees only the first line of the instructions until it has searched for tools.
    pub fn shows_one_line_of_instructions(&self) -> bool {
        self.agent == Some(Agent::Codex)
    }

    /// What to tell the model if this client may have rounded a number in a tool's arguments.
    pub fn rounding_note(&self, arguments: &Value) -> Option<String> {
        self.agent?.rounding_note(arguments)
    }

    /// Whether the client both can read this structured output and would make use of it beside the content.
    pub(crate) fn takes_structured(&self, output: &Value) -> bool {
        if self.agent.is_some() {
            return false;
        }
        self.revision.is_stateless() || (self.revision >= Revision::V2025_06_18 && output.is_object())
    }

    pub fn check_batches(&self) -> Result<(), Error> {
        if self.declared && self.revision > Revision::V2025_03_26 {
            return Err(Error::invalid_request(format!("MCP {} has no batches", self.revision.name())));
        }
        Ok(())
    }

    pub fn check_tasks(&self) -> Result<(), Error> {
        self.require(&["extensions", TASKS])
    }

    /// Fails unless the client declared the capability at this path.
    pub(crate) fn require(&self, path: &[&str]) -> Result<(), Error> {
        let found = path.iter().try_fold(&self.capabilities, |object, key| object.get(*key)?.as_object());
        if found.is_some() {
            return Ok(());
        }
        // A bare `elicitation` means forms.
        let mut path = path;
        if !self.capabilities.contains_key("elicitation") {
            path = path.strip_suffix(&["form"]).unwrap_or(path);
        }
        let required = path.iter().rev().fold(json!({}), |inner, key| json!({*key: inner}));
        let message = format!("this call needs the client capability `{}`, which the client lacks", path.join("."));
        Err(Error::new(Error::MISSING_CAPABILITY, message).with_data(json!({"requiredCapabilities": required})))
    }
}
