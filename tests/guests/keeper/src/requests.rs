//! Requests that one call begins and a later one reads.

use std::cell::RefCell;
use std::collections::VecDeque;
use toolbay_sdk::{Error, Result};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, FutureIncomingResponse, OutgoingRequest, Scheme, http_error_code};
use wasip2::io::streams::StreamError;

thread_local! {
    static BEGUN: RefCell<VecDeque<FutureIncomingResponse>> = const { RefCell::new(VecDeque::new()) };
}

pub fn debug(error: impl std::fmt::Debug) -> Error {
    Error::new(format!("{error:?}"))
}

pub fn begin(authority: &str, path: &str) -> Result {
    let request = OutgoingRequest::new(Fields::new());
    request.set_scheme(Some(&Scheme::Http)).map_err(debug)?;
    request.set_authority(Some(authority)).map_err(debug)?;
    request.set_path_with_query(Some(path)).map_err(debug)?;
    let response = outgoing_handler::handle(request, None).map_err(debug)?;
    BEGUN.with_borrow_mut(|begun| begun.push_back(response));
    Ok(())
}

/// Gives the body of the earliest request that is left.
pub fn finish() -> Result<String> {
    let pending = BEGUN.with_borrow_mut(VecDeque::pop_front).ok_or("no request has begun")?;
    pending.subscribe().block();
    let response = pending.get().ok_or("it is not ready")?.map_err(debug)?.map_err(debug)?;
    let body = response.consume().map_err(debug)?;
    let stream = body.stream().map_err(debug)?;
    let mut bytes = Vec::new();
    loop {
        match stream.blocking_read(1 << 20) {
            Ok(piece) => bytes.extend(piece),
            Err(StreamError::Closed) => return Ok(String::from_utf8(bytes)?),
            Err(StreamError::LastOperationFailed(error)) => return Err(debug(http_error_code(&error))),
        }
    }
}
