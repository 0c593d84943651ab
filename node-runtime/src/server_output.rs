//! The server's stdout, on which each line is a message.

use std::cell::RefCell;
use std::collections::VecDeque;

#[derive(Default)]
struct Output {
    lines: VecDeque<Vec<u8>>,
    unfinished_line: Vec<u8>,
}

thread_local! {
    static OUTPUT: RefCell<Output> = RefCell::default();
}

pub fn write(mut bytes: &[u8]) {
    OUTPUT.with_borrow_mut(|output| {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            let mut line = std::mem::take(&mut output.unfinished_line);
            line.extend_from_slice(&bytes[..end]);
            output.lines.push_back(line);
            bytes = &bytes[end + 1..];
        }
        output.unfinished_line.extend_from_slice(bytes);
    });
}

pub fn next_line() -> Option<Vec<u8>> {
    OUTPUT.with_borrow_mut(|output| output.lines.pop_front())
}
