//! Roman numerals, which lists in documents and in web pages both use.

/// In capitals.
pub fn numeral(mut count: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let numerals = ["M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"];
    let mut text = String::new();
    for (value, numeral) in values.into_iter().zip(numerals) {
        text += &numeral.repeat((count / value) as usize);
        count %= value;
    }
    text
}
