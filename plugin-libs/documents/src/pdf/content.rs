//! Follows a page's drawing instructions, and notes where each glyph lands.

use super::fonts::{Certainty, Font, Fonts};
use super::glyph::Glyph;
use super::streams::Unpacker;
use super::strings;
use crate::error::Error;
use crate::limits::MAX_PIECE_BYTES;
use hayro_font::kurbo::{Affine, Vec2};
use hayro_syntax::content::TypedIter;
use hayro_syntax::content::ops::TypedInstruction as Instruction;
use hayro_syntax::object::{self, Array, Dict, Name, Number, Object, Stream};
use hayro_syntax::page::{Page, Resources};
use std::collections::BTreeSet;
use std::rc::Rc;

/// A form is a drawing that pages and other forms can place.
const MAX_FORM_DEPTH: usize = 16;
const MAX_GLYPHS: usize = MAX_PIECE_BYTES / size_of::<Glyph>() / 2;
const MAX_SAVED_STATES: usize = 10_000;
/// A word that is spaced out is still one word. Among digits or fewer letters, such spacing stands for spaces.
const MIN_SPACED_OUT_LETTERS: usize = 4;
/// The parser stops without a word at what it cannot read. So this is put at the end, to see that it got there.
const LAST_INSTRUCTION: &str = "EndOfContent";

/// What one page draws.
#[derive(Default)]
pub struct Drawing {
    pub glyphs: Vec<Glyph>,
    pub unknown_characters: usize,
    pub guessed_characters: usize,
    /// In square points.
    pub picture_area: f64,
    pub is_damaged: bool,
}

/// Reads the pages of one document, and keeps what they share.
pub struct PageReader<'a> {
    fonts: Fonts<'a>,
    unpacker: Unpacker,
    /// A logo or a chart's marker may be placed thousands of times, and need be read only once.
    forms_of_lines_only: BTreeSet<u32>,
}

impl<'a> PageReader<'a> {
    pub fn new() -> Self {
        Self { fonts: Fonts::new(), unpacker: Unpacker::default(), forms_of_lines_only: BTreeSet::new() }
    }

    pub fn read(&mut self, page: &Page<'a>) -> Result<Drawing, Error> {
        self.fonts.forget_if_many();
        let mut pen = Pen::new(self);
        let contents = page.raw();
        let streams = match contents.get::<Array<'_>>("Contents") {
            Some(array) => {
                let streams: Vec<_> = array.filter_iter::<Stream<'_>>().collect();
                pen.drawing.is_damaged = streams.len() < array.raw_iter().count();
                streams
            }
            None => {
                let stream = contents.get::<Stream<'_>>("Contents");
                pen.drawing.is_damaged = stream.is_none() && contents.get_ref("Contents").is_some();
                Vec::from_iter(stream)
            }
        };
        pen.draw(&streams, page.resources())?;
        Ok(pen.drawing)
    }
}

/// The part of the graphics state that bears on text, with the names that the PDF standard gives it.
#[derive(Clone)]
struct State<'a> {
    transform: Affine,
    font: Rc<Font<'a>>,
    font_size: f64,
    character_spacing: f64,
    word_spacing: f64,
    horizontal_scale: f64,
    leading: f64,
    rise: f64,
    text_matrix: Affine,
    line_matrix: Affine,
}

/// Text that the page gives in place of the glyphs from some point on, as for a ligature or an emoji.
struct Replacement {
    text: String,
    first_glyph: usize,
    unknown_characters_before: usize,
}

struct Pen<'r, 'a> {
    reader: &'r mut PageReader<'a>,
    drawing: Drawing,
    state: State<'a>,
    has_drawn_space: bool,
    /// The object numbers of the forms that are being drawn, each inside the one before.
    open_forms: Vec<u32>,
}

