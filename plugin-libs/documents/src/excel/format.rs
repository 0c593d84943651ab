//! Applies as much of a number format as says what the number means: a date, a percentage, a unit or currency, and
//! leading zeros. Unlike Excel, it never rounds, scales or hides a number.

use super::dates::{self, Epoch, Shown};
use super::decimal::{Decimal, EXCEL_DIGITS};
use std::borrow::Cow;

/// Excel allows no longer format.
const MAX_CODE_BYTES: usize = 1024;

pub enum Format {
    Date(Shown),
    Number { positive: Pattern, negative: Pattern },
}

#[derive(Clone, Default)]
pub struct Pattern {
    /// All that stands before the point, or before the last digit's end.
    whole: Vec<Token>,
    min_decimals: usize,
    suffix: String,
    is_percentage: bool,
    /// Whether its words say that the number is negative, as "DR" does. A minus as well would say the opposite.
    has_sign_in_words: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// A digit that is written even if it is a leading zero.
    Zero,
    Digit,
    /// A character that was quoted, or has no meaning in a format.
    Literal(char),
    /// A character that may have one, in lower case.
    Code(char),
    /// Hours, minutes or seconds that do not start again at a day's end.
    Elapsed,
    Condition,
}

impl Format {
    pub fn general() -> Self {
        Self::Number { positive: Pattern::default(), negative: Pattern::default() }
    }

    /// The format that has this number when the file does not define it.
    pub fn built_in(id: u32) -> Self {
        match id {
            2 | 4 | 7 | 8 | 39 | 40 | 43 | 44 => Self::parse("0.00"),
            9 | 67 => Self::parse("0%"),
            10 | 68 => Self::parse("0.00%"),
            14..=17 | 27..=31 | 34..=36 | 50..=58 | 71..=74 | 81 => Self::Date(Shown::Date),
            18..=21 | 32 | 33 | 45 | 47 | 75 | 76 | 78 | 80 => Self::Date(Shown::Time),
            22 | 77 => Self::Date(Shown::DateAndTime),
            46 | 79 => Self::Date(Shown::Duration),
            _ => Self::general(),
        }
    }

    pub fn parse(code: &str) -> Self {
        if code.len() > MAX_CODE_BYTES {
            return Self::general();
        }
        let tokens = tokens_of(code);
        let mut sections = tokens.split(|token| *token == Token::Code(';'));
        let first = sections.next().unwrap_or_default();
        if let Some(shown) = date_shown_by(first) {
            return Self::Date(shown);
        }
        if tokens.contains(&Token::Condition) {
            return Self::general();
        }
        // The second section is for negative numbers. They get a minus unless words say it, and no other number does.
        let second = sections.next().unwrap_or(first);
        let unsigned_second = without_sign(second, first);
        let mut negative = Pattern::new(&unsigned_second);
        let has_sign = unsigned_second.len() < second.len();
        negative.has_sign_in_words = !has_sign && !words_of(first).contains(&negative.words());
        Self::Number { positive: Pattern::new(&without_sign(first, second)), negative }
    }

    /// The text for a number as the file stores it. What is no number is given as it is.
    pub fn apply(&self, stored: &str, epoch: Epoch) -> String {
        let text = match self {
            Self::Date(shown) => {
                let date = stored.parse().ok().and_then(|days| dates::write(days, *shown, epoch));
                date.or_else(|| Pattern::default().apply(Decimal::parse(stored)?))
            }
            Self::Number { positive, negative } => Decimal::parse(stored)
                .and_then(|number| if number.is_negative { negative.apply(number) } else { positive.apply(number) }),
        };
        text.unwrap_or_else(|| stored.to_owned())
    }

    /// The text for a number that is no quantity: a date, or a code such as a postcode with its leading zeros.
    pub fn date_or_code(&self, stored: &str, epoch: Epoch) -> Option<String> {
        match self {
            Self::Date(shown) => dates::write(stored.parse().ok()?, *shown, epoch),
            Self::Number { positive, .. } => positive.code(stored),
        }
    }
}

