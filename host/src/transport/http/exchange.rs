//! Reading a request's body, and writing JSON and event streams, for both HTTP transports.

use super::Site;
use crate::server::{Inbox, Outgoing, Room};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use http_body_util::BodyExt;
use std::convert::Infallible;
use std::time::Duration;
use toolbay_protocol::framing::Flaw;
use toolbay_protocol::jsonrpc::Payload;
use toolbay_protocol::{Error, Id, MAX_MESSAGE, reply};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A reader that takes nothing for this long, with messages waiting, loses its stream.
pub const PATIENCE: Option<Duration> = Some(Duration::from_secs(10));

/// An HTTP error, with a JSON-RPC error as its body.
pub struct Refusal(reply::Response);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(reply::Response { body: Error::invalid_request(message).encode(None), status: status.as_u16() })
    }

    pub fn of(id: Option<&Id>, error: &Error) -> Self {
        Self(reply::Response::refusal(id, error))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::of(None, &error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json(self.0)
    }
}

pub fn json(reply: reply::Response) -> Response {
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = (status, [(CONTENT_TYPE, HeaderValue::from_static("application/json"))], Body::from(reply.body))
        .into_response();
    if matches!(status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS) {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
    }
    response
}

pub struct Headers(pub HeaderMap);

impl toolbay_protocol::headers::Headers for Headers {
    fn values(&self, name: &str) -> Vec<&[u8]> {
        self.0.get_all(name).iter().map(HeaderValue::as_bytes).collect()
    }
}

impl Site {
    pub fn check_running(&self) -> Result<(), Error> {
        if self.server.stopping().is_cancelled() { Err(Error::new(Error::BUSY, "Toolbay is stopping")) } else { Ok(()) }
    }

    pub async fn read(&self, headers: &HeaderMap, body: Body) -> Result<(Payload, Room), Refusal> {
        self.check_running()?;
        // A web page can send other types without asking the browser's leave.
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send the header Content-Type: application/json",
            ));
        }
        let too_slow =
            |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {BODY_TIMEOUT:?}"));
        let message = tokio::time::timeout(BODY_TIMEOUT, self.collect(body)).await.map_err(too_slow)??;
        let (payload, size) = crate::transport::parse(&message)?;
        Ok((payload, self.server.intake.take(size)?))
    }

    async fn collect(&self, mut body: Body) -> Result<Vec<u8>, Refusal> {
        let (mut message, mut rooms, mut paid) = (Vec::new(), Vec::new(), 0);
        loop {
            if message.len() as u64 + hyper::body::Body::size_hint(&body).lower() > MAX_MESSAGE as u64 {
                // Closing while the client is still writing would reset the connection before it read why.
                tokio::spawn(tokio::time::timeout(
                    Duration::from_secs(5),
                    body.into_data_stream().for_each(async |_| ()),
                ));
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, Flaw::TooLarge.to_string()));
            }
            let Some(frame) = body.frame().await else { return Ok(message) };
            let frame = frame
                .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")))?;
            message.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            // Bodies that are still arriving count too, or many slow ones could fill the host.
            if message.capacity() > paid {
                rooms.push(self.server.intake.take(message.capacity() - paid)?);
                paid = message.capacity();
            }
        }
    }

    /// Streams `first` and then the inbox. `alive` is dropped when the stream ends or the client leaves.
    pub fn event_stream(&self, first: Vec<Bytes>, inbox: Inbox, alive: impl Send + 'static) -> Response {
        let heartbeat = self.config().http.heartbeat;
        let rest = stream::unfold((inbox, alive), move |(mut inbox, alive)| async move {
            let event = match tokio::time::timeout(heartbeat, inbox.next()).await {
                Ok(message) => event(&message?),
                Err(_) => vec![HEARTBEAT],
            };
            Some((event, (inbox, alive)))
        });
        let headers = [
            (CONTENT_TYPE.as_str(), "text/event-stream"),
            (CACHE_CONTROL.as_str(), "no-cache"),
            ("x-accel-buffering", "no"),
        ];
        (headers, Body::from_stream(stream::iter([first]).chain(rest).flat_map(stream::iter).map(Ok::<_, Infallible>)))
            .into_response()
    }
}

pub const HEARTBEAT: Bytes = Bytes::from_static(b": heartbeat\n\n");

/// The host's JSON never holds a raw line break, so one `data` line is enough.
/// The message is not copied, since it holds its room until it has been written.
pub fn event(message: &Outgoing) -> Vec<Bytes> {
    vec![Bytes::from_static(b"event: message\ndata: "), message.bytes().clone(), Bytes::from_static(b"\n\n")]
}
