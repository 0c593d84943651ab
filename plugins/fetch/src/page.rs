//! Turns a response into text for the model.

use dom_query::Document;
use dom_smoothie::Readability;
use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::options::{NestingDepthLimit, Options};
use toolbay_sdk::http::Response;
use toolbay_sdk::{Error, Result};

const UNREAD: [&str; 5] = ["head", "nav", "script", "style", "svg"];

pub struct Page {
    /// A line to go before the text, where that is not Markdown.
    pub notice: String,
    pub text: String,
}

pub fn read(response: &Response, raw: bool) -> Result<Page> {
    let content_type = response.header("content-type").unwrap_or_default();
    let start = String::from_utf8_lossy(&response.body[..response.body.len().min(64 << 10)]).to_lowercase();
    let is_html = content_type.to_lowercase().contains("html") || (content_type.is_empty() && start.contains("<html"));
    let tags = |name| start.split(name).skip(1).filter_map(|rest| rest.split('>').next());
    let in_page = (tags("<meta").filter(|_| is_html).find_map(|tag| charset(tag, "charset=")))
        .or_else(|| charset(tags("<?xml").next().filter(|_| start.starts_with("<?xml"))?, "encoding="));
    let declared = charset(&content_type.to_lowercase(), "charset=").or(in_page.map(Encoding::output_encoding));
    let (text, ..) = declared.unwrap_or(UTF_8).decode(&response.body);
    if text[..text.floor_char_boundary(8192)].contains('\0') {
        return Err(Error::new(format!(
            "{} is not text: it has {} bytes of {content_type}",
            response.url,
            response.body.len()
        )));
    }
    if raw || !is_html {
        let notice =
            format!("Content type {content_type} cannot be simplified to markdown, but here is the raw content:\n");
        return Ok(Page { notice, text: text.into_owned() });
    }
    let text = markdown(&text, response.url.as_str())
        .unwrap_or("<error>Page failed to be simplified from HTML</error>".into());
    Ok(Page { notice: String::new(), text })
}

/// From a `Content-Type` header or a tag, in lower case.
fn charset(declaration: &str, key: &str) -> Option<&'static Encoding> {
    let label = declaration.split_once(key)?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '/', '>']).next()?.as_bytes())
}

/// The page's main content, or all of it where none stands out.
fn markdown(html: &str, url: &str) -> Option<String> {
    let article =
        Readability::with_document(with_plain_code(html), Some(url), None).and_then(|mut page| page.parse()).ok();
    let options = Options {
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        nesting_depth_limit: NestingDepthLimit::Error(300),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(UNREAD.into());
    let converter = converter.add_handler(vec!["table"], crate::table::convert).build();
    let html = &*article.as_ref().map_or_else(|| with_plain_code(html).html(), |article| article.content.clone());
    let text =
        Some(converter.convert(html).unwrap_or_else(|_| bare_text(html))).filter(|text| !text.trim().is_empty())?;
    Some(match article.filter(|article| !article.title.is_empty()) {
        Some(article) => format!("# {}\n\n{text}", article.title),
        None => text,
    })
}

/// Leaves only text in each `pre`. A highlighted comment would be taken for a reader's, and dropped.
fn with_plain_code(html: &str) -> Document {
    let page = Document::from(html);
    for block in page.select("pre:not(pre pre)").iter() {
        block.select("script, style").remove();
        let buttons = block.select("button");
        buttons
            .iter()
            .filter(|button| button.text().trim().eq_ignore_ascii_case("copy"))
            .for_each(|button| button.remove());
        block.select("br").replace_with_html("\n");
        let lines = block.select("div:not(:has(div))");
        lines.iter().filter(|line| !line.text().ends_with('\n')).for_each(|line| line.append_html("\n"));
        let text = block.text();
        block.set_html("<code></code>");
        block.select("code").set_text(&text);
    }
    page
}

/// For a page that nests too deeply to convert, as one with hundreds of unclosed tags does.
fn bare_text(html: &str) -> String {
    let page = Document::from(html);
    page.select(&UNREAD.join(",")).remove();
    page.formatted_text().into()
}

/// Counts in characters.
pub fn window(text: &str, start: usize, length: usize) -> String {
    let mut rest = text.chars().skip(start);
    let shown: String = rest.by_ref().take(length).collect();
    match rest.next() {
        _ if shown.is_empty() => "<error>No more content available.</error>".into(),
        Some(_) => format!(
            "{shown}\n\n<error>Content truncated. Call the fetch tool with a start_index of {} to get more content.</error>",
            start + length
        ),
        None => shown,
    }
}
