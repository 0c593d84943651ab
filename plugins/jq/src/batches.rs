//! Cuts the text of a large array into smaller arrays, so that its items can be parsed a few at a time.

const BATCH_BYTES: usize = 32 << 10;

/// Turns some commas between an outermost array's items into `][`. It checks nothing, because jq's parser does.
#[derive(Default)]
pub struct ArrayCutter {
    depth: usize,
    is_in_array: bool,
    is_in_string: bool,
    is_escaped: bool,
    batch_bytes: usize,
}

impl ArrayCutter {
    /// Takes the next piece of the text, and gives it with its cuts.
    pub fn cut(&mut self, piece: &str) -> String {
        let mut text = String::with_capacity(piece.len());
        let mut copied = 0;
        for (index, byte) in piece.bytes().enumerate() {
            self.batch_bytes += 1;
            if self.parts_items(byte) && self.batch_bytes >= BATCH_BYTES {
                text.push_str(&piece[copied..index]);
                text.push_str("][");
                copied = index + 1;
                self.batch_bytes = 0;
            }
        }
        text.push_str(&piece[copied..]);
        text
    }

    /// Follows one byte, and says whether it is a comma of the outermost array.
    fn parts_items(&mut self, byte: u8) -> bool {
        if self.is_in_string {
            self.is_in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            return false;
        }
        match byte {
            b'"' => self.is_in_string = true,
            b'[' | b'{' => {
                if self.depth == 0 {
                    self.is_in_array = byte == b'[';
                }
                self.depth += 1;
            }
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        byte == b',' && self.depth == 1 && self.is_in_array
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commas_of_the_outermost_array_are_cut() {
        let long = "a".repeat(BATCH_BYTES);
        let cut = |pieces: &[&str]| {
            let mut cutter = ArrayCutter::default();
            pieces.iter().map(|piece| cutter.cut(piece)).collect::<String>().replace(&long, "…")
        };
        assert_eq!(cut(&[r#"[1,[""#, &long, r"\", r#"",],\\",2],3,4]"#]), r#"[1,["…\",],\\",2]][3,4]"#);
        assert_eq!(cut(&[r#"{""#, &long, r#"":1,"b":2}"#]), r#"{"…":1,"b":2}"#);
    }
}
