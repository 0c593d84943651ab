//! Walks a parsed page, and decides what each element becomes. An element that is not known here keeps its text.

use super::element::{self, Node, attribute, filled_attribute, name};
use super::list::List;
use super::navigation::{self, Navigation};
use super::table::{self, Grid};
use super::writer::{Gap, MAX_BYTES, Mark, Writer};
use super::{code, math};
use ego_tree::NodeId;
use std::collections::HashMap;
use url::{Position, Url};

pub struct Converted {
    pub markdown: String,
    /// The size of the text that a browser with JavaScript would show before any script ran.
    pub text_bytes: usize,
    pub left_out_navigation: bool,
}

/// Links are made absolute from `base`. The error says why the page is refused.
pub fn convert(root: Node, base: &Url, navigation: Navigation) -> Result<Converted, String> {
    let mut converter = Converter {
        base,
        navigation,
        writer: Writer::default(),
        steps: Vec::new(),
        lists: Vec::new(),
        column_labels: HashMap::new(),
        noscript_bytes: 0,
        left_out_navigation: false,
    };
    converter.walk(root)?;
    Ok(Converted {
        text_bytes: converter.writer.text_bytes().saturating_sub(converter.noscript_bytes),
        markdown: converter.writer.finish(),
        left_out_navigation: converter.left_out_navigation,
    })
}

/// What is still to be done. A stack of these takes the place of recursion, which a deep page would overflow.
enum Step<'a> {
    Visit(Node<'a>),
    Gap(Gap),
    EndInline,
    EndMark,
    EndContainer,
    EndHeading,
    EndList,
    EndNoscript {
        text_bytes_before: usize,
    },
    /// Writes the label of an element that has had no text, such as an icon.
    LabelIfEmpty {
        label: &'a str,
        text_bytes_before: usize,
    },
    ResumeLeavingOutNavigation,
}

/// Whether an element's children are still to be visited.
#[derive(PartialEq)]
enum Children {
    Visit,
    Done,
}

struct Converter<'a> {
    base: &'a Url,
    navigation: Navigation,
    writer: Writer,
    steps: Vec<Step<'a>>,
    lists: Vec<List<'a>>,
    /// For the cells of tables that are written as blocks.
    column_labels: HashMap<NodeId, String>,
    noscript_bytes: usize,
    left_out_navigation: bool,
}

