//! Between strings and bytes, for `Buffer`, `TextEncoder` and `TextDecoder`.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::{CoderResult, Decoder, DecoderResult, Encoding};
use rquickjs::{ArrayBuffer, Coerced, Ctx, Exception, FromJs, Function, Object, Result, TypedArray, Value};
use std::borrow::Cow;
use std::cell::RefCell;

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("encodeUtf8", Function::new(context.clone(), encode_utf8)?)?;
    exports.set("decodeUtf8", Function::new(context.clone(), decode_utf8)?)?;
    exports.set("decodeLatin1", Function::new(context.clone(), decode_latin1)?)?;
    exports.set("fromBase64", Function::new(context.clone(), from_base64)?)?;
    exports.set("utf8Length", Function::new(context.clone(), |text: Value| with_bytes(&text, <[u8]>::len))?)?;
    exports.set("indexOf", Function::new(context.clone(), index_of)?)?;
    exports.set("encodingName", Function::new(context.clone(), encoding_name)?)?;
    exports.set("makeDecoder", Function::new(context.clone(), make_decoder)?)
}

/// Lends the bytes of a `Uint8Array`, or a string's in UTF-8. `work` must not run JavaScript.
pub fn with_bytes<T>(data: &Value, work: impl FnOnce(&[u8]) -> T) -> Result<T> {
    if let Some(text) = data.as_string() {
        return Ok(work(&without_surrogates(text.clone().to_cstring()?.as_bytes())));
    }
    let array = TypedArray::<u8>::from_value(data.clone())?;
    // SAFETY: No JavaScript runs, and so nothing detaches or resizes the array, while its bytes are lent.
    Ok(work(unsafe { array.as_bytes() }.unwrap_or_default()))
}

/// Any value as a string, in which half of a surrogate pair has become U+FFFD.
pub struct Text(pub String);

impl<'js> FromJs<'js> for Text {
    fn from_js(context: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let text = Coerced::<rquickjs::String>::from_js(context, value)?.0.to_cstring()?;
        Ok(Self(String::from_utf8(without_surrogates(text.as_bytes()).into_owned())?))
    }
}

/// QuickJS writes half of a surrogate pair as three bytes that are not UTF-8. U+FFFD has three bytes too.
fn without_surrogates(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(bytes);
    for position in memchr::memchr_iter(0xed, bytes) {
        if bytes[position + 1] >= 0xa0 {
            mended.to_mut()[position..position + 3].copy_from_slice("\u{fffd}".as_bytes());
        }
    }
    mended
}

fn encode_utf8<'js>(context: Ctx<'js>, text: Value<'js>) -> Result<ArrayBuffer<'js>> {
    with_bytes(&text, |bytes| ArrayBuffer::new_copy(context, bytes))?
}

fn decode_utf8<'js>(context: Ctx<'js>, data: Value<'js>) -> Result<rquickjs::String<'js>> {
    with_bytes(&data, |bytes| {
        rquickjs::String::from_str(context, &encoding_rs::UTF_8.decode_without_bom_handling(bytes).0)
    })?
}

fn decode_latin1(data: Value) -> Result<String> {
    with_bytes(&data, |bytes| encoding_rs::mem::decode_latin1(bytes).into_owned())
}

/// As Node does, it takes either alphabet, passes over other characters, and stops at the padding.
fn from_base64<'js>(context: Ctx<'js>, text: Value<'js>) -> Result<ArrayBuffer<'js>> {
    let mut symbols = with_bytes(&text, |text| {
        let mut symbols = Vec::with_capacity(text.len());
        for &byte in text {
            match byte {
                b'=' => break,
                b'-' | b'+' => symbols.push(b'+'),
                b'_' | b'/' => symbols.push(b'/'),
                _ if byte.is_ascii_alphanumeric() => symbols.push(byte),
                _ => {}
            }
        }
        symbols
    })?;
    if symbols.len() % 4 == 1 {
        symbols.pop();
    }
    ArrayBuffer::new_copy(context, LENIENT_BASE64.decode(symbols).expect("only whole bytes of Base64 are left"))
}

fn index_of(data: Value, wanted: Value) -> Result<Option<usize>> {
    with_bytes(&data, |data| with_bytes(&wanted, |wanted| memchr::memmem::find(data, wanted)))?
}

fn encoding_name(label: String) -> Option<String> {
    Encoding::for_label_no_replacement(label.as_bytes()).map(|encoding| encoding.name().to_lowercase())
}

/// Makes a function that decodes one stream, piece by piece. It gives `undefined` for bad bytes if `is_fatal`.
fn make_decoder<'js>(context: Ctx<'js>, label: String, keeps_bom: bool, is_fatal: bool) -> Result<Function<'js>> {
    let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| Exception::throw_range(&context, &label))?;
    let decoder =
        if keeps_bom { encoding.new_decoder_without_bom_handling() } else { encoding.new_decoder_with_bom_removal() };
    let decoder = RefCell::new(decoder);
    Function::new(context, move |data: Value, is_last: bool| {
        with_bytes(&data, |bytes| decode_piece(&mut decoder.borrow_mut(), bytes, is_last, is_fatal))
    })
}

fn decode_piece(decoder: &mut Decoder, bytes: &[u8], is_last: bool, is_fatal: bool) -> Option<String> {
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
    let is_whole = if is_fatal {
        decoder.decode_to_string_without_replacement(bytes, &mut text, is_last).0 == DecoderResult::InputEmpty
    } else {
        decoder.decode_to_string(bytes, &mut text, is_last).0 == CoderResult::InputEmpty
    };
    is_whole.then_some(text)
}
