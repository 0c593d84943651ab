//! Writes a list's count in the numerals that the list asks for.

use crate::roman;

/// Letters and Roman numerals grow long, so a higher count is written in digits.
const MAX_SPELLED: u32 = 3_999;

/// A format that is not known here gives digits, which have the same value.
pub fn spell(count: u32, format: &str) -> String {
    let spelled = match format {
        "none" => Some(String::new()),
        "decimalZero" => Some(format!("{count:02}")),
        _ if !(1..=MAX_SPELLED).contains(&count) => None,
        "upperLetter" => Some(repeated_letter(count)),
        "lowerLetter" => Some(repeated_letter(count).to_lowercase()),
        "upperRoman" => Some(roman::numeral(count)),
        "lowerRoman" => Some(roman::numeral(count).to_lowercase()),
        "ordinal" => Some(ordinal(count)),
        "decimalEnclosedCircle" if count <= 20 => char::from_u32(u32::from('①') + count - 1).map(String::from),
        "chineseCounting" | "chineseCountingThousand" | "japaneseCounting" | "taiwaneseCountingThousand" => {
            chinese(count)
        }
        _ => None,
    };
    spelled.unwrap_or_else(|| count.to_string())
}

/// After Z, Word goes on with AA, BB and CC.
fn repeated_letter(count: u32) -> String {
    let letter = char::from(b'A' + ((count - 1) % 26) as u8);
    letter.to_string().repeat(count.div_ceil(26) as usize)
}

fn ordinal(count: u32) -> String {
    let ending = match (count % 100, count % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{count}{ending}")
}

/// Chinese and Japanese agree up to 99.
fn chinese(count: u32) -> Option<String> {
    let digits = ["", "一", "二", "三", "四", "五", "六", "七", "八", "九"];
    let tens = match count / 10 {
        0 => String::new(),
        1 => "十".to_owned(),
        tens => format!("{}十", digits.get(tens as usize)?),
    };
    Some(tens + digits[count as usize % 10])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_spelled_as_word_shows_them() {
        assert_eq!(spell(28, "lowerLetter"), "bb");
        assert_eq!(spell(1994, "upperRoman"), "MCMXCIV");
        assert_eq!(spell(112, "ordinal"), "112th");
        assert_eq!(spell(21, "chineseCounting"), "二十一");
    }

    #[test]
    fn what_cannot_be_spelled_keeps_its_value() {
        assert_eq!(spell(0, "upperLetter"), "0");
        assert_eq!(spell(u32::MAX, "lowerRoman"), "4294967295");
        assert_eq!(spell(7, "thaiCounting"), "7");
    }
}