/// A stored number without the last digits that come from binary fractions.
pub fn without_noise(stored: Cow<'_, str>) -> Cow<'_, str> {
    let is_short = stored.len() <= EXCEL_DIGITS && !stored.ends_with(".0");
    // Written out, a float with a large exponent would pass for an exact whole number.
    let is_huge = || stored.contains(['e', 'E']) && stored.parse().is_ok_and(|number: f64| number.abs() >= 1e18);
    if is_short || is_huge() {
        return stored;
    }
    Decimal::parse(&stored).and_then(|number| Pattern::default().apply(number)).map_or(stored, Cow::Owned)
}

impl Token {
    fn is_digit(&self) -> bool {
        matches!(self, Self::Zero | Self::Digit)
    }
}

/// A dash or a bracket that the `other` section has too is no sign, but a part of a unit or of a telephone number.
fn without_sign(section: &[Token], other: &[Token]) -> Vec<Token> {
    let mut tokens = section.to_vec();
    if other.iter().any(Token::is_digit) {
        for sign in ['-', '−', '(', ')', '▲', '△'].map(Token::Literal) {
            let count_in = |tokens: &[Token]| tokens.iter().filter(|token| **token == sign).count();
            while count_in(&tokens) > count_in(other)
                && let Some(position) = tokens.iter().position(|token| *token == sign)
            {
                tokens.remove(position);
            }
        }
    }
    // A dash at the very start reads as a minus in any case.
    if matches!(tokens.first(), Some(Token::Literal('-' | '−'))) {
        tokens.remove(0);
    }
    tokens
}

/// The letters, and the arrows that point down, among a section's literal characters.
fn words_of(section: &[Token]) -> String {
    let mut words = String::new();
    for token in section {
        if let Token::Literal(character) = token
            && (character.is_alphabetic() || matches!(character, '▼' | '▽' | '↓'))
        {
            words.extend(character.to_lowercase());
        }
    }
    words
}

fn tokens_of(code: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut characters = code.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => tokens.extend(characters.by_ref().take_while(|next| *next != '"').map(Token::Literal)),
            '\\' => tokens.extend(characters.next().map(Token::Literal)),
            // The next character only pads the cell.
            '_' | '*' => {
                characters.next();
            }
            '[' => tokens.extend(bracketed(&characters.by_ref().take_while(|next| *next != ']').collect::<String>())),
            'G' | 'g' if characters.as_str().get(..6).is_some_and(|rest| rest.eq_ignore_ascii_case("eneral")) => {
                characters.nth(5);
                tokens.push(Token::Zero);
            }
            '0' => tokens.push(Token::Zero),
            '#' | '?' => tokens.push(Token::Digit),
            '.' | ',' | '%' | '/' | ';' | '@' => tokens.push(Token::Code(character)),
            _ if "ymdhse".contains(character.to_ascii_lowercase()) => {
                tokens.push(Token::Code(character.to_ascii_lowercase()));
            }
            _ => tokens.push(Token::Literal(character)),
        }
    }
    tokens
}

/// Brackets hold a currency with its locale, elapsed time, a condition or a colour.
fn bracketed(content: &str) -> Vec<Token> {
    if let Some(currency) = content.strip_prefix('$') {
        return currency.chars().take_while(|character| *character != '-').map(Token::Literal).collect();
    }
    if content.starts_with(['<', '>', '=']) {
        return vec![Token::Condition];
    }
    if !content.is_empty() && content.chars().all(|character| "hmsHMS".contains(character)) {
        return vec![Token::Elapsed];
    }
    Vec::new()
}

fn date_shown_by(section: &[Token]) -> Option<Shown> {
    let has = |code| section.contains(&Token::Code(code));
    if section.contains(&Token::Elapsed) {
        return Some(Shown::Duration);
    }
    // Beside digits, letters are a currency, as in `0.00 USD` or `CHF 0`, unless they are plainly of a date or a time.
    if let Some(first_digit) = section.iter().position(Token::is_digit) {
        let before = &section[..first_digit];
        let has_twice = |code| before.windows(2).any(|pair| pair == [Token::Code(code); 2]);
        let has_colon = before.contains(&Token::Literal(':'));
        let is_fraction_of_second = before == [Token::Code('s'), Token::Code('.')];
        let is_plainly_date = has_twice('y') || has_twice('s') || has_colon || is_fraction_of_second;
        if section.contains(&Token::Digit) || !is_plainly_date {
            return None;
        }
    }
    let has_time = has('h') || has('s');
    let has_date = has('y') || has('d') || (has('m') && !has_time);
    match (has_date, has_time) {
        (true, true) => Some(Shown::DateAndTime),
        (true, false) => Some(Shown::Date),
        (false, true) => Some(Shown::Time),
        (false, false) => None,
    }
}

impl Pattern {
    fn new(section: &[Token]) -> Self {
        let Some(last_digit) = section.iter().rposition(Token::is_digit) else { return Self::default() };
        let (number, after) = section.split_at(last_digit + 1);
        let (whole, decimals) =
            number.split_at(number.iter().position(|token| *token == Token::Code('.')).unwrap_or(number.len()));

        // A comma after the digits divides by a thousand, so the unit beside it is not the stored number's.
        let is_scaled = after.contains(&Token::Code(',')) || whole.last() == Some(&Token::Code(','));
        let has_other_code =
            |tokens: &[Token]| tokens.iter().any(|token| matches!(token, Token::Code('a'..='z' | '/')));
        // A point or a comma that is only drawn between digits, as in `0\.0`, may scale too.
        let has_drawn_point =
            number.iter().skip_while(|token| !token.is_digit()).any(|token| matches!(token, Token::Literal('.' | ',')));
        if is_scaled || has_drawn_point || has_other_code(section) {
            return Self::default();
        }
        let literal = |token: &Token| if let Token::Literal(character) = token { Some(*character) } else { None };
        Self {
            whole: whole.iter().copied().filter(|token| !matches!(token, Token::Code(_))).collect(),
            min_decimals: decimals.iter().filter(|token| **token == Token::Zero).count(),
            suffix: after.iter().filter_map(literal).collect(),
            is_percentage: section.contains(&Token::Code('%')),
            has_sign_in_words: false,
        }
    }