impl<'a> Converter<'a> {
    fn walk(&mut self, root: Node<'a>) -> Result<(), String> {
        let outer_steps = std::mem::replace(&mut self.steps, vec![Step::Visit(root)]);
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Visit(node) => self.visit(node)?,
                Step::Gap(gap) => self.writer.gap(gap),
                Step::EndInline => self.writer.end_inline(),
                Step::EndMark => self.writer.end_mark(),
                Step::EndContainer => self.writer.end_container(),
                Step::EndHeading => self.writer.end_heading(),
                Step::EndList => drop(self.lists.pop()),
                Step::EndNoscript { text_bytes_before } => {
                    self.noscript_bytes += self.writer.text_bytes() - text_bytes_before;
                }
                Step::LabelIfEmpty { label, text_bytes_before } => {
                    if self.writer.text_bytes() == text_bytes_before {
                        self.write_apart("", label, "");
                    }
                }
                Step::ResumeLeavingOutNavigation => self.navigation = Navigation::LeaveOut,
            }
            if self.writer.is_full() {
                return Err(too_long());
            }
        }
        self.steps = outer_steps;
        Ok(())
    }

    fn visit(&mut self, node: Node<'a>) -> Result<(), String> {
        if let Some(text) = element::own_text(node) {
            self.writer.text(text);
            return Ok(());
        }
        if node.value().is_element() {
            if self.leaves_out(node) {
                return Ok(());
            }
            self.set_apart(node);
            self.begin_marks(node);
            if self.begin_element(node)? == Children::Done {
                return Ok(());
            }
        }
        self.steps.extend(node.children().rev().map(Step::Visit));
        Ok(())
    }

    fn leaves_out(&mut self, node: Node<'a>) -> bool {
        if math::is_drawing_of_formula(node) {
            return true;
        }
        if self.navigation == Navigation::Include {
            return false;
        }
        let is_marked = navigation::is_marked_as_navigation(node);
        if is_marked && navigation::holds_content(node) {
            self.navigation = Navigation::Include;
            self.steps.push(Step::ResumeLeavingOutNavigation);
            return false;
        }
        if is_marked || navigation::is_permalink(node) {
            self.left_out_navigation = true;
            self.writer.gap(if element::is_block(name(node)) { Gap::Paragraph } else { Gap::Space });
            return true;
        }
        false
    }

    /// Keeps the element's text from running into its neighbours'.
    fn set_apart(&mut self, node: Node<'a>) {
        let gap = match name(node) {
            "wbr" | "br" => return,
            "li" | "dd" => Gap::Line,
            "ul" | "ol" if !self.lists.is_empty() => Gap::Line,
            "dt" => {
                self.writer.gap(Gap::Paragraph);
                self.steps.push(Step::Gap(Gap::Line));
                return;
            }
            tag if element::is_block(tag) => Gap::Paragraph,
            tag if element::stands_apart(tag) => Gap::Space,
            _ => {
                self.writer.begin_inline();
                self.steps.push(Step::EndInline);
                return;
            }
        };
        self.writer.gap(gap);
        self.steps.push(Step::Gap(gap));
    }

    fn begin_marks(&mut self, node: Node<'a>) {
        let mark = match name(node) {
            "a" => self.link(node),
            // Code cannot hold a link, but a link can hold code.
            "code" if code::is_code_span(node) => element::sole_child(node).and_then(|child| self.link(child)),
            "b" | "strong" => Some(Mark::Strong),
            "i" | "em" => Some(Mark::Emphasis),
            "del" | "s" | "strike" => Some(Mark::Struck),
            "ins" => Some(Mark::Inserted),
            "sup" => Some(Mark::Superscript),
            "sub" => Some(Mark::Subscript),
            "q" => Some(Mark::Quotation),
            "rt" => Some(Mark::Ruby),
            _ => None,
        };
        for mark in [mark, mark_from_style(node)].into_iter().flatten() {
            if self.writer.begin_mark(mark) {
                self.steps.push(Step::EndMark);
            }
        }
    }

    fn begin_element(&mut self, node: Node<'a>) -> Result<Children, String> {
        if code::is_code_block(node) {
            if let Some(block) = code::fenced(node) {
                self.writer.block(&block);
            }
            return Ok(Children::Done);
        }
        if code::is_code_span(node) {
            self.write_code_span(node);
            return Ok(Children::Done);
        }
        match name(node) {
            "table" => return self.begin_table(node),
            "math" => self.write_apart("$", &math::tex(node), "$"),
            "script" if attribute(node, "type").is_some_and(|kind| kind.starts_with("math/tex")) => {
                self.write_apart("$", &element::plain_text(node), "$");
            }
            "br" => self.writer.line_break(),
            "hr" => self.writer.word("", "---", ""),
            "img" => self.write_image(node),
            "input" => self.write_input(node),
            // What an `iframe` holds is markup for browsers that have no frames.
            "iframe" | "frame" | "embed" | "area" => self.write_link_to_embedded(node),
            // The page's own title is put first, wherever it stands.
            "title" if element::is_page_title(node) => {}
            tag if element::is_unread(tag) => {}
            _ => {
                self.begin_parent(node);
                return Ok(Children::Visit);
            }
        }
        Ok(Children::Done)
    }

    fn begin_parent(&mut self, node: Node<'a>) {
        let text_bytes_before = self.writer.text_bytes();
        match name(node) {
            "ul" | "ol" | "menu" | "dir" => {
                self.lists.push(List::of(node));
                self.steps.push(Step::EndList);
            }
            "li" => {
                let marker = self.lists.last_mut().unwrap_or(&mut List::Bulleted).next_marker(node);
                self.writer.begin_item(marker);
                self.steps.push(Step::EndContainer);
            }
            "dd" => {
                self.writer.begin_item(": ".into());
                self.steps.push(Step::EndContainer);
            }
            "blockquote" => {
                self.writer.begin_quotation();
                self.steps.push(Step::EndContainer);
            }
            "td" | "th" => {
                if let Some(label) = self.column_labels.remove(&node.id()) {
                    self.writer.word("**", &label, ":**");
                    self.writer.gap(Gap::Space);
                }
            }
            "video" | "audio" | "source" | "object" => self.write_link_to_embedded(node),
            "noscript" => self.steps.push(Step::EndNoscript { text_bytes_before }),
            tag => {
                if let Some(level) = element::heading_level(tag) {
                    self.writer.begin_heading(level);
                    self.steps.push(Step::EndHeading);
                }
            }
        }
        if let Some(label) = icon_label(node) {
            self.steps.push(Step::LabelIfEmpty { label, text_bytes_before });
        }
    }

    fn begin_table(&mut self, table: Node<'a>) -> Result<Children, String> {
        let Some(grid) = Grid::of(table) else { return Ok(Children::Visit) };
        if !table::fits_in_lines(table) {
            self.column_labels.extend(grid.labelled_cells().into_iter().map(|(cell, label)| (cell.id(), label)));
            return Ok(Children::Visit);
        }
        // No such table holds another, so these walks go no deeper.
        for caption in table.children().filter(|child| name(*child) == "caption") {
            self.walk(caption)?;
        }
        let page_writer = std::mem::take(&mut self.writer);
        let mut table_bytes = 0;
        let markdown = grid.to_markdown(|cell| {
            self.walk(cell)?;
            let markdown = std::mem::take(&mut self.writer).finish();
            table_bytes += markdown.len();
            if table_bytes > MAX_BYTES { Err(too_long()) } else { Ok(markdown) }
        })?;
        self.writer = page_writer;
        if table_bytes > 0 {
            self.writer.block(&markdown);
        }
        Ok(Children::Done)
    }

    fn write_code_span(&mut self, node: Node) {
        let text = code::text(node).replace('\n', " ");
        if text.starts_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
        let (before, after) = code::span_delimiters(&text);
        self.writer.word(&before, text.trim(), &after);
        if text.ends_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
    }

    fn write_image(&mut self, image: Node) {
        // An image that loads late has its address in `data-src`.
        let source = self.address(image, "data-src").or_else(|| self.address(image, "src"));
        let description = filled_attribute(image, "alt").or_else(|| filled_attribute(image, "title"));
        let is_decoration = attribute(image, "alt").is_some();
        match (description, source) {
            (Some(description), Some(source)) => self.write_apart("![", description, &format!("]({source})")),
            (Some(description), None) => self.write_apart("![", description, "]"),
            (None, Some(source)) if !is_decoration => self.write_apart("![", "image", &format!("]({source})")),
            (None, _) => {}
        }
    }

    fn write_input(&mut self, input: Node) {
        let is_checked = attribute(input, "checked").is_some();
        let shown = match attribute(input, "type").unwrap_or_default().to_ascii_lowercase().as_str() {
            "checkbox" | "radio" if is_checked => Some("[x]"),
            "checkbox" => Some("[ ]"),
            "radio" | "hidden" | "password" => None,
            "image" => attribute(input, "alt"),
            _ => filled_attribute(input, "value").or_else(|| attribute(input, "placeholder")),
        };
        self.write_apart("", shown.unwrap_or_default(), "");
    }

    /// What a page embeds is not fetched, so the model gets its address.
    fn write_link_to_embedded(&mut self, node: Node) {
        if let Some(address) = ["src", "data", "href"].iter().find_map(|name| self.address(node, name)) {
            let title = filled_attribute(node, "title").or_else(|| filled_attribute(node, "alt"));
            self.write_apart("[Embedded: ", title.unwrap_or(name(node)), &format!("]({address})"));
        }
    }

    fn write_apart(&mut self, before: &str, text: &str, after: &str) {
        self.writer.end_inline();
        self.writer.begin_inline();
        self.writer.word(before, &text.split_whitespace().collect::<Vec<_>>().join(" "), after);
        self.writer.end_inline();
        self.writer.begin_inline();
    }

    fn link(&self, anchor: Node) -> Option<Mark> {
        self.address(anchor, "href").map(Mark::Link)
    }

    /// The absolute URL in an attribute, unless it leads nowhere that a model could go.
    fn address(&self, node: Node, attribute: &str) -> Option<String> {
        let given = filled_attribute(node, attribute)?;
        if given.starts_with('#') || given.starts_with("data:") {
            return None;
        }
        let url = self.base.join(given).ok()?;
        let is_within_page =
            url.fragment().is_some() && url[..Position::AfterQuery] == self.base[..Position::AfterQuery];
        if is_within_page || matches!(url.scheme(), "javascript" | "data" | "blob" | "about") {
            return None;
        }
        let url = String::from(url);
        // A lone parenthesis would end the link early.
        let is_balanced = url.matches('(').count() == url.matches(')').count();
        Some(if is_balanced { url } else { url.replace('(', "%28").replace(')', "%29") })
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

/// What a screen reader says for an element that may show only a picture, such as a tick in a table.
fn icon_label<'a>(node: Node<'a>) -> Option<&'a str> {
    if !matches!(name(node), "a" | "i" | "span" | "svg" | "td") && attribute(node, "role") != Some("img") {
        return None;
    }
    filled_attribute(node, "aria-label").or_else(|| filled_attribute(node, "title"))
}

fn too_long() -> String {
    format!("its Markdown would be larger than {} MiB", MAX_BYTES >> 20)
}
