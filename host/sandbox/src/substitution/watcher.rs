//! Looks for placeholders in a body as it streams past. It never holds back a chunk that has none.

use super::buffer::{Buffer, MAX_BODY, Overflow};
use super::fields::{Format, OTHER_BODY, fill_body};
use super::findings::{Findings, Spot};
use super::placeholders;
use crate::call_context::CallContext;
use bytes::Bytes;
use futures_util::stream::try_unfold;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use wasmtime_wasi_http::{Error, WasiBody};

pub(super) const NO_MEMORY: &str = "too little memory is left to look into the body for its secret; try again";
const LARGE_BODY: &str = "a body of more than 1 MiB";

/// The body fails before its end if it carries a placeholder to that secret's host, so the request never completes.
pub(super) fn watch(
    call: &Arc<CallContext>,
    findings: Findings,
    body: WasiBody,
    format: Option<Format>,
    length: Option<usize>,
) -> WasiBody {
    let copy = match format {
        None => KeptCopy::NoFields,
        Some(_) if length.is_some_and(|bytes| bytes > MAX_BODY) => KeptCopy::Dropped(Overflow::TooLarge),
        Some(format) => KeptCopy::Whole(Buffer::default(), format),
    };
    let watcher = Watcher {
        body,
        call: Arc::downgrade(call),
        findings,
        bytes_left: length,
        copy,
        tail: Vec::new(),
        seen: BTreeSet::new(),
    };
    let frames = try_unfold(watcher, async |mut watcher| Ok(watcher.next().await?.map(|frame| (frame, watcher))));
    StreamBody::new(frames).boxed_unsync()
}

struct Watcher {
    body: WasiBody,
    /// A connection may keep the body for longer than the call, whose permits it must not hold.
    call: Weak<CallContext>,
    findings: Findings,
    bytes_left: Option<usize>,
    copy: KeptCopy,
    /// The end of what has passed, in which a placeholder may have begun.
    tail: Vec<u8>,
    /// The secrets whose placeholders have been seen, and not yet reported.
    seen: BTreeSet<usize>,
}

/// What has passed so far, which is kept only so that a denial can name the field.
enum KeptCopy {
    Whole(Buffer, Format),
    NoFields,
    Dropped(Overflow),
}

impl Watcher {
    async fn next(&mut self) -> Result<Option<Frame<Bytes>>, Error> {
        let mut is_refused = false;
        loop {
            let frame = self.body.frame().await.transpose()?;
            let Some(call) = self.call.upgrade() else {
                return if is_refused { Err(Error::HttpRequestDenied) } else { Ok(frame) };
            };
            let data = frame.as_ref().and_then(Frame::data_ref);
            if let Some(data) = data {
                self.search(&call, data);
                self.keep(&call, data);
            }
            if self.seen.is_empty() {
                return Ok(frame);
            }

            is_refused = self.seen.iter().any(|secret| self.findings.is_host_of(&call.secrets[*secret]));
            let is_last = data.is_none() || self.bytes_left == Some(0);
            if is_last || !matches!(self.copy, KeptCopy::Whole(..)) {
                self.report(&call)?;
                return if is_refused { Err(Error::HttpRequestDenied) } else { Ok(frame) };
            }
            // The rest of a refused body is read and not sent, since only the whole can be taken apart.
            if !is_refused {
                return Ok(frame);
            }
        }
    }

    fn search(&mut self, call: &CallContext, chunk: &[u8]) {
        let overlap = placeholders::longest_spelling(&call.secrets);
        self.tail.extend_from_slice(&chunk[..overlap.min(chunk.len())]);
        self.seen.extend(placeholders::find(&self.tail, &call.secrets).map(|found| found.secret));
        if chunk.len() > overlap {
            self.seen.extend(placeholders::find(chunk, &call.secrets).map(|found| found.secret));
            self.tail.clear();
            self.tail.extend_from_slice(&chunk[chunk.len() - overlap..]);
        } else {
            self.tail.drain(..self.tail.len().saturating_sub(overlap));
        }
    }

    fn keep(&mut self, call: &CallContext, chunk: &[u8]) {
        self.bytes_left = self.bytes_left.map(|bytes| bytes.saturating_sub(chunk.len()));
        if let KeptCopy::Whole(buffer, _) = &mut self.copy
            && let Err(overflow) = buffer.append(call, chunk)
        {
            self.copy = KeptCopy::Dropped(overflow);
        }
    }

    fn report(&mut self, call: &CallContext) -> Result<(), Error> {
        let seen = std::mem::take(&mut self.seen);
        let part = match &self.copy {
            KeptCopy::Whole(buffer, format) => {
                // A body with a granted field streams only if there was no memory to read it first.
                if fill_body(call, &mut self.findings, buffer.as_ref(), Some(format)).is_some() {
                    self.findings.fail(NO_MEMORY.into());
                }
                return self.findings.report(call);
            }
            KeptCopy::NoFields => OTHER_BODY,
            KeptCopy::Dropped(Overflow::TooLarge) => LARGE_BODY,
            KeptCopy::Dropped(Overflow::NoMemory) => {
                if seen.iter().any(|secret| self.findings.is_host_of(&call.secrets[*secret])) {
                    self.findings.fail(NO_MEMORY.into());
                }
                return self.findings.report(call);
            }
        };
        for secret in seen {
            self.findings.note(call, secret, &Spot::Elsewhere(part));
        }
        self.findings.report(call)
    }
}
