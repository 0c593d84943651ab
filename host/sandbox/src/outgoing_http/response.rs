//! Hands a response to the guest, without any secret that the server echoed.

use crate::call_context::CallContext;
use bytes::Bytes;
use futures_util::stream::try_unfold;
use http::Response;
use http::header::{self, HeaderMap, HeaderValue};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use std::sync::Arc;
use std::time::Duration;
use wasmtime_wasi_http::{Error, WasiBody};

pub(super) async fn within<T>(timeout: Option<Duration>, work: impl Future<Output = T>) -> Result<T, Error> {
    match timeout {
        Some(timeout) => tokio::time::timeout(timeout, work).await.map_err(|_| Error::ConnectionReadTimeout),
        None => Ok(work.await),
    }
}

/// `secrets` is the call's context, where the server is one that a secret may go to.
pub(super) fn guard(
    response: Response<Incoming>,
    secrets: Option<Arc<CallContext>>,
    timeout: Option<Duration>,
) -> Result<Response<WasiBody>, Error> {
    let (mut head, body) = response.into_parts();
    if let Some(call) = &secrets {
        let mut codings = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING]
            .into_iter()
            .flat_map(|name| head.headers.get_all(name));
        if codings.any(|coding| {
            !coding.as_bytes().eq_ignore_ascii_case(b"identity") && !coding.as_bytes().eq_ignore_ascii_case(b"chunked")
        }) {
            call.refuse(format!(
                "{} may not read a compressed response from a host that gets a secret",
                call.terms.plugin
            ));
            return Err(Error::HttpResponseContentCoding(None));
        }
        // Redaction can change any length but zero, which clients look for before they parse a body.
        if head.headers.get(header::CONTENT_LENGTH).is_some_and(|length| length != "0") {
            head.headers.remove(header::CONTENT_LENGTH);
        }
        head.headers = redact_headers(call, &head.headers);
    }
    let reader = Reader { body: Some(body), held: Vec::new(), trailers: None, secrets, timeout };
    let frames = try_unfold(reader, async |mut reader| Ok(reader.next().await?.map(|frame| (frame, reader))));
    Ok(Response::from_parts(head, StreamBody::new(frames).boxed_unsync()))
}

fn redact_headers(call: &CallContext, headers: &HeaderMap) -> HeaderMap {
    // Names arrive in lower case, which the redactor would not recognize.
    let values: Vec<_> =
        call.secrets.iter().flat_map(|secret| secret.latest().values()).map(str::to_lowercase).collect();
    let clean = headers.iter().filter(|(name, _)| !values.iter().any(|value| name.as_str().contains(value)));
    let redacted = clean.filter_map(|(name, value)| {
        Some((name.clone(), HeaderValue::try_from(call.redactor.bytes(value.as_bytes().into())).ok()?))
    });
    redacted.collect()
}

struct Reader {
    /// `None` once the data has ended.
    body: Option<Incoming>,
    held: Vec<u8>,
    trailers: Option<HeaderMap>,
    secrets: Option<Arc<CallContext>>,
    timeout: Option<Duration>,
}

impl Reader {
    async fn next(&mut self) -> Result<Option<Frame<Bytes>>, Error> {
        while let Some(body) = &mut self.body {
            let frame = within(self.timeout, body.frame()).await?.transpose()?;
            let Some(call) = &self.secrets else { return Ok(frame) };
            let data = match frame.map(Frame::into_data) {
                Some(Ok(data)) => call.redactor.stream(&mut self.held, data),
                last => {
                    self.body = None;
                    self.trailers = last.and_then(|frame| Some(redact_headers(call, frame.err()?.trailers_ref()?)));
                    call.redactor.finish(&mut self.held).into()
                }
            };
            if !data.is_empty() {
                return Ok(Some(Frame::data(data)));
            }
        }
        Ok(self.trailers.take().map(Frame::trailers))
    }
}
