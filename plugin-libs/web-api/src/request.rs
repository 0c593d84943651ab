//! Sends a request with its credentials, and follows redirects without giving those away.

use crate::answer::Answer;
use crate::credentials;
use crate::method::is_reading;
use response_body::compression::MAX_BODY_BYTES;
use result_budget::excerpt;
use toolbay_sdk::http::{self, MAX_REDIRECTS, Redirect, Response};
use toolbay_sdk::{Error, Result};
use url::{Position, Url};

/// A failure's cause has one of these if the request had left by then.
const SIGNS_OF_SENDING: [&str; 6] = ["response", "closed", "reset", "broken pipe", "end of file", "invalid http"];

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: Url,
    /// Of two with one name, the later is sent.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// The names of the secrets that the caller has placed itself, or wants left out.
    pub placed_secrets: Vec<String>,
}

impl Request {
    pub fn new(method: &str, url: Url) -> Self {
        Self { method: method.into(), url, headers: Vec::new(), body: Vec::new(), placed_secrets: Vec::new() }
    }

    /// Any status is an answer. So is a redirect that could not be followed, since its request has had its effect.
    pub fn send(mut self) -> Result<Answer> {
        credentials::attach(&mut self.url, &mut self.headers, &self.placed_secrets)?;
        self.send_as_it_is()
    }

    /// Like [`send`](Self::send), for a request whose credentials have been attached already.
    pub fn send_as_it_is(mut self) -> Result<Answer> {
        self.method.make_ascii_uppercase();
        let response = self.send_once().map_err(|error| self.with_warning(error))?;
        let mut answer = Answer::new(response);
        if let Err(why) = self.follow_redirects(&mut answer) {
            answer.notes.push(format!("The redirect was not followed: {why}"));
        }
        Ok(answer)
    }

    fn send_once(&self) -> Result<Response> {
        let mut request = http::request(&self.method, self.url.as_str());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request.body(self.body.as_slice()).limit(MAX_BODY_BYTES).no_redirects().send()
    }

    /// A change whose answer was lost may have been made, so it must not simply be tried again.
    fn with_warning(&self, error: Error) -> Error {
        let message = error.to_string();
        // The message begins with the method and the URL, and has its cause after the first colon and space.
        let (_, cause) = message.split_once(": ").unwrap_or_default();
        let was_sent = SIGNS_OF_SENDING.iter().any(|sign| cause.to_lowercase().contains(sign));
        if is_reading(&self.method) || !was_sent {
            return error;
        }
        Error::new(format!("{message}. The request may have taken effect, so check before you send it again."))
    }

    fn follow_redirects(&mut self, answer: &mut Answer) -> Result {
        let mut query_credentials = self.query_credentials(&answer.response);
        let mut steps = Vec::new();
        let mut fate_of_change = "";
        while let Some(mut redirect) = Redirect::after(&self.method, &answer.response) {
            if steps.len() == MAX_REDIRECTS {
                return Err(Error::new(format!("there were {MAX_REDIRECTS} before it.")));
            }
            steps.push(format!("{} was answered with {}", self.method, answer.response.status));
            if redirect.leaves_origin {
                query_credentials.clear();
            }
            credentials::remove_from_query(&mut redirect.url);
            let target = excerpt(&redirect.url[..Position::AfterPath]).into_owned();
            self.headers.retain(|(name, _)| redirect.keeps_header(name));
            if redirect.becomes_get {
                if !is_reading(&self.method) {
                    fate_of_change = fate_of_change_after(answer.response.status);
                }
                self.method = "GET".into();
                self.body = Vec::new();
            }
            self.url = redirect.url;
            for (key, value) in &query_credentials {
                self.url.query_pairs_mut().append_pair(key, value);
            }
            answer.response = self.send_once().map_err(|error| self.with_warning(error))?;
            answer.notes = vec![format!(
                "{}, a redirect. This is the answer to {} {target}.{fate_of_change}",
                steps[0], self.method
            )];
        }
        Ok(())
    }

    /// The parameters that hold secrets, which a redirect within the origin needs again.
    fn query_credentials(&self, response: &Response) -> Vec<(String, String)> {
        if response.redirect().is_none() {
            return Vec::new();
        }
        let mut without = self.url.clone();
        credentials::remove_from_query(&mut without);
        let plain: Vec<_> = without.query_pairs().into_owned().collect();
        self.url.query_pairs().into_owned().filter(|pair| !plain.contains(pair)).collect()
    }
}

/// The status of the `GET` that follows a change says nothing of whether the change was made.
fn fate_of_change_after(redirect_status: u16) -> &'static str {
    match redirect_status {
        301 => " The change was most likely not made, since its address has moved.",
        303 => " The server has taken the change, so do not send it again.",
        _ => " It does not tell whether the change was made, so check before you send that again.",
    }
}
