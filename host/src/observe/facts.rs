//! What is reported of a call.

use crate::config::Principal;
use serde::{Deserialize, Serialize};
use std::fmt;

/// It is the same in every round of a call, in its audit lines, in the log, and to its plugin.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CallId([u8; 16]);

impl CallId {
    pub fn random() -> Self {
        Self(rand::random())
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// How a call has ended, or that it has begun.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Started,
    Ok,
    /// The plugin gave a result that is marked as an error.
    Error,
    /// The plugin gave an error, or was stopped.
    Failed,
    Invalid,
    /// The client is to repeat the request with its answers.
    Asked,
    Refused,
    Cancelled,
}

impl Verdict {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Failed => "failed",
            Self::Invalid => "invalid",
            Self::Asked => "asked",
            Self::Refused => "refused",
            Self::Cancelled => "cancelled",
        }
    }
}

pub(super) struct Facts {
    pub id: CallId,
    pub principal: Principal,
    pub method: &'static str,
    pub name: String,
    /// The operation that the call names, if its tool stands for several.
    pub operation: Option<String>,
    pub plugin: Option<String>,
    pub digest: Option<String>,
    /// It is `None` until anything has been reported.
    pub verdict: Option<Verdict>,
    pub cause: Option<String>,
    /// The code of the JSON-RPC error that the client gets, if it gets one.
    pub error_code: Option<i64>,
    pub denials: Vec<String>,
    pub arguments: Option<serde_json::Value>,
}

impl Facts {
    pub fn outcome(&self) -> &'static str {
        self.verdict.unwrap_or(Verdict::Started).name()
    }
}
