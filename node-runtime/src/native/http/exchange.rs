//! One request and its response, with every handle that they hold.

use super::download::{Chunk, Download};
use super::failure::Failure;
use super::request::RequestHead;
use crate::waiting;
use rquickjs::{Ctx, Function};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{FutureIncomingResponse, OutgoingBody};
use wasip2::io::streams::{OutputStream, StreamError};

/// The host traps if a resource is dropped while a pollable of it exists. So each wait is recorded here, and is
/// ended before its resource is touched. A wait's callback keeps the exchange alive, so none is left at a drop.
#[derive(Default)]
pub struct Exchange {
    upload: Option<Upload>,
    pending_response: Option<FutureIncomingResponse>,
    download: Option<Download>,
    write_wait: Option<u64>,
    read_wait: Option<u64>,
}

/// The stream is the body's child, so it comes first and is dropped first.
struct Upload {
    stream: OutputStream,
    body: OutgoingBody,
}

pub struct ResponseHead {
    pub status: u16,
    /// Names and values in turn.
    pub headers: Vec<String>,
}

impl Exchange {
    pub fn start(head: &RequestHead) -> Result<Self, Failure> {
        let request = head.to_request()?;
        let mut upload = None;
        if head.has_body {
            let body = request.body().map_err(|()| Failure::new("EINVAL", "Content-Length is not valid"))?;
            let stream = body.write().expect("a body's stream is taken once");
            upload = Some(Upload { stream, body });
        }
        let pending_response = Some(outgoing_handler::handle(request, None)?);
        Ok(Self { upload, pending_response, ..Self::default() })
    }

    /// Gives the number of bytes that were taken. Once the server has stopped reading, that is all of them, and the
    /// response tells what happened.
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize, Failure> {
        end_wait(&mut self.write_wait);
        let Some(Upload { stream, .. }) = &self.upload else { return Ok(bytes.len()) };
        let written = stream.check_write().and_then(|room| {
            let count = room.min(bytes.len() as u64) as usize;
            stream.write(&bytes[..count]).map(|()| count)
        });
        match written {
            Ok(count) => Ok(count),
            Err(StreamError::Closed) => {
                self.upload = None;
                Ok(bytes.len())
            }
            Err(StreamError::LastOperationFailed(fault)) => Err(fault.into()),
        }
    }

    pub fn finish_upload(&mut self) -> Result<(), Failure> {
        end_wait(&mut self.write_wait);
        let Some(Upload { stream, body }) = self.upload.take() else { return Ok(()) };
        drop(stream);
        Ok(OutgoingBody::finish(body, None)?)
    }

    /// Gives nothing until the response has begun.
    pub fn take_response(&mut self) -> Result<Option<ResponseHead>, Failure> {
        end_wait(&mut self.read_wait);
        let Some(Ok(outcome)) = self.pending_response.as_ref().and_then(FutureIncomingResponse::get) else {
            return Ok(None);
        };
        self.pending_response = None;
        let response = outcome?;
        let mut headers = Vec::new();
        for (name, value) in response.headers().entries() {
            headers.push(name);
            headers.push(value.into_iter().map(char::from).collect());
        }
        let mut download = Download::new(&response);
        download.read_ahead();
        self.download = Some(download);
        Ok(Some(ResponseHead { status: response.status(), headers }))
    }

    pub fn read(&mut self) -> Result<Chunk, Failure> {
        end_wait(&mut self.read_wait);
        self.download.as_mut().map_or(Ok(Chunk::End), Download::read)
    }

    /// Calls back once, when `write` would take more.
    pub fn when_writable<'js>(&mut self, context: &Ctx<'js>, callback: Function<'js>) {
        end_wait(&mut self.write_wait);
        if let Some(upload) = &self.upload {
            self.write_wait = Some(waiting::when_ready(context, upload.stream.subscribe(), callback));
        }
    }

    /// Calls back once, when the response has begun or more of its body has come.
    pub fn when_readable<'js>(&mut self, context: &Ctx<'js>, callback: Function<'js>) {
        end_wait(&mut self.read_wait);
        let pollable = match &self.pending_response {
            Some(response) => Some(response.subscribe()),
            None => self.download.as_ref().and_then(Download::subscribe),
        };
        self.read_wait = pollable.map(|pollable| waiting::when_ready(context, pollable, callback));
    }

    /// Gives back every handle, which breaks off whatever has not ended.
    pub fn close(&mut self) {
        end_wait(&mut self.write_wait);
        end_wait(&mut self.read_wait);
        *self = Self::default();
    }

    pub fn has_handles(&self) -> bool {
        self.upload.is_some()
            || self.pending_response.is_some()
            || self.download.as_ref().is_some_and(Download::is_open)
    }

    /// Whether a body is on its way that nobody is waiting for.
    pub fn is_unattended(&self) -> bool {
        self.read_wait.is_none() && self.download.as_ref().is_some_and(Download::is_open)
    }

    pub fn read_ahead_if_unattended(&mut self) {
        if self.read_wait.is_none()
            && let Some(download) = &mut self.download
        {
            download.read_ahead();
        }
    }
}

fn end_wait(wait: &mut Option<u64>) {
    if let Some(id) = wait.take() {
        waiting::cancel(id);
    }
}
