//! Notifications from the host.

use crate::jsonrpc::encode_notification;
use crate::request::Interests;
use crate::{Client, Id, Level, List, Revision};
use bytes::Bytes;
use serde_json::{Value, json};

pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// A change that subscribers hear of.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    List(List),
    /// The contents of the resource with this URI.
    Document(String),
}

impl Change {
    pub fn is_among(&self, interests: &Interests) -> bool {
        match self {
            Self::List(List::Tools) => interests.tools_list_changed,
            Self::List(List::Prompts) => interests.prompts_list_changed,
            Self::List(List::Resources | List::Templates | List::Skills) => interests.resources_list_changed,
            Self::Document(uri) => interests.resource_subscriptions.contains(uri),
        }
    }

    /// `subscription` is the id of the `subscriptions/listen` request, where there is one.
    pub fn encode(&self, subscription: Option<&Id>) -> Bytes {
        let (method, params) = match self {
            Self::List(List::Tools) => ("notifications/tools/list_changed", json!({})),
            Self::List(List::Prompts) => ("notifications/prompts/list_changed", json!({})),
            Self::List(List::Resources | List::Templates | List::Skills) => {
                ("notifications/resources/list_changed", json!({}))
            }
            Self::Document(uri) => ("notifications/resources/updated", json!({"uri": uri})),
        };
        tagged(method, params, subscription)
    }
}

fn tagged(method: &str, mut params: Value, subscription: Option<&Id>) -> Bytes {
    if let Some(id) = subscription {
        params["_meta"] = json!({SUBSCRIPTION: id});
    }
    encode_notification(method, params)
}

pub fn acknowledged(subscription: &Id, interests: &Interests) -> Bytes {
    tagged("notifications/subscriptions/acknowledged", json!({"notifications": interests}), Some(subscription))
}

pub fn task(subscription: &Id, state: Value) -> Bytes {
    tagged("notifications/tasks", state, Some(subscription))
}

pub fn progress(client: &Client, token: &Id, done: f64, total: Option<f64>, message: Option<&str>) -> Bytes {
    let mut params = json!({"progressToken": token, "progress": done});
    if let Some(total) = total.filter(|total| total.is_finite()) {
        params["total"] = total.into();
    }
    if let Some(message) = message
        && client.revision >= Revision::V2025_03_26
    {
        params["message"] = message.into();
    }
    encode_notification("notifications/progress", params)
}

pub fn log(level: Level, logger: &str, message: &str) -> Bytes {
    encode_notification("notifications/message", json!({"level": level, "logger": logger, "data": message}))
}

/// Says that the user has finished at a link which the host sent as a request.
pub fn elicitation_complete(elicitation_id: &str) -> Bytes {
    encode_notification("notifications/elicitation/complete", json!({"elicitationId": elicitation_id}))
}

/// Withdraws a request that the host made.
pub fn withdrawn(id: &Id) -> Bytes {
    encode_notification("notifications/cancelled", json!({"requestId": id}))
}
