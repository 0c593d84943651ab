//! Builds the index while a document is packed. It weighs the parts of an operation as BM25F does.

use super::meanings::{Action, is_filler, is_preposition};
use super::postings::{self, Posting, rarity};
use super::words::{Word, initials_term, stem, words};
use super::{areas, entries};
use crate::archive::ArchiveWriter;
use crate::operation::{Documentation, Heading, Operation};
use std::collections::{BTreeMap, HashMap};

/// The weights of the title, the name, the path, the tags, the description, the arguments, the values that those
/// may have, and the fields of the answer.
const FIELD_WEIGHTS: [f32; FIELDS] = [3.0, 1.5, 1.0, 0.7, 0.8, 0.4, 1.0, 0.4];
const FIELDS: usize = 8;
/// BM25's `k1`: how soon a term's repeats stop counting.
const SATURATION: f32 = 2.0;
/// BM25's `b`: how much less a term counts in a longer field.
const LENGTH_PENALTY: f32 = 0.6;
/// How much a word of a title counts as a part of it, if it comes after a preposition.
const TITLE_TAIL: f32 = 0.4;
const DEPRECATED_FACTOR: f32 = 0.6;
/// What an operation does is said first. The rest of a description is mostly about permissions and limits.
const DESCRIPTION_BYTES: usize = 300;
const DETAILS_BYTES: usize = 1000;
const BYTES_PER_ARGUMENT: usize = 80;

/// The terms of one operation.
struct Terms {
    fields: [Vec<String>; FIELDS],
    /// The terms of the title before its first preposition, which say what the operation is about.
    title_head: Vec<String>,
    /// Other spellings of what the title says, each with the terms that it stands for.
    title_variants: BTreeMap<String, Vec<String>>,
}

/// Stemming is slow, and a document has few different words.
#[derive(Default)]
struct Stems(HashMap<String, String>);

/// Adds all that a search reads. An operation's place in `operations` becomes its number.
pub fn add_index(archive: &mut ArchiveWriter, operations: &[(Operation, Documentation)]) {
    entries::write(archive, operations.iter().map(|(operation, _)| &operation.heading));
    areas::write(archive, operations);
    postings::write(archive, &postings_of(operations));
}

fn postings_of(operations: &[(Operation, Documentation)]) -> BTreeMap<String, Vec<Posting>> {
    let mut stems = Stems::default();
    let mut all_terms = Vec::new();
    for (operation, documentation) in operations {
        all_terms.push(Terms::of(&operation.heading, documentation, &mut stems));
    }
    let average_lengths: [f32; FIELDS] = std::array::from_fn(|field| {
        // Few operations have some of the fields, and those should not look long for it.
        let lengths = all_terms.iter().map(|terms| terms.fields[field].len()).filter(|length| *length > 0);
        lengths.clone().sum::<usize>() as f32 / lengths.count() as f32
    });
    let frequencies: Vec<_> = all_terms.iter().map(|terms| terms.frequencies(&average_lengths)).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for term in frequencies.iter().flat_map(BTreeMap::keys) {
        *counts.entry(term).or_default() += 1;
    }
    let rarity_of = |term: &str| rarity(counts[term], operations.len());

    let mut postings: BTreeMap<String, Vec<Posting>> = BTreeMap::new();
    for (number, (operation, _)) in operations.iter().enumerate() {
        let heading = &operation.heading;
        let action = Action::of_method(&heading.method, heading.is_read_only());
        let factor = if heading.is_deprecated { DEPRECATED_FACTOR } else { 1.0 };
        let title_shares = all_terms[number].title_shares(rarity_of);
        for (term, frequency) in &frequencies[number] {
            let weight = as_byte(factor * frequency / (SATURATION + frequency));
            let title_share = as_byte(title_shares.get(term).copied().unwrap_or_default());
            postings.entry((*term).into()).or_default().push(Posting {
                operation: number,
                action,
                weight,
                title_share,
            });
        }
    }
    postings
}

fn as_byte(fraction: f32) -> u8 {
    (fraction * f32::from(u8::MAX)).round() as u8
}

