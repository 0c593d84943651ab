//! Counts the items of lists. A file stores no item's number, only which list and level the item is in.

use super::numerals;
use super::styles::Styles;
use crate::xml::Element;
use std::collections::{BTreeMap, BTreeSet};

const LEVELS: usize = 9;

#[derive(Default)]
pub struct Numbering {
    /// How each level is numbered. Several lists may share a definition, and then they share its counts too.
    definitions: BTreeMap<u32, Element>,
    lists: BTreeMap<u32, Element>,
    /// The last count at each level, for each definition.
    counts: BTreeMap<u32, [Option<u32>; LEVELS]>,
    /// The lists and levels that have had an item. A list that starts again does so at its first.
    begun: BTreeSet<(u32, usize)>,
}

impl Numbering {
    pub fn add(&mut self, element: Element) {
        let (table, id) = match element.name() {
            "abstractNum" => (&mut self.definitions, element.number("abstractNumId")),
            "num" => (&mut self.lists, element.number("numId")),
            _ => return,
        };
        if let Some(id) = id {
            table.insert(id, element);
        }
    }

    /// Counts a paragraph with these properties, if it is in a list, and gives its level and its label.
    pub fn next_item(&mut self, properties: &Element, styles: &Styles) -> Option<(usize, String)> {
        let memberships = || styles.paragraph_properties(properties).filter_map(|set| set.child("numPr"));
        let list_id = memberships().find_map(|membership| membership.number_property("numId"))?;
        let list = self.lists.get(&list_id)?;
        let definition_id = self.definition_of(list, styles)?;
        let levels = Levels { list, definition: self.definitions.get(&definition_id)? };
        let level = memberships().find_map(|membership| membership.number_property("ilvl"));
        let level = level.or_else(|| levels.of_style(&properties.property("pStyle")?)).unwrap_or(0).min(LEVELS - 1);

        let counts = self.counts.entry(definition_id).or_default();
        if self.begun.insert((list_id, level)) && levels.own_start(level).is_some() {
            counts[level] = None;
        }
        counts[level] = Some(counts[level].map_or(levels.start(level), |count| count.saturating_add(1)));
        for (other, count) in counts.iter_mut().enumerate() {
            if other < level {
                count.get_or_insert(levels.start(other));
            } else if other > level && levels.restarts(other, level) {
                *count = None;
            }
        }
        Some((level, levels.label(level, counts)?))
    }

    /// A definition may only name a style, which names the list that has the real one.
    fn definition_of(&self, list: &Element, styles: &Styles) -> Option<u32> {
        let id = list.number_property("abstractNumId")?;
        let Some(style) = self.definitions.get(&id)?.property("numStyleLink") else { return Some(id) };
        let membership = styles.lineage(Some(&style)).next()?.child("pPr")?.child("numPr")?;
        self.lists.get(&membership.number_property("numId")?)?.number_property("abstractNumId")
    }
}

/// The levels of one list, which may override those of its definition.
struct Levels<'a> {
    list: &'a Element,
    definition: &'a Element,
}

impl Levels<'_> {
    fn overrides(&self, level: usize) -> Option<&Element> {
        self.list.children_named("lvlOverride").find(|overrides| overrides.number("ilvl") == Some(level))
    }

    fn get(&self, level: usize) -> Option<&Element> {
        let own = self.overrides(level).and_then(|overrides| overrides.child("lvl"));
        own.or_else(|| self.definition.children_named("lvl").find(|found| found.number("ilvl") == Some(level)))
    }

    fn of_style(&self, style: &str) -> Option<usize> {
        let mut levels = self.definition.children_named("lvl");
        levels.find(|level| level.property("pStyle").as_deref() == Some(style))?.number("ilvl")
    }

    fn own_start(&self, level: usize) -> Option<u32> {
        self.overrides(level)?.number_property("startOverride")
    }

    fn start(&self, level: usize) -> u32 {
        self.own_start(level).or_else(|| self.get(level)?.number_property("start")).unwrap_or(0)
    }

    /// Whether `level` starts again after an item at the higher level `after`.
    fn restarts(&self, level: usize, after: usize) -> bool {
        let deepest = self.get(level).and_then(|level| level.number_property::<usize>("lvlRestart"));
        deepest.is_none_or(|deepest| after < deepest)
    }

    fn format(&self, level: usize) -> String {
        let format = self.get(level).and_then(|level| level.property("numFmt"));
        format.as_deref().unwrap_or("decimal").to_owned()
    }

    /// A level's pattern has `%1` for the count of the first level, and so on.
    fn label(&self, level: usize, counts: &[Option<u32>; LEVELS]) -> Option<String> {
        if self.format(level) == "bullet" {
            return Some("-".to_owned());
        }
        let own = self.get(level)?;
        let is_all_digits = own.switch("isLgl") == Some(true);
        let pattern = own.property("lvlText")?;
        let mut label = result_budget::excerpt(&pattern).into_owned();
        for (other, count) in counts.iter().enumerate().take(level + 1) {
            let format = if is_all_digits { "decimal".to_owned() } else { self.format(other) };
            label = label.replace(&format!("%{}", other + 1), &numerals::spell(count.unwrap_or(0), &format));
        }
        Some(label)
    }
}
