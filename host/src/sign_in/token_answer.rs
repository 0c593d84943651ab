//! Reads the answers of an issuer's endpoints, in all the ways that real issuers write them.

use super::web::{excerpt, parse_json};
use anyhow::{Context, ensure};
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use serde_json::{Map, Value};
use std::fmt;
use std::time::Duration;

const MAX_TOKEN: usize = 16 << 10;
/// A longer life is taken for this one, so that no sum of times can overflow.
const MAX_LIFE: Duration = Duration::from_secs(10 * 366 * 24 * 3600);

/// The fields of an answer that reports no error.
pub(super) struct Answer(Map<String, Value>);

/// An answer that reports an error.
#[derive(Debug)]
pub(super) struct Rejection {
    pub status: StatusCode,
    /// OAuth's `error`, such as `invalid_grant`.
    pub code: Option<String>,
    description: Option<String>,
    pub retry_after: Option<Duration>,
}

/// What a token endpoint has given.
pub(super) struct Issued {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
    pub life: Option<Duration>,
}

impl Answer {
    /// `credentials` are those of the request, which an error's text must not repeat.
    pub fn of(response: &Response<Vec<u8>>, credentials: &[&str]) -> Result<Self, Rejection> {
        let as_form = || {
            let pairs = url::form_urlencoded::parse(response.body().trim_ascii());
            pairs.map(|(name, value)| (name.into_owned(), Value::from(value))).collect()
        };
        let answer = Self(parse_json(response.body()).unwrap_or_else(as_form));
        // GitHub and Slack report errors with the status 200.
        if response.status().is_success() && answer.text("error").is_none() {
            return Ok(answer);
        }
        let quoted = |name: &str| {
            let text = answer.text(name)?;
            Some(excerpt(&credentials.iter().fold(text, |text, credential| text.replace(credential, "[hidden]"))))
        };
        let seconds = response.headers().get(RETRY_AFTER).and_then(|header| header.to_str().ok()?.parse().ok());
        Err(Rejection {
            status: response.status(),
            code: quoted("error"),
            description: quoted("error_description").or_else(|| quoted("message")),
            retry_after: seconds.map(Duration::from_secs),
        })
    }

    /// An empty text counts as none.
    pub fn text(&self, name: &str) -> Option<String> {
        match self.0.get(name)? {
            Value::String(text) if !text.is_empty() && text.len() <= MAX_TOKEN => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    /// It may be written as text. Zero stands for "never" or "not given".
    pub fn positive_number(&self, name: &str) -> Option<f64> {
        self.text(name)?.trim().parse().ok().filter(|number: &f64| *number > 0.0)
    }

    pub fn seconds(&self, name: &str) -> Option<Duration> {
        Some(Duration::from_secs_f64(self.positive_number(name)?.min(MAX_LIFE.as_secs_f64())))
    }

    pub fn into_tokens(self) -> anyhow::Result<Issued> {
        let access_token = self.text("access_token").context("its answer has no `access_token` of up to 16 KiB")?;
        ensure!(access_token.bytes().all(|byte| byte.is_ascii_graphic()), "its token cannot go into a header");
        // Slack calls its bearer tokens "bot" and "user", so only the kinds that are known to need more are refused.
        let kind = self.text("token_type").unwrap_or_default().to_lowercase();
        ensure!(kind != "dpop" && kind != "mac", "it gives {kind} tokens, and Toolbay can use only bearer tokens");
        Ok(Issued {
            access_token,
            refresh_token: self.text("refresh_token"),
            id_token: self.text("id_token"),
            life: self.seconds("expires_in"),
        })
    }
}

impl Rejection {
    pub fn has_code(&self, codes: &[&str]) -> bool {
        self.code.as_deref().is_some_and(|code| codes.contains(&code))
    }

    /// Whether the issuer is in trouble, so that its answer says nothing about the request.
    pub fn is_temporary(&self) -> bool {
        self.status.is_server_error()
            || self.status == StatusCode::TOO_MANY_REQUESTS
            || self.has_code(&["temporarily_unavailable", "server_error", "slow_down"])
            || (self.code.is_none() && self.status != StatusCode::UNAUTHORIZED)
    }

    /// Whether the issuer may have looked for the client's secret in another place.
    pub fn may_be_about_client(&self) -> bool {
        let codes = ["invalid_client", "unauthorized_client", "incorrect_client_credentials", "invalid_request"];
        self.has_code(&codes) || (self.code.is_none() && [400, 401].contains(&self.status.as_u16()))
    }

    /// Whether the refresh token is no longer good. GitHub and Slack have codes of their own for that.
    pub fn ends_sign_in(&self) -> bool {
        !self.is_temporary() && self.has_code(&["invalid_grant", "bad_refresh_token", "invalid_refresh_token"])
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.code {
            Some(code) => write!(f, "it answered {code}")?,
            None => write!(f, "it answered {}", self.status)?,
        }
        match &self.description {
            Some(description) => write!(f, " ({description})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Rejection {}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, body: &str) -> Result<Answer, Rejection> {
        Answer::of(&Response::builder().status(status).body(body.into()).unwrap(), &["r3fresh"])
    }

    fn life(body: &str) -> Option<u64> {
        answer(200, body).unwrap().into_tokens().unwrap().life.map(|life| life.as_secs())
    }

    #[test]
    fn a_life_is_read_however_it_is_written() {
        assert_eq!(life(r#"{"access_token": "a", "expires_in": 60}"#), Some(60));
        assert_eq!(life(r#"{"access_token": "a", "expires_in": "60", "token_type": "BEARER"}"#), Some(60));
        assert_eq!(life("access_token=a&expires_in=59.9\n"), Some(59));
        assert_eq!(life(r#"{"access_token": "a", "expires_in": 1e300}"#), Some(MAX_LIFE.as_secs()));
        for never in ["0", "-1", "null", "\"soon\"", "\"NaN\""] {
            assert_eq!(life(&format!(r#"{{"access_token": "a", "expires_in": {never}, "error": null}}"#)), None);
        }
    }

    #[test]
    fn only_a_verdict_on_the_refresh_token_ends_a_sign_in() {
        let ends = |status, body| answer(status, body).err().unwrap().ends_sign_in();
        assert!(ends(400, r#"{"error": "invalid_grant"}"#));
        assert!(ends(200, "error=bad_refresh_token"));
        assert!(!ends(503, r#"{"error": "invalid_grant"}"#));
        assert!(!ends(401, r#"{"error": "invalid_client"}"#));
        assert!(!ends(404, "<html>"));
    }

    #[test]
    fn an_error_repeats_no_credential_and_stays_on_one_line() {
        let rejection = answer(400, r#"{"error": "e", "error_description": "r3fresh\nis bad"}"#).err().unwrap();
        assert_eq!(rejection.to_string(), "it answered e ([hidden] is bad)");
    }
}
