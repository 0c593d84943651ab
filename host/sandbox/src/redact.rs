//! Replaces each secret with its placeholder, in whole texts and in streams.

use crate::secrets::Loaded;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A shorter piece of Base64 would match by chance.
const MIN_ENCODED: usize = 8;
pub(crate) const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Pairs of a spelling and what replaces it.
#[derive(Default)]
pub(crate) struct Redactor(Vec<(String, String)>);

impl Redactor {
    pub fn new(secrets: &[Loaded]) -> Self {
        Self::of(secrets.iter().filter_map(|secret| Some((secret.value().ok()?, secret.grant.placeholder()))))
    }

    fn of<'a>(secrets: impl Iterator<Item = (&'a str, String)>) -> Self {
        let mut pairs = Vec::new();
        for (value, placeholder) in secrets {
            pairs.extend(spellings(value).into_iter().map(|spelling| (spelling, placeholder.clone())));
        }
        // Where two begin at the same place, the longer one must win.
        pairs.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
        pairs.dedup();
        Self(pairs)
    }

    pub fn bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() { bytes } else { self.finish(&mut bytes) }
    }

    pub fn text(&self, text: String) -> String {
        if self.0.is_empty() {
            return text;
        }
        String::from_utf8(self.bytes(text.into_bytes())).expect("whole characters replace whole characters")
    }

    /// Passes on the next chunk of a stream, less an end that may be the start of a secret. That
    /// waits in `held` for the next chunk, or for `finish`.
    pub fn stream(&self, held: &mut Vec<u8>, chunk: Bytes) -> Bytes {
        if self.0.is_empty() {
            return chunk;
        }
        held.extend(&chunk);
        let starts_one = |at: &usize| self.0.iter().any(|(spelling, _)| spelling.as_bytes().starts_with(&held[*at..]));
        let undecided = (held.len().saturating_sub(self.0[0].0.len())..held.len()).find(starts_one);
        self.replace(held, undecided.unwrap_or(held.len())).into()
    }

    pub fn finish(&self, held: &mut Vec<u8>) -> Vec<u8> {
        self.replace(held, held.len())
    }

    /// Takes from `input` everything before `until`, and the rest of a secret that begins there.
    fn replace(&self, input: &mut Vec<u8>, until: usize) -> Vec<u8> {
        let mut found: Vec<_> = (self.0.iter().enumerate())
            .flat_map(|(index, (spelling, _))| memmem::find_iter(input, spelling).map(move |at| (at, index)))
            .filter(|(at, _)| *at < until)
            .collect();
        found.sort_unstable();
        let (mut output, mut taken) = (Vec::with_capacity(until), 0);
        for (at, index) in found {
            if at >= taken {
                let (spelling, placeholder) = &self.0[index];
                output.extend(&input[taken..at]);
                output.extend(placeholder.as_bytes());
                taken = at + spelling.len();
            }
        }
        let end = until.max(taken);
        output.extend(&input[taken..end]);
        input.drain(..end);
        output
    }
}

/// The ways in which a server commonly echoes a value: as it is, in JSON, in a URL, in HTML, and
/// inside Base64, as in a Basic header.
fn spellings(value: &str) -> Vec<String> {
    let json = serde_json::Value::from(value).to_string();
    let json = &json[1..json.len() - 1];
    let mut spellings = vec![
        value.to_owned(),
        json.to_owned(),
        json.replace('/', "\\/"),
        utf8_percent_encode(value, QUERY).to_string(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
    ];
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        for offset in 0..3 {
            // Only these characters depend on the value alone, and not on its neighbours.
            let own = (offset * 8_usize).div_ceil(6)..(offset + value.len()) * 8 / 6;
            let encoded = engine.encode([&[0; 2][..offset], value.as_bytes()].concat());
            spellings.extend(encoded.get(own).filter(|own| own.len() >= MIN_ENCODED).map(String::from));
        }
    }
    spellings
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
}
