//! Turns paragraphs and tables into text, wherever they are: in the body, a header, a note or a text box.

use super::fields::{self, Fields};
use super::marked_text::{Mark, MarkedText};
use super::math;
use super::numbering::Numbering;
use super::styles::Styles;
use crate::error::Error;
use crate::limits::MAX_PIECE_BYTES;
use crate::notation::{self, Script, UNKNOWN_CHARACTER};
use crate::package::Relationships;
use crate::xml::Element;
use crate::{drawings, symbols};
use std::collections::BTreeMap;

/// Word's tables have at most this many columns.
const MAX_SPAN: usize = 63;
/// In half points. Text that is moved less than this is only being lined up.
const MIN_SCRIPT_DISTANCE: i32 = 2;

const PLACEHOLDER_LABEL: &str = "Not filled in";

/// Text that stands apart from the place that refers to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aside {
    Footnote,
    Endnote,
    Comment,
}

pub struct Body {
    styles: Styles,
    numbering: Numbering,
    /// Those of the part that is being read.
    pub relationships: Relationships,
    fields: Fields,
    /// For each kind of aside, the number that each id was given, in the order of first mention.
    aside_numbers: BTreeMap<Aside, BTreeMap<String, usize>>,
}

pub struct Paragraph {
    pub text: String,
    pub is_list_item: bool,
}

/// A paragraph while its runs are being added.
struct Draft<'a> {
    text: MarkedText,
    /// The marks of the links and tracked changes that the next run is in.
    marks: Vec<Mark>,
    style: Option<&'a str>,
}

impl Body {
    pub fn new(styles: Styles, numbering: Numbering) -> Self {
        let relationships = Relationships::default();
        Self { styles, numbering, relationships, fields: Fields::default(), aside_numbers: BTreeMap::new() }
    }

    /// The number of an aside, if the text has referred to it.
    pub fn number_of(&self, aside: Aside, id: &str) -> Option<usize> {
        self.aside_numbers.get(&aside)?.get(id).copied()
    }

    /// All the paragraphs and table rows inside an element, each on a line.
    pub fn blocks(&mut self, container: &Element) -> Result<String, Error> {
        let mut lines = String::new();
        for child in &container.children {
            let text = self.block(child)?;
            if !lines.is_empty() && !text.is_empty() {
                lines.push('\n');
            }
            lines += &text;
            check_length(lines.len())?;
        }
        Ok(lines)
    }

    pub fn block(&mut self, element: &Element) -> Result<String, Error> {
        match element.name() {
            "p" => Ok(self.paragraph(element)?.text),
            "tr" => self.row(element),
            "oMath" | "oMathPara" => Ok(math::linear(element)),
            "altChunk" => Ok("[Embedded document, not read]".to_owned()),
            "AlternateContent" => element.children.first().map_or(Ok(String::new()), |choice| self.blocks(choice)),
            "sdt" if is_placeholder(element) => Ok(as_placeholder(self.blocks(element)?)),
            _ => self.blocks(element),
        }
    }

    pub fn paragraph(&mut self, paragraph: &Element) -> Result<Paragraph, Error> {
        let properties = paragraph.child("pPr");
        let style = properties.and_then(|properties| properties.property("pStyle"));
        let mut item = None;
        if let Some(properties) = properties
            && !is_removed(properties)
        {
            item = self.numbering.next_item(properties, &self.styles);
        }
        let mut draft = Draft { text: MarkedText::default(), marks: Vec::new(), style: style.as_deref() };
        self.add_children(paragraph, &mut draft)?;
        self.fields.end_paragraph();

        let mut text = draft.text.finish().trim_end().to_owned();
        if let Some((_, label)) = &item {
            text = format!("{label} {text}").trim().to_owned();
        }
        if let Some(level) = properties.and_then(|properties| self.styles.heading_level(properties))
            && !text.is_empty()
        {
            return Ok(Paragraph { text: format!("{} {text}", "#".repeat(level)), is_list_item: false });
        }
        if let Some((level, _)) = item
            && !text.is_empty()
        {
            return Ok(Paragraph { text: "  ".repeat(level) + &text, is_list_item: true });
        }
        Ok(Paragraph { text, is_list_item: false })
    }

