//! Checks and fills in the body of a request. Only a short body, or one that may need a value, is read before it is
//! sent. Any other stays a stream.

use super::buffer::{Buffer, MAX_BODY};
use super::fields::{Format, fill_body};
use super::findings::Findings;
use super::watcher::{NO_MEMORY, watch};
use crate::call_context::CallContext;
use crate::place::Place;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, TRAILER};
use http::request::Parts;
use http::{Method, Request};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Frame;
use std::sync::Arc;
use std::time::Duration;
use wasmtime_wasi_http::{Error, WasiBody};

/// A body that declares at most this length is read first, so that its host sees nothing of a refused request.
const SHORT_BODY: usize = 64 << 10;
/// How long such a body is awaited, since a guest may hold back its end until the server has answered.
const SHORT_BODY_WAIT: Duration = Duration::from_millis(250);

/// A request whose head has been filled in, and whose verdict depends on its body too.
pub(crate) struct UncheckedBody {
    findings: Findings,
}

impl UncheckedBody {
    pub(super) fn new(findings: Findings) -> Self {
        Self { findings }
    }

    /// Gives the request that may go out.
    pub async fn check(self, call: &Arc<CallContext>, request: Request<WasiBody>) -> Result<Request<WasiBody>, Error> {
        let mut findings = self.findings;
        let (mut head, body) = request.into_parts();
        let format = Format::declared_by(&head.headers);
        let length = declared_length(&head);
        let mut start = BodyStart { rest: body, buffer: Buffer::default(), next_frame: None, is_whole: false };

        let mut reading = Ok(());
        if findings.refuses_request(call) {
            // Whatever arrives in time only makes the denial more complete.
            let _ = tokio::time::timeout(SHORT_BODY_WAIT, start.read(call, length)).await;
        } else if format.is_some() && has_body_place(call, &findings) && length.is_none_or(|bytes| bytes <= MAX_BODY) {
            start.buffer = Buffer::essential();
            reading = start.read(call, length).await;
        } else if length.is_some_and(|bytes| bytes <= SHORT_BODY) {
            reading = tokio::time::timeout(SHORT_BODY_WAIT, start.read(call, length)).await.unwrap_or(Ok(()));
        }

        if start.is_whole
            && let Some(filled) = fill_body(call, &mut findings, start.buffer.as_ref(), format.as_ref())
        {
            // Trailers can follow only a body that has no declared length.
            if length.is_some() || !head.headers.contains_key(TRAILER) {
                head.headers.insert(CONTENT_LENGTH, filled.len().into());
            }
            match Buffer::holding(call, filled) {
                Some(buffer) => start.buffer = buffer,
                None => findings.fail(NO_MEMORY.into()),
            }
        }
        findings.report(call)?;
        reading?;

        let is_whole = start.is_whole;
        let mut body = start.into_body();
        if !is_whole {
            body = watch(call, findings, body, format, length);
        }
        Ok(Request::from_parts(head, body))
    }
}

/// The length of the body that will be sent, if the head tells it.
fn declared_length(head: &Parts) -> Option<usize> {
    match head.headers.get(CONTENT_LENGTH) {
        Some(length) => length.to_str().ok()?.parse().ok(),
        // The client sends these with no body, unless they declare one.
        None if head.method == Method::GET || head.method == Method::HEAD => Some(0),
        None => None,
    }
}

fn has_body_place(call: &CallContext, findings: &Findings) -> bool {
    let secrets = call.secrets.iter().filter(|secret| findings.is_host_of(secret));
    secrets.flat_map(|secret| &secret.grant.places).any(|place| matches!(place, Place::Body(_)))
}

/// What has been read of a body, and the rest of it.
struct BodyStart {
    buffer: Buffer,
    /// What was read after the buffer's contents: trailers, or data that did not fit.
    next_frame: Option<Frame<Bytes>>,
    rest: WasiBody,
    /// Whether the buffer has all of the body's data.
    is_whole: bool,
}

impl BodyStart {
    /// Reads until the data ends or the buffer is full. Nothing is lost if the future is dropped.
    async fn read(&mut self, call: &CallContext, length: Option<usize>) -> Result<(), Error> {
        while length != Some(self.buffer.as_ref().len()) {
            let Some(frame) = self.rest.frame().await.transpose()? else { break };
            let Some(data) = frame.data_ref() else {
                self.next_frame = Some(frame);
                break;
            };
            if self.buffer.append(call, data).is_err() {
                self.next_frame = Some(frame);
                return Ok(());
            }
        }
        self.is_whole = true;
        Ok(())
    }

    fn into_body(self) -> WasiBody {
        let mut frames = Vec::new();
        if !self.buffer.as_ref().is_empty() {
            frames.push(Ok(Frame::data(Bytes::from_owner(self.buffer))));
        }
        frames.extend(self.next_frame.map(Ok));
        if frames.is_empty() {
            return self.rest;
        }
        StreamBody::new(stream::iter(frames).chain(BodyStream::new(self.rest))).boxed_unsync()
    }
}
