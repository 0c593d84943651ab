//! Writes Markdown in one pass.
//!
//! Gaps, bullets and marks wait until there is text for them. So an empty element leaves no trace, and no mark begins
//! or ends with a space.

use super::mark::Mark;

/// Markup can multiply a page's size. The writer takes no more once it holds this much.
pub const MAX_BYTES: usize = 24 << 20;
/// Lists and quotations that are nested more deeply are indented no further.
const MAX_INDENTS: usize = 24;

/// What must come before the next text. Of several, the widest counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

/// A list item, a quotation or a heading: what its first line begins with, and what the others do.
struct Container {
    marker: String,
    indent: String,
}

#[derive(Default)]
pub struct Writer {
    output: String,
    /// The size of the page's own words in the output.
    text_bytes: usize,
    gap: Gap,
    containers: Vec<Container>,
    /// How many of the containers, from the outermost, have had their first line.
    started_containers: usize,
    marks: Vec<Mark>,
    /// How many of the marks, from the outermost, are open in the output.
    written_marks: usize,
    open_headings: usize,
    /// The end of the last word, and whether inline elements have ended or begun since.
    last_character: Option<char>,
    element_ended: bool,
    element_began: bool,
}

impl Writer {
    pub fn finish(self) -> String {
        self.output
    }

    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    pub fn is_full(&self) -> bool {
        self.output.len() > MAX_BYTES
    }

    pub fn gap(&mut self, gap: Gap) {
        let widest = if self.open_headings > 0 { Gap::Space } else { Gap::Paragraph };
        self.gap = self.gap.max(gap.min(widest));
    }

    /// Two in a row make a paragraph.
    pub fn line_break(&mut self) {
        self.gap(if self.gap == Gap::Line { Gap::Paragraph } else { Gap::Line });
    }

    pub fn begin_inline(&mut self) {
        self.element_began = true;
    }

    pub fn end_inline(&mut self) {
        self.element_ended = true;
    }

    pub fn begin_item(&mut self, marker: String) {
        self.gap(Gap::Line);
        self.containers.push(Container { indent: " ".repeat(marker.len()), marker });
    }

    pub fn begin_quotation(&mut self) {
        self.containers.push(Container { marker: "> ".into(), indent: "> ".into() });
    }

    pub fn end_container(&mut self) {
        self.containers.pop();
        self.started_containers = self.started_containers.min(self.containers.len());
        self.gap(Gap::Line);
    }

    /// A heading stays on one line, whatever blocks it holds.
    pub fn begin_heading(&mut self, level: usize) {
        self.containers.push(Container { marker: format!("{} ", "#".repeat(level)), indent: String::new() });
        self.open_headings += 1;
    }

    pub fn end_heading(&mut self) {
        self.open_headings -= 1;
        self.end_container();
    }

    /// Says whether the mark was begun, and so must be ended. One that is open already is not.
    #[must_use]
    pub fn begin_mark(&mut self, mark: Mark) -> bool {
        if mark.is_attached() {
            self.last_character = None;
        } else if self.marks.contains(&mark) {
            return false;
        }
        self.marks.push(mark);
        true
    }

    pub fn end_mark(&mut self) {
        self.close_marks_down_to(self.marks.len() - 1);
        self.marks.pop();
    }

