//! The answer to one request, across its redirects and the resumptions of its stream.

use super::body::{Body, Event};
use super::endpoint::{Endpoint, Outgoing, SESSION_HEADER};
use super::refusal;
use super::transfer::{Arrival, Head, Transfer};
use crate::failure::Failure;
use std::time::{Duration, Instant};
use wasip2::io::poll::Pollable;

const MAX_REDIRECTS: u32 = 5;
/// A stream is given up after so many attempts in a row to resume it have failed.
const MAX_FAILED_RESUMPTIONS: u32 = 3;
const DEFAULT_RETRY: Duration = Duration::from_millis(250);
const LEAST_RETRY: Duration = Duration::from_millis(10);

pub struct Channel {
    outgoing: Outgoing,
    /// It is `None` while the stream waits to be resumed.
    transfer: Option<Transfer>,
    answer: Option<(Head, Body)>,
    redirects: u32,
    /// Whether a stream that ends is taken up again, if its events had ids.
    pub is_resumable: bool,
    last_event_id: Option<String>,
    retry: Duration,
    resumes_at: Option<Instant>,
    /// It is `None` until the stream has first been resumed.
    failed_resumptions: Option<u32>,
}

/// How a channel has ended.
pub enum Closing {
    /// The server has ended its event stream.
    StreamEnded,
    /// The server has taken the request, and sent this body.
    Document(Head, Vec<u8>),
    Failed(Failure),
}

impl Channel {
    pub fn open(endpoint: &mut Endpoint, outgoing: Outgoing) -> Result<Self, Failure> {
        Ok(Self {
            transfer: Some(endpoint.send(&outgoing)?),
            outgoing,
            answer: None,
            redirects: 0,
            is_resumable: false,
            last_event_id: None,
            retry: DEFAULT_RETRY,
            resumes_at: None,
            failed_resumptions: None,
        })
    }

    /// It is there from when the server has taken the request until the channel has ended.
    pub fn head(&self) -> Option<&Head> {
        self.answer.as_ref().map(|(head, _)| head).filter(|head| head.is_success())
    }

    /// Gives the id of the session that this answer begins, once. The stream is then resumed within that session.
    pub fn join_session(&mut self) -> Option<String> {
        if self.outgoing.has_session() {
            return None;
        }
        let session_id = self.head()?.header(SESSION_HEADER)?.to_owned();
        self.outgoing.headers.push((SESSION_HEADER.into(), session_id.clone()));
        Some(session_id)
    }

    pub fn resumes_at(&self) -> Option<Instant> {
        self.resumes_at
    }

    pub fn add_pollables(&self, pollables: &mut Vec<Pollable>) {
        if let Some(transfer) = &self.transfer {
            transfer.add_pollables(pollables);
        }
    }

    /// Takes in one piece of what has arrived, and says whether there was any.
    pub fn advance(&mut self, endpoint: &mut Endpoint, events: &mut Vec<Event>) -> Result<bool, Closing> {
        match self.read(endpoint, events) {
            Ok(has_read) => Ok(has_read),
            Err(closing) => self.plan_resumption(closing).map(|()| false),
        }
    }

    fn read(&mut self, endpoint: &mut Endpoint, events: &mut Vec<Event>) -> Result<bool, Closing> {
        if self.resumes_at.take_if(|time| *time <= Instant::now()).is_some() {
            self.transfer = Some(endpoint.send(&self.outgoing).map_err(Closing::Failed)?);
        }
        let Some(transfer) = &mut self.transfer else { return Ok(false) };
        match transfer.advance().map_err(Closing::Failed)? {
            Arrival::Nothing => return Ok(false),
            Arrival::Head(head) => self.take_head(endpoint, head).map_err(Closing::Failed)?,
            Arrival::Bytes(bytes) => self.take_bytes(&bytes, events).map_err(Closing::Failed)?,
            Arrival::End => return Err(self.closing(endpoint)),
        }
        Ok(true)
    }

    fn take_head(&mut self, endpoint: &mut Endpoint, head: Head) -> Result<(), Failure> {
        // A 302 or 303 may come after the work was done, so it is followed only before any can have been asked for.
        let is_redirect = match head.status {
            301 | 307 | 308 => true,
            302 | 303 => self.outgoing.body.is_none() || self.outgoing.is_handshake,
            _ => false,
        };
        if is_redirect && let Some(location) = head.header("location") {
            self.redirects += 1;
            if self.redirects > MAX_REDIRECTS {
                return Err(Failure::Unusable(format!(
                    "{} redirects more than {MAX_REDIRECTS} times",
                    endpoint.origin()
                )));
            }
            endpoint.follow(&self.outgoing, location)?;
            self.transfer = Some(endpoint.send(&self.outgoing)?);
            return Ok(());
        }
        self.outgoing.body = None;
        let body = Body::new(&head)?;
        self.answer = Some((head, body));
        Ok(())
    }

    fn take_bytes(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<(), Failure> {
        let (_, body) = self.answer.as_mut().expect("the head comes first");
        body.add(bytes)?;
        let content = body.content();
        events.append(&mut content.events);
        if let Some(id) = content.last_event_id() {
            self.last_event_id = Some(id.to_owned());
            self.failed_resumptions = self.failed_resumptions.and(Some(0));
        }
        if let Some(retry) = content.retry {
            self.retry = retry.max(LEAST_RETRY);
        }
        Ok(())
    }

    fn closing(&mut self, endpoint: &Endpoint) -> Closing {
        let (head, mut body) = self.answer.take().expect("the head comes first");
        let document = std::mem::take(&mut body.content().document);
        if !head.is_success() {
            return Closing::Failed(refusal::read(&endpoint.origin(), &head, &document, self.outgoing.has_session()));
        }
        if head.is_event_stream() { Closing::StreamEnded } else { Closing::Document(head, document) }
    }

    /// Gives the closing back if the stream cannot go on. Only the stream is ever asked for again, never the work.
    fn plan_resumption(&mut self, closing: Closing) -> Result<(), Closing> {
        let Some(last_event_id) = self.last_event_id.as_deref().filter(|_| self.is_resumable) else {
            return Err(closing);
        };
        let mut failures = self.failed_resumptions.unwrap_or_default();
        match closing {
            Closing::StreamEnded => {}
            Closing::Failed(Failure::Broken(_) | Failure::NotSent(_) | Failure::Http { status: 409 | 500.., .. })
                if failures < MAX_FAILED_RESUMPTIONS =>
            {
                failures += 1;
            }
            // The server has had the request, so no failure from here on may say that it can be repeated.
            Closing::Failed(failure) if self.failed_resumptions.is_some() => {
                let why = if let Failure::SessionEnded = failure {
                    "its session has ended".into()
                } else {
                    failure.to_string()
                };
                let text = format!("the server's stream broke, and cannot be resumed: {why}");
                return Err(Closing::Failed(Failure::Broken(text)));
            }
            _ => return Err(closing),
        }
        self.outgoing = self.outgoing.resumption(last_event_id);
        self.transfer = None;
        self.answer = None;
        self.failed_resumptions = Some(failures);
        self.resumes_at = Some(Instant::now() + self.retry * failures.max(1));
        Ok(())
    }
}
