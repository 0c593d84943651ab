//! Splits SQL as PostgreSQL's scanner does, as far as is needed to tell names from strings and comments.
//!
//! It assumes `standard_conforming_strings`, which the session turns on. Where the two scanners differ, as
//! for a string straight after a number, the server finds a syntax error.

use std::borrow::Cow;

#[derive(Debug, PartialEq)]
pub(crate) enum Token<'a> {
    /// A keyword or a name without quotes, with its ASCII letters in lower case.
    Word(Cow<'a, str>),
    QuotedName(String),
    /// A name written as `U&"..."`, whose escapes can spell anything.
    EscapedName,
    /// A string in which a backslash escapes a quote.
    EscapeString,
    /// Any other string, a number or a placeholder.
    Constant,
    Symbol(u8),
}

impl Token<'_> {
    pub fn is_one_of(&self, words: &[&str]) -> bool {
        matches!(self, Self::Word(word) if words.contains(&&**word))
    }
}

pub(crate) struct Tokens<'a> {
    rest: &'a str,
    follows_escape_string: bool,
}

impl<'a> Tokens<'a> {
    pub fn of(sql: &'a str) -> Self {
        Self { rest: sql, follows_escape_string: false }
    }

    /// A string or a comment that has no end takes the rest.
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b' ' | b'\t'..=b'\r', ..] => 1,
                [b'-', b'-', ..] => self.rest.find(['\n', '\r']).unwrap_or(usize::MAX),
                comment @ [b'/', b'*', ..] => comment_length(comment),
                _ => return,
            };
            self.take(length);
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let bytes = self.rest.as_bytes();
        let (length, token) = match bytes {
            [] => return None,
            // A string on the next line goes on with the one before it, under that one's rules.
            [b'\'', ..] if self.follows_escape_string => (quoted_length(bytes, Some(b'\\')), Token::EscapeString),
            [b'\'', ..] => (quoted_length(bytes, None), Token::Constant),
            [b'e' | b'E', b'\'', ..] => (1 + quoted_length(&bytes[1..], Some(b'\\')), Token::EscapeString),
            [b'u' | b'U', b'&', b'"', ..] => (2 + quoted_length(&bytes[2..], None), Token::EscapedName),
            [b'"', ..] => {
                let length = quoted_length(bytes, None);
                let name = self.rest.get(1..length - 1).unwrap_or_default();
                (length, Token::QuotedName(name.replace("\"\"", "\"")))
            }
            // Before version 15, a word can follow digits with no blank between them.
            [b'$', b'0'..=b'9', ..] | [b'0'..=b'9', ..] => {
                (1 + bytes[1..].iter().take_while(|byte| byte.is_ascii_digit()).count(), Token::Constant)
            }
            [b'$', ..] => match dollar_quoted_length(self.rest) {
                Some(length) => (length, Token::Constant),
                None => (1, Token::Symbol(b'$')),
            },
            [first, ..] if is_in_name(*first) => {
                let word = &self.rest[..word_length(bytes)];
                let has_capital = word.bytes().any(|byte| byte.is_ascii_uppercase());
                (word.len(), Token::Word(if has_capital { word.to_ascii_lowercase().into() } else { word.into() }))
            }
            [symbol, ..] => (1, Token::Symbol(*symbol)),
        };
        self.take(length);
        self.follows_escape_string = token == Token::EscapeString;
        Some(token)
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| is_in_name(**byte) || **byte == b'$').count()
}

/// The text begins with its quote, and has that twice where it stands for itself.
fn quoted_length(bytes: &[u8], escape: Option<u8>) -> usize {
    let quote = bytes[0];
    let mut index = 1;
    while let Some(&byte) = bytes.get(index) {
        if Some(byte) == escape || bytes[index..].starts_with(&[quote, quote]) {
            index += 2;
        } else if byte == quote {
            return index + 1;
        } else {
            index += 1;
        }
    }
    bytes.len()
}

fn dollar_quoted_length(text: &str) -> Option<usize> {
    let tag_length = text.bytes().skip(1).take_while(|byte| is_in_name(*byte)).count();
    if text.as_bytes().get(1 + tag_length) != Some(&b'$') {
        return None;
    }
    let (delimiter, body) = text.split_at(tag_length + 2);
    Some(body.find(delimiter).map_or(text.len(), |length| length + 2 * delimiter.len()))
}

/// Such comments nest.
fn comment_length(bytes: &[u8]) -> usize {
    let mut depth = 0;
    let mut index = 0;
    loop {
        match &bytes[index..] {
            [] => return index,
            [b'*', b'/', ..] if depth == 1 => return index + 2,
            [b'*', b'/', ..] => {
                depth -= 1;
                index += 2;
            }
            [b'/', b'*', ..] => {
                depth += 1;
                index += 2;
            }
            _ => index += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn names(sql: &str) -> String {
        let name_of = |token| match token {
            Token::Word(word) => Some(word.into_owned()),
            Token::QuotedName(name) => Some(name),
            _ => None,
        };
        Tokens::of(sql).filter_map(name_of).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn strings_and_comments_end_where_the_server_ends_them() {
        for hidden in [
            r"'x\'",
            r"'x''y'",
            r"E'x\'y\\'",
            "e'x' -- y\n 'y\\'z'",
            "$$x'$$",
            "$é$x$$y$é$",
            "/* x /* y */ ' */",
            "/*/ x */",
            "+-- x '\r",
            "$1",
            "1.",
        ] {
            assert_eq!(names(&format!("A {hidden} b")), "a b", "{hidden}");
        }
        assert_eq!(names(r#"a$$ "B""'" date'x\' c"#), r#"a$$ B"' date c"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_comes_to_an_end(sql in r#"[eu&1é'"$\\/*\n -]{0,16}"#) {
            prop_assert!(Tokens::of(&sql).count() <= sql.len());
        }
    }
}
