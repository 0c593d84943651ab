//! What the pieces of a result take as indented JSON, found without writing them.

use toolbay_sdk::Value;

/// What stands around the texts of one piece, with the comma after it.
#[derive(Clone, Copy)]
pub struct Frame {
    pub bytes: usize,
    pub lines: usize,
}

pub const ENTITY_FRAME: Frame = Frame { bytes: 87, lines: 6 };
pub const OBSERVATION_FRAME: Frame = Frame { bytes: 12, lines: 1 };
pub const RELATION_FRAME: Frame = Frame { bytes: 72, lines: 5 };

/// The length of `text` between the quotes of a JSON string.
pub fn escaped_length(text: &str) -> usize {
    let (words, rest) = text.as_bytes().as_chunks();
    let mut last_word = [b' '; 8];
    last_word[..rest.len()].copy_from_slice(rest);
    if words.iter().any(has_byte_to_escape) || has_byte_to_escape(&last_word) {
        return Value::from(text).to_string().len() - 2;
    }
    text.len()
}

/// It looks at eight bytes at once.
fn has_byte_to_escape(bytes: &[u8; 8]) -> bool {
    let repeated = |byte| u64::from_le_bytes([byte; 8]);
    // Subtracting sets the top bit of a byte that lacked it only where some byte is below the limit.
    let has_byte_below = |word: u64, limit| word.wrapping_sub(repeated(limit)) & !word & repeated(0x80) != 0;
    let word = u64::from_le_bytes(*bytes);
    let has_byte = |byte| has_byte_below(word ^ repeated(byte), 1);
    has_byte_below(word, b' ') || has_byte(b'"') || has_byte(b'\\')
}

#[cfg(test)]
mod tests {
    use super::*;
    use toolbay_sdk::json;

    #[test]
    fn every_character_is_measured_as_it_is_written() {
        for character in '\0'..'\u{200}' {
            for place in 0..12 {
                let text = format!("{}{character}b", "a".repeat(place));
                assert_eq!(escaped_length(&text), json!(text).to_string().len() - 2, "{text:?}");
            }
        }
    }

    #[test]
    fn a_frame_is_what_one_more_piece_takes() {
        let size = |entities: usize, observations: usize, relations: usize| {
            let entity = json!({"name": "", "entityType": "", "observations": vec![""; observations]});
            let relation = json!({"from": "", "to": "", "relationType": ""});
            let text = format!("{:#}", json!({"a": vec![entity; entities], "b": vec![relation; relations]}));
            (text.len(), text.lines().count())
        };
        let with = |frames: &[Frame]| {
            frames.iter().fold(size(1, 1, 1), |(bytes, lines), frame| (bytes + frame.bytes, lines + frame.lines))
        };
        assert_eq!(size(1, 2, 1), with(&[OBSERVATION_FRAME]));
        assert_eq!(size(1, 1, 2), with(&[RELATION_FRAME]));
        // The last observation of a list has no comma, so an entity is counted one byte too long.
        let (bytes, lines) = size(2, 1, 1);
        assert_eq!((bytes + 1, lines), with(&[ENTITY_FRAME, OBSERVATION_FRAME]));
    }
}
