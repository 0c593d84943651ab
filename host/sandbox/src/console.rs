//! A guest's stdout and stderr, which go to the log a line at a time.

use crate::trace::Trace;
use bytes::Bytes;
use std::sync::Arc;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

const MAX_LINES: usize = 200;
const MAX_LINE: usize = 2 << 10;
const LAST_WORDS: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Channel {
    Stdout,
    Stderr,
}

#[derive(Default)]
pub(crate) struct Console {
    /// For each channel, bytes that may be the start of a secret.
    held: [Vec<u8>; 2],
    /// For each channel, the line so far.
    line: [Vec<u8>; 2],
    stderr_tail: Vec<u8>,
    lines_logged: usize,
}

impl Console {
    fn write(&mut self, trace: &Trace, channel: Channel, bytes: Bytes) {
        let bytes = trace.redactor.stream(&mut self.held[channel as usize], bytes);
        self.append(trace, channel, &bytes);
    }

    fn append(&mut self, trace: &Trace, channel: Channel, bytes: &[u8]) {
        if channel == Channel::Stderr {
            self.stderr_tail.extend(&bytes[bytes.len().saturating_sub(LAST_WORDS)..]);
            self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(LAST_WORDS));
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.lines_logged > MAX_LINES {
                return;
            }
            let line = &mut self.line[channel as usize];
            line.extend(&piece[..piece.len().min(MAX_LINE - line.len())]);
            if piece.ends_with(b"\n") {
                self.log(trace, channel);
            }
        }
    }

    fn log(&mut self, trace: &Trace, channel: Channel) {
        let line = std::mem::take(&mut self.line[channel as usize]);
        let text = String::from_utf8_lossy(line.trim_ascii_end());
        if text.is_empty() {
            return;
        }
        let (plugin, tenant) = (&trace.binding.terms.plugin, &trace.binding.terms.share.tenant);
        self.lines_logged += 1;
        match channel {
            _ if self.lines_logged > MAX_LINES + 1 => {}
            _ if self.lines_logged > MAX_LINES => {
                tracing::warn!(plugin, tenant, "dropped this call's output after {MAX_LINES} lines")
            }
            Channel::Stdout => tracing::info!(plugin, tenant, text = &*text, "stdout"),
            Channel::Stderr => tracing::info!(plugin, tenant, text = &*text, "stderr"),
        }
    }

    pub fn finish(&mut self, trace: &Trace) {
        for channel in [Channel::Stdout, Channel::Stderr] {
            let rest = trace.redactor.finish(&mut self.held[channel as usize]);
            self.append(trace, channel, &rest);
            self.log(trace, channel);
        }
    }

    pub fn last_words(&mut self, trace: &Trace) -> String {
        self.finish(trace);
        String::from_utf8_lossy(&self.stderr_tail).into_owned()
    }
}

/// Never full and never failing: the console drops what it has no room for.
#[derive(Clone)]
pub(crate) struct Sink(pub Arc<Trace>, pub Channel);

impl IsTerminal for Sink {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Sink {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    // Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Sink {
    async fn ready(&mut self) {}
}

impl OutputStream for Sink {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.console.lock().write(&self.0, self.1, bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}
