//! Turns a response into text for the model.

use dom_smoothie::Readability;
use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::options::{NestingDepthLimit, Options};
use toolbay_sdk::http::Response;
use toolbay_sdk::{Error, Result};

pub struct Page {
    /// A line to go before the text, where that is not Markdown.
    pub notice: String,
    pub text: String,
}

pub fn read(response: &Response, raw: bool) -> Result<Page> {
    let content_type = response.header("content-type").unwrap_or_default();
    let start = String::from_utf8_lossy(&response.body[..response.body.len().min(64 << 10)]).to_lowercase();
    let is_html = content_type.to_lowercase().contains("html") || (content_type.is_empty() && start.contains("<html"));
    let declared = charset(&content_type.to_lowercase())
        .or_else(|| start.split("<meta").skip(1).filter(|_| is_html).find_map(charset).map(Encoding::output_encoding));
    let (text, ..) = declared.unwrap_or(UTF_8).decode(&response.body);
    if response.header("content-encoding").is_some_and(|coding| coding != "identity")
        || text[..text.floor_char_boundary(8192)].contains('\0')
    {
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

/// From a `Content-Type` header or a `<meta>` tag, in lower case.
fn charset(declaration: &str) -> Option<&'static Encoding> {
    let label = declaration.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '/', '>']).next()?.as_bytes())
}

/// The page's main content, or all of it where none stands out.
fn markdown(html: &str, url: &str) -> Option<String> {
    let article = Readability::new(html, Some(url), None).and_then(|mut page| page.parse()).ok();
    let options = Options {
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        nesting_depth_limit: NestingDepthLimit::Error(300),
        ..Options::default()
    };
    let converter =
        HtmlToMarkdown::builder().options(options).skip_tags(vec!["head", "nav", "script", "style", "svg"]).build();
    // Markdown has no table without a header, and the converter would give each cell a paragraph.
    let html = with_table_headers(article.as_ref().map_or(html, |article| &*article.content));
    let text = converter.convert(html.as_str()).ok().filter(|text| !text.trim().is_empty())?;
    Some(match article.filter(|article| !article.title.is_empty()) {
        Some(article) => format!("# {}\n\n{text}", article.title),
        None => text,
    })
}

fn with_table_headers(html: &str) -> String {
    let page = dom_query::Document::from(html);
    for table in page.select("table:not(:has(th, table))").iter() {
        let columns = table.select("tr").iter().map(|row| row.select("td").length()).max().unwrap_or(0);
        // A header is parsed only inside a table, so the whole table is written again.
        let header = "<th></th>".repeat(columns);
        table.replace_with_html(format!("<table><thead><tr>{header}</tr></thead>{}</table>", table.inner_html()));
    }
    page.html().into()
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
