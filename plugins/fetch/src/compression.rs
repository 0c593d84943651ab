//! Unpacks a body. Some servers compress without being asked.

use flate2::bufread::GzDecoder;
use std::io::Read;

/// The most that a body may have, packed or unpacked.
pub const MAX_BODY_BYTES: u64 = 32 << 20;

/// `coding` is the `Content-Encoding` header. The error says why the body is refused.
pub fn unpack(body: Vec<u8>, coding: &str) -> Result<Vec<u8>, String> {
    match coding.to_lowercase().as_str() {
        "gzip" | "x-gzip" if !body.is_empty() => gunzip(&body),
        coding @ ("br" | "deflate" | "zstd") => Err(format!("it is compressed with {coding}")),
        // Some servers name a charset in this header.
        _ => Ok(body),
    }
}

fn gunzip(mut packed: &[u8]) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    loop {
        let room = MAX_BODY_BYTES + 1 - body.len() as u64;
        GzDecoder::new(&mut packed).take(room).read_to_end(&mut body).map_err(|error| error.to_string())?;
        if body.len() as u64 > MAX_BODY_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_BODY_BYTES >> 20));
        }
        // There may be several members, and stray bytes after the last.
        if !packed.starts_with(b"\x1f\x8b") {
            return Ok(body);
        }
    }
}