    /// Text in which any run of whitespace is one space.
    pub fn text(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            self.word("", word, "");
        }
    }

    /// Like [`Self::text`], and keeps the line breaks.
    pub fn lines(&mut self, text: &str) {
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.line_break();
            }
            self.text(line);
        }
    }

    /// Text that stays as it is, between some Markdown of its own.
    pub fn word(&mut self, before: &str, word: &str, after: &str) {
        let Some(first) = word.chars().next() else { return };
        let joins_code_spans = before.starts_with('`') && self.output.ends_with('`');
        if self.gap == Gap::None && (joins_code_spans || self.would_glue(first)) {
            self.gap = Gap::Space;
        }
        let starts_line = self.write_gap();
        if starts_line && before.is_empty() && self.marks.is_empty() && would_start_block(word) {
            self.output.push('\\');
        }
        for mark in &self.marks[self.written_marks..] {
            self.output.push_str(mark.delimiters().0);
        }
        self.written_marks = self.marks.len();
        self.output.push_str(before);
        self.output.push_str(word);
        self.output.push_str(after);
        self.text_bytes += word.len();
        self.last_character = word.chars().next_back();
        self.element_ended = false;
        self.element_began = false;
    }

    /// Like [`Self::word`], for text that is a thing of its own and so continues no word on either side.
    pub fn phrase(&mut self, before: &str, text: &str, after: &str) {
        self.end_inline();
        self.begin_inline();
        self.word(before, &text.split_whitespace().collect::<Vec<_>>().join(" "), after);
        self.end_inline();
        self.begin_inline();
    }

    /// Lines of finished Markdown, such as a table or a fenced block.
    pub fn block(&mut self, markdown: &str) {
        // No mark can reach around a block.
        if self.marks.contains(&Mark::Struck) {
            self.gap(Gap::Paragraph);
            self.text("Struck out:");
        }
        self.gap = Gap::Paragraph;
        for line in markdown.lines() {
            if self.is_full() {
                return;
            }
            self.write_gap();
            self.output.push_str(line);
            self.gap = Gap::Line;
        }
        self.text_bytes += markdown.len();
        self.gap = Gap::Paragraph;
    }

    /// Style sheets often set apart what the markup joins, so the edge of an element may be all that parts two words.
    fn would_glue(&self, next: char) -> bool {
        let Some(last) = self.last_character else { return false };
        if !last.is_alphanumeric() || !next.is_alphanumeric() {
            return false;
        }
        if is_written_without_spaces(last) || is_written_without_spaces(next) {
            return false;
        }
        if self.element_ended && self.element_began {
            return true;
        }
        // One edge may also lie within a word, as after a large first letter or before a plural's "s".
        let starts_anew = next.is_numeric() || (next.is_uppercase() && !last.is_uppercase());
        (self.element_ended || self.element_began) && starts_anew
    }

    /// Says whether the next text starts a line.
    fn write_gap(&mut self) -> bool {
        let gap = std::mem::take(&mut self.gap);
        if !self.output.is_empty() {
            if gap == Gap::Space {
                self.output.push(' ');
            }
            if gap < Gap::Line {
                return false;
            }
            self.close_marks_down_to(0);
            self.output.push('\n');
            if gap == Gap::Paragraph {
                self.write_indents();
                self.output.truncate(self.output.trim_end_matches(' ').len());
                self.output.push('\n');
            }
        }
        self.write_indents();
        for container in &self.containers[self.started_containers..] {
            self.output.push_str(&container.marker);
        }
        self.started_containers = self.containers.len();
        true
    }

    fn write_indents(&mut self) {
        for container in &self.containers[..self.started_containers.min(MAX_INDENTS)] {
            self.output.push_str(&container.indent);
        }
    }

    fn close_marks_down_to(&mut self, count: usize) {
        while self.written_marks > count {
            self.written_marks -= 1;
            let mark = &mut self.marks[self.written_marks];
            self.output.push_str(mark.delimiters().1);
            if mark.is_attached() {
                self.last_character = None;
            }
            if let Mark::Link(target) = mark {
                self.output.push_str(&format!("({target})"));
                *mark = Mark::WrittenLink;
            }
        }
    }
}

/// Whether Markdown would take a line that begins with this word for a heading, a quotation or a fence. Nothing else is
/// escaped, so that a model can quote a page's names and formulas as they are.
fn would_start_block(word: &str) -> bool {
    word.bytes().all(|byte| byte == b'#') || word.starts_with('>') || word.starts_with("```") || word.starts_with("~~~")
}

/// Whether this is a letter of a script that has no spaces between its words.
fn is_written_without_spaces(letter: char) -> bool {
    let is_thai_or_lao = matches!(letter, '\u{e00}'..='\u{eff}');
    let is_burmese_or_khmer = matches!(letter, '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    let is_kana = matches!(letter, '\u{3005}'..='\u{30ff}' | '\u{31f0}'..='\u{31ff}' | '\u{ff66}'..='\u{ff9f}');
    let is_han = matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}');
    (is_thai_or_lao || is_burmese_or_khmer || is_kana || is_han) && !letter.is_numeric()
}
