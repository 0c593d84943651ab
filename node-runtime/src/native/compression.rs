//! Deflate and Brotli, a step at a time, for `node:zlib`.
//!
//! Each step gives a bounded piece of output, so that JavaScript decides how much a small input may grow.

use super::text::with_bytes;
use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray, Value};
use std::cell::RefCell;

/// zlib's kinds of flush.
const NO_FLUSH: u32 = 0;
const FULL_FLUSH: u32 = 3;
const FINISH: u32 = 4;

enum Codec {
    Deflate(Compress),
    Inflate(Decompress),
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
}

struct Progress {
    read: usize,
    written: usize,
    has_ended: bool,
}

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("start", Function::new(context.clone(), start)?)?;
    exports.set("crc32", Function::new(context.clone(), crc32)?)
}

/// Makes the `Step` of `layer/zlib/codec.ts`. The caller has checked that the level and the window are in range.
fn start<'js>(context: Ctx<'js>, format: String, level: u32, window_bits: u8) -> Result<Function<'js>> {
    let level = Compression::new(level);
    let codec = RefCell::new(match format.as_str() {
        "gzip" => Codec::Deflate(Compress::new_gzip(level, window_bits)),
        "deflate" => Codec::Deflate(Compress::new_with_window_bits(level, true, window_bits)),
        "deflateRaw" => Codec::Deflate(Compress::new_with_window_bits(level, false, window_bits)),
        "gunzip" => Codec::Inflate(Decompress::new_gzip(window_bits)),
        "inflate" => Codec::Inflate(Decompress::new_with_window_bits(true, window_bits)),
        "inflateRaw" => Codec::Inflate(Decompress::new_with_window_bits(false, window_bits)),
        "brotliDecompress" => {
            let allocator = StandardAlloc::default();
            Codec::Brotli(Box::new(BrotliState::new_strict(allocator, allocator, allocator)))
        }
        other => return Err(Exception::throw_type(&context, &format!("there is no format {other}"))),
    });
    Function::new(context, move |context: Ctx<'js>, input: Value<'js>, flush: u32, capacity: usize| {
        let mut output = vec![0; capacity];
        let progress = with_bytes(&input, |input| codec.borrow_mut().step(input, &mut output, flush))?;
        let progress = progress.map_err(|message| Exception::throw_message(&context, &message))?;
        let output = TypedArray::<u8>::new_copy(context, &output[..progress.written])?;
        Result::Ok(List((output, progress.read, progress.has_ended)))
    })
}

impl Codec {
    fn step(&mut self, input: &[u8], output: &mut [u8], flush: u32) -> std::result::Result<Progress, String> {
        match self {
            Self::Deflate(state) => {
                let flush = match flush {
                    NO_FLUSH => FlushCompress::None,
                    FULL_FLUSH => FlushCompress::Full,
                    FINISH => FlushCompress::Finish,
                    _ => FlushCompress::Sync,
                };
                let before = (state.total_in(), state.total_out());
                let status = state.compress(input, output, flush).map_err(|error| error.to_string())?;
                Ok(Progress::between(before, (state.total_in(), state.total_out()), status))
            }
            Self::Inflate(state) => {
                let before = (state.total_in(), state.total_out());
                let status = state.decompress(input, output, FlushDecompress::None);
                let status = status.map_err(|error| error.message().unwrap_or("invalid compressed data").to_owned())?;
                Ok(Progress::between(before, (state.total_in(), state.total_out()), status))
            }
            Self::Brotli(state) => {
                let mut progress = Progress { read: 0, written: 0, has_ended: false };
                let result = BrotliDecompressStream(
                    &mut input.len(),
                    &mut progress.read,
                    input,
                    &mut output.len(),
                    &mut progress.written,
                    output,
                    &mut 0,
                    state,
                );
                match result {
                    BrotliResult::ResultFailure => return Err("Decompression failed".to_owned()),
                    BrotliResult::ResultSuccess => progress.has_ended = true,
                    BrotliResult::NeedsMoreInput | BrotliResult::NeedsMoreOutput => {}
                }
                Ok(progress)
            }
        }
    }
}

impl Progress {
    /// Each pair is the total of bytes read, and that of bytes written.
    fn between(before: (u64, u64), after: (u64, u64), status: Status) -> Self {
        Self {
            read: (after.0 - before.0) as usize,
            written: (after.1 - before.1) as usize,
            has_ended: status == Status::StreamEnd,
        }
    }
}

/// The result is a float because JavaScript would otherwise be given a negative number for half of all values.
fn crc32(data: Value, earlier: f64) -> Result<f64> {
    let mut hasher = crc32fast::Hasher::new_with_initial(earlier as u32);
    with_bytes(&data, |bytes| hasher.update(bytes))?;
    Ok(f64::from(hasher.finalize()))
}
