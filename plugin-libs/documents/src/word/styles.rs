//! The styles of a document, from which text takes what it does not set itself.

use crate::xml::Element;
use std::collections::BTreeMap;

/// This also ends a chain of styles that is a circle.
const MAX_ANCESTORS: usize = 20;
/// Outline levels count from 0, and this one is for ordinary text.
const BODY_LEVEL: usize = 9;

#[derive(Default)]
pub struct Styles {
    by_id: BTreeMap<String, Element>,
}

impl Styles {
    pub fn add(&mut self, style: Element) {
        if let Some(id) = style.attribute("styleId") {
            self.by_id.insert(id.into_owned(), style);
        }
    }

    /// The named style, and then each that it is based on.
    pub fn lineage(&self, id: Option<&str>) -> impl Iterator<Item = &Element> + use<'_> {
        let first = id.and_then(|id| self.by_id.get(id));
        std::iter::successors(first, |style| self.by_id.get(&*style.property("basedOn")?)).take(MAX_ANCESTORS)
    }

    /// A paragraph's own properties and then those of its styles. The first that sets something decides it.
    pub fn paragraph_properties<'a>(&'a self, own: &'a Element) -> impl Iterator<Item = &'a Element> {
        let inherited = self.lineage(own.property("pStyle").as_deref()).filter_map(|style| style.child("pPr"));
        std::iter::once(own).chain(inherited)
    }

    /// The same for a run of text, which has a style of its own as well as its paragraph's.
    pub fn run_properties<'a>(&'a self, own: Option<&'a Element>, paragraph_style: Option<&str>) -> Vec<&'a Element> {
        let own_style = own.and_then(|own| own.property("rStyle"));
        let styles = self.lineage(own_style.as_deref()).chain(self.lineage(paragraph_style));
        own.into_iter().chain(styles.filter_map(|style| style.child("rPr"))).collect()
    }

    /// The level, from 1, if a paragraph with these properties is a heading.
    pub fn heading_level(&self, properties: &Element) -> Option<usize> {
        let outline = self.paragraph_properties(properties).find_map(|set| set.number_property::<usize>("outlineLvl"));
        if let Some(level) = outline {
            return (level < BODY_LEVEL).then(|| level + 1);
        }
        // Word stores the names of its own styles in English, whatever language it shows.
        let name = self.lineage(properties.property("pStyle").as_deref()).next()?.property("name")?.to_lowercase();
        if name == "title" {
            return Some(1);
        }
        name.strip_prefix("heading ")?.parse().ok().filter(|level| (1..=BODY_LEVEL).contains(level))
    }
}
