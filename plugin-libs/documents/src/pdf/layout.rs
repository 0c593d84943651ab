//! Arranges a page's lines as text.
//!
//! Lines keep the order that they were drawn in, which is nearly always the order of reading, in columns too. The
//! exception is a table or a form that was drawn a column at a time, whose values are moved to their rows. Spaces keep
//! the cells of a table under one another, so that an empty cell moves no value to another column.

use super::line::{Line, Piece};
use super::words::is_ideograph;
use hayro_syntax::object::Rect;

/// The width of one character of the output, as a share of the page's usual font size.
const CHARACTER_WIDTH: f32 = 0.45;
const MAX_COLUMN: usize = 240;
/// Moving values to their rows compares every line with every other, so a map with very many labels goes without.
const MAX_LINES_TO_COMPARE: usize = 3_000;

/// Lines that stand under one another: a paragraph, or some rows of a table.
struct Block {
    lines: Vec<Line>,
    /// Whether it reads as sentences, so that what stands beside it is another column and not the rest of a row.
    is_prose: bool,
}

pub struct Layout {
    blocks: Vec<Block>,
}

impl Layout {
    pub fn new(lines: Vec<Line>) -> Self {
        let may_move = lines.len() <= MAX_LINES_TO_COMPARE;
        let mut layout = Self { blocks: Vec::new() };
        for block in blocks_of(lines) {
            let rows = if may_move { layout.rows_for(&block) } else { None };
            let Some(rows) = rows else {
                layout.blocks.push(block);
                continue;
            };
            for (line, (block, row)) in block.lines.into_iter().zip(rows) {
                layout.blocks[block].lines[row].add(line.pieces);
            }
        }
        layout
    }

    /// The block and the line that each line of `new` belongs in, if every one of them belongs in an earlier line.
    fn rows_for(&self, new: &Block) -> Option<Vec<(usize, usize)>> {
        let row_for = |line: &Line| {
            self.blocks.iter().enumerate().rev().find_map(|(place, block)| {
                if block.is_prose && new.is_prose {
                    return None;
                }
                let row = block.lines.iter().position(|row| row.has_room_for(line))?;
                let fills_a_blank = block.lines[row].left() < line.left() && line.right() < block.lines[row].right();
                // One short line beside prose is likelier a heading in the next column.
                (!block.is_prose || new.lines.len() > 1 || fills_a_blank).then_some((place, row))
            })
        };
        new.lines.iter().map(row_for).collect()
    }

    /// Puts a form field's text on the line of its label, or else under the nearest line above it.
    pub fn insert(&mut self, text: String, area: Rect) {
        let bottom = area.y0 as f32;
        let piece = Piece { text, left: area.x0 as f32, right: area.x1 as f32 };
        let mut nearest: Option<(f32, usize, usize)> = None;
        for (place, block) in self.blocks.iter().enumerate() {
            for (row, line) in block.lines.iter().enumerate() {
                let height = line.y + line.size / 2.0 - bottom;
                if line.angle == 0 && height >= 0.0 && nearest.is_none_or(|(least, ..)| height < least) {
                    nearest = Some((height, place, row));
                }
            }
        }
        let own_line = |piece, size| Line { pieces: vec![piece], y: bottom, size, angle: 0 };
        let Some((_, place, row)) = nearest else {
            self.blocks.push(Block { lines: vec![own_line(piece, 10.0)], is_prose: false });
            return;
        };
        let lines = &mut self.blocks[place].lines;
        if lines[row].y < area.y1 as f32 {
            lines[row].add([piece]);
        } else {
            lines.insert(row + 1, own_line(piece, lines[row].size));
        }
    }

    /// The page's text, with an empty line between blocks.
    pub fn text(&self) -> String {
        let lines = || self.blocks.iter().flat_map(|block| &block.lines);
        let mut sizes: Vec<f32> = lines().map(|line| line.size).collect();
        sizes.sort_by(f32::total_cmp);
        let Some(usual_size) = sizes.get(sizes.len() / 2) else { return String::new() };
        let mut margins = [f32::INFINITY; 360];
        for line in lines() {
            let margin = &mut margins[line.angle as usize];
            *margin = margin.min(line.left());
        }

        let mut text = String::new();
        for block in &self.blocks {
            let rows = block.lines.iter().filter(|line| line.pieces.len() > 1).count();
            let mut margin = block.lines.iter().map(Line::left).fold(f32::INFINITY, f32::min);
            // The cells of one table may be in several blocks, so they are all measured from the page's margin.
            if !block.is_prose || rows * 2 >= block.lines.len() {
                margin = margins[block.lines[0].angle as usize];
            }
            for line in &block.lines {
                push_line(&mut text, line, margin, usual_size * CHARACTER_WIDTH);
            }
            text.push('\n');
        }
        text.truncate(text.trim_end().len());
        text
    }
}

fn blocks_of(lines: Vec<Line>) -> Vec<Block> {
    let mut groups: Vec<Vec<Line>> = Vec::new();
    for line in lines {
        match groups.last_mut() {
            Some(group) if group.last().is_some_and(|above| line.continues(above)) => group.push(line),
            _ => groups.push(vec![line]),
        }
    }
    groups.into_iter().map(|lines| Block { is_prose: is_prose(&lines), lines }).collect()
}

fn is_prose(lines: &[Line]) -> bool {
    let pieces: Vec<&Piece> = lines.iter().flat_map(|line| &line.pieces).collect();
    let words: usize = pieces.iter().map(|piece| count_words(&piece.text)).sum();
    lines.len() > 1 && words >= 3 * pieces.len()
}

/// Numbers are not words, and two ideographs count as one.
fn count_words(text: &str) -> usize {
    let words = text.split(' ').filter(|word| word.contains(char::is_alphabetic)).count();
    words + text.chars().filter(|character| is_ideograph(*character)).count() / 2
}

fn push_line(text: &mut String, line: &Line, margin: f32, character_width: f32) {
    let mut column = 0;
    let mut previous: Option<&Piece> = None;
    for piece in &line.pieces {
        let wanted = (((piece.left - margin) / character_width).round() as usize).min(MAX_COLUMN);
        let to_its_column = wanted.saturating_sub(column);
        let spaces = match previous.map(|previous| (piece.left - previous.right) / line.size) {
            None => to_its_column,
            // Pieces that were drawn apart may still be parts of one word or sentence.
            Some(gap) if gap.abs() < 0.1 => 0,
            Some(gap) if gap < 1.0 => 1,
            Some(_) => to_its_column.max(2),
        };
        text.extend(std::iter::repeat_n(' ', spaces));
        text.push_str(&piece.text);
        column += spaces + piece.text.chars().count();
        previous = Some(piece);
    }
    text.push('\n');
}
