//! Keeps what a guest has sent of a request, so that the request can be sent again with a new token.

use crate::call_context::CallContext;
use crate::substitution::Buffer;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Request;
use http::request::Parts;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Body, Frame};
use parking_lot::Mutex;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use wasmtime_wasi_http::{Error, WasiBody};

/// A request as the guest wrote it, with its placeholders. Dropping it stops the copying.
pub(super) struct RequestCopy {
    head: Parts,
    /// It is `None` if the request has no body.
    body: Option<Arc<Mutex<CopiedBody>>>,
}

struct CopiedBody {
    /// It is `None` once the body has proved too long or has failed, or the copy is no longer wanted.
    sent: Option<Buffer>,
    rest: Rest,
}

enum Rest {
    Unread(WasiBody),
    Ended,
    /// The second request has it.
    Taken,
}

impl RequestCopy {
    /// Gives the request to send, and the copy that fills as it is sent.
    pub fn begin(call: &Arc<CallContext>, request: Request<WasiBody>) -> (Request<WasiBody>, Self) {
        let (head, body) = request.into_parts();
        if body.is_end_stream() {
            return (Request::from_parts(head.clone(), body), Self { head, body: None });
        }
        let copied = Arc::new(Mutex::new(CopiedBody { sent: Some(Buffer::default()), rest: Rest::Unread(body) }));
        let copy = Self { head: head.clone(), body: Some(copied.clone()) };
        let call = call.clone();
        let frames = stream::poll_fn(move |context| copied.lock().poll_next(&call, context));
        (Request::from_parts(head, StreamBody::new(frames).boxed_unsync()), copy)
    }

    /// The same request again, unless too much of it has been sent to keep. The first one can send no more.
    pub fn into_request(self) -> Option<Request<WasiBody>> {
        let Some(copied) = &self.body else { return Some(Request::from_parts(self.head.clone(), WasiBody::default())) };
        let mut copied = copied.lock();
        let sent = stream::iter([Ok(Frame::data(Bytes::from_owner(copied.sent.take()?)))]);
        let rest = match std::mem::replace(&mut copied.rest, Rest::Taken) {
            Rest::Unread(rest) => rest,
            Rest::Ended | Rest::Taken => WasiBody::default(),
        };
        let body = StreamBody::new(sent.chain(BodyStream::new(rest))).boxed_unsync();
        Some(Request::from_parts(self.head.clone(), body))
    }
}

impl Drop for RequestCopy {
    fn drop(&mut self) {
        if let Some(copied) = &self.body {
            copied.lock().sent = None;
        }
    }
}

impl CopiedBody {
    fn poll_next(&mut self, call: &CallContext, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let frame = match &mut self.rest {
            Rest::Unread(rest) => ready!(Pin::new(rest).poll_frame(context)),
            Rest::Ended => None,
            // An error keeps the server from taking a part of the body for all of it.
            Rest::Taken => return Poll::Ready(Some(Err(Error::HttpProtocolError))),
        };
        let Some(frame) = frame else {
            self.rest = Rest::Ended;
            return Poll::Ready(None);
        };
        let is_copied = match (&mut self.sent, frame.as_ref().ok().and_then(Frame::data_ref)) {
            (Some(sent), Some(data)) => sent.append(call, data).is_ok(),
            _ => false,
        };
        if !is_copied {
            self.sent = None;
        }
        Poll::Ready(Some(frame))
    }
}
