//! Unpacks a page's drawing instructions within the limits.
//!
//! `hayro` unpacks without a limit, and gives what it can of a damaged stream without saying so. The usual filters are
//! therefore undone here.

use crate::error::Error;
use crate::limits::{MAX_PIECE_BYTES, MAX_UNPACKED_BYTES};
use flate2::bufread::ZlibDecoder;
use hayro_syntax::Filter;
use hayro_syntax::object::Stream;
use std::io::Read;

/// Each stream counts for at least this much, so that a file cannot have tiny ones drawn without end.
const MIN_COST: usize = 512;

#[derive(Default)]
pub struct Unpacker {
    unpacked_bytes: usize,
}

pub struct Unpacked {
    pub bytes: Vec<u8>,
    pub is_damaged: bool,
}

impl Unpacker {
    pub fn unpack(&mut self, stream: &Stream<'_>) -> Result<Unpacked, Error> {
        let unpacked = unpack(stream)?;
        if unpacked.bytes.len() > MAX_PIECE_BYTES {
            return Err(Error::PieceTooLarge);
        }
        self.unpacked_bytes += unpacked.bytes.len().max(MIN_COST);
        if self.unpacked_bytes > MAX_UNPACKED_BYTES {
            return Err(Error::UnpacksTooLarge);
        }
        Ok(unpacked)
    }
}

fn unpack(stream: &Stream<'_>) -> Result<Unpacked, Error> {
    let mut bytes = stream.raw_data().into_owned();
    for filter in stream.filters() {
        let undone = match filter {
            _ if bytes.trim_ascii().is_empty() => break,
            Filter::FlateDecode => inflate(&bytes)?,
            Filter::Ascii85Decode => from_ascii85(&bytes),
            _ => return Ok(unpack_leniently(stream)),
        };
        let Some(undone) = undone else { return Ok(Unpacked { is_damaged: true, ..unpack_leniently(stream) }) };
        bytes = undone;
    }
    if stream.dict().contains_key("DecodeParms") {
        return Ok(unpack_leniently(stream));
    }
    Ok(Unpacked { bytes, is_damaged: false })
}

fn unpack_leniently(stream: &Stream<'_>) -> Unpacked {
    match stream.decoded_data() {
        Ok(bytes) => Unpacked { bytes: bytes.into_owned(), is_damaged: false },
        Err(_) => Unpacked { bytes: Vec::new(), is_damaged: true },
    }
}

/// Gives `None` for damaged data.
fn inflate(packed: &[u8]) -> Result<Option<Vec<u8>>, Error> {
    let mut bytes = Vec::new();
    let outcome = ZlibDecoder::new(packed).take(MAX_PIECE_BYTES as u64 + 1).read_to_end(&mut bytes);
    if bytes.len() > MAX_PIECE_BYTES {
        return Err(Error::PieceTooLarge);
    }
    Ok(outcome.ok().map(|_| bytes))
}

/// Five characters stand for four bytes, `z` for four zeros, and `~` ends the data.
fn from_ascii85(text: &[u8]) -> Option<Vec<u8>> {
    let mut digits = Vec::with_capacity(text.len());
    for character in text.iter().take_while(|character| **character != b'~') {
        match character {
            b'z' => digits.extend([0; 5]),
            b'!'..=b'u' => digits.push(character - b'!'),
            _ if character.is_ascii_whitespace() => {}
            _ => return None,
        }
    }
    let mut bytes = Vec::with_capacity(digits.len());
    for group in digits.chunks(5) {
        // A short last group is filled up with the highest digit.
        let filled = group.iter().chain(&[84; 4]).take(5);
        let value = filled.fold(0, |value, digit| value * 85 + u64::from(*digit));
        bytes.extend(&u32::try_from(value).ok()?.to_be_bytes()[..group.len() - 1]);
    }
    Some(bytes)
}
