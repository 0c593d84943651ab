//! Names the pictures, charts and other objects in a Word or Excel file, whose content is not text.

use crate::xml::Element;

/// A note for the object in this drawing, with the description that its author gave it. A mere shape gets none.
pub fn note(drawing: &Element) -> Option<String> {
    let has = |name| !drawing.descendants(name).is_empty();
    if let Some(word_art) = drawing.descendants("textpath").iter().find_map(|path| path.attribute("string")) {
        return Some(format!("[WordArt: {word_art}]"));
    }
    let kind = if has("OLEObject") {
        "Embedded object"
    } else if has("chart") {
        "Chart"
    } else if has("relIds") {
        "Diagram"
    } else if has("blip") || has("imagedata") {
        "Picture"
    } else {
        return None;
    };
    let labels = [drawing.descendants("docPr"), drawing.descendants("cNvPr")].concat();
    match labels.iter().filter_map(|label| label.attribute("descr")).find(|text| !text.is_empty()) {
        Some(description) => Some(format!("[{kind}, not read: {description}]")),
        None => Some(format!("[{kind}, not read]")),
    }
}
