//! Keeps an error from repeating a large input.

use std::borrow::Cow;

/// How many characters are kept at each end.
const KEPT: usize = 100;

/// Leaves out the middle of a long text. The end stays, because a message says there what it expected.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    let head_end = text.char_indices().nth(KEPT);
    let tail_start = text.char_indices().nth_back(KEPT - 1);
    match (head_end, tail_start) {
        (Some((head_end, _)), Some((tail_start, _))) if head_end < tail_start => {
            Cow::Owned(format!("{}…{}", &text[..head_end], &text[tail_start..]))
        }
        _ => Cow::Borrowed(text),
    }
}
