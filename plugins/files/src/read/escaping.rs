//! Shows bytes as text, with `\xE9` for each one that is not text.

use result_budget::Budget;

/// The start of some bytes, as text.
#[derive(Default)]
pub struct Escaped {
    pub text: String,
    /// How many of the bytes the text stands for.
    pub bytes_used: usize,
    /// Where the first byte is that is not text: a NUL, or one that is not UTF-8.
    pub first_escape: Option<usize>,
}

impl Escaped {
    /// As much of `bytes` as the budget has room for.
    pub fn start_of(bytes: &[u8], mut budget: Budget) -> Self {
        let mut escaped = Self::default();
        let mut rest = bytes;
        while !rest.is_empty() {
            let valid = valid_start(rest);
            let mut start = 0;
            for nul in memchr::memchr_iter(0, valid.as_bytes()) {
                if !escaped.add_text(&valid[start..nul], &mut budget) || !escaped.add_escape(0, &mut budget) {
                    return escaped;
                }
                start = nul + 1;
            }
            if !escaped.add_text(&valid[start..], &mut budget) {
                return escaped;
            }
            let Some((invalid, after)) = rest[valid.len()..].split_first() else { break };
            if !escaped.add_escape(*invalid, &mut budget) {
                return escaped;
            }
            rest = after;
        }
        escaped
    }

    /// Says whether all of it had room.
    fn add_text(&mut self, text: &str, budget: &mut Budget) -> bool {
        let start = budget.take_start(text);
        self.text += start;
        self.bytes_used += start.len();
        start.len() == text.len()
    }

    fn add_escape(&mut self, byte: u8, budget: &mut Budget) -> bool {
        let escape = format!("\\x{byte:02X}");
        if !budget.take(&escape) {
            return false;
        }
        self.text += &escape;
        self.first_escape.get_or_insert(self.bytes_used);
        self.bytes_used += 1;
        true
    }
}

/// All of `bytes`, as text.
pub fn escaped(bytes: &[u8]) -> String {
    Escaped::start_of(bytes, Budget::of_bytes(usize::MAX)).text
}

/// The bytes as text, with no copy made, if they need no escape and fit. Otherwise it hands them back.
pub fn into_plain_text(bytes: Vec<u8>, mut budget: Budget) -> Result<String, Vec<u8>> {
    if memchr::memchr(0, &bytes).is_some() {
        return Err(bytes);
    }
    match String::from_utf8(bytes) {
        Ok(text) if budget.take(&text) => Ok(text),
        Ok(text) => Err(text.into_bytes()),
        Err(error) => Err(error.into_bytes()),
    }
}

fn valid_start(bytes: &[u8]) -> &str {
    match simdutf8::compat::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => str::from_utf8(&bytes[..error.valid_up_to()]).unwrap_or_default(),
    }
}

#[test]
fn an_escape_is_counted_at_its_own_length() {
    assert_eq!(escaped(b"caf\xe9\0\xc3\xa9"), "caf\\xE9\\x00é");
    let start = Escaped::start_of(b"ab\xff\xff", Budget::of_bytes(9));
    assert_eq!((start.text.as_str(), start.bytes_used, start.first_escape), ("ab\\xFF", 3, Some(2)));
}
