//! Ways in which an instance makes the host hold memory for it, outside its own.

use crate::requests::debug;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use toolbay_sdk::Result;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

static CHECKSUM: AtomicU32 = AtomicU32::new(0);

/// Its frames are on the native stack alone. The work after the call keeps the compiler from making it a loop.
#[inline(never)]
pub fn descend(depth: u32) {
    if depth > 0 {
        descend(depth - 1);
        CHECKSUM.store(CHECKSUM.load(Relaxed).wrapping_mul(31) ^ depth, Relaxed);
    }
}

pub fn keep_headers() -> Result {
    std::mem::forget(Fields::from_list(&[("x-padding".into(), vec![b'x'; 60_000])]).map_err(debug)?);
    Ok(())
}

pub fn keep_long_method() -> Result {
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(&Method::Other("X".repeat(500_000))).map_err(debug)?;
    std::mem::forget(request);
    Ok(())
}

/// With an `authority` the request is begun, and otherwise it is never sent.
pub fn keep_request_body(authority: Option<&str>) -> Result {
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(&Method::Post).map_err(debug)?;
    request.set_scheme(Some(&Scheme::Http)).map_err(debug)?;
    request.set_authority(authority).map_err(debug)?;
    request.set_path_with_query(Some("/silent")).map_err(debug)?;
    let body = request.body().map_err(debug)?;
    let stream = body.write().map_err(debug)?;
    stream.check_write().map_err(debug)?;
    stream.write(&vec![1; 500_000]).map_err(debug)?;
    drop(stream);
    OutgoingBody::finish(body, None).map_err(debug)?;
    if authority.is_some() {
        std::mem::forget(outgoing_handler::handle(request, None).map_err(debug)?);
    } else {
        std::mem::forget(request);
    }
    Ok(())
}
