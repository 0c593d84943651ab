//! Reads what lies on top of a page: form fields, comments and links.

use super::glyph::Glyph;
use super::{strings, words};
use hayro_syntax::object::{Array, Dict, Name, Object, Rect};
use hayro_syntax::page::Page;

/// A field takes what it lacks from its parents. This also ends a chain of them that is a circle.
const MAX_PARENTS: usize = 32;
const PUSH_BUTTON_FLAG: u32 = 1 << 16;

#[derive(Default)]
pub struct Annotations {
    /// Each form field's text, and its place on the page.
    pub fields: Vec<(String, Rect)>,
    /// The lines that follow the page's text.
    pub notes: Vec<String>,
}

pub fn read(page: &Page<'_>, glyphs: &[Glyph]) -> Annotations {
    let mut annotations = Annotations::default();
    let Some(list) = page.raw().get::<Array<'_>>("Annots") else { return annotations };
    for annotation in list.filter_iter::<Dict<'_>>() {
        let area = annotation.get::<Rect>("Rect").unwrap_or(Rect::ZERO);
        match text_at(&annotation, "Subtype").unwrap_or_default().as_str() {
            "Widget" => annotations.fields.extend(field(&annotation).map(|text| (text, area))),
            "Link" => annotations.notes.extend(link(&annotation, area, glyphs)),
            // A pop-up only shows the comment that it belongs to.
            "Popup" => {}
            kind => annotations.notes.extend(comment(&annotation, kind, area, glyphs)),
        }
    }
    annotations.notes.dedup();
    annotations
}

fn field(widget: &Dict<'_>) -> Option<String> {
    let family = std::iter::successors(Some(widget.clone()), |field| field.get("Parent"));
    let family: Vec<Dict<'_>> = family.take(MAX_PARENTS).collect();
    let inherited = |key| family.iter().find_map(|field| text_at(field, key));
    let flags = family.iter().find_map(|field| field.get::<u32>("Ff")).unwrap_or(0);
    let name = inherited("TU").or_else(|| inherited("T")).unwrap_or_default();
    let value = match inherited("FT").as_deref() {
        Some("Btn") if flags & PUSH_BUTTON_FLAG != 0 => return None,
        // Each box of a group has a state of its own, which is `Off` or the name of its choice.
        Some("Btn") => match text_at(widget, "AS").or_else(|| inherited("V")).as_deref() {
            None | Some("Off") => "☐".to_owned(),
            Some("Yes" | "On") => "☒".to_owned(),
            Some(choice) => format!("☒ {choice}"),
        },
        Some("Sig") if family.iter().any(|field| field.contains_key("V")) => "(signed, not verified)".to_owned(),
        Some("Ch") => {
            let value = inherited("V").unwrap_or_default();
            family.iter().find_map(|field| label_of_choice(field, &value)).unwrap_or(value)
        }
        _ => inherited("V").unwrap_or_default(),
    };
    let value = if value.is_empty() { "(empty)".to_owned() } else { value.replace('\n', "<br>") };
    Some(format!("[Field {name}: {value}]"))
}

/// A list may store a code for each choice that it shows.
fn label_of_choice(field: &Dict<'_>, value: &str) -> Option<String> {
    field.get::<Array<'_>>("Opt")?.filter_iter::<Array<'_>>().find_map(|choice| {
        let mut code_and_label = choice.iter::<Object<'_>>().map(text_of);
        if code_and_label.next()?? == value { code_and_label.next()? } else { None }
    })
}

fn link(annotation: &Dict<'_>, area: Rect, glyphs: &[Glyph]) -> Option<String> {
    let address = text_at(&annotation.get("A")?, "URI")?;
    let label = text_within(&[area], glyphs);
    if label.contains(&address) {
        return None;
    }
    Some(format!("[Link{}: {address}]", quoted(" on ", &label)))
}

fn comment(annotation: &Dict<'_>, kind: &str, area: Rect, glyphs: &[Glyph]) -> Option<String> {
    let contents = text_at(annotation, "Contents").unwrap_or_default();
    let marked = || text_within(&marked_areas(annotation).unwrap_or(vec![area]), glyphs);
    let mut note = match kind {
        "Highlight" | "Underline" | "Squiggly" => format!("Highlight{}", quoted(" of ", &marked())),
        "StrikeOut" => format!("Deletion{}", quoted(" of ", &marked())),
        "Stamp" => format!("Stamp{}", quoted(" ", &text_at(annotation, "Name").unwrap_or_default())),
        "FileAttachment" => "Attached file (not read)".to_owned(),
        _ if contents.is_empty() => return None,
        _ => "Comment".to_owned(),
    };
    if let Some(author) = text_at(annotation, "T").filter(|author| !author.is_empty()) {
        note += &format!(" by {author}");
    }
    if !contents.is_empty() {
        note += &format!(": {contents}");
    }
    Some(format!("[{note}]"))
}

/// A mark over several lines has four corners for each.
fn marked_areas(annotation: &Dict<'_>) -> Option<Vec<Rect>> {
    let numbers: Vec<f64> = annotation.get::<Array<'_>>("QuadPoints")?.iter().collect();
    let area = |&[x1, y1, x2, y2, x3, y3, x4, y4]: &[f64; 8]| Rect {
        x0: x1.min(x2).min(x3).min(x4),
        y0: y1.min(y2).min(y3).min(y4),
        x1: x1.max(x2).max(x3).max(x4),
        y1: y1.max(y2).max(y3).max(y4),
    };
    Some(numbers.as_chunks().0.iter().map(area).collect())
}

fn text_within(areas: &[Rect], glyphs: &[Glyph]) -> String {
    let text_in = |area: &Rect| {
        let is_inside = |glyph: &&Glyph| {
            let middle_height = f64::from(glyph.y + glyph.size / 3.0);
            glyph.angle == 0
                && (area.x0..area.x1).contains(&glyph.middle().into())
                && (area.y0..area.y1).contains(&middle_height)
        };
        words::spell(&glyphs.iter().filter(is_inside).cloned().collect::<Vec<_>>())
    };
    areas.iter().map(text_in).collect::<Vec<_>>().join(" ")
}

fn quoted(lead_in: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{lead_in}\"{text}\"") }
}

fn text_at(dictionary: &Dict<'_>, key: &str) -> Option<String> {
    text_of(dictionary.get(key)?)
}

fn text_of(object: Object<'_>) -> Option<String> {
    match object {
        Object::String(text) => Some(strings::decode(&text)),
        Object::Name(name) => Some(text_of_name(&name)),
        Object::Number(number) => Some(number.as_f64().to_string()),
        Object::Stream(stream) => Some(strings::decode(&stream.decoded_data().ok()?)),
        Object::Array(choices) => {
            let choices = choices.filter_iter::<hayro_syntax::object::String<'_>>();
            Some(choices.map(|choice| strings::decode(&choice)).collect::<Vec<_>>().join(", "))
        }
        _ => None,
    }
}

/// A name should be UTF-8, but older programs wrote it as they wrote strings.
fn text_of_name(name: &Name<'_>) -> String {
    std::str::from_utf8(name).map_or_else(|_| strings::decode(name), str::to_owned)
}
