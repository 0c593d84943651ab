//! Compares and shows names, which people often cannot type as they are stored.

use std::borrow::Cow;
use std::cmp::Ordering;
use unicode_normalization::UnicodeNormalization;

/// A name as a keyboard gives it: with composed accents, plain spaces and straight quotes.
pub fn as_typed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return Cow::Borrowed(name);
    }
    Cow::Owned(name.nfc().map(typed_character).collect())
}

fn typed_character(character: char) -> char {
    match character {
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' => ' ',
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' => '"',
        other => other,
    }
}

/// Whether some other name could be typed as this one is.
pub fn may_have_look_alike(name: &str) -> bool {
    !name.is_ascii() || name.contains([' ', '\'', '"'])
}

/// Whether two names differ at most in how their accents are stored. Unicode counts those as one text.
pub fn is_same_text(one: &str, other: &str) -> bool {
    one.nfc().eq(other.nfc())
}

/// Whether `real` could be what someone meant by `given`, which does not exist.
pub fn is_near(given: &str, real: &str) -> bool {
    let given = as_typed(given).trim().to_lowercase();
    let real = as_typed(real).trim().to_lowercase();
    let is_typo = given.len() > 4 && given.len().abs_diff(real.len()) <= 1 && strsim::osa_distance(&given, &real) <= 1;
    stem(&given) == stem(&real) || is_typo
}

fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => name,
    }
}

/// The order of their bytes. WebAssembly's `memcmp` takes one byte at a time, so the first eight are compared at once.
pub fn order(one: &str, other: &str) -> Ordering {
    match (one.as_bytes().split_first_chunk(), other.as_bytes().split_first_chunk()) {
        (Some((one_start, one_rest)), Some((other_start, other_rest))) => {
            u64::from_be_bytes(*one_start).cmp(&u64::from_be_bytes(*other_start)).then_with(|| one_rest.cmp(other_rest))
        }
        _ => one.cmp(other),
    }
}

/// A JSON string in which each character that looks like another is an escape, so that a model can repeat it.
pub fn spelled_out(name: &str) -> String {
    let mut spelled = String::new();
    for character in serde_json::Value::from(name).to_string().chars() {
        let is_accent = ('\u{300}'..='\u{36f}').contains(&character);
        if is_accent || typed_character(character) != character {
            spelled += &format!("\\u{:04x}", u32::from(character));
        } else {
            spelled.push(character);
        }
    }
    spelled
}

/// A name or path for a listing. One with a line break is quoted, so that it cannot pass for two.
pub fn for_listing(name: &str) -> Cow<'_, str> {
    if name.bytes().any(|byte| byte.is_ascii_control()) {
        return Cow::Owned(spelled_out(name));
    }
    Cow::Borrowed(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_compared_as_it_is_typed() {
        assert_eq!(as_typed("Ann’s re\u{301}sume\u{301} 9.41\u{202f}AM"), "Ann's résumé 9.41 AM");
        assert!(is_same_text("e\u{301}", "é"));
        assert!(!is_same_text("’", "'"));
    }

    #[test]
    fn another_case_or_ending_or_one_slip_is_near() {
        for real in ["README.md", "readme.txt", "raedme.md", "readme.md "] {
            assert!(is_near("readme.md", real), "{real}");
        }
        assert!(!is_near("a.md", "b.md"));
        assert!(!is_near(".env", ".git"));
    }

    #[test]
    fn names_are_in_the_order_of_their_bytes() {
        let names = ["a", "abcdefgh", "abcdefgh1", "abcdefgh2", "abcdefgi", "abcdefé", "b", "bacdefgh"];
        for one in names {
            for other in names {
                assert_eq!(order(one, other), one.cmp(other), "{one} {other}");
            }
        }
    }

    #[test]
    fn what_cannot_be_seen_is_spelled_out() {
        assert_eq!(spelled_out("é 9\u{202f}AM"), r#""é 9\u202fAM""#);
        assert_eq!(for_listing("a\n[FILE] b"), r#""a\n[FILE] b""#);
    }
}
