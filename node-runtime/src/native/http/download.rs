//! Reads the body of a response, without ever blocking.

use super::failure::Failure;
use wasip2::http::types::{IncomingBody, IncomingResponse};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, StreamError};

/// No more is taken from the host while this much is unread.
const MAX_UNREAD_BYTES: usize = 256 * 1024;

/// The body of a response. It gives its handles back as soon as the last byte has arrived, read or not.
pub struct Download {
    unread: Vec<u8>,
    state: State,
}

enum State {
    /// The stream is the body's child, so it comes first and is dropped first.
    Open {
        stream: InputStream,
        _body: IncomingBody,
    },
    Ended,
    Failed(Failure),
}

pub enum Chunk {
    Bytes(Vec<u8>),
    NotYet,
    End,
}

impl Download {
    pub fn new(response: &IncomingResponse) -> Self {
        let body = response.consume().expect("a response's body is taken once");
        let stream = body.stream().expect("a body's stream is taken once");
        Self { unread: Vec::new(), state: State::Open { stream, _body: body } }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open { .. })
    }

    pub fn subscribe(&self) -> Option<Pollable> {
        match &self.state {
            State::Open { stream, .. } => Some(stream.subscribe()),
            State::Ended | State::Failed(_) => None,
        }
    }

    /// Takes what has arrived from the host. Nothing may be waiting on the stream.
    pub fn read_ahead(&mut self) {
        while let State::Open { stream, .. } = &self.state
            && self.unread.len() < MAX_UNREAD_BYTES
        {
            match stream.read(MAX_UNREAD_BYTES as u64) {
                Ok(bytes) if bytes.is_empty() => return,
                Ok(bytes) if self.unread.is_empty() => self.unread = bytes,
                Ok(bytes) => self.unread.extend(bytes),
                Err(StreamError::Closed) => self.state = State::Ended,
                Err(StreamError::LastOperationFailed(fault)) => self.state = State::Failed(fault.into()),
            }
        }
    }

    pub fn read(&mut self) -> Result<Chunk, Failure> {
        self.read_ahead();
        if !self.unread.is_empty() {
            return Ok(Chunk::Bytes(std::mem::take(&mut self.unread)));
        }
        match &self.state {
            State::Open { .. } => Ok(Chunk::NotYet),
            State::Ended => Ok(Chunk::End),
            State::Failed(failure) => Err(failure.clone()),
        }
    }
}
