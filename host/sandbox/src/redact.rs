//! Replaces each secret with its placeholder, in whole texts and in streams.

use crate::secrets::Loaded;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use std::sync::OnceLock;

/// A shorter piece of Base64 would match by chance.
const MIN_ENCODED: usize = 8;

/// Each secret and its placeholder.
#[derive(Default)]
pub(crate) struct Redactor {
    secrets: Vec<(secrecy::SecretString, String)>,
    patterns: OnceLock<Vec<(Pattern, usize)>>,
}

/// A text in which each character may be written in any of its ways, since encoders differ in
/// which characters they escape.
struct Pattern(Vec<(char, Vec<String>)>);

enum Found {
    No,
    /// The input ends where the pattern might go on.
    Undecided,
    Until(usize),
}

impl Pattern {
    fn new(text: &str) -> Self {
        Self(text.chars().map(|c| (c, escapes(c))).collect())
    }

    fn at_start(&self, input: &[u8], is_whole: bool) -> Found {
        // `%` is also the start of `%25`, so there can be several ways to have come this far.
        let mut ends = vec![0];
        for (plain, escapes) in &self.0 {
            let mut next = Vec::new();
            for rest in ends.iter().map(|end| &input[*end..]) {
                let mut buffer = [0; 4];
                let plain = (plain.encode_utf8(&mut buffer).as_bytes(), false);
                for (way, any_case) in escapes.iter().map(|escape| (escape.as_bytes(), true)).chain([plain]) {
                    let shared = way.len().min(rest.len());
                    let same = if any_case {
                        way[..shared].eq_ignore_ascii_case(&rest[..shared])
                    } else {
                        way[..shared] == rest[..shared]
                    };
                    match (same, shared == way.len()) {
                        (true, true) => next.push(input.len() - rest.len() + shared),
                        (true, false) if !is_whole => return Found::Undecided,
                        _ => {}
                    }
                }
            }
            next.sort_unstable();
            next.dedup();
            if next.is_empty() {
                return Found::No;
            }
            ends = next;
        }
        ends.pop().map_or(Found::No, Found::Until)
    }

    fn may_start(&self, byte: u8) -> bool {
        let (plain, escapes) = &self.0[0];
        plain.encode_utf8(&mut [0; 4]).as_bytes()[0] == byte
            || escapes.iter().any(|escape| escape.as_bytes()[0] == byte)
    }
}

/// How JSON, a URL and HTML can write a character. None of them escapes a letter or a digit.
fn escapes(c: char) -> Vec<String> {
    if c.is_ascii_alphanumeric() {
        return Vec::new();
    }
    let short: &[&str] = match c {
        ' ' => &["+"],
        '"' => &["\\\"", "&quot;"],
        '\'' => &["&apos;", "&#039;"],
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        '/' => &["\\/"],
        '\\' => &["\\\\"],
        '\n' => &["\\n"],
        '\r' => &["\\r"],
        '\t' => &["\\t"],
        _ => &[],
    };
    let json = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let url = c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02x}")).collect();
    let numbered = [json, url, format!("&#{};", u32::from(c)), format!("&#x{:x};", u32::from(c))];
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

impl Redactor {
    pub fn new(secrets: &[Loaded]) -> Self {
        Self::of(secrets.iter().filter_map(|secret| Some((secret.value().ok()?, secret.grant.placeholder()))))
    }

    fn of<'a>(secrets: impl Iterator<Item = (&'a str, String)>) -> Self {
        Self {
            secrets: secrets.map(|(value, placeholder)| (value.into(), placeholder)).collect(),
            patterns: OnceLock::new(),
        }
    }

    pub fn bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.secrets.is_empty() { bytes } else { self.finish(&mut bytes) }
    }

    pub fn text(&self, text: String) -> String {
        if self.secrets.is_empty() {
            return text;
        }
        String::from_utf8(self.bytes(text.into_bytes())).expect("whole characters replace whole characters")
    }

    /// Passes on the next chunk of a stream, less an end that may be the start of a secret. That
    /// waits in `held` for the next chunk, or for `finish`.
    pub fn stream(&self, held: &mut Vec<u8>, chunk: Bytes) -> Bytes {
        if self.secrets.is_empty() {
            return chunk;
        }
        held.extend_from_slice(&chunk);
        self.replace(held, false).into()
    }

    pub fn finish(&self, held: &mut Vec<u8>) -> Vec<u8> {
        if held.is_empty() { Vec::new() } else { self.replace(held, true) }
    }

    /// Takes from `input` all that can be decided.
    fn replace(&self, input: &mut Vec<u8>, is_whole: bool) -> Vec<u8> {
        let patterns = self.patterns.get_or_init(|| {
            let secrets = self.secrets.iter().map(|(value, _)| secrecy::ExposeSecret::expose_secret(value)).enumerate();
            secrets
                .flat_map(|(index, value)| forms(value).into_iter().map(move |form| (Pattern::new(&form), index)))
                .collect()
        });
        let starts: [bool; 256] =
            std::array::from_fn(|byte| patterns.iter().any(|(pattern, _)| pattern.may_start(byte as u8)));
        let (mut output, mut at) = (Vec::with_capacity(input.len()), 0);
        'input: while let Some(byte) = input.get(at) {
            let mut longest = None;
            for (pattern, secret) in
                patterns.iter().filter(|(pattern, _)| starts[usize::from(*byte)] && pattern.may_start(*byte))
            {
                match pattern.at_start(&input[at..], is_whole) {
                    Found::Undecided => break 'input,
                    Found::Until(length) => longest = longest.max(Some((length, *secret))),
                    Found::No => {}
                }
            }
            output.extend_from_slice(
                longest.map_or(std::slice::from_ref(byte), |(_, secret)| self.secrets[secret].1.as_bytes()),
            );
            at += longest.map_or(1, |(length, _)| length);
        }
        input.drain(..at);
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_stream_is_redacted_however_it_is_cut(secret in "[ab]{2,9}", pieces in prop::collection::vec("[abc]{0,6}", 1..6), cut in 1..12usize) {
            let text = pieces.join(&secret);
            let redactor = Redactor::of([(secret.as_str(), "*".to_owned())].into_iter());
            let (mut held, mut output) = (Vec::new(), Vec::new());
            for chunk in text.as_bytes().chunks(cut) {
                output.extend(redactor.stream(&mut held, Bytes::copy_from_slice(chunk)));
            }
            output.extend(redactor.finish(&mut held));
            prop_assert_eq!(String::from_utf8(output).unwrap(), text.replace(&secret, "*"));
        }

        #[test]
        fn base64_is_redacted_at_any_offset(secret in "[!-~]{12,40}", user in "[a-z]{0,7}") {
            let redactor = Redactor::of([(secret.as_str(), "*".to_owned())].into_iter());
            let left = redactor.text(BASE64_STANDARD_NO_PAD.encode(format!("{user}:{secret}")));
            prop_assert!(left.contains('*') && left.len() <= (user.len() + 1) * 4 / 3 + 3, "{}", left);
        }
    }

    #[test]
    fn each_encoders_choice_of_escapes_is_recognized() {
        let redactor = Redactor::of([("Zk/a+é'&% =", "*".to_owned())].into_iter());
        for echo in [r"Zk\/a+\u00E9\u0027\u0026% \u003d", "Zk/a%2B%C3%A9%27%26%25+%3d", "Zk&#x2F;a+é&#x27;&amp;% &#61;"]
        {
            assert_eq!(redactor.text(format!("({echo})")), "(*)");
        }
        assert_eq!(redactor.text("zk/a+é'&% =".into()), "zk/a+é'&% =");
    }
}
