//! Unpacks a body. Some servers compress without being asked.

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;
use std::io::Read;
use toolbay_sdk::http::Response;

/// The most that a body may have, packed or unpacked.
pub const MAX_BODY_BYTES: u64 = 32 << 20;
/// A body can be packed several times over, and each layer takes time.
const MAX_LAYERS: usize = 3;
const GZIP_MARK: &[u8] = b"\x1f\x8b";
const ZSTD_MARK: &[u8] = b"\x28\xb5\x2f\xfd";

type Unpacker = fn(&[u8], &mut Vec<u8>) -> Result<(), String>;

/// Undoes what the `Content-Encoding` headers name. The error says why the body is refused.
pub fn unpack(response: &mut Response) -> Result<(), String> {
    let headers = response.headers.iter().filter(|(name, _)| name == "content-encoding");
    let layers: Vec<_> = headers.flat_map(|(_, codings)| codings.split(',')).filter_map(unpacker_of).collect();
    if layers.len() > MAX_LAYERS {
        return Err(format!("it is compressed more than {MAX_LAYERS} times over"));
    }
    for unpacker in layers.into_iter().rev() {
        if response.body.is_empty() {
            break;
        }
        let mut body = Vec::new();
        unpacker(&response.body, &mut body)?;
        response.body = body;
    }
    Ok(())
}

fn unpacker_of(coding: &str) -> Option<Unpacker> {
    match coding.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Some(unpack_gzip),
        "deflate" => Some(unpack_deflate),
        "br" => Some(unpack_brotli),
        "zstd" => Some(unpack_zstd),
        // Some servers name a charset in this header.
        _ => None,
    }
}

fn read_within_limit(coding: &str, reader: &mut dyn Read, body: &mut Vec<u8>) -> Result<(), String> {
    let room = MAX_BODY_BYTES + 1 - body.len() as u64;
    reader.take(room).read_to_end(body).map_err(|error| damaged(coding, &error))?;
    if body.len() as u64 > MAX_BODY_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BODY_BYTES >> 20));
    }
    Ok(())
}

fn damaged(coding: &str, error: &dyn std::fmt::Display) -> String {
    format!("it is not valid {coding}: {error}")
}

fn unpack_gzip(mut packed: &[u8], body: &mut Vec<u8>) -> Result<(), String> {
    loop {
        read_within_limit("gzip", &mut GzDecoder::new(&mut packed), body)?;
        // There may be several members, and stray bytes after the last.
        if !packed.starts_with(GZIP_MARK) {
            return Ok(());
        }
    }
}

/// The standard asks for zlib's wrapper, and some servers leave it out.
fn unpack_deflate(packed: &[u8], body: &mut Vec<u8>) -> Result<(), String> {
    let is_zlib_header = |header: &[u8; 2]| header[0] & 0x0f == 8 && u16::from_be_bytes(*header).is_multiple_of(31);
    if packed.first_chunk().is_some_and(is_zlib_header) {
        return read_within_limit("deflate", &mut ZlibDecoder::new(packed), body);
    }
    read_within_limit("deflate", &mut DeflateDecoder::new(packed), body)
}

fn unpack_brotli(packed: &[u8], body: &mut Vec<u8>) -> Result<(), String> {
    read_within_limit("brotli", &mut brotli_decompressor::Decompressor::new(packed, 32 << 10), body)
}

fn unpack_zstd(mut packed: &[u8], body: &mut Vec<u8>) -> Result<(), String> {
    loop {
        let mut frame = StreamingDecoder::new(&mut packed).map_err(|error| damaged("zstd", &error))?;
        read_within_limit("zstd", &mut frame, body)?;
        if !packed.starts_with(ZSTD_MARK) {
            return Ok(());
        }
    }
}
