//! What can stand around a run of text: emphasis, a link, an exponent and the like.

use super::address;
use super::code;
use super::element::{self, Node, name};
use url::Url;

#[derive(Clone, PartialEq)]
pub enum Mark {
    Strong,
    Emphasis,
    Struck,
    Inserted,
    Superscript,
    Subscript,
    Quotation,
    /// How the characters before it are read.
    Ruby,
    Link(String),
    /// A link that holds several blocks is written for the first, and this takes its place for the others.
    WrittenLink,
}

impl Mark {
    /// The marks that an element puts around its text. Links are made absolute from `base`.
    pub fn all_of(node: Node, base: &Url) -> impl Iterator<Item = Self> + use<> {
        [mark_from_tag(node, base), mark_from_style(node)].into_iter().flatten()
    }

    pub fn delimiters(&self) -> (&'static str, &'static str) {
        match self {
            Self::Strong => ("**", "**"),
            Self::Emphasis => ("*", "*"),
            Self::Struck => ("~~", "~~"),
            Self::Inserted => ("<ins>", "</ins>"),
            Self::Superscript => ("<sup>", "</sup>"),
            Self::Subscript => ("<sub>", "</sub>"),
            Self::Quotation => ("“", "”"),
            Self::Ruby => ("(", ")"),
            Self::Link(_) => ("[", "]"),
            Self::WrittenLink => ("", ""),
        }
    }

    /// Whether it belongs to the word before it, and means something more within another of its kind.
    pub fn is_attached(&self) -> bool {
        matches!(self, Self::Superscript | Self::Subscript | Self::Ruby)
    }
}

fn mark_from_tag(node: Node, base: &Url) -> Option<Mark> {
    let link = |anchor| address::in_attribute(anchor, "href", base).map(Mark::Link);
    match name(node) {
        "a" => link(node),
        // Code cannot hold a link, but a link can hold code.
        "code" if code::is_code_span(node) => element::sole_child(node).and_then(link),
        "b" | "strong" => Some(Mark::Strong),
        "i" | "em" => Some(Mark::Emphasis),
        "del" | "s" | "strike" => Some(Mark::Struck),
        "ins" => Some(Mark::Inserted),
        "sup" => Some(Mark::Superscript),
        "sub" => Some(Mark::Subscript),
        "q" => Some(Mark::Quotation),
        "rt" => Some(Mark::Ruby),
        _ => None,
    }
}

/// Editors and shops often say with a style what a tag could.
fn mark_from_style(node: Node) -> Option<Mark> {
    let decoration = element::style(node, "text-decoration").or_else(|| element::style(node, "text-decoration-line"));
    let mut words = decoration.unwrap_or_default().split(' ').chain(element::classes(node));
    if words.any(|word| word == "line-through") {
        return Some(Mark::Struck);
    }
    match (name(node), element::style(node, "vertical-align")?) {
        ("span", "super") => Some(Mark::Superscript),
        ("span", "sub") => Some(Mark::Subscript),
        _ => None,
    }
}
