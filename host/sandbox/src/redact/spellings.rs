//! The ways in which a server or a plugin may write a secret back.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir};

/// A shorter piece of Base64 would match by chance.
const MIN_ENCODED: usize = 8;

/// A pattern that matches every spelling of `value`.
pub(super) fn pattern(value: &str) -> Hir {
    let mut choices = Vec::new();
    for form in forms(value) {
        // Encoders differ in which characters they escape, so each character may be written in any of its ways.
        choices.push(Hir::concat(form.chars().map(character_pattern).collect()));
    }
    Hir::alternation(choices)
}

fn character_pattern(character: char) -> Hir {
    let mut choices = vec![Hir::literal(character.to_string().into_bytes())];
    for escape in escapes(character) {
        choices.push(Hir::concat(escape.bytes().map(in_either_case).collect()));
    }
    Hir::alternation(choices)
}

fn in_either_case(byte: u8) -> Hir {
    let cases = [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()];
    Hir::class(Class::Bytes(ClassBytes::new(cases.map(|case| ClassBytesRange::new(case, case)))))
}

/// How JSON, a URL and HTML can write a character. None of them escapes a letter or a digit.
///
/// The host escapes a value for a URL or for JSON, and a server that quotes the request escapes that once more.
fn escapes(c: char) -> Vec<String> {
    if c.is_ascii_alphanumeric() {
        return Vec::new();
    }
    let short: &[&str] = match c {
        ' ' => &["+"],
        '"' => &["\\\"", r#"\\\""#, "&quot;"],
        '\'' => &["&apos;", "&#039;"],
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        '/' => &["\\/"],
        '\\' => &[r"\\", r"\\\\"],
        '\n' => &[r"\n", r"\\n"],
        '\r' => &[r"\r", r"\\r"],
        '\t' => &[r"\t", r"\\t"],
        _ => &[],
    };
    let json = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let url: String = c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02x}")).collect();
    let url_in_url = url.replace('%', "%25");
    let numbered = [json, url, url_in_url, format!("&#{};", u32::from(c)), format!("&#x{:x};", u32::from(c))];
    short.iter().copied().map(String::from).chain(numbered).collect()
}

/// The value, and the pieces of Base64 that it leaves wherever it falls, as in a Basic header.
fn forms(value: &str) -> Vec<String> {
    let mut forms = vec![value.to_owned()];
    for offset in 0..3 {
        for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            // Only these characters depend on the value alone, and not on its neighbours.
            let own = (offset * 8_usize).div_ceil(6)..(offset + value.len()) * 8 / 6;
            let encoded = engine.encode([&[0; 2][..offset], value.as_bytes()].concat());
            forms.extend(encoded.get(own).filter(|own| own.len() >= MIN_ENCODED).map(String::from));
        }
    }
    forms.dedup();
    forms
}
