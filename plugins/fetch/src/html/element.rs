//! What a node of the parsed page is, and what it says of itself.

pub type Node<'a> = ego_tree::NodeRef<'a, scraper::Node>;

/// The tag's name, which is empty for a node that is no element.
pub fn name<'a>(node: Node<'a>) -> &'a str {
    node.value().as_element().map_or("", |element| element.name())
}

pub fn attribute<'a>(node: Node<'a>, wanted: &str) -> Option<&'a str> {
    let mut attributes = node.value().as_element()?.attrs();
    attributes.find(|(name, _)| *name == wanted).map(|(_, value)| value)
}

/// An attribute's value, unless that is blank.
pub fn filled_attribute<'a>(node: Node<'a>, wanted: &str) -> Option<&'a str> {
    attribute(node, wanted).map(str::trim).filter(|value| !value.is_empty())
}

pub fn number_attribute<T: std::str::FromStr>(node: Node, wanted: &str) -> Option<T> {
    attribute(node, wanted)?.trim().parse().ok()
}

pub fn classes<'a>(node: Node<'a>) -> impl Iterator<Item = &'a str> {
    attribute(node, "class").unwrap_or_default().split_ascii_whitespace()
}

/// The value of a property in the element's own `style`.
pub fn style<'a>(node: Node<'a>, property: &str) -> Option<&'a str> {
    let mut declarations = attribute(node, "style")?.split(';').filter_map(|declaration| declaration.split_once(':'));
    declarations.find(|(name, _)| name.trim().eq_ignore_ascii_case(property)).map(|(_, value)| value.trim())
}

pub fn own_text<'a>(node: Node<'a>) -> Option<&'a str> {
    node.value().as_text().map(|text| &**text)
}

pub fn is_blank_text(node: Node) -> bool {
    own_text(node).is_some_and(|text| text.trim().is_empty())
}

/// All the text within a node, with single spaces.
pub fn plain_text(node: Node) -> String {
    let text: String = node.descendants().filter_map(own_text).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text of an element that holds nothing else.
pub fn sole_text<'a>(node: Node<'a>) -> Option<&'a str> {
    sole_child(node).and_then(own_text).map(str::trim)
}

pub fn sole_child(node: Node) -> Option<Node> {
    node.first_child().filter(|child| child.next_sibling().is_none())
}

pub fn child_elements(node: Node) -> impl Iterator<Item = Node> {
    node.children().filter(|child| child.value().is_element())
}

/// Whether what the element holds is no text for a reader.
pub fn is_unread(node: Node) -> bool {
    match name(node) {
        "script" | "style" | "noembed" | "noframes" | "datalist" | "rp" => true,
        // Outside a drawing these are unknown tags, whose text a browser shows.
        "defs" | "symbol" | "metadata" => !is_html(node),
        _ => false,
    }
}

fn is_html(node: Node) -> bool {
    node.value().as_element().is_some_and(|element| element.name.ns == html5ever::ns!(html))
}

/// Whether a browser starts a new line wherever the element's text has one.
pub fn keeps_line_breaks(node: Node) -> bool {
    let keeps = |value: &str| matches!(value, "pre" | "pre-wrap" | "pre-line" | "break-spaces");
    // Tailwind's classes are named for the values.
    let mut values_of_classes = classes(node).filter_map(|class| class.strip_prefix("whitespace-"));
    style(node, "white-space").is_some_and(keeps) || values_of_classes.any(keeps)
}

/// The page in a frame's `srcdoc`.
pub fn framed_page(frame: Node) -> Option<Node> {
    frame.last_child().filter(|child| child.value().is_document())
}

/// A drawing has titles too.
pub fn is_page_title(node: Node) -> bool {
    name(node) == "title" && is_html(node)
}

pub fn heading_level(name: &str) -> Option<usize> {
    ["h1", "h2", "h3", "h4", "h5", "h6"].iter().position(|heading| *heading == name).map(|index| index + 1)
}

/// Whether a browser starts a new line for the element.
#[rustfmt::skip]
pub fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "dd" | "details" | "dialog" | "dir"
            | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3"
            | "h4" | "h5" | "h6" | "header" | "hgroup" | "hr" | "legend" | "li" | "main" | "menu" | "nav" | "ol"
            | "p" | "pre" | "search" | "section" | "summary" | "table" | "td" | "th" | "tr" | "ul"
    )
}

/// Whether the element's text never continues a word that stands beside it.
#[rustfmt::skip]
pub fn stands_apart(name: &str) -> bool {
    let is_custom = name.contains('-');
    is_custom || matches!(
        name,
        "button" | "canvas" | "desc" | "foreignObject" | "input" | "label" | "marquee" | "meter" | "noscript" | "optgroup"
            | "option" | "output" | "progress" | "select" | "svg" | "template" | "text" | "title"
    )
}