    /// A cell that spans columns is followed by empty ones, so that later cells stay under their headings.
    fn row(&mut self, row: &Element) -> Result<String, Error> {
        let mut text = "|".to_owned();
        let push_empty_cells = |text: &mut String, count: usize| text.push_str(&" |".repeat(count.min(MAX_SPAN)));
        let skipped = row.child("trPr").and_then(|properties| properties.number_property("gridBefore"));
        push_empty_cells(&mut text, skipped.unwrap_or(0));
        for (cell, is_placeholder) in cells_in(row) {
            let properties = cell.child("tcPr");
            let merge = properties.and_then(|properties| properties.child("vMerge"));
            let mut content = self.blocks(cell)?;
            if is_placeholder {
                content = as_placeholder(content);
            }
            if content.is_empty() && merge.is_some_and(|merge| merge.attribute("val").as_deref() != Some("restart")) {
                content = "[as above]".to_owned();
            }
            notation::push_cell(&mut text, &content);
            let span = properties.and_then(|properties| properties.number_property::<usize>("gridSpan"));
            push_empty_cells(&mut text, span.unwrap_or(1).saturating_sub(1));
            check_length(text.len())?;
        }
        Ok(text)
    }

    fn add_children(&mut self, parent: &Element, draft: &mut Draft<'_>) -> Result<(), Error> {
        for child in &parent.children {
            match child.name() {
                "pPr" | "sdtPr" => {}
                "r" => self.add_run(child, draft)?,
                "oMath" | "oMathPara" => draft.text.push(&math::linear(child), &draft.marks),
                "AlternateContent" => {
                    if let Some(choice) = child.children.first() {
                        self.add_children(choice, draft)?;
                    }
                }
                _ => {
                    let outer_marks = draft.marks.len();
                    draft.marks.extend(self.mark_of(child));
                    self.add_children(child, draft)?;
                    draft.marks.truncate(outer_marks);
                }
            }
            check_length(draft.text.length())?;
        }
        Ok(())
    }

    /// The mark that an element puts on the runs inside it.
    fn mark_of(&self, element: &Element) -> Option<Mark> {
        let change = |verb: &str| match element.attribute("author") {
            Some(author) => Mark::labelled(&format!("{verb} by {author}")),
            None => Mark::labelled(verb),
        };
        match element.name() {
            "ins" | "moveTo" => Some(change("Inserted")),
            "del" | "moveFrom" => Some(change("Deleted")),
            "hyperlink" => {
                let address = &self.relationships.with_id(&element.attribute("id")?)?.target;
                match element.attribute("anchor") {
                    Some(anchor) => Some(Mark::link(&format!("{address}#{anchor}"))),
                    None => Some(Mark::link(address)),
                }
            }
            "fldSimple" => Some(Mark::link(fields::address_in(&element.attribute("instr")?)?)),
            "sdt" if is_placeholder(element) => Some(Mark::labelled(PLACEHOLDER_LABEL)),
            _ => None,
        }
    }

    fn add_run(&mut self, run: &Element, draft: &mut Draft<'_>) -> Result<(), Error> {
        let properties = self.styles.run_properties(run.child("rPr"), draft.style);
        let own_marks = marks_for(&properties);
        let font = properties.iter().find_map(|set| set.child("rFonts")?.attribute("ascii")).map(String::from);
        for content in &run.children {
            let text = match content.name() {
                "t" | "delText" => in_font(&content.text, font.as_deref()),
                "tab" | "ptab" => "\t".to_owned(),
                "br" | "cr" => "\n".to_owned(),
                "noBreakHyphen" => "-".to_owned(),
                "sym" => symbol(content).unwrap_or(UNKNOWN_CHARACTER).to_string(),
                "ruby" => self.ruby(content)?,
                _ => {
                    // These have brackets of their own, and a note's number need not be raised as well.
                    let text = self.object(content)?;
                    draft.text.push(&text, &draft.marks);
                    continue;
                }
            };
            if !self.fields.is_in_instruction() {
                let link = Vec::from_iter(self.fields.address().map(Mark::link));
                draft.text.push(&text, &[&link[..], &draft.marks, &own_marks].concat());
            }
        }
        Ok(())
    }

    /// Whatever a run holds that is not characters.
    fn object(&mut self, object: &Element) -> Result<String, Error> {
        let text = match object.name() {
            "footnoteReference" => format!("[^{}]", self.mention(Aside::Footnote, object)),
            "endnoteReference" => format!("[^end{}]", self.mention(Aside::Endnote, object)),
            "commentReference" => format!("[Comment {}]", self.mention(Aside::Comment, object)),
            "fldChar" => self.fields.follow(object).unwrap_or_default(),
            "instrText" | "delInstrText" => {
                self.fields.add_to_instruction(&object.text);
                String::new()
            }
            "drawing" | "pict" | "object" => self.drawing(object)?,
            // Each child is the same object in another form, for programs of another age.
            "AlternateContent" => {
                let mut forms = object.children.iter().map(|form| self.drawing(form));
                forms.find(|text| text.as_deref() != Ok("")).transpose()?.unwrap_or_default()
            }
            _ => String::new(),
        };
        Ok(text)
    }

