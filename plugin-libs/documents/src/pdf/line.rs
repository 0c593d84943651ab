//! Gathers glyphs into lines, in the order that they were drawn.
//!
//! Every distance here is a share of the font's size.

use super::glyph::Glyph;
use super::words;

/// Raised and lowered text stays this close to its line.
const SAME_LINE: f32 = 0.55;
/// A wider gap than this parts the columns of a table.
const COLUMN_GAP: f32 = 1.3;
/// The pen goes back this far within a line for an accent, a fraction, or a word that runs from right to left.
const STEP_BACK: f32 = 3.0;
/// Bold is sometimes faked by drawing text again within this distance.
const OVERPRINT: f32 = 0.08;
const MAX_OVERPRINTED_GLYPHS: usize = 200;

pub struct Line {
    /// From left to right. There is at least one.
    pub pieces: Vec<Piece>,
    pub y: f32,
    pub size: f32,
    pub angle: i16,
}

/// Text with no wide gap in it: a whole line of prose, or one cell of a row.
pub struct Piece {
    pub text: String,
    pub left: f32,
    pub right: f32,
}

impl Line {
    pub fn left(&self) -> f32 {
        self.pieces[0].left
    }

    pub fn right(&self) -> f32 {
        self.pieces[self.pieces.len() - 1].right
    }

    pub fn add(&mut self, pieces: impl IntoIterator<Item = Piece>) {
        self.pieces.extend(pieces);
        self.pieces.sort_by(|one, other| one.left.total_cmp(&other.left));
    }

    /// Whether the other line's text fits beside this one's, on the same baseline.
    pub fn has_room_for(&self, other: &Self) -> bool {
        if self.angle != other.angle || (self.y - other.y).abs() > 0.3 * self.size.min(other.size) {
            return false;
        }
        let slack = 0.2 * self.size;
        let overlap = |one: &Piece, other: &Piece| one.left + slack < other.right && other.left + slack < one.right;
        !self.pieces.iter().any(|own| other.pieces.iter().any(|piece| overlap(own, piece)))
    }

    /// Whether this is the next line of the paragraph or column that `above` is in.
    pub fn continues(&self, above: &Self) -> bool {
        let drop = (above.y - self.y) / self.size.min(above.size);
        let is_under_it = self.left() < above.right() && above.left() < self.right();
        self.angle == above.angle && drop > 0.0 && drop < 1.9 && is_under_it
    }
}

pub fn lines_of(glyphs: &[Glyph]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut current: Vec<Glyph> = Vec::new();
    // The largest glyph of the current line gives its baseline.
    let mut largest = 0;
    for glyph in glyphs {
        if is_overprint(glyph, &current) {
            continue;
        }
        if let Some(last) = current.last()
            && !is_on_line(glyph, &current[largest], last)
        {
            lines.push(finish(&current, &current[largest]));
            current.clear();
            largest = 0;
        }
        current.push(glyph.clone());
        if glyph.size > current[largest].size * 1.05 {
            largest = current.len() - 1;
        }
    }
    if let Some(largest) = current.get(largest) {
        lines.push(finish(&current, largest));
    }
    lines
}

fn is_on_line(glyph: &Glyph, largest: &Glyph, last: &Glyph) -> bool {
    let size = largest.size.max(glyph.size);
    glyph.angle == last.angle && (glyph.y - largest.y).abs() <= SAME_LINE * size && glyph.x >= last.x - STEP_BACK * size
}

fn is_overprint(glyph: &Glyph, line: &[Glyph]) -> bool {
    let near = OVERPRINT * glyph.size;
    let has_moved_on = line.last().is_none_or(|last| glyph.x > last.x + near);
    // Where a font gives no widths, a double letter would look like an overprint.
    if has_moved_on || glyph.width <= near {
        return false;
    }
    let mut recent = line.iter().rev().take(MAX_OVERPRINTED_GLYPHS);
    recent.any(|drawn| (drawn.x - glyph.x).abs() < near && (drawn.y - glyph.y).abs() < near && drawn.text == glyph.text)
}

fn finish(glyphs: &[Glyph], largest: &Glyph) -> Line {
    let are_close = |before: &Glyph, after: &Glyph| after.x - before.end() < COLUMN_GAP * before.size.max(after.size);
    let pieces = glyphs.chunk_by(are_close).map(|glyphs| Piece {
        text: words::spell(glyphs),
        left: glyphs.iter().map(|glyph| glyph.x).fold(f32::INFINITY, f32::min),
        right: glyphs.iter().map(Glyph::end).fold(f32::NEG_INFINITY, f32::max),
    });
    Line { pieces: pieces.collect(), y: largest.y, size: largest.size, angle: largest.angle }
}
