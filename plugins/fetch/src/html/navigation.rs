//! Tells what is plainly navigation. Only what a page itself marks as such counts, and never a class or an id.

use super::element::{Node, attribute, child_elements, is_unread, name, own_text, sole_child, sole_text};
use ego_tree::iter::Edge;

/// Navigation may have this much text outside its links, for headings and labels, however few its links are.
const LABEL_BYTES: usize = 200;
const MENU_LANGUAGES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Navigation {
    LeaveOut,
    Include,
}

pub fn is_marked_as_navigation(node: Node) -> bool {
    name(node) == "nav" || matches!(attribute(node, "role"), Some("navigation" | "menubar")) || is_language_menu(node)
}

/// A long list of nothing but links that each name their language, as Wikipedia has before every article.
fn is_language_menu(list: Node) -> bool {
    let is_translation = |item| sole_child(item).is_some_and(|link| attribute(link, "hreflang").is_some());
    name(list) == "ul" && child_elements(list).all(is_translation) && child_elements(list).count() >= MENU_LANGUAGES
}

/// Whether it holds more than links and their labels, as a `nav` does that was never closed.
pub fn holds_content(navigation: Node) -> bool {
    let mut open_links = 0;
    let mut link_bytes = 0;
    let mut other_bytes = 0;
    for edge in navigation.traverse() {
        match edge {
            Edge::Open(node) if matches!(name(node), "main" | "article" | "pre") => return true,
            Edge::Open(node) if matches!(attribute(node, "role"), Some("main" | "alert")) => return true,
            Edge::Open(node) if name(node) == "a" => open_links += 1,
            Edge::Close(node) if name(node) == "a" => open_links -= 1,
            Edge::Open(node) if open_links > 0 => link_bytes += read_bytes(node),
            Edge::Open(node) => other_bytes += read_bytes(node),
            Edge::Close(_) => {}
        }
    }
    other_bytes > LABEL_BYTES && other_bytes > link_bytes
}

fn read_bytes(node: Node) -> usize {
    if node.parent().is_some_and(is_unread) {
        return 0;
    }
    own_text(node).map_or(0, |text| text.trim().len())
}

/// Whether it is the sign beside a heading that links to that heading.
pub fn is_permalink(node: Node) -> bool {
    name(node) == "a"
        && matches!(sole_text(node), Some("¶" | "§" | "#" | "🔗" | "\u{200b}"))
        && attribute(node, "href").is_some_and(|target| target.starts_with('#'))
}
