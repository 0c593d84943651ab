//! Ends a connection cleanly when a request is answered before all of its body has been read.
//!
//! Left alone, hyper closes such a connection without saying so. The client's next request is then lost,
//! and a client that is still writing gets a reset in place of the answer.

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use http::header::CONNECTION;
use http::{HeaderValue, Request};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, Incoming, SizeHint};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::sync::oneshot;

/// How long the rest of the body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// A body that goes back to its lender if it is dropped before its end.
struct Lent(Option<(Incoming, oneshot::Sender<Incoming>)>);

pub fn guard<F: Future<Output = Response>>(
    request: Request<Incoming>,
    handle: impl FnOnce(Request<Body>) -> F,
) -> impl Future<Output = Response> {
    let (lender, mut returned) = oneshot::channel();
    handle(request.map(|body| Body::new(Lent(Some((body, lender)))))).map(move |mut response| {
        if let Ok(rest) = returned.try_recv() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            tokio::spawn(tokio::time::timeout(LINGER, rest.into_data_stream().for_each(async |_| ())));
        }
        response
    })
}

impl hyper::body::Body for Lent {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some((body, _)) = &mut self.0 else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        if frame.is_none() {
            self.0 = None;
        }
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or(SizeHint::with_exact(0), |(body, _)| body.size_hint())
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some((body, lender)) = self.0.take().filter(|(body, _)| !body.is_end_stream()) {
            let _ = lender.send(body);
        }
    }
}
