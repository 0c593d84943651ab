//! Keeps one stretch of a text that is written in pieces, so that a huge result takes no more memory than its part.

use crate::characters::continues_a_character;

/// The bytes kept beyond the room, so that a text that is too long still is once its last character is dropped.
const OVERHANG: usize = 8;

pub struct Window {
    to_skip: usize,
    skipped: usize,
    capacity: usize,
    kept: Vec<u8>,
    is_too_deep: bool,
}

impl Window {
    /// It passes over `to_skip` bytes, or a few more if that would split a character, and then keeps a little more
    /// than `room`.
    pub fn new(to_skip: usize, room: usize) -> Self {
        Self { to_skip, skipped: 0, capacity: room.saturating_add(OVERHANG), kept: Vec::new(), is_too_deep: false }
    }

    /// Records that jq has left out a value that is nested too deeply to print.
    pub fn mark_too_deep(&mut self) {
        self.is_too_deep = true;
    }

    pub fn write(&mut self, mut piece: &[u8]) {
        if self.kept.is_empty() {
            let mut skip = self.to_skip.saturating_sub(self.skipped).min(piece.len());
            skip += piece[skip..].iter().take_while(|byte| continues_a_character(**byte)).count();
            self.skipped += skip;
            piece = &piece[skip..];
        }
        let free = self.capacity - self.kept.len();
        self.kept.extend_from_slice(&piece[..piece.len().min(free)]);
    }

    pub fn is_full(&self) -> bool {
        self.kept.len() == self.capacity
    }

    pub fn is_too_deep(&self) -> bool {
        self.is_too_deep
    }

    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// What was kept, without a last character that was cut.
    pub fn text(&self) -> &str {
        self.kept.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_starts_and_ends_between_characters() {
        let mut window = Window::new(4, 2);
        for piece in ["ab", "€", "€€€€€", "c"] {
            window.write(piece.as_bytes());
        }
        assert!(window.is_full());
        assert_eq!(window.skipped(), 5);
        assert_eq!(window.text(), "€€€");
    }
}
