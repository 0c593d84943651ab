//! How alike two files are, by Git's measure. libgit2 has another, so it finds other renames than Git does.

use crate::diff::contents::looks_binary;

/// The score of two files that are the same.
pub const FULL_SCORE: u64 = 60_000;
const MAX_PIECE_BYTES: u32 = 64;
/// Pieces whose hashes meet count as the same. With Git's hash, the same ones meet.
const BUCKETS: u32 = 107_927;

/// A file cut into pieces, each of which is a line or 64 bytes of one.
pub struct Fingerprint {
    pub size: u64,
    /// For each hash, the bytes of all pieces that have it. It is sorted by the hash.
    pieces: Vec<(u32, u32)>,
}

impl Fingerprint {
    pub fn new(contents: &[u8]) -> Self {
        let is_text = !looks_binary(contents);
        let mut fingerprint = Self { size: contents.len() as u64, pieces: Vec::new() };
        let mut state = 0_u64;
        let mut length = 0;
        for (place, &byte) in contents.iter().enumerate() {
            if byte == b'\r' && is_text && contents.get(place + 1) == Some(&b'\n') {
                continue;
            }
            // The byte is added to the upper half, and a carry out of that is lost.
            state = state.rotate_left(7).wrapping_add(u64::from(byte) << 32);
            length += 1;
            if byte == b'\n' || length == MAX_PIECE_BYTES || place + 1 == contents.len() {
                fingerprint.add(state, length);
                state = 0;
                length = 0;
            }
        }
        fingerprint.merge_equal_pieces();
        fingerprint.pieces.shrink_to_fit();
        fingerprint
    }

    /// The share of the larger file that both have.
    pub fn score(&self, other: &Self) -> u64 {
        let mut shared = 0;
        let mut mine = 0;
        let mut theirs = 0;
        while let (Some(one), Some(another)) = (self.pieces.get(mine), other.pieces.get(theirs)) {
            if one.0 == another.0 {
                shared += u64::from(one.1.min(another.1));
            }
            mine += usize::from(one.0 <= another.0);
            theirs += usize::from(one.0 >= another.0);
        }
        shared * FULL_SCORE / self.size.max(other.size).max(1)
    }

    pub fn bytes_of_memory(&self) -> usize {
        size_of_val(&self.pieces[..])
    }

    fn add(&mut self, state: u64, length: u32) {
        let hash = ((state >> 32) as u32).wrapping_add((state as u32).wrapping_mul(0x61));
        self.pieces.push((hash % BUCKETS, length));
        if self.pieces.len() > 4 * BUCKETS as usize {
            self.merge_equal_pieces();
        }
    }

    fn merge_equal_pieces(&mut self) {
        self.pieces.sort_unstable();
        self.pieces.dedup_by(|later, kept| {
            let is_equal = later.0 == kept.0;
            if is_equal {
                kept.1 += later.1;
            }
            is_equal
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percent(one: &str, other: &str) -> u64 {
        Fingerprint::new(one.as_bytes()).score(&Fingerprint::new(other.as_bytes())) * 100 / FULL_SCORE
    }

    #[test]
    fn lines_count_by_their_length_and_not_by_their_order() {
        assert_eq!(percent("a\nbbbbbbb\n", "bbbbbbb\na\n"), 100);
        assert_eq!(percent("a\nbbbbbbb\n", "c\nbbbbbbb\n"), 80);
        assert_eq!(percent("a\na\n", "a\n"), 50);
        assert_eq!(percent("abc\r\n", "abc\n"), 80);
    }
}
