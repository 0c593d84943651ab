//! Reads the body of a response as it arrives: a stream of events, or one document.

use super::transfer::Head;
use crate::failure::Failure;
use flate2::write::{GzDecoder, ZlibDecoder};
use sse_core::{SseDecoder, SseEvent};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::Duration;

const MAX_MESSAGE: NonZeroUsize = NonZeroUsize::new(32 << 20).expect("it is not zero");

pub enum Event {
    /// One JSON-RPC message, or a batch of them.
    Message(Vec<u8>),
    /// Where an HTTP+SSE server takes messages.
    Endpoint(String),
}

/// What the bytes have meant so far, once they are decompressed.
pub struct Content {
    is_event_stream: bool,
    decoder: SseDecoder,
    pub events: Vec<Event>,
    /// The whole body, unless it is an event stream.
    pub document: Vec<u8>,
    /// How long the server wants a client to wait before it resumes the stream.
    pub retry: Option<Duration>,
}

pub enum Body {
    Plain(Content),
    Gzip(GzDecoder<Content>),
    Deflate(ZlibDecoder<Content>),
}

impl Content {
    pub fn last_event_id(&self) -> Option<&str> {
        self.decoder.last_event_id().map(|id| &**id).filter(|id| !id.is_empty())
    }
}

impl Write for Content {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let too_long = || io::Error::other(format!("a message is longer than {} MiB", MAX_MESSAGE.get() >> 20));
        if !self.is_event_stream {
            if self.document.len() + bytes.len() > MAX_MESSAGE.get() {
                return Err(too_long());
            }
            self.document.extend_from_slice(bytes);
            return Ok(bytes.len());
        }
        let mut rest = bytes;
        while let Some(event) = self.decoder.next(&mut rest) {
            match event.map_err(|_| too_long())? {
                SseEvent::Retry(milliseconds) => self.retry = Some(Duration::from_millis(milliseconds.into())),
                SseEvent::Message(message) if message.data.is_empty() => {}
                SseEvent::Message(message) => match &*message.event {
                    "message" => self.events.push(Event::Message(message.data.into_bytes())),
                    "endpoint" => self.events.push(Event::Endpoint(message.data)),
                    _ => {}
                },
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Body {
    pub fn new(head: &Head) -> Result<Self, Failure> {
        let content = Content {
            is_event_stream: head.is_success() && head.is_event_stream(),
            decoder: SseDecoder::with_limit(MAX_MESSAGE),
            events: Vec::new(),
            document: Vec::new(),
            retry: None,
        };
        // No compression is asked for, and some servers use it all the same.
        match head.header("content-encoding").unwrap_or_default().to_ascii_lowercase().as_str() {
            "" | "identity" => Ok(Self::Plain(content)),
            "gzip" | "x-gzip" => Ok(Self::Gzip(GzDecoder::new(content))),
            "deflate" => Ok(Self::Deflate(ZlibDecoder::new(content))),
            other => Err(Failure::Unusable(format!(
                "the server's answer ({}) is compressed with {other:?}, which it was not offered",
                head.status
            ))),
        }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let writer: &mut dyn Write = match self {
            Self::Plain(content) => content,
            Self::Gzip(decoder) => decoder,
            Self::Deflate(decoder) => decoder,
        };
        let written = writer.write_all(bytes).and_then(|()| writer.flush());
        written.map_err(|error| Failure::Unusable(format!("the server's answer cannot be read: {error}")))
    }

    pub fn content(&mut self) -> &mut Content {
        match self {
            Self::Plain(content) => content,
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
        }
    }
}