    fn drawing(&mut self, drawing: &Element) -> Result<String, Error> {
        let mut text = drawings::note(drawing).unwrap_or_default();
        let outer_fields = std::mem::take(&mut self.fields);
        for text_box in drawing.descendants("txbxContent") {
            let content = self.blocks(text_box)?;
            if !content.is_empty() {
                text += &format!("[Text box: {content}]");
            }
        }
        self.fields = outer_fields;
        if text.is_empty() {
            // Word stores an emoji as an object, with the character itself as its older form.
            text.extend(drawing.descendants("t").iter().map(|characters| characters.text.as_str()));
        }
        Ok(text)
    }

    /// Japanese text with its reading above it.
    fn ruby(&mut self, ruby: &Element) -> Result<String, Error> {
        let mut part = |name| ruby.child(name).map_or(Ok(String::new()), |part| Ok(self.paragraph(part)?.text));
        Ok(format!("{}({})", part("rubyBase")?, part("rt")?))
    }

    fn mention(&mut self, aside: Aside, reference: &Element) -> usize {
        let numbers = self.aside_numbers.entry(aside).or_default();
        let next = numbers.len() + 1;
        *numbers.entry(reference.attribute("id").unwrap_or_default().into_owned()).or_insert(next)
    }
}

/// Whether it is a form's control that still shows its prompt, which could pass for an answer.
pub fn is_placeholder(control: &Element) -> bool {
    control.child("sdtPr").and_then(|properties| properties.switch("showingPlcHdr")) == Some(true)
}

fn as_placeholder(text: String) -> String {
    if text.is_empty() { text } else { format!("[{PLACEHOLDER_LABEL}: {text}]") }
}

/// A row's cells, each with whether a control around it is a placeholder.
fn cells_in(parent: &Element) -> Vec<(&Element, bool)> {
    let mut cells = Vec::new();
    for child in &parent.children {
        if child.name() == "tc" {
            cells.push((child, false));
        } else if is_placeholder(child) {
            cells.extend(child.descendants("tc").into_iter().map(|cell| (cell, true)));
        } else {
            cells.extend(cells_in(child));
        }
    }
    cells
}

/// A short file can repeat a long address or label any number of times.
fn check_length(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_PIECE_BYTES { Err(Error::PieceTooLarge) } else { Ok(()) }
}

/// Whether a tracked change removes the paragraph, so that its list no longer counts it.
fn is_removed(properties: &Element) -> bool {
    properties.child("rPr").is_some_and(|end| end.child("del").or(end.child("moveFrom")).is_some())
}

/// The marks for the formatting that changes what text means. Bold and italics do not.
fn marks_for(properties: &[&Element]) -> Vec<Mark> {
    let is_on = |name| properties.iter().find_map(|set| set.switch(name)) == Some(true);
    let mut marks = Vec::new();
    if is_on("vanish") {
        marks.push(Mark::labelled("Hidden"));
    }
    if is_on("strike") || is_on("dstrike") {
        marks.push(Mark::struck_out());
    }
    let script = script_of(properties);
    if script != Script::Normal {
        marks.push(Mark::script(script));
    }
    marks
}

/// Text is raised or lowered by name, or else by a distance, as LibreOffice may write it.
fn script_of(properties: &[&Element]) -> Script {
    let alignment = properties.iter().find_map(|set| set.property("vertAlign"));
    let named = Script::from_alignment(&alignment.unwrap_or_default());
    match properties.iter().find_map(|set| set.number_property::<i32>("position")) {
        Some(distance) if named == Script::Normal && distance >= MIN_SCRIPT_DISTANCE => Script::Raised,
        Some(distance) if named == Script::Normal && distance <= -MIN_SCRIPT_DISTANCE => Script::Lowered,
        _ => named,
    }
}

/// In the font Symbol, the `m` of `mg` is a μ.
fn in_font(text: &str, font: Option<&str>) -> String {
    let Some(font @ ("Symbol" | "Wingdings")) = font else { return text.to_owned() };
    let shown = |character: char| {
        if character > '\u{FF}' && !symbols::is_private(character) {
            return character;
        }
        symbols::character(font, character.into()).unwrap_or(UNKNOWN_CHARACTER)
    };
    text.chars().map(shown).collect()
}

fn symbol(symbol: &Element) -> Option<char> {
    let code = u32::from_str_radix(&symbol.attribute("char")?, 16).ok()?;
    let as_unicode = char::from_u32(code).filter(|character| code > 0xFF && !symbols::is_private(*character));
    as_unicode.or_else(|| symbols::character(&symbol.attribute("font")?, code))
}
