//! Turns the codes in a page's strings into characters and widths.

use crate::notation::UNKNOWN_CHARACTER;
use crate::symbols;
use hayro_cmap::BfString;
use hayro_font::{CMapResolverFn, CharCode, FontCache, FontGlyph, FontResolverFn, UNITS_PER_EM};
use hayro_syntax::object::{Array, Dict, Name, ObjRef};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;

/// A document that was joined from many others has new fonts on every page, and they would fill the memory.
const MAX_FONTS_KEPT: usize = 100;

/// The fonts that the pages so far have used.
pub struct Fonts<'a> {
    loaded: BTreeMap<u32, Rc<Font<'a>>>,
    cache: FontCache<'a>,
    built_in_fonts: FontResolverFn,
    built_in_encodings: CMapResolverFn,
}

pub struct Font<'a> {
    /// It is `None` if the font is missing or damaged, and then no character is known.
    parsed: Option<hayro_font::Font<'a>>,
    name: String,
    /// How large its letters are at size 1.
    pub scale: f64,
    characters: RefCell<BTreeMap<u32, Character>>,
}

#[derive(Clone)]
pub struct Character {
    pub text: Rc<str>,
    /// How far it moves the pen at size 1. In vertical text that is downward, and negative.
    pub advance: f64,
    pub certainty: Certainty,
}

impl Character {
    pub fn is_letter(&self) -> bool {
        self.text.starts_with(char::is_alphabetic)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Known,
    /// The font does not name the character, so its code was read as ASCII.
    Guessed,
    Unknown,
}

impl<'a> Fonts<'a> {
    pub fn new() -> Self {
        Self {
            loaded: BTreeMap::new(),
            cache: FontCache::new(),
            built_in_fonts: symbols::built_in_fonts(),
            built_in_encodings: Arc::new(hayro_cmap::load_embedded),
        }
    }

    /// The font that a page's list of fonts has under this name.
    pub fn get(&mut self, list: &Dict<'a>, name: &Name<'_>) -> Rc<Font<'a>> {
        let Some(ObjRef { obj_number, .. }) = list.get_ref(name) else { return self.load(list.get(name)) };
        if let Some(font) = self.loaded.get(&obj_number) {
            return font.clone();
        }
        let font = self.load(list.get(name));
        self.loaded.insert(obj_number, font.clone());
        font
    }

    pub fn forget_if_many(&mut self) {
        if self.loaded.len() > MAX_FONTS_KEPT {
            *self = Self::new();
        }
    }

    fn load(&self, description: Option<Dict<'a>>) -> Rc<Font<'a>> {
        let Some(description) = description else { return Rc::new(Font::missing()) };
        let full_name =
            description.get::<Name<'_>>("BaseFont").map(|name| name.as_str().to_owned()).unwrap_or_default();
        Rc::new(Font {
            parsed: self.cache.font(&description, &self.built_in_fonts, &self.built_in_encodings),
            // A font of which only a part is carried has a tag and a plus before its name.
            name: full_name.rsplit('+').next().unwrap_or_default().to_owned(),
            scale: scale_of_drawn_font(&description).unwrap_or(1.0),
            characters: RefCell::default(),
        })
    }
}

/// A font that the PDF draws itself may use any unit. Its letters are taken to be half as wide as they are high.
fn scale_of_drawn_font(description: &Dict<'_>) -> Option<f64> {
    let [unit, ..] = description.get::<[f64; 6]>("FontMatrix")?;
    let widths = description.get::<Array<'_>>("Widths")?;
    let widths: Vec<f64> = widths.iter::<f64>().filter(|width| *width > 0.0).collect();
    let scale = 2.0 * unit.abs() * widths.iter().sum::<f64>() / widths.len() as f64;
    let is_usual = (0.5..=2.0).contains(&scale);
    (scale.is_normal() && !is_usual).then_some(scale)
}

impl Font<'_> {
    pub fn missing() -> Self {
        Self { parsed: None, name: String::new(), scale: 1.0, characters: RefCell::default() }
    }

    pub fn is_vertical(&self) -> bool {
        self.parsed.as_ref().is_some_and(|font| !font.is_horizontal())
    }

    /// The codes in a string. Each takes from one to four bytes.
    pub fn codes(&self, mut rest: &[u8]) -> impl Iterator<Item = CharCode> {
        std::iter::from_fn(move || {
            let first_byte = *rest.first()?;
            let code = match &self.parsed {
                Some(font) => font.read_code(rest, 0),
                None => CharCode { value: first_byte.into(), len: 1 },
            };
            rest = rest.get(usize::from(code.len.max(1))..).unwrap_or_default();
            Some(code)
        })
    }

    pub fn character(&self, code: CharCode) -> Character {
        self.characters.borrow_mut().entry(code.value).or_insert_with(|| self.look_up(code)).clone()
    }

    fn look_up(&self, code: CharCode) -> Character {
        let unknown =
            |advance| Character { text: UNKNOWN_CHARACTER.to_string().into(), advance, certainty: Certainty::Unknown };
        let Some(font) = &self.parsed else { return unknown(0.5) };
        let step = font.code_advance(code);
        let advance = (step.x + step.y) / f64::from(UNITS_PER_EM);
        let glyph = font.glyph(font.map_code(code), code);
        let named = match &glyph {
            FontGlyph::Outline(glyph) => glyph.as_unicode(),
            FontGlyph::Type3(glyph) => glyph.as_unicode(),
        };
        if let Some(text) = named.and_then(|named| self.plain_text(named)) {
            return Character { text: text.into(), advance, certainty: Certainty::Known };
        }
        // Older TeX documents have bitmap fonts that name no character, but keep most of ASCII in its place.
        if let FontGlyph::Type3(_) = glyph
            && let Some(guess) = char::from_u32(code.value).filter(char::is_ascii_graphic)
        {
            return Character { text: guess.to_string().into(), advance, certainty: Certainty::Guessed };
        }
        unknown(advance)
    }

    /// The characters as someone would type them, or `None` if the font's name for them means nothing.
    fn plain_text(&self, named: BfString) -> Option<String> {
        let named = match named {
            BfString::Char(character) => character.to_string(),
            BfString::String(text) => text,
        };
        let mut text = String::new();
        for character in named.chars() {
            match character {
                // These are ligatures, the joined forms of Arabic, and radicals that look like Chinese characters.
                '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' | '\u{2F00}'..='\u{2FD5}' => {
                    text.extend(character.nfkc());
                }
                // A soft hyphen that is drawn is a hyphen.
                '\u{AD}' => text.push('-'),
                UNKNOWN_CHARACTER | '\u{FFFE}' | '\u{FFFF}' => return None,
                _ if character.is_whitespace() => text.push(' '),
                _ if character.is_control() => return None,
                _ if symbols::is_private(character) => text.push(symbols::character(&self.name, character.into())?),
                _ => text.push(character),
            }
        }
        Some(text)
    }
}
