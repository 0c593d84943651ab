//! Gathers glyphs into lines, in the order that they were drawn.
//!
//! Every distance here is a share of the font's size.

use super::glyph::Glyph;
use super::words;

/// Raised and lowered text stays this close to its line.
const SAME_LINE: f32 = 0.55;
/// A wider gap than this parts the columns of a table.
const COLUMN_GAP: f32 = 1.3;
/// The pen goes back this far within a line for an accent or a fraction.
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
    let Some((first, rest)) = glyphs.split_first() else { return Vec::new() };
    let mut lines = Vec::new();
    let mut draft = Draft::new(first);
    for glyph in rest {
        if draft.already_has(glyph) {
            continue;
        }
        if draft.goes_on_with(glyph) {
            draft.push(glyph);
        } else {
            lines.push(std::mem::replace(&mut draft, Draft::new(glyph)).finish());
        }
    }
    lines.push(draft.finish());
    lines
}

/// The glyphs of a line so far. There is at least one.
struct Draft {
    glyphs: Vec<Glyph>,
    /// It gives the line's baseline.
    largest: Glyph,
    /// The parts of such a line may be drawn in any order.
    has_right_to_left: bool,
}

impl Draft {
    fn new(first: &Glyph) -> Self {
        Self { glyphs: vec![first.clone()], largest: first.clone(), has_right_to_left: first.is_right_to_left() }
    }

    fn last(&self) -> &Glyph {
        &self.glyphs[self.glyphs.len() - 1]
    }

    fn push(&mut self, glyph: &Glyph) {
        if glyph.size > self.largest.size * 1.05 {
            self.largest = glyph.clone();
        }
        self.has_right_to_left |= glyph.is_right_to_left();
        self.glyphs.push(glyph.clone());
    }

    fn goes_on_with(&self, glyph: &Glyph) -> bool {
        let size = self.largest.size.max(glyph.size);
        if glyph.angle != self.largest.angle || (glyph.y - self.largest.y).abs() > SAME_LINE * size {
            return false;
        }
        glyph.x >= self.last().x - STEP_BACK * size || self.has_right_to_left || glyph.is_right_to_left()
    }

    fn already_has(&self, glyph: &Glyph) -> bool {
        let near = OVERPRINT * glyph.size;
        // Where a font gives no widths, a double letter would look like an overprint.
        if glyph.x > self.last().x + near || glyph.width <= near {
            return false;
        }
        let is_at_its_place = |drawn: &Glyph| (drawn.x - glyph.x).abs() < near && (drawn.y - glyph.y).abs() < near;
        let mut recent = self.glyphs.iter().rev().take(MAX_OVERPRINTED_GLYPHS);
        recent.any(|drawn| is_at_its_place(drawn) && drawn.text == glyph.text)
    }

    fn finish(mut self) -> Line {
        if self.has_right_to_left {
            self.glyphs.sort_by(|one, other| one.x.total_cmp(&other.x));
        }
        let are_close =
            |before: &Glyph, after: &Glyph| after.x - before.end() < COLUMN_GAP * before.size.max(after.size);
        let pieces = self.glyphs.chunk_by(are_close).map(|glyphs| Piece {
            text: words::spell(glyphs),
            left: glyphs.iter().map(|glyph| glyph.x).fold(f32::INFINITY, f32::min),
            right: glyphs.iter().map(Glyph::end).fold(f32::NEG_INFINITY, f32::max),
        });
        Line { pieces: pieces.collect(), y: self.largest.y, size: self.largest.size, angle: self.largest.angle }
    }
}
