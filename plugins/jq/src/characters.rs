//! Turns the byte offsets of a pattern's matches into jq's offsets, which count characters.

/// Remembers the last offset, so that all the matches in a text take one pass over it. C makes it, as two zeros.
#[repr(C)]
#[derive(Default)]
pub struct CharacterCounter {
    offset: usize,
    characters: usize,
}

impl CharacterCounter {
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of characters before the byte `offset` of the UTF-8 `text`.
    pub fn count_up_to(&mut self, text: &[u8], offset: usize) -> usize {
        if offset >= self.offset {
            self.characters += count_characters(&text[self.offset..offset]);
        } else {
            self.characters -= count_characters(&text[offset..self.offset]);
        }
        self.offset = offset;
        self.characters
    }
}

fn count_characters(text: &[u8]) -> usize {
    text.iter().filter(|byte| !continues_a_character(**byte)).count()
}

pub fn continues_a_character(byte: u8) -> bool {
    byte & 0b1100_0000 == 0b1000_0000
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_forwards_and_backwards() {
        let text = "aé€😀b".as_bytes();
        let mut counter = CharacterCounter::default();
        let counts = [3, 11, 1, 10, 0].map(|offset| counter.count_up_to(text, offset));
        assert_eq!(counts, [2, 5, 1, 4, 0]);
    }
}
