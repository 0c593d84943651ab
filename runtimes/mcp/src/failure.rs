//! Why a request to the server has no result.

use mcp_client::message::Fields;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fmt;

pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_REVISION: i64 = -32022;

/// JSON-RPC's error object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RpcError {
    pub code: i64,
    #[serde(default)]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<RawValue>>,
}

#[derive(Clone, Debug)]
pub enum Failure {
    Rpc(RpcError),
    /// The HTTP answer holds no response to the request. The text says what it holds.
    Http {
        status: u16,
        text: String,
    },
    /// The server does not know the session, and so has not run the request.
    SessionEnded,
    /// The server never had the request.
    NotSent(String),
    /// The server may have run the request, and its answer is lost.
    Broken(String),
    /// The server's answer is not what MCP allows, or passes a limit.
    Unusable(String),
    Cancelled,
}

impl RpcError {
    pub fn from_fields(mut fields: Fields) -> Self {
        Self {
            code: fields.take("code").unwrap_or(INTERNAL_ERROR),
            message: fields.take("message").unwrap_or_default(),
            data: fields.take("data"),
        }
    }

    /// It is empty unless the data is an object.
    pub fn data_fields(&self) -> Fields {
        self.data.as_ref().and_then(|data| serde_json::from_str(data.get()).ok()).unwrap_or_default()
    }
}

impl Failure {
    pub fn has_code(&self, code: i64) -> bool {
        matches!(self, Self::Rpc(error) if error.code == code)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rpc(error) => {
                write!(formatter, "the server answered with the error {}: {}", error.code, error.message)
            }
            Self::Http { text, .. } | Self::NotSent(text) | Self::Broken(text) | Self::Unusable(text) => {
                formatter.write_str(text)
            }
            Self::SessionEnded => formatter.write_str(
                "the server does not know the session that it began. If it has several replicas, they must share \
                 their sessions",
            ),
            Self::Cancelled => formatter.write_str("the call was cancelled"),
        }
    }
}
