//! Code, with its whitespace as the page has it.

use super::element::{Node, attribute, child_elements, classes, is_block, is_unread, name, own_text, sole_text, style};
use ego_tree::iter::Edge;

pub fn is_code_block(node: Node) -> bool {
    match name(node) {
        "pre" | "listing" | "xmp" | "plaintext" | "textarea" => true,
        "code" if node.children().any(|child| name(child) == "br") => true,
        "div" | "code" => style(node, "white-space") == Some("pre"),
        _ => false,
    }
}

/// Whether it is code that one span of backticks can hold.
pub fn is_code_span(node: Node) -> bool {
    let is_code = |node| matches!(name(node), "code" | "kbd" | "samp" | "tt");
    let needs_more = |inner| is_code(inner) || is_block(name(inner)) || matches!(name(inner), "br" | "math");
    is_code(node) && !node.descendants().skip(1).any(needs_more)
}

/// A fenced block, or `None` where there is no code.
pub fn fenced(block: Node) -> Option<String> {
    let code = text(block);
    if code.trim().is_empty() {
        return None;
    }
    let fence = "`".repeat(longest_run_of_backticks(&code).max(2) + 1);
    let code = code.strip_suffix('\n').unwrap_or(&code);
    Some(format!("{fence}{}\n{code}\n{fence}", language(block).unwrap_or_default()))
}

/// What goes before and after this code to make it a span.
pub fn span_delimiters(code: &str) -> (String, String) {
    let longest = longest_run_of_backticks(code);
    let backticks = "`".repeat(longest + 1);
    let padding = if longest > 0 { " " } else { "" };
    (format!("{backticks}{padding}"), format!("{padding}{backticks}"))
}

fn longest_run_of_backticks(code: &str) -> usize {
    code.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Highlighters name the language in a class of the block, of the `code` in it, or of a wrapper.
fn language<'a>(block: Node<'a>) -> Option<&'a str> {
    let nearby = child_elements(block).take(1).chain([block]).chain(block.ancestors().take(2));
    let named =
        |class: &'a str| ["language-", "lang-", "highlight-"].iter().find_map(|start| class.strip_prefix(start));
    let is_name = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "+#-".contains(letter));
    nearby.flat_map(classes).filter_map(named).find(is_name)
}

pub fn text(code: Node) -> String {
    let mut text = String::new();
    let mut skipped = None;
    for edge in code.traverse() {
        match edge {
            Edge::Close(node) if skipped == Some(node.id()) => skipped = None,
            _ if skipped.is_some() => {}
            Edge::Open(node) if is_unread(node) || is_copy_button(node) => skipped = Some(node.id()),
            Edge::Open(node) => open(node, &mut text),
            Edge::Close(node) => close(node, &mut text),
        }
    }
    text
}

fn open(node: Node, text: &mut String) {
    match name(node) {
        "" => text.push_str(own_text(node).unwrap_or_default()),
        "br" => text.push('\n'),
        "img" => text.push_str(attribute(node, "alt").unwrap_or_default()),
        "td" | "th" if node.prev_sibling().is_some() => text.push('\t'),
        tag if changes_meaning(tag) => text.push_str(&format!("<{tag}>")),
        tag if is_block(tag) || is_line(node) => end_line(text),
        _ => {}
    }
}

fn close(node: Node, text: &mut String) {
    match name(node) {
        "td" | "th" => {}
        tag if changes_meaning(tag) => text.push_str(&format!("</{tag}>")),
        tag if is_block(tag) => end_line(text),
        _ if is_line_number(node) && ends_with_number_at_start_of_line(text) => text.push(' '),
        _ => {}
    }
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// Markdown has no marks within code, so these stay as tags.
fn changes_meaning(tag: &str) -> bool {
    matches!(tag, "sup" | "sub" | "del" | "s" | "strike" | "ins")
}

fn is_copy_button(node: Node) -> bool {
    name(node) == "button" && sole_text(node).is_some_and(|label| label.eq_ignore_ascii_case("copy"))
}

/// Some highlighters leave the line breaks to a style sheet.
fn is_line(node: Node) -> bool {
    classes(node).any(|class| matches!(class, "line" | "code-line" | "token-line"))
}

fn ends_with_number_at_start_of_line(text: &str) -> bool {
    let before = text.trim_end_matches(|character: char| character.is_ascii_digit());
    let before_padding = before.trim_end_matches(' ');
    before.len() < text.len() && (before_padding.is_empty() || before_padding.ends_with('\n'))
}

/// Only a style sheet sets a line's number apart from its code.
fn is_line_number(node: Node) -> bool {
    let is_number = sole_text(node).is_some_and(|text| text.parse::<u32>().is_ok());
    let says_so = |class: &str| class == "ln" || class.contains("lineno") || class.contains("line-number");
    let links_to_itself = attribute(node, "href").is_some_and(|target| target.starts_with('#'));
    is_number && (links_to_itself || classes(node).any(says_so))
}
