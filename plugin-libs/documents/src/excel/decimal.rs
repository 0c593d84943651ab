//! A cell's number as decimal digits, so that nothing is rounded on the way to the text.

/// Excel calculates to this many digits. Any further ones come from binary fractions.
pub const EXCEL_DIGITS: usize = 15;
/// A number is noise on a shorter one if Excel's digits end in so many zeros.
const MIN_ZEROS_BEFORE_NOISE: usize = 3;
/// With its point further from its first digit than this, a number is written with an exponent.
const MAX_PLAIN_PLACES: i32 = 21;

pub struct Decimal {
    pub is_negative: bool,
    /// They have no zeros at either end, so zero has none at all.
    digits: String,
    /// How many digits stand before the point. It may be negative, or more than there are.
    point: i32,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let is_negative = unsigned.len() < text.len();
        // Other programs write whole numbers that are too long for a float, such as identifiers.
        if !unsigned.is_empty() && unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            let digits = unsigned.trim_start_matches('0');
            return Some(Self::new(is_negative, digits, digits.len() as i32));
        }
        let number = unsigned.parse::<f64>().ok().filter(|number| number.is_finite())?;
        let exact = Self::from_scientific(is_negative, &format!("{number:e}"))?;
        if exact.digits.len() <= EXCEL_DIGITS || number.fract() == 0.0 {
            return Some(exact);
        }
        let as_in_excel = Self::from_scientific(is_negative, &format!("{number:.*e}", EXCEL_DIGITS - 1))?;
        let is_noise = as_in_excel.digits.len() + MIN_ZEROS_BEFORE_NOISE <= EXCEL_DIGITS;
        Some(if is_noise { as_in_excel } else { exact })
    }

    fn from_scientific(is_negative: bool, text: &str) -> Option<Self> {
        let (digits, exponent) = text.split_once('e')?;
        Some(Self::new(is_negative, &digits.replace('.', ""), exponent.parse::<i32>().ok()? + 1))
    }

    fn new(is_negative: bool, digits: &str, point: i32) -> Self {
        let digits = digits.trim_end_matches('0').to_owned();
        Self { is_negative: is_negative && !digits.is_empty(), digits, point }
    }

    pub fn times_a_hundred(&mut self) {
        self.point += 2;
    }

    /// The digits before the point, of which there may be none, and those after it. It is `None` for a number that
    /// is better written with an exponent.
    pub fn whole_and_fraction(&self) -> Option<(String, String)> {
        let length = self.digits.len();
        let places = self.point.unsigned_abs() as usize;
        if length == 0 {
            Some((String::new(), String::new()))
        } else if self.point.abs() > MAX_PLAIN_PLACES {
            None
        } else if self.point <= 0 {
            Some((String::new(), "0".repeat(places) + &self.digits))
        } else if places >= length {
            Some((self.digits.clone() + &"0".repeat(places - length), String::new()))
        } else {
            Some((self.digits[..places].to_owned(), self.digits[places..].to_owned()))
        }
    }
}
