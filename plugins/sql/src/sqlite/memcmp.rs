//! Replaces WASI's `memcmp`, which compares one byte at a time. A sort by text spends much of its time there.

use std::ffi::c_int;

/// Nothing in here may compare slices or arrays, since that would call this function.
#[cfg(target_os = "wasi")]
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> c_int {
    if length == 0 {
        return 0;
    }
    // SAFETY: C's callers promise `length` bytes at each pointer.
    unsafe { compare(std::slice::from_raw_parts(left, length), std::slice::from_raw_parts(right, length)) }
}

/// The two are equally long. A last word that overlaps the one before it spares a loop over the bytes that are left.
#[inline(always)]
fn compare(mut left: &[u8], mut right: &[u8]) -> c_int {
    if let (Some(left_end), Some(right_end)) = (left.last_chunk::<8>(), right.last_chunk::<8>()) {
        while left.len() > 8
            && let (Some((left_word, left_rest)), Some((right_word, right_rest))) =
                (left.split_first_chunk::<8>(), right.split_first_chunk::<8>())
        {
            let order = compare_words(u64::from_le_bytes(*left_word), u64::from_le_bytes(*right_word));
            if order != 0 {
                return order;
            }
            left = left_rest;
            right = right_rest;
        }
        return compare_words(u64::from_le_bytes(*left_end), u64::from_le_bytes(*right_end));
    }
    compare_words(short_word(left), short_word(right))
}

/// Fewer than eight bytes as one word, in which some of them may stand twice.
#[inline(always)]
fn short_word(bytes: &[u8]) -> u64 {
    if let (Some(start), Some(end)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        return u64::from(u32::from_le_bytes(*start)) | u64::from(u32::from_le_bytes(*end)) << 32;
    }
    let byte = |index: usize| u64::from(bytes.get(index).copied().unwrap_or(0));
    byte(0) | byte(1) << 8 | byte(2) << 16
}

/// The first byte is the lowest, so the lowest bit that differs is in the byte that decides.
#[inline(always)]
fn compare_words(left: u64, right: u64) -> c_int {
    let shift = (left ^ right).trailing_zeros() & 56;
    c_int::from((left >> shift) as u8) - c_int::from((right >> shift) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_byte_that_differs_decides() {
        for length in 0..27 {
            let left = vec![0x80; length];
            assert_eq!(compare(&left, &left), 0);
            for position in 0..length {
                let mut right = left.clone();
                right[position..].fill(0);
                right[position] = 0x81;
                assert!(compare(&left, &right) < 0 && compare(&right, &left) > 0, "{position} of {length}");
            }
        }
    }
}
