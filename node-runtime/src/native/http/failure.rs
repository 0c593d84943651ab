//! Puts the errors of `wasi:http` in the codes that Node gives.

use rquickjs::{Ctx, Exception};
use wasip2::http::types::{ErrorCode, http_error_code};
use wasip2::io::error::Error as StreamFault;

/// The host reports these only as text. The first phrase that is found decides the code.
const CODES_BY_PHRASE: [(&str, &str); 12] = [
    ("expired", "CERT_HAS_EXPIRED"),
    ("not valid yet", "CERT_NOT_YET_VALID"),
    ("not valid for", "ERR_TLS_CERT_ALTNAME_INVALID"),
    ("certificate", "UNABLE_TO_VERIFY_LEAF_SIGNATURE"),
    ("corrupt message", "EPROTO"),
    ("fatal alert", "EPROTO"),
    ("invalid http", "HPE_INVALID_CONSTANT"),
    ("invalid content-length", "HPE_INVALID_CONTENT_LENGTH"),
    ("too large", "HPE_HEADER_OVERFLOW"),
    ("network is unreachable", "ENETUNREACH"),
    ("no route to host", "EHOSTUNREACH"),
    ("timed out", "ETIMEDOUT"),
];

/// Why a request failed.
#[derive(Clone)]
pub struct Failure {
    code: &'static str,
    reason: String,
}

impl Failure {
    pub fn new(code: &'static str, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }

    /// Throws an `Error` that has the `code`.
    pub fn throw(self, context: &Ctx) -> rquickjs::Error {
        let made = Exception::from_message(context.clone(), &self.reason);
        let coded = made.and_then(|error| error.set("code", self.code).map(|()| error));
        match coded {
            Ok(error) => error.throw(),
            Err(error) => error,
        }
    }
}

impl From<ErrorCode> for Failure {
    fn from(error: ErrorCode) -> Self {
        match error {
            ErrorCode::DnsError(_) | ErrorCode::DestinationNotFound => Self::new("ENOTFOUND", "the name is not known"),
            ErrorCode::DnsTimeout => Self::new("EAI_AGAIN", "the name server did not answer"),
            ErrorCode::ConnectionRefused => Self::new("ECONNREFUSED", "the connection was refused"),
            ErrorCode::ConnectionTimeout | ErrorCode::ConnectionReadTimeout | ErrorCode::HttpResponseTimeout => {
                Self::new("ETIMEDOUT", "the server did not answer in time")
            }
            ErrorCode::HttpRequestDenied => Self::new("EACCES", "the plugin is not granted this request"),
            ErrorCode::DestinationIpProhibited => Self::new("EACCES", "the plugin is not granted this private address"),
            ErrorCode::ConfigurationError => Self::new("EACCES", "the plugin's secrets do not allow this request"),
            ErrorCode::HttpResponseContentCoding(_) => {
                Self::new("EACCES", "a host that gets a secret may not send a compressed response")
            }
            ErrorCode::HttpRequestUriInvalid => Self::new("EINVAL", "the host or the path is not valid"),
            ErrorCode::HttpRequestMethodInvalid => Self::new("EINVAL", "the method is not allowed"),
            ErrorCode::HttpRequestBodySize(_) => {
                Self::new("ERR_HTTP_CONTENT_LENGTH_MISMATCH", "the body is not as long as Content-Length says")
            }
            ErrorCode::ConnectionTerminated | ErrorCode::HttpResponseIncomplete | ErrorCode::HttpProtocolError => {
                Self::new("ECONNRESET", "the connection ended early")
            }
            ErrorCode::InternalError(Some(text)) => Self::new(code_for_text(&text), text),
            other => Self::new("EPROTO", other.to_string()),
        }
    }
}

impl From<StreamFault> for Failure {
    fn from(fault: StreamFault) -> Self {
        match http_error_code(&fault) {
            Some(code) => code.into(),
            None => Self::new("ECONNRESET", fault.to_debug_string()),
        }
    }
}

fn code_for_text(text: &str) -> &'static str {
    let text = text.to_ascii_lowercase();
    let found = CODES_BY_PHRASE.iter().find(|(phrase, _)| text.contains(phrase));
    found.map_or("ECONNRESET", |(_, code)| code)
}