impl Terms {
    fn of(heading: &Heading, documentation: &Documentation, stems: &mut Stems) -> Self {
        let title = if heading.summary.is_empty() { &heading.name } else { &heading.summary };
        let tags = documentation.tags.join(" ");
        let description = without_links(start_of(&documentation.description, DESCRIPTION_BYTES));
        let (arguments, choices) = arguments_and_choices(heading, documentation);
        // What a change answers with is the thing that it has changed, which tells nothing more.
        let answer = if heading.is_read_only() { documentation.answer_outline.as_str() } else { "" };
        let [arguments, choices, answer] = [&arguments, &choices, answer].map(|text| start_of(text, DETAILS_BYTES));
        let texts: [&str; FIELDS] =
            [title, &heading.name, &heading.path, &tags, &description, arguments, choices, answer];
        let head: Vec<_> = title.split_whitespace().take_while(|word| !is_preposition(word)).collect();
        let title_head = stems.of_text(&head.join(" "));
        Self { fields: texts.map(|text| stems.of_text(text)), title_head, title_variants: variants_of(title, stems) }
    }

    /// From 0 to 1, how much of the title each term accounts for.
    fn title_shares(&self, rarity_of: impl Fn(&str) -> f32) -> BTreeMap<&str, f32> {
        let mut shares = BTreeMap::new();
        for term in &self.fields[0] {
            let factor = if self.title_head.contains(term) { 1.0 } else { TITLE_TAIL };
            shares.insert(term.as_str(), factor * rarity_of(term));
        }
        let whole: f32 = shares.values().sum();
        for share in shares.values_mut() {
            *share /= whole;
        }
        for (variant, terms) in &self.title_variants {
            let share: f32 = terms.iter().filter_map(|term| shares.get(term.as_str())).sum();
            shares.entry(variant).or_insert(share);
        }
        shares
    }

    /// How often it has each term, with each field's weight and length allowed for.
    fn frequencies(&self, average_lengths: &[f32; FIELDS]) -> BTreeMap<&str, f32> {
        let mut frequencies = BTreeMap::new();
        for (field, terms) in self.fields.iter().enumerate() {
            let relative_length = terms.len() as f32 / average_lengths[field];
            let weight = FIELD_WEIGHTS[field] / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length);
            for term in terms {
                *frequencies.entry(term.as_str()).or_default() += weight;
            }
        }
        for term in self.title_variants.keys() {
            frequencies.entry(term.as_str()).or_insert(FIELD_WEIGHTS[0]);
        }
        frequencies
    }
}

impl Stems {
    fn of_text(&mut self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        for word in words(text).iter().flat_map(Word::plain_words) {
            if !is_filler(word) {
                terms.push(self.0.entry(word.clone()).or_insert_with(|| stem(word)).clone());
            }
        }
        terms
    }
}

/// The initials of a title's phrases, and its words as one where it has them in parts, as in `OAuth` or `e-mail`.
fn variants_of(title: &str, stems: &mut Stems) -> BTreeMap<String, Vec<String>> {
    let mut variants = BTreeMap::new();
    for written in title.split_whitespace() {
        let pieces = words(written);
        if pieces.len() == 2 || pieces.iter().any(|piece| !piece.parts.is_empty()) {
            let joined = String::from_iter(pieces.iter().map(|piece| piece.text.as_str()));
            variants.insert(stem(&joined), stems.of_text(written));
        }
    }
    let title_words = words(title);
    let plain_words: Vec<&str> = title_words.iter().flat_map(Word::plain_words).map(String::as_str).collect();
    for phrase in plain_words.windows(2).chain(plain_words.windows(3)) {
        if phrase.iter().all(|word| word.is_ascii() && !is_filler(word)) {
            let initials = String::from_iter(phrase.iter().filter_map(|word| word.chars().next()));
            variants.insert(initials_term(&initials), stems.of_text(&phrase.join(" ")));
        }
    }
    variants
}

/// The name and the start of the description of each argument, and then the values that they may have. The arguments
/// in the path are left out, since they are alike in all the operations on one thing.
fn arguments_and_choices(heading: &Heading, documentation: &Documentation) -> (String, String) {
    let mut arguments = Vec::new();
    let mut choices = Vec::new();
    for (name, schema) in documentation.input_schema["properties"].as_object().into_iter().flatten() {
        choices.extend(schema["enum"].as_array().into_iter().flatten().filter_map(|value| value.as_str()));
        if !heading.path.contains(&format!("{{{name}}}")) {
            arguments.push(name.as_str());
            arguments.push(start_of(schema["description"].as_str().unwrap_or_default(), BYTES_PER_ARGUMENT));
        }
    }
    (without_links(&arguments.join(" ")), choices.join(" "))
}

/// The words of an address are not about the operation.
fn without_links(text: &str) -> String {
    let pieces = text.split(|character: char| character.is_whitespace() || matches!(character, '(' | ')'));
    pieces.filter(|piece| !piece.contains("://")).collect::<Vec<_>>().join(" ")
}

fn start_of(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
