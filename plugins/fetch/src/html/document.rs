//! A whole page: its title, its Markdown, and notes on what that lacks.

use super::convert;
use super::element::{Node, attribute, is_page_title, name, plain_text};
use super::navigation::Navigation;
use super::parse;
use super::syntax::Syntax;
use crate::text::Text;
use result_budget::excerpt;
use url::Url;

/// A page with scripts and less text than this is probably waiting for them, and says only "Loading" or the like.
const PLACEHOLDER_BYTES: usize = 60;

/// The error says why the page is refused.
pub fn to_markdown(source: &str, syntax: Syntax, url: &Url, navigation: Navigation) -> Result<Text, String> {
    let page = parse::within_bounds(source, syntax)?;
    let root = page.tree.root();
    let facts = Facts::of(root);
    let base = facts.base.and_then(|base| url.join(base).ok()).unwrap_or_else(|| url.clone());
    let mut converted = convert::page(root, &base, navigation)?;
    // The navigation is then what the page is for.
    if converted.markdown.is_empty() && converted.left_out_navigation {
        converted = convert::page(root, &base, Navigation::Include)?;
    }

    let mut notes = Vec::new();
    if converted.left_out_navigation {
        notes.push("The page's navigation is left out. To get it, fetch with include_navigation=true.".into());
    }
    if let Some(target) = facts.refresh.and_then(|target| base.join(target).ok()) {
        notes.push(format!("The page sends a browser on to {}", excerpt(target.as_str())));
    } else if facts.has_scripts && converted.text_bytes < PLACEHOLDER_BYTES {
        let amount = if converted.text_bytes == 0 { "no text, and" } else { "little text, and probably" };
        notes.push(format!(
            "The page has {amount} needs JavaScript, which this tool does not run. \
             Its source may hold the data: fetch with raw=true."
        ));
    } else if converted.markdown.is_empty() {
        notes.push("The page has no text.".into());
    }
    Ok(Text { content: with_title(converted.markdown, facts.title), notes })
}

/// What a page says of itself, outside its text.
#[derive(Default)]
struct Facts<'a> {
    title: Option<Node<'a>>,
    base: Option<&'a str>,
    refresh: Option<&'a str>,
    has_scripts: bool,
}

impl<'a> Facts<'a> {
    fn of(root: Node<'a>) -> Self {
        let mut facts = Self::default();
        for node in root.descendants() {
            match name(node) {
                "title" if is_page_title(node) => facts.title = facts.title.or(Some(node)),
                "base" => facts.base = facts.base.or(attribute(node, "href")),
                "meta" => facts.refresh = facts.refresh.or(refresh_target(node)),
                "script" => facts.has_scripts = true,
                _ => {}
            }
        }
        facts
    }
}

fn refresh_target<'a>(meta: Node<'a>) -> Option<&'a str> {
    if !attribute(meta, "http-equiv")?.eq_ignore_ascii_case("refresh") {
        return None;
    }
    let (_delay, target) = attribute(meta, "content")?.split_once('=')?;
    Some(target.trim().trim_matches(['"', '\'']))
}

fn with_title(markdown: String, title: Option<Node>) -> String {
    let title = title.map(plain_text).unwrap_or_default();
    let heading = format!("# {title}");
    if title.is_empty() || markdown.lines().any(|line| line == heading) {
        return markdown;
    }
    if markdown.is_empty() { heading } else { format!("{heading}\n\n{markdown}") }
}
