//! Turns a body's bytes into text. No byte ever becomes a replacement character.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, REPLACEMENT, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use toolbay_sdk::http::Response;

/// How far into a page its own declaration is looked for.
const DECLARATION_BYTES: usize = 64 << 10;
/// How much of a body a guess is based on, from its first byte that is not ASCII.
const GUESS_BYTES: usize = 64 << 10;

pub struct Text {
    pub content: String,
    /// What the reader should know about how the bytes were read.
    pub notes: Vec<String>,
}

pub fn is_utf_16(response: &Response) -> bool {
    let marked = Encoding::for_bom(&response.body).map(|(encoding, _)| encoding);
    marked.or_else(|| in_header(response)).is_some_and(|encoding| encoding == UTF_16LE || encoding == UTF_16BE)
}

/// The error says why the body is refused.
pub fn decode(response: &Response, is_html: bool) -> Result<Text, String> {
    let body = &response.body[..];
    if let Some((encoding, mark_length)) = Encoding::for_bom(body) {
        return Ok(Decoded::of(&body[mark_length..], encoding).into_text());
    }
    let header = in_header(response);
    let declared = header.or_else(|| in_page(body, is_html)).unwrap_or(UTF_8);
    if declared == REPLACEMENT {
        return Err(
            "its encoding is ISO-2022-KR, ISO-2022-CN or HZ, which cannot be read; look for a copy in UTF-8".into()
        );
    }
    let decoded = Decoded::of(body, declared);
    // Many servers call everything Latin-1, and hardly any text in another encoding is also valid UTF-8.
    let is_doubtful = declared == WINDOWS_1252 || decoded.invalid_sequences > 0;
    if is_doubtful && let Ok(content) = str::from_utf8(body) {
        return Ok(Text { content: content.into(), notes: Vec::new() });
    }
    if decoded.is_mostly_valid() {
        return Ok(decoded.into_text());
    }
    drop(decoded);

    // The header is wrong or absent. The page itself may know better.
    if let Some(encoding) = in_page(body, is_html) {
        let decoded = Decoded::of(body, encoding);
        if decoded.invalid_sequences == 0 {
            return Ok(decoded.into_text());
        }
    }
    let guessed = guess(response);
    let mut text = Decoded::of(body, guessed).into_text();
    text.notes.push(format!(
        "The text is not valid {}, so it was read as {}, which is a guess.",
        declared.name(),
        guessed.name()
    ));
    Ok(text)
}

fn in_header(response: &Response) -> Option<&'static Encoding> {
    named(&response.header("content-type")?.to_ascii_lowercase(), "charset")
}

fn in_page(body: &[u8], is_html: bool) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&body[..body.len().min(DECLARATION_BYTES)]).to_ascii_lowercase();
    let tags = |opening| start.split(opening).skip(1).filter_map(|rest| rest.split('>').next());
    let mut encoding = None;
    if is_html {
        encoding = tags("<meta").find_map(|tag| named(tag, "charset"));
    }
    if encoding.is_none() && start.starts_with("<?xml") {
        encoding = named(tags("<?xml").next()?, "encoding");
    }
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    encoding.map(|encoding| if encoding == UTF_16LE || encoding == UTF_16BE { UTF_8 } else { encoding })
}

/// From a `Content-Type` header or a tag, in lower case.
fn named(declaration: &str, key: &str) -> Option<&'static Encoding> {
    let value = declaration.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label = value.trim_start_matches([' ', '"', '\'']).split(['"', '\'', ';', ',', ' ', '/']).next()?;
    Encoding::for_label(label.as_bytes())
}

fn guess(response: &Response) -> &'static Encoding {
    let body = &response.body;
    let end = body.len().min(Encoding::ascii_valid_up_to(body) + GUESS_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&body[..end], end == body.len());
    let top_level_domain = response.url.domain().and_then(|domain| domain.rsplit('.').next());
    detector.guess(top_level_domain.map(str::as_bytes), Utf8Detection::Deny)
}

/// Text in which each byte that is not valid in the encoding is written like `\xE9`.
struct Decoded {
    content: String,
    encoding: &'static Encoding,
    invalid_sequences: usize,
}

impl Decoded {
    fn of(bytes: &[u8], encoding: &'static Encoding) -> Self {
        let mut decoder = encoding.new_decoder_without_bom_handling();
        let mut decoded = Self { content: String::with_capacity(bytes.len()), encoding, invalid_sequences: 0 };
        // The decoder prepares all the room that it is given at each call, so it gets little.
        let mut piece = String::with_capacity(16 << 10);
        let mut position = 0;
        loop {
            let (result, read) = decoder.decode_to_string_without_replacement(&bytes[position..], &mut piece, true);
            position += read;
            decoded.content.push_str(&piece);
            piece.clear();
            match result {
                DecoderResult::InputEmpty => return decoded,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(length, read_beyond) => {
                    let end = position - usize::from(read_beyond);
                    decoded.push_invalid(&bytes[end - usize::from(length)..end]);
                }
            }
        }
    }

    fn push_invalid(&mut self, sequence: &[u8]) {
        self.invalid_sequences += 1;
        for byte in sequence {
            self.content.push_str(&format!("\\x{byte:02X}"));
        }
    }

    /// Whether the encoding is the right one, with at most some damage, such as a character that was cut in half.
    fn is_mostly_valid(&self) -> bool {
        let beyond_ascii = self.content.chars().filter(|character| !character.is_ascii());
        beyond_ascii.take(self.invalid_sequences).count() == self.invalid_sequences
    }

    fn into_text(self) -> Text {
        let mut notes = Vec::new();
        if self.invalid_sequences > 0 {
            notes.push(format!("Bytes that are not valid {} are written like \\xE9.", self.encoding.name()));
        }
        Text { content: self.content, notes }
    }
}
