//! A guest's stdout and stderr, which go to the log a line at a time.

use crate::redact::Redactor;
use crate::terms::Terms;
use bytes::Bytes;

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
    pub fn write(&mut self, terms: &Terms, redactor: &Redactor, channel: Channel, bytes: Bytes) {
        let bytes = redactor.stream(&mut self.held[channel as usize], bytes);
        self.append(terms, channel, &bytes);
    }

    fn append(&mut self, terms: &Terms, channel: Channel, bytes: &[u8]) {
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
                self.log(terms, channel);
            }
        }
    }

    fn log(&mut self, terms: &Terms, channel: Channel) {
        let line = std::mem::take(&mut self.line[channel as usize]);
        let text = String::from_utf8_lossy(line.trim_ascii_end());
        if text.is_empty() {
            return;
        }
        let plugin = &terms.plugin;
        let tenant = &terms.share.tenant;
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

    pub fn finish(&mut self, terms: &Terms, redactor: &Redactor) {
        for channel in [Channel::Stdout, Channel::Stderr] {
            let rest = redactor.finish(&mut self.held[channel as usize]);
            self.append(terms, channel, &rest);
            self.log(terms, channel);
        }
    }

    pub fn forget_last_words(&mut self) {
        self.stderr_tail.clear();
    }

    pub fn last_words(&mut self, terms: &Terms, redactor: &Redactor) -> String {
        self.finish(terms, redactor);
        String::from_utf8_lossy(&self.stderr_tail).into_owned()
    }
}