    /// The words that it writes. A pattern that could not be applied has none.
    fn words(&self) -> String {
        let mut tokens = self.whole.clone();
        tokens.extend(self.suffix.chars().map(Token::Literal));
        words_of(&tokens)
    }

    fn apply(&self, mut number: Decimal) -> Option<String> {
        if self.is_percentage {
            number.times_a_hundred();
        }
        let (whole, fraction) = number.whole_and_fraction()?;
        let mut text = if number.is_negative && !self.has_sign_in_words { "-".to_owned() } else { String::new() };
        text += self.fill(whole).trim_start();
        if !fraction.is_empty() || self.min_decimals > 0 {
            text += &format!(".{fraction:0<width$}", width = self.min_decimals);
        }
        if self.is_percentage {
            text.push('%');
        }
        Some(text + self.suffix.trim_end())
    }

    /// The text, if the pattern gives a whole number leading zeros, or writes something between its digits.
    fn code(&self, stored: &str) -> Option<String> {
        let zeros = self.whole.iter().filter(|token| **token == Token::Zero).count();
        if zeros < 2 || self.min_decimals > 0 || self.is_percentage {
            return None;
        }
        let text = self.apply(Decimal::parse(stored)?)?;
        let is_divided = self.whole.iter().skip_while(|token| !token.is_digit()).any(|token| !token.is_digit());
        let is_code = (text.starts_with('0') || is_divided) && !text.starts_with('-') && !text.contains('.');
        is_code.then_some(text)
    }

    /// Puts the digits into the pattern from the right. The first place takes all that are left.
    fn fill(&self, mut digits: String) -> String {
        if digits.is_empty() {
            digits.push('0');
        }
        let first_place = self.whole.iter().position(|token| !matches!(token, Token::Literal(_)));
        let mut backwards = Vec::new();
        if first_place.is_none() {
            backwards.extend(digits.chars().rev());
        }
        for (place, token) in self.whole.iter().enumerate().rev() {
            match token {
                Token::Literal(character) => backwards.push(*character),
                Token::Zero => backwards.push(digits.pop().unwrap_or('0')),
                _ => backwards.extend(digits.pop()),
            }
            if Some(place) == first_place {
                backwards.extend(digits.chars().rev());
            }
        }
        backwards.iter().rev().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cases: &[(&str, &str, &str)]) {
        for (code, stored, wanted) in cases {
            assert_eq!(Format::parse(code).apply(stored, Epoch::Year1900), *wanted, "{stored} as {code}");
        }
    }

    #[test]
    fn noise_goes_and_digits_stay() {
        check(&[
            ("General", "0.30000000000000004", "0.3"),
            ("General", "1.1000000000000001", "1.1"),
            ("General", "0.33333333333333331", "0.3333333333333333"),
            ("General", "12345678901234567890", "12345678901234567890"),
            ("General", "1.000000000000001E+15", "1000000000000001"),
            ("General", "1.5E-7", "0.00000015"),
            ("General", "1E+300", "1E+300"),
            ("General", "-0", "0"),
            ("0.00", "2.71828", "2.71828"),
        ]);
    }

    #[test]
    fn what_a_number_means_is_kept() {
        check(&[
            ("0%", "0.07", "7%"),
            ("0.0%", "-0.12345", "-12.345%"),
            ("0\"%\"", "7", "7%"),
            ("00000", "501", "00501"),
            ("000\\-00\\-0000", "12345678", "012-34-5678"),
            ("#,##0.00\\ [$€-407]", "1234.5", "1234.50 €"),
            ("_(\"$\"* #,##0.00_);_(\"$\"* \\(#,##0.00\\);_(\"$\"* \"-\"??_)", "-5", "-$5.00"),
            ("0.0 \"days\"", "3", "3.0 days"),
            ("[Red].00", "12.5", "12.50"),
        ]);
    }

    #[test]
    fn a_format_that_scales_or_hides_is_not_applied() {
        check(&[
            ("0.0,,\"M\"", "2500000", "2500000"),
            ("0\\.0\"万\"", "25000", "25000"),
            ("[>=1000]0,\"k\";0", "2500", "2500"),
            ("# ?/?", "1.5", "1.5"),
            ("0.00E+00", "1234", "1234"),
            (";;;", "4", "4"),
            ("0.00 USD", "45000", "45000"),
        ]);
    }

    #[test]
    fn dates_are_told_from_numbers() {
        check(&[
            ("[$-409]mmmm\\ d\\,\\ yyyy;@", "45000", "2023-03-15"),
            ("mmm", "45000.5", "2023-03-15 12:00:00"),
            ("mm:ss.0", "0.000017361", "00:00:01.500"),
            ("h:mm AM/PM", "0.75", "18:00:00"),
            ("[h]:mm", "1.5", "36:00:00"),
            ("yyyy-mm-dd", "-3", "-3"),
        ]);
    }
}
