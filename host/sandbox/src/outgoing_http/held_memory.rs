//! The memory that the host holds for a guest's requests and responses.

use http::{HeaderMap, Request};
use hyper::body::Body;
use std::any::Any;
use wasmtime_wasi_http::p2::bindings::http::types::Method;
use wasmtime_wasi_http::p2::types::{HostIncomingResponse, HostOutgoingRequest};
use wasmtime_wasi_http::{FieldMap, WasiBody};

/// Wasmtime takes two writes of 1 MiB for a body that nothing reads yet, and does not say how much it has.
const BODY_BUFFER: usize = 2 << 20;
/// What a map of headers needs for each that it has room for, beside the text.
const HEADER_OVERHEAD: usize = 128;

pub(super) fn held_by_headers(headers: &HeaderMap) -> usize {
    let text: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    text + headers.capacity() * HEADER_OVERHEAD
}

/// The most that a request holds until it is answered.
pub(super) fn held_by_request(request: &Request<WasiBody>) -> usize {
    let path = request.uri().path_and_query().map_or(0, |path| path.as_str().len());
    let body = if request.body().is_end_stream() { 0 } else { BODY_BUFFER };
    request.method().as_str().len() + path + held_by_headers(request.headers()) + body
}

/// It gives zero for a handle of any other kind than these.
pub(crate) fn held_by_handle(resource: &dyn Any) -> usize {
    if let Some(headers) = resource.downcast_ref::<FieldMap>() {
        return held_by_headers(headers);
    }
    if let Some(response) = resource.downcast_ref::<HostIncomingResponse>() {
        return held_by_headers(&response.headers);
    }
    let Some(request) = resource.downcast_ref::<HostOutgoingRequest>() else { return 0 };
    let method = if let Method::Other(name) = &request.method { name.len() } else { 0 };
    let address: usize = request.authority.iter().chain(&request.path_with_query).map(String::len).sum();
    let body = if request.body.is_some() { BODY_BUFFER } else { 0 };
    method + address + held_by_headers(&request.headers) + body
}
