//! The URLs of links and pictures.

use super::element::{Node, filled_attribute};
use url::{Position, Url};

/// The absolute URL in an attribute, unless it leads nowhere that a model could go.
pub fn in_attribute(node: Node, attribute: &str, base: &Url) -> Option<String> {
    let given = filled_attribute(node, attribute)?;
    if given.starts_with('#') || given.starts_with("data:") {
        return None;
    }
    let url = base.join(given).ok()?;
    let is_within_page = url.fragment().is_some() && url[..Position::AfterQuery] == base[..Position::AfterQuery];
    if is_within_page || matches!(url.scheme(), "javascript" | "data" | "blob" | "about") {
        return None;
    }
    let url = String::from(url);
    // A lone parenthesis would end the link early.
    let is_balanced = url.matches('(').count() == url.matches(')').count();
    Some(if is_balanced { url } else { url.replace('(', "%28").replace(')', "%29") })
}
