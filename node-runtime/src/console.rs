//! The instance's own stdout and stderr, which go to the host's log.

use wasip2::cli::{stderr, stdout};

/// WASI takes no more than this in one blocking write.
const MAX_WRITE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub enum Channel {
    Stdout,
    Stderr,
}

/// The standard library would keep the stream's handle, which means nothing in a copy of the instance.
pub fn write(channel: Channel, bytes: &[u8]) {
    let stream = match channel {
        Channel::Stdout => stdout::get_stdout(),
        Channel::Stderr => stderr::get_stderr(),
    };
    for chunk in bytes.chunks(MAX_WRITE_BYTES) {
        let _the_host_takes_everything = stream.blocking_write_and_flush(chunk);
    }
}
