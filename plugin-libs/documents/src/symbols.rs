//! The fonts Symbol and Wingdings, whose characters Word stores by their place in the font.

use hayro_cmap::BfString;
use hayro_font::{CharCode, FontCache, FontGlyph, FontQuery, FontResolverFn, StandardFont};
use std::sync::{Arc, LazyLock};

/// Such fonts are also reached through this page of Unicode's private area.
const PRIVATE_PAGE: u32 = 0xF000;

/// The PDF standard has the font Symbol too, so its table is taken from there.
static SYMBOL: LazyLock<Vec<Option<char>>> = LazyLock::new(|| {
    let Some(font) = FontCache::new().standard_font(StandardFont::Symbol, &built_in_fonts()) else { return Vec::new() };
    let character_at = |value| {
        let code = CharCode { value, len: 1 };
        let FontGlyph::Outline(glyph) = font.glyph(font.map_code(code), code) else { return None };
        let BfString::Char(character) = glyph.as_unicode()? else { return None };
        Some(character)
    };
    (0..256).map(character_at).collect()
});

/// Supplies a font for each that a PDF names without carrying it.
pub fn built_in_fonts() -> FontResolverFn {
    Arc::new(|query| match query {
        FontQuery::Standard(font) => Some(font.get_font_data()),
        FontQuery::Fallback(wanted) => Some(wanted.pick_standard_font().get_font_data()),
    })
}

pub fn is_private(character: char) -> bool {
    ('\u{E000}'..='\u{F8FF}').contains(&character)
}

/// The character that a symbol font draws for this code, if it is known.
pub fn character(font: &str, code: u32) -> Option<char> {
    let code = u8::try_from(code.checked_sub(PRIVATE_PAGE).unwrap_or(code)).ok()?;
    match font {
        "Symbol" | "SymbolMT" => SYMBOL.get(usize::from(code)).copied().flatten().filter(|found| !is_private(*found)),
        "Wingdings" | "Wingdings-Regular" => wingding(code),
        // Word's usual bullet keeps its code when another font stands in for Symbol.
        _ if code == 0xB7 => Some('•'),
        _ => None,
    }
}

/// These are the bullets, boxes, ticks and arrows that Word offers.
fn wingding(code: u8) -> Option<char> {
    match code {
        0x20 => Some(' '),
        0x4A => Some('☺'),
        0x4C => Some('☹'),
        0x6C | 0x9F => Some('•'),
        0x6E | 0xA7 => Some('▪'),
        0x6F | 0x71 | 0xA8 => Some('☐'),
        0x76 => Some('❖'),
        0x78 | 0xFD => Some('☒'),
        0xD8 => Some('➢'),
        0xDF => Some('←'),
        0xE0 | 0xE8 => Some('→'),
        0xFB => Some('✗'),
        0xFC => Some('✓'),
        0xFE => Some('☑'),
        _ => None,
    }
}
