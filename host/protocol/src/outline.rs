//! What a message that is too large to keep says at its top level, such as its `id`.

/// Enough for every member of a message but its `params` or `result`.
const MAX_OUTLINE: usize = 4 << 10;

/// JSON text with nothing left inside the values of its members.
#[derive(Default)]
pub(crate) struct Outline {
    pub text: Vec<u8>,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Outline {
    pub fn extend(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if before.min(self.depth) <= 1 && self.text.len() < MAX_OUTLINE {
                self.text.push(byte);
            }
        }
    }
}
