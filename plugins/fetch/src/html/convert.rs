//! Walks a parsed page, and decides what each element becomes. An element that is not known here keeps its text.

use super::element::{self, Node, attribute, name};
use super::list::List;
use super::mark::Mark;
use super::navigation::{self, Navigation};
use super::table::{self, Grid};
use super::writer::{Gap, MAX_BYTES, Writer};
use super::{code, leaf, math};
use ego_tree::NodeId;
use std::collections::HashMap;
use url::Url;

pub struct Converted {
    pub markdown: String,
    /// The size of the text that a browser with JavaScript would show before any script ran.
    pub text_bytes: usize,
    pub left_out_navigation: bool,
}

/// Links are made absolute from `base`. The error says why the page is refused.
pub fn page(root: Node, base: &Url, navigation: Navigation) -> Result<Converted, String> {
    let mut converter = Converter {
        base,
        navigation,
        writer: Writer::default(),
        steps: Vec::new(),
        lists: Vec::new(),
        column_labels: HashMap::new(),
        noscript_bytes: 0,
        keeps_line_breaks: false,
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
    StopKeepingLineBreaks,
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
    keeps_line_breaks: bool,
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
                        self.writer.phrase("", label, "");
                    }
                }
                Step::ResumeLeavingOutNavigation => self.navigation = Navigation::LeaveOut,
                Step::StopKeepingLineBreaks => self.keeps_line_breaks = false,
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
            if self.keeps_line_breaks {
                self.writer.lines(text);
            } else {
                self.writer.text(text);
            }
            return Ok(());
        }
        if node.value().is_element() {
            if self.leaves_out(node) {
                return Ok(());
            }
            self.set_apart(node);
            self.begin_marks(node);
            if !self.keeps_line_breaks && element::keeps_line_breaks(node) {
                self.keeps_line_breaks = true;
                self.steps.push(Step::StopKeepingLineBreaks);
            }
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
        for mark in Mark::all_of(node, self.base) {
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
            leaf::write_code_span(&mut self.writer, node);
            return Ok(Children::Done);
        }
        match name(node) {
            "table" => return self.begin_table(node),
            "math" => self.writer.phrase("$", &math::tex(node), "$"),
            "script" if attribute(node, "type").is_some_and(|kind| kind.starts_with("math/tex")) => {
                self.writer.phrase("$", &element::plain_text(node), "$");
            }
            "br" => self.writer.line_break(),
            "hr" => self.writer.word("", "---", ""),
            "img" => leaf::write_image(&mut self.writer, node, self.base),
            "input" => leaf::write_input(&mut self.writer, node),
            "iframe" | "frame" | "embed" | "area" => {
                leaf::write_link_to_embedded(&mut self.writer, node, self.base);
                // All else that an `iframe` holds is markup for browsers that have no frames.
                if let Some(page) = element::framed_page(node) {
                    self.writer.gap(Gap::Paragraph);
                    self.steps.extend([Step::Gap(Gap::Paragraph), Step::Visit(page)]);
                }
            }
            // The page's own title is put first, wherever it stands.
            "title" if element::is_page_title(node) => {}
            _ if element::is_unread(node) => {}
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
            "video" | "audio" | "source" | "object" => leaf::write_link_to_embedded(&mut self.writer, node, self.base),
            "optgroup" | "option" => leaf::write_start_of_choice(&mut self.writer, node),
            "noscript" => self.steps.push(Step::EndNoscript { text_bytes_before }),
            tag => {
                if let Some(level) = element::heading_level(tag) {
                    self.writer.begin_heading(level);
                    self.steps.push(Step::EndHeading);
                }
            }
        }
        if let Some(label) = leaf::icon_label(node) {
            self.steps.push(Step::LabelIfEmpty { label, text_bytes_before });
        }
    }

    fn begin_table(&mut self, table: Node<'a>) -> Result<Children, String> {
        let Some(grid) = Grid::of(table) else { return Ok(Children::Visit) };
        if !table::fits_in_lines(table) {
            self.column_labels.extend(grid.labelled_cells().into_iter().map(|(cell, label)| (cell.id(), label)));
            self.steps.extend(table::parts_in_order(table).into_iter().rev().map(Step::Visit));
            return Ok(Children::Done);
        }
        // No such table holds another, so these walks go no deeper.
        for caption in table.children().filter(|child| name(*child) == "caption") {
            self.walk(caption)?;
        }
        let page_writer = std::mem::take(&mut self.writer);
        let mut table_bytes = 0;
        let markdown = grid.to_markdown(|cell| {
            // No mark can reach around a row, so each cell of a struck row is struck by itself.
            let mut marks = 0;
            for row_or_section in cell.ancestors().take(2) {
                for mark in Mark::all_of(row_or_section, self.base) {
                    marks += usize::from(self.writer.begin_mark(mark));
                }
            }
            self.walk(cell)?;
            for _ in 0..marks {
                self.writer.end_mark();
            }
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
}

fn too_long() -> String {
    format!("its Markdown would be larger than {} MiB", MAX_BYTES >> 20)
}
