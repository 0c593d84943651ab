//! A character as a page draws it.

use std::rc::Rc;
use unicode_bidi::{BidiClass, bidi_class};

/// Its place is measured in points, in a frame that is turned so that its text runs along `x` and `y` points up.
#[derive(Clone, Debug)]
pub struct Glyph {
    /// One character, or several for a ligature.
    pub text: Rc<str>,
    pub x: f32,
    /// The baseline.
    pub y: f32,
    pub width: f32,
    /// The font's size, which is the unit that gaps are judged in.
    pub size: f32,
    /// The direction of the text on the page, in degrees.
    pub angle: i16,
    /// Whether the page drew a space before it. Many pages only leave a gap.
    pub follows_space: bool,
}

impl Glyph {
    pub fn end(&self) -> f32 {
        self.x + self.width
    }

    pub fn middle(&self) -> f32 {
        self.x + self.width / 2.0
    }

    pub fn first_character(&self) -> char {
        self.text.chars().next().unwrap_or(' ')
    }

    pub fn is_right_to_left(&self) -> bool {
        is_right_to_left(self.first_character())
    }
}

/// Hebrew is the first such script in Unicode, so most text needs no look-up.
pub fn is_right_to_left(character: char) -> bool {
    character >= '\u{590}' && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}
