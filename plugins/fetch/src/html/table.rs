//! Puts each cell of a table in its own row and column, whatever the spans.

use super::code::is_code_block;
use super::element::{Node, attribute, child_elements, heading_level, is_blank_text, name, number_attribute, own_text};

/// HTML's own limit on `colspan`.
const MAX_COLUMN_SPAN: usize = 1000;
/// Spans can make a small table huge. One with more places than this gets no grid.
const MAX_PLACES: usize = 1_000_000;
/// A column's label is repeated in every row, so it is only the start of a long heading.
const LABEL_WORDS: usize = 8;
const LABEL_NODES: usize = 30;

#[derive(Clone, Copy)]
enum Place<'a> {
    Cell(Node<'a>),
    SpannedFromLeft,
    SpannedFromAbove,
    Empty,
}

pub struct Grid<'a> {
    rows: Vec<Vec<Place<'a>>>,
    has_header: bool,
}

/// Whether a Markdown table, which has one line for each row, can hold all that this one does.
pub fn fits_in_lines(table: Node) -> bool {
    let needs_lines =
        |node| matches!(name(node), "table" | "template") || is_code_block(node) || heading_level(name(node)).is_some();
    let is_layout = matches!(attribute(table, "role"), Some("presentation" | "none"));
    !is_layout && !table.descendants().skip(1).any(needs_lines)
}

/// A table's children as a browser shows them. Older pages put the foot before the body, as HTML 4 required.
pub fn parts_in_order(table: Node) -> Vec<Node> {
    let (feet, mut parts): (Vec<_>, Vec<_>) = table.children().partition(|child| name(*child) == "tfoot");
    parts.extend(feet);
    parts
}

impl<'a> Grid<'a> {
    /// `None` for a table with no cells, or with too many places.
    pub fn of(table: Node<'a>) -> Option<Self> {
        let mut rows = Vec::new();
        let mut places = 0;
        let is_section = |part: &Node| matches!(name(*part), "thead" | "tbody" | "tfoot");
        for section in parts_in_order(table).into_iter().filter(is_section) {
            // For each column, how many more rows a cell from above reaches into.
            let mut rows_spanned = Vec::new();
            for row in section.children().filter(|child| name(*child) == "tr") {
                let placed = place_row(row, &mut rows_spanned, MAX_PLACES - places)?;
                places += placed.len();
                if placed.iter().any(|place| place.cell().is_some()) {
                    rows.push(placed);
                }
            }
        }
        // A span often reaches far past the last column, to mean the whole width.
        let last_cell = |row: &Vec<Place>| row.iter().rposition(|place| place.cell().is_some());
        let width = rows.iter().filter_map(last_cell).max()? + 1;
        for row in &mut rows {
            row.truncate(width);
        }
        let has_header = is_header(&rows[0]);
        Some(Self { rows, has_header })
    }

    /// `cell_markdown` gives what a cell holds.
    pub fn to_markdown<E>(&self, mut cell_markdown: impl FnMut(Node<'a>) -> Result<String, E>) -> Result<String, E> {
        let width = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let rule = format!("|{}\n", " - |".repeat(width));
        let mut markdown = String::new();
        // Markdown has no table without a header.
        if !self.has_header {
            markdown = format!("|{}\n{rule}", "  |".repeat(width));
        }
        for (index, row) in self.rows.iter().enumerate() {
            markdown.push('|');
            for place in row {
                markdown.push(' ');
                match place {
                    Place::Cell(cell) => markdown.push_str(&on_one_line(&cell_markdown(*cell)?)),
                    Place::SpannedFromLeft => markdown.push('←'),
                    Place::SpannedFromAbove => markdown.push('↑'),
                    Place::Empty => {}
                }
                markdown.push_str(" |");
            }
            if index == 0 && self.has_header {
                // Markdown drops the cells that reach past the header.
                markdown.push_str(&"  |".repeat(width - row.len()));
                markdown.push('\n');
                markdown.push_str(&rule);
            } else {
                markdown.push('\n');
            }
        }
        Ok(markdown)
    }

    /// Each cell below the header, with the heading of its column. That stands in for a grid where none can be drawn.
    pub fn labelled_cells(&self) -> Vec<(Node<'a>, String)> {
        let mut labels: Vec<String> = Vec::new();
        if self.has_header {
            for place in &self.rows[0] {
                labels.push(match place {
                    Place::Cell(heading) => label(*heading),
                    _ => labels.last().cloned().unwrap_or_default(),
                });
            }
        }
        let places = self.rows[1..].iter().flat_map(|row| row.iter().zip(&labels));
        places.filter_map(|(place, label)| Some((place.cell()?, label.clone()))).collect()
    }
}

impl<'a> Place<'a> {
    fn cell(&self) -> Option<Node<'a>> {
        if let Self::Cell(cell) = self { Some(*cell) } else { None }
    }
}

/// `None` where the row needs more than `room` places.
fn place_row<'a>(row: Node<'a>, rows_spanned: &mut Vec<usize>, room: usize) -> Option<Vec<Place<'a>>> {
    let from_above = |rows: &usize| if *rows > 0 { Place::SpannedFromAbove } else { Place::Empty };
    let mut places: Vec<_> = rows_spanned.iter().map(from_above).collect();
    let mut column = 0;
    for cell in child_elements(row).filter(|child| matches!(name(*child), "td" | "th")) {
        while matches!(places.get(column), Some(Place::SpannedFromAbove)) {
            column += 1;
        }
        let end = column + number_attribute(cell, "colspan").unwrap_or(1).clamp(1, MAX_COLUMN_SPAN);
        if end > room {
            return None;
        }
        if end > places.len() {
            places.resize(end, Place::Empty);
            rows_spanned.resize(end, 0);
        }
        places[column] = Place::Cell(cell);
        places[column + 1..end].fill(Place::SpannedFromLeft);
        rows_spanned[column..end].fill(match number_attribute(cell, "rowspan") {
            // This means the rest of the section.
            Some(0) => usize::MAX,
            rows => rows.unwrap_or(1),
        });
        column = end;
    }
    for rows in rows_spanned.iter_mut() {
        *rows = rows.saturating_sub(1);
    }
    while rows_spanned.last() == Some(&0) {
        rows_spanned.pop();
    }
    (places.len() <= room).then_some(places)
}

fn is_header(row: &[Place]) -> bool {
    let cells = || row.iter().filter_map(Place::cell);
    let is_in_head = |cell: Node| cell.ancestors().nth(1).is_some_and(|section| name(section) == "thead");
    let is_blank = |cell: Node| cell.children().all(is_blank_text);
    cells().all(|cell| name(cell) == "th" || is_in_head(cell) || is_blank(cell))
}

fn label(heading: Node) -> String {
    let texts = heading.descendants().take(LABEL_NODES).filter_map(own_text);
    let words: Vec<_> = texts.flat_map(str::split_whitespace).take(LABEL_WORDS).collect();
    result_budget::excerpt(&words.join(" ")).into_owned()
}

fn on_one_line(markdown: &str) -> String {
    let lines: Vec<_> = markdown.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("<br>").replace('|', "\\|")
}
