//! Tables as Markdown, with each cell in its own column. The converter's way drops cells where a row mixes
//! `th` and `td`, and knows no spans.

use htmd::Element;
use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;

/// Spans count only in this many columns, so that a small page cannot become a huge one.
const SPANNED_COLUMNS: usize = 64;

fn children<'a>(parent: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    let all = std::iter::successors(parent.first_child(), Node::next_sibling);
    all.filter(|child| child.tag_name().is_some_and(|tag| tags.contains(&tag))).collect()
}

pub fn convert(handlers: &dyn Handlers, table: &Element) -> Option<HandlerResult> {
    let content = |node: &Node| handlers.walk_children_content(node, Context::BLOCK).trim().to_owned();
    let sections = children(table.node, &["thead", "tbody", "tfoot"]);
    let cells_of =
        |section| -> Vec<_> { children(section, &["tr"]).iter().map(|row| children(row, &["th", "td"])).collect() };
    let groups: Vec<_> = sections.iter().map(cells_of).collect();
    let rows: Vec<_> = groups.iter().flatten().filter(|cells| !cells.is_empty()).collect();
    let mut blocks: Vec<_> = children(table.node, &["caption"]).iter().map(content).collect();

    // Such a table lays out a page, and one line could not hold its cells.
    let holds_blocks = |cell: &Node| cell.find(|node| matches!(node.tag_name(), Some("table" | "pre"))).is_some();
    if rows.iter().copied().flatten().any(holds_blocks) {
        blocks.extend(rows.iter().copied().flatten().map(content));
    } else if let Some(first) = rows.first() {
        let text = |cell: &Node| content(cell).split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
        let mut grid: Vec<_> =
            groups.iter().flat_map(|rows| place(rows, text)).filter(|line| !line.is_empty()).collect();
        let has_header =
            first[0].parent().and_then(|row| row.parent()).is_some_and(|section| section.tag_name() == Some("thead"))
                || first.iter().all(|cell| cell.tag_name() == Some("th") || content(cell).is_empty());
        // Markdown has no table without a header, and drops the cells that reach past it.
        let width = grid.iter().map(Vec::len).max().unwrap_or(0);
        let mut header = if has_header { grid.remove(0) } else { Vec::new() };
        header.resize(width, String::new());
        let lines = [header, vec!["-".into(); width]].into_iter().chain(grid);
        blocks.push(lines.map(|cells| format!("| {} |\n", cells.join(" | "))).collect());
    }
    Some(format!("\n\n{}\n\n", blocks.join("\n\n")).into())
}

/// The rows of one section. A cell that spans several places has its text in the first, and the others stay empty.
fn place(rows: &[Vec<Node>], text: impl Fn(&Node) -> String) -> Vec<Vec<String>> {
    let span = |cell: &Node, name| cell.attr(name).and_then(|count| count.trim().parse::<usize>().ok()).unwrap_or(1);
    // For each column, the first row that no cell above reaches into.
    let mut free_from = [0; SPANNED_COLUMNS];
    let line = |(row, cells): (usize, &Vec<Node>)| {
        let mut line = Vec::new();
        for cell in cells {
            while free_from.get(line.len()).is_some_and(|free| *free > row) {
                line.push(String::new());
            }
            let end = match span(cell, "rowspan") {
                0 => usize::MAX,
                rows => row.saturating_add(rows),
            };
            free_from.iter_mut().skip(line.len()).take(span(cell, "colspan")).for_each(|free| *free = end);
            line.push(text(cell));
        }
        line
    };
    rows.iter().enumerate().map(line).collect()
}