impl<'r, 'a> Pen<'r, 'a> {
    fn new(reader: &'r mut PageReader<'a>) -> Self {
        let state = State {
            transform: Affine::IDENTITY,
            font: Rc::new(Font::missing()),
            font_size: 1.0,
            character_spacing: 0.0,
            word_spacing: 0.0,
            horizontal_scale: 1.0,
            leading: 0.0,
            rise: 0.0,
            text_matrix: Affine::IDENTITY,
            line_matrix: Affine::IDENTITY,
        };
        Self { reader, drawing: Drawing::default(), state, has_drawn_space: false, open_forms: Vec::new() }
    }

    /// The streams are one list of instructions, which may be split anywhere.
    fn draw(&mut self, streams: &[Stream<'_>], resources: &Resources<'a>) -> Result<(), Error> {
        let mut content = Vec::new();
        for stream in streams {
            let unpacked = self.reader.unpacker.unpack(stream)?;
            self.drawing.is_damaged |= unpacked.is_damaged;
            if content.len() + unpacked.bytes.len() > MAX_PIECE_BYTES {
                return Err(Error::PieceTooLarge);
            }
            content.reserve(unpacked.bytes.len() + 1 + LAST_INSTRUCTION.len());
            content.extend(unpacked.bytes);
            content.push(b'\n');
        }
        content.extend(LAST_INSTRUCTION.bytes());

        let mut saved_states = Vec::new();
        let mut open_marks = Vec::new();
        let mut instructions = TypedIter::new(&content);
        while let Some(instruction) = instructions.next() {
            match instruction {
                Instruction::Fallback(operator) if **operator == *LAST_INSTRUCTION.as_bytes() => return Ok(()),
                Instruction::SaveState(_) => saved_states.push(self.state.clone()),
                Instruction::RestoreState(_) => {
                    if let Some(saved) = saved_states.pop() {
                        self.state = saved;
                    }
                }
                Instruction::BeginMarkedContent(_) => open_marks.push(None),
                Instruction::BeginMarkedContentWithProperties(mark) => {
                    open_marks.push(self.replacement(mark.1, resources));
                }
                Instruction::EndMarkedContent(_) => {
                    if let Some(Some(replacement)) = open_marks.pop() {
                        self.replace(replacement);
                    }
                }
                Instruction::XObject(object) => self.place(object.0, resources)?,
                Instruction::InlineImage(_) => self.place_picture(),
                other => self.follow_text_instruction(other, resources)?,
            }
            if saved_states.len().max(open_marks.len()) > MAX_SAVED_STATES {
                break;
            }
        }
        self.drawing.is_damaged = true;
        Ok(())
    }

    fn follow_text_instruction(
        &mut self,
        instruction: Instruction<'_, '_>,
        resources: &Resources<'a>,
    ) -> Result<(), Error> {
        let state = &mut self.state;
        match instruction {
            Instruction::Transform(by) => state.transform *= matrix([by.0, by.1, by.2, by.3, by.4, by.5]),
            Instruction::BeginText(_) => self.start_line(Affine::IDENTITY),
            Instruction::SetTextMatrix(to) => self.start_line(matrix([to.0, to.1, to.2, to.3, to.4, to.5])),
            Instruction::TextFont(font) => {
                state.font = self.reader.fonts.get(&resources.fonts, font.0);
                state.font_size = font.1.as_f64();
            }
            Instruction::CharacterSpacing(spacing) => state.character_spacing = spacing.0.as_f64(),
            Instruction::WordSpacing(spacing) => state.word_spacing = spacing.0.as_f64(),
            Instruction::HorizontalScaling(percent) => state.horizontal_scale = percent.0.as_f64() / 100.0,
            Instruction::TextLeading(leading) => state.leading = leading.0.as_f64(),
            Instruction::TextRise(rise) => state.rise = rise.0.as_f64(),
            Instruction::NextLine(by) => self.move_line(by.0.as_f64(), by.1.as_f64()),
            Instruction::NextLineAndSetLeading(by) => {
                state.leading = -by.1.as_f64();
                self.move_line(by.0.as_f64(), by.1.as_f64());
            }
            Instruction::NextLineUsingLeading(_) => self.next_line(),
            Instruction::ShowText(text) => self.show(text.0)?,
            Instruction::NextLineAndShowText(text) => {
                self.next_line();
                self.show(text.0)?;
            }
            Instruction::ShowTextWithParameters(text) => {
                state.word_spacing = text.0.as_f64();
                state.character_spacing = text.1.as_f64();
                self.next_line();
                self.show(text.2)?;
            }
            Instruction::ShowTexts(parts) => {
                for part in parts.0.iter::<Object<'_>>() {
                    match part {
                        Object::String(text) => self.show(&text)?,
                        Object::Number(back) => self.advance(-back.as_f64() / 1000.0 * self.state.font_size),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn start_line(&mut self, matrix: Affine) {
        self.state.line_matrix = matrix;
        self.state.text_matrix = matrix;
    }

    fn move_line(&mut self, x: f64, y: f64) {
        self.start_line(self.state.line_matrix.pre_translate(Vec2::new(x, y)));
    }

    fn next_line(&mut self) {
        self.move_line(0.0, -self.state.leading);
    }

    /// One unit of advance, in the text's own space.
    fn step(&self) -> Vec2 {
        if self.state.font.is_vertical() { Vec2::new(0.0, 1.0) } else { Vec2::new(self.state.horizontal_scale, 0.0) }
    }

    fn advance(&mut self, distance: f64) {
        self.state.text_matrix = self.state.text_matrix.pre_translate(self.step() * distance);
    }

    fn show(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.drawing.glyphs.len() + bytes.len() > MAX_GLYPHS {
            return Err(Error::PieceTooLarge);
        }
        let State { font_size, character_spacing, word_spacing, .. } = self.state;
        let font = self.state.font.clone();
        let frame = Frame::new(&self.state, self.step());
        let is_spaced_out = character_spacing != 0.0
            && character_spacing.abs() < font_size.abs() / 2.0
            && font.codes(bytes).filter(|code| font.character(*code).is_letter()).count() >= MIN_SPACED_OUT_LETTERS;

        let mut travelled = 0.0;
        for code in font.codes(bytes) {
            let character = font.character(code);
            let own_width = character.advance * font_size;
            let width = if is_spaced_out { own_width + character_spacing } else { own_width };
            self.drawing.unknown_characters += usize::from(character.certainty == Certainty::Unknown);
            self.drawing.guessed_characters += usize::from(character.certainty == Certainty::Guessed);
            if &*character.text == " " {
                self.has_drawn_space = true;
            } else if !character.text.is_empty() {
                self.drawing.glyphs.push(Glyph {
                    text: character.text,
                    x: (frame.x + travelled * frame.points_per_unit) as f32,
                    y: frame.y as f32,
                    width: (width * frame.points_per_unit).abs() as f32,
                    size: frame.size as f32,
                    angle: frame.angle,
                    follows_space: std::mem::take(&mut self.has_drawn_space),
                });
            }
            travelled += own_width + character_spacing;
            if code.len == 1 && code.value == u32::from(b' ') {
                travelled += word_spacing;
            }
        }
        self.advance(travelled);
        Ok(())
    }

    fn replacement(&self, properties: &Object<'_>, resources: &Resources<'a>) -> Option<Replacement> {
        let actual_text = |properties: &Dict<'_>| {
            properties.get::<object::String<'_>>("ActualText").map(|text| strings::decode(&text))
        };
        let text = match properties {
            Object::Dict(properties) => actual_text(properties),
            Object::Name(name) => actual_text(&resources.properties.get(name)?),
            _ => None,
        }?;
        Some(Replacement {
            text,
            first_glyph: self.drawing.glyphs.len(),
            unknown_characters_before: self.drawing.unknown_characters,
        })
    }

    fn replace(&mut self, replacement: Replacement) {
        let glyphs = &mut self.drawing.glyphs;
        let text = replacement.text.trim().replace('\u{AD}', "-").replace('\n', " ");
        // What the page shows is kept if nothing is given in its place.
        if text.is_empty() || replacement.first_glyph >= glyphs.len() {
            return;
        }
        let replaced = glyphs.split_off(replacement.first_glyph);
        let first = &replaced[0];
        let end = replaced.iter().map(Glyph::end).fold(first.x, f32::max);
        glyphs.push(Glyph { text: text.into(), width: end - first.x, ..first.clone() });
        self.drawing.unknown_characters = replacement.unknown_characters_before;
    }

    /// A picture fills the square from 0 to 1, however that is transformed.
    fn place_picture(&mut self) {
        self.drawing.picture_area += self.state.transform.determinant().abs();
    }

    fn place(&mut self, name: &Name<'_>, resources: &Resources<'a>) -> Result<(), Error> {
        let Some(number) = resources.x_objects.get_ref(name).map(|reference| reference.obj_number) else {
            self.drawing.is_damaged = true;
            return Ok(());
        };
        if self.reader.forms_of_lines_only.contains(&number) {
            return Ok(());
        }
        if self.open_forms.contains(&number) || self.open_forms.len() == MAX_FORM_DEPTH {
            self.drawing.is_damaged = true;
            return Ok(());
        }
        let Some(object) = resources.get_x_object(name) else {
            self.drawing.is_damaged = true;
            return Ok(());
        };
        if object.dict().get::<Name<'_>>("Subtype").is_some_and(|kind| kind.as_str() == "Image") {
            self.place_picture();
            return Ok(());
        }
        let before = (self.drawing.glyphs.len(), self.drawing.picture_area);
        self.open_forms.push(number);
        self.place_form(object, resources)?;
        self.open_forms.pop();
        if before == (self.drawing.glyphs.len(), self.drawing.picture_area) && !self.drawing.is_damaged {
            self.reader.forms_of_lines_only.insert(number);
        }
        Ok(())
    }

    fn place_form(&mut self, form: Stream<'a>, outer_resources: &Resources<'a>) -> Result<(), Error> {
        let own_resources = form.dict().get::<Dict<'_>>("Resources").map(Resources::new);
        let outer_state = self.state.clone();
        if let Some(matrix) = form.dict().get::<[f64; 6]>("Matrix") {
            self.state.transform *= Affine::new(matrix);
        }
        self.draw(&[form], own_resources.as_ref().unwrap_or(outer_resources))?;
        self.state = outer_state;
        Ok(())
    }
}

/// Where a string starts, in the turned frame that a [`Glyph`] is measured in.
struct Frame {
    x: f64,
    y: f64,
    /// How far along `x` one unit of advance goes.
    points_per_unit: f64,
    size: f64,
    angle: i16,
}

impl Frame {
    fn new(state: &State<'_>, step: Vec2) -> Self {
        let to_page = (state.transform * state.text_matrix).pre_translate(Vec2::new(0.0, state.rise));
        let origin = to_page.translation();
        let step_on_page = (to_page * step.to_point()).to_vec2() - origin;
        // Vertical text advances by negative amounts, and so does text of a negative size.
        let is_backward = state.font.is_vertical() != (state.font_size < 0.0);
        let forward = if is_backward { -step_on_page } else { step_on_page };
        let degrees = forward.atan2().to_degrees().round();
        let along = Vec2::from_angle(degrees.to_radians());
        let height = to_page.determinant().abs() * step.hypot() / step_on_page.hypot();
        Self {
            x: along.dot(origin),
            y: along.cross(origin),
            points_per_unit: along.dot(step_on_page),
            size: (height * state.font_size.abs() * state.font.scale).max(0.01),
            angle: (degrees as i16).rem_euclid(360),
        }
    }
}

fn matrix(numbers: [Number; 6]) -> Affine {
    Affine::new(numbers.map(|number| number.as_f64()))
}
