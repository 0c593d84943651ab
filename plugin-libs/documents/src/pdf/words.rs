//! Spells out glyphs that stand side by side, with their spaces, accents, and raised and lowered parts.
//!
//! Every distance here is a share of the font's size.

use super::glyph::{Glyph, is_right_to_left};
use crate::notation::Script;
use unicode_bidi::{Level, ParagraphBidiInfo};
use unicode_normalization::UnicodeNormalization;

/// Kerning stays below this, and the narrowest spaces are above it.
const WORD_GAP: f32 = 0.14;
/// Ghostscript kerns by drawing a space that takes less room than this.
const DRAWN_SPACE_GAP: f32 = 0.06;
/// Chinese and Japanese have no spaces, and their lines are justified by spreading the characters.
const IDEOGRAPH_GAP: f32 = 0.6;

pub fn spell(glyphs: &[Glyph]) -> String {
    if glyphs.iter().any(Glyph::is_right_to_left) {
        return spell_with_right_to_left(glyphs);
    }
    if glyphs.iter().any(|glyph| combining_accent(&glyph.text).is_some()) {
        return spell_in_order(&with_accents_joined(glyphs));
    }
    spell_in_order(glyphs)
}

fn spell_in_order(glyphs: &[Glyph]) -> String {
    let mut text = String::new();
    let mut script = Script::Normal;
    let mut previous: Option<&Glyph> = None;
    let main = main_glyph(glyphs);
    for glyph in glyphs {
        let new_script = main.map_or(Script::Normal, |main| script_of(glyph, main));
        if new_script != script {
            text.push_str(script.closing());
        }
        if previous.is_some_and(|previous| is_word_gap(previous, glyph)) {
            text.push(' ');
        }
        if new_script != script {
            text.push_str(new_script.opening());
            script = new_script;
        }
        text.push_str(&glyph.text);
        previous = Some(glyph);
    }
    text + script.closing()
}

fn is_word_gap(before: &Glyph, after: &Glyph) -> bool {
    let gap = (after.x - before.end()) / before.size.max(after.size);
    // Where a font gives no widths, a drawn space is all that parts the words.
    if after.follows_space && (gap > DRAWN_SPACE_GAP || before.width == 0.0) {
        return true;
    }
    let are_ideographs = is_ideograph(before.first_character()) && is_ideograph(after.first_character());
    let least = if are_ideographs { IDEOGRAPH_GAP } else { WORD_GAP };
    gap > least
}

/// Whether it is of Chinese or Japanese writing, their punctuation included.
pub fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{2E80}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FFEF}')
}

/// The first of the largest letters and digits, which sets the baseline.
fn main_glyph(glyphs: &[Glyph]) -> Option<&Glyph> {
    let letters = glyphs.iter().filter(|glyph| glyph.first_character().is_alphanumeric());
    letters.reduce(|main, glyph| if glyph.size > main.size * 1.05 { glyph } else { main })
}

fn script_of(glyph: &Glyph, main: &Glyph) -> Script {
    let rise = (glyph.y - main.y) / main.size;
    let is_smaller = glyph.size < main.size * 0.9;
    if is_smaller && rise > 0.15 {
        return Script::Raised;
    }
    if is_smaller && rise < -0.08 {
        return Script::Lowered;
    }
    if rise > 0.3 && glyph.first_character().is_ascii_digit() {
        return Script::Raised;
    }
    Script::Normal
}

/// TeX draws an accent as a glyph of its own, over the letter that it draws next or has just drawn.
fn with_accents_joined(glyphs: &[Glyph]) -> Vec<Glyph> {
    let mut joined: Vec<Glyph> = Vec::new();
    for glyph in glyphs {
        if let Some(previous) = joined.last_mut()
            && let Some(letter) = accented(glyph, previous).or_else(|| accented(previous, glyph))
        {
            *previous = Glyph { follows_space: previous.follows_space, ..letter };
        } else {
            joined.push(glyph.clone());
        }
    }
    joined
}

fn accented(letter: &Glyph, accent: &Glyph) -> Option<Glyph> {
    let mark = combining_accent(&accent.text)?;
    let is_over_it = letter.x < accent.middle() && accent.middle() < letter.end();
    if !is_over_it || !letter.first_character().is_alphabetic() || combining_accent(&letter.text).is_some() {
        return None;
    }
    let text: String = letter.text.replace('ı', "i").chars().chain([mark]).nfc().collect();
    Some(Glyph { text: text.into(), ..letter.clone() })
}

fn combining_accent(text: &str) -> Option<char> {
    match text {
        "`" => Some('\u{300}'),
        "´" => Some('\u{301}'),
        "ˆ" => Some('\u{302}'),
        "˜" => Some('\u{303}'),
        "¯" => Some('\u{304}'),
        "˘" => Some('\u{306}'),
        "˙" => Some('\u{307}'),
        "¨" => Some('\u{308}'),
        "˚" => Some('\u{30A}'),
        "˝" => Some('\u{30B}'),
        "ˇ" => Some('\u{30C}'),
        "¸" => Some('\u{327}'),
        "˛" => Some('\u{328}'),
        _ => None,
    }
}

/// A page has Hebrew and Arabic in the order that is seen, and text has them in the order that is read. The rule that
/// turns the second into the first also turns it back.
fn spell_with_right_to_left(glyphs: &[Glyph]) -> String {
    let mut from_the_left = glyphs.to_vec();
    from_the_left.sort_by(|one, other| one.x.total_cmp(&other.x));
    for glyph in &mut from_the_left {
        // The order of drawing no longer tells where a space was, so only gaps count.
        glyph.follows_space = false;
        if glyph.is_right_to_left() {
            glyph.text = glyph.text.chars().rev().collect::<String>().into();
        }
    }
    let seen = spell_in_order(&from_the_left);
    let letters = seen.chars().filter(|character| character.is_alphabetic()).count();
    let right_to_left = seen.chars().filter(|character| is_right_to_left(*character)).count();
    let direction = if right_to_left * 2 >= letters { Level::rtl() } else { Level::ltr() };
    ParagraphBidiInfo::new(&seen, Some(direction)).reorder_line(0..seen.len()).into_owned()
}
