//! Decodes the strings that a PDF has outside its pages' drawing: form values, comments and the like.

/// The PDF standard's own encoding is Latin-1, but for the codes from 0x80 to 0xA0.
const FROM_0X80: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{FFFD}€";

pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        _ => bytes.iter().map(|byte| character(*byte)).collect(),
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "")
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| unit(*pair)).collect();
    String::from_utf16_lossy(&units)
}

fn character(byte: u8) -> char {
    let special = byte.checked_sub(0x80).and_then(|place| FROM_0X80.chars().nth(place.into()));
    special.unwrap_or(char::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_gives_the_same_text() {
        assert_eq!(decode(b"\xA0 \xE9\x84\r\n"), "€ é—\n");
        assert_eq!(decode(b"\xFE\xFF\x20\xAC\x00\xE9"), "€é");
        assert_eq!(decode("\u{FEFF}€é".as_bytes()), "€é");
    }
}
