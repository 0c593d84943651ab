//! Elements that are written in one piece: spans of code, pictures, fields and frames.

use super::address;
use super::code;
use super::element::{Node, attribute, filled_attribute, name};
use super::writer::{Gap, Writer};
use url::Url;

pub fn write_code_span(writer: &mut Writer, node: Node) {
    let text = code::text(node).replace('\n', " ");
    if text.starts_with(char::is_whitespace) {
        writer.gap(Gap::Space);
    }
    let (before, after) = code::span_delimiters(&text);
    writer.word(&before, text.trim(), &after);
    if text.ends_with(char::is_whitespace) {
        writer.gap(Gap::Space);
    }
}

pub fn write_image(writer: &mut Writer, image: Node, base: &Url) {
    // An image that loads late has its address in `data-src`.
    let source = address::in_attribute(image, "data-src", base).or_else(|| address::in_attribute(image, "src", base));
    let description = filled_attribute(image, "alt").or_else(|| filled_attribute(image, "title"));
    let is_decoration = attribute(image, "alt").is_some();
    match (description, source) {
        (Some(description), Some(source)) => writer.phrase("![", description, &format!("]({source})")),
        (Some(description), None) => writer.phrase("![", description, "]"),
        (None, Some(source)) if !is_decoration => writer.phrase("![", "image", &format!("]({source})")),
        (None, _) => {}
    }
}

pub fn write_input(writer: &mut Writer, input: Node) {
    let is_checked = attribute(input, "checked").is_some();
    let shown = match attribute(input, "type").unwrap_or_default().to_ascii_lowercase().as_str() {
        "checkbox" | "radio" if is_checked => Some("[x]"),
        "checkbox" => Some("[ ]"),
        "radio" | "hidden" | "password" => None,
        "image" => attribute(input, "alt"),
        _ => filled_attribute(input, "value").or_else(|| attribute(input, "placeholder")),
    };
    writer.phrase("", shown.unwrap_or_default(), "");
}

/// Writes the label of a group of options, and the tick of an option that is chosen.
pub fn write_start_of_choice(writer: &mut Writer, choice: Node) {
    if name(choice) == "optgroup" {
        writer.phrase("", attribute(choice, "label").unwrap_or_default(), ":");
    } else if attribute(choice, "selected").is_some() {
        writer.phrase("", "[x]", "");
    }
    writer.gap(Gap::Space);
}

/// What a page embeds is not fetched, so the model gets its address.
pub fn write_link_to_embedded(writer: &mut Writer, node: Node, base: &Url) {
    if let Some(target) = ["src", "data", "href"].iter().find_map(|name| address::in_attribute(node, name, base)) {
        let title = filled_attribute(node, "title").or_else(|| filled_attribute(node, "alt"));
        writer.phrase("[Embedded: ", title.unwrap_or(name(node)), &format!("]({target})"));
    }
}

/// What a screen reader says for an element that may show only a picture, such as a tick in a table.
pub fn icon_label<'a>(node: Node<'a>) -> Option<&'a str> {
    // Such a link beside a heading would only repeat it.
    if attribute(node, "href").is_some_and(|target| target.starts_with('#')) {
        return None;
    }
    if !matches!(name(node), "a" | "i" | "span" | "svg" | "td") && attribute(node, "role") != Some("img") {
        return None;
    }
    filled_attribute(node, "aria-label").or_else(|| filled_attribute(node, "title"))
}
