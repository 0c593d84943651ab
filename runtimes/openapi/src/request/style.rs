//! Writes a value in one of OpenAPI's styles.

use super::data::Data;
use super::escape::Escape;
use super::media_type::written_as;
use crate::operation::{Encoding, Style};

/// A name and its value, both escaped.
pub type Pair = (String, String);

/// The value as one piece of a path, or as the value of a header.
pub fn inline(name: &str, value: &Data, encoding: &Encoding, escape: Escape) -> String {
    if let Some(media_type) = &encoding.media_type {
        return escape.apply(&written_as(media_type, value));
    }
    match encoding.style {
        Style::Matrix => {
            let mut text = String::new();
            for (name, value) in pairs(name, value, encoding, escape) {
                text += &if value.is_empty() { format!(";{name}") } else { format!(";{name}={value}") };
            }
            text
        }
        Style::Label if encoding.explode => format!(".{}", members(value, true, escape).join(".")),
        Style::Label => format!(".{}", members(value, false, escape).join(",")),
        style => members(value, encoding.explode, escape).join(&delimiter(style, escape)),
    }
}

/// The value as parameters of a query, fields of a form, or cookies. An empty list or object gives none.
pub fn pairs(name: &str, value: &Data, encoding: &Encoding, escape: Escape) -> Vec<Pair> {
    let mut writer = PairWriter { pairs: Vec::new(), escape };
    if let Some(media_type) = &encoding.media_type {
        writer.push(name, &written_as(media_type, value));
        return writer.pairs;
    }
    match value {
        // The other styles have no way to write what is nested, and brackets are what servers take for it.
        _ if encoding.style == Style::DeepObject => writer.push_bracketed(name, value),
        Data::Object(fields) if encoding.explode => {
            for (field_name, field) in fields {
                writer.push_repeated(field_name, field);
            }
        }
        _ if encoding.explode || !value.is_compound() => writer.push_repeated(name, value),
        _ if is_nested(value) => writer.push_bracketed(name, value),
        _ => {
            let members = members(value, false, escape);
            if !members.is_empty() {
                writer.push_escaped(name, members.join(&delimiter(encoding.style, escape)));
            }
        }
    }
    writer.pairs
}

/// The items of a list, or the names and values of an object, each escaped.
fn members(value: &Data, explode: bool, escape: Escape) -> Vec<String> {
    let escaped = |member: &Data| escape.apply(&member.to_text());
    match value {
        Data::List(items) => items.iter().map(escaped).collect(),
        Data::Object(fields) => {
            let mut members = Vec::new();
            for (name, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
                if explode {
                    members.push(format!("{}={}", escape.apply(name), escaped(field)));
                } else {
                    members.extend([escape.apply(name), escaped(field)]);
                }
            }
            members
        }
        _ => vec![escaped(value)],
    }
}

fn delimiter(style: Style, escape: Escape) -> String {
    match style {
        Style::SpaceDelimited => escape.apply(" "),
        Style::PipeDelimited => escape.apply("|"),
        Style::TabDelimited => escape.apply("\t"),
        _ => ",".into(),
    }
}

fn is_nested(value: &Data) -> bool {
    match value {
        Data::List(items) => items.iter().any(Data::is_compound),
        Data::Object(fields) => fields.iter().any(|(_, field)| field.is_compound()),
        _ => false,
    }
}

struct PairWriter {
    pairs: Vec<Pair>,
    escape: Escape,
}

impl PairWriter {
    fn push(&mut self, name: &str, text: &str) {
        self.push_escaped(name, self.escape.apply(text));
    }

    fn push_escaped(&mut self, name: &str, escaped_text: String) {
        // A name may be the caller's too, and must not have a bare `=` in it.
        let escape = if matches!(self.escape, Escape::Nothing) { Escape::Nothing } else { Escape::Reserved };
        self.pairs.push((escape.apply(name), escaped_text));
    }

    /// Writes `tag=a` and `tag=b` for a list of plain values.
    fn push_repeated(&mut self, name: &str, value: &Data) {
        match value {
            Data::List(items) if !is_nested(value) => {
                for item in items {
                    self.push(name, &item.to_text());
                }
            }
            _ => self.push_bracketed(name, value),
        }
    }

    /// Writes `a[b]=1`, `a[c][]=2` and `a[d][0][e]=3`, as Stripe and PHP read them.
    fn push_bracketed(&mut self, name: &str, value: &Data) {
        let stem = name.strip_suffix("[]").unwrap_or(name);
        match value {
            Data::Null => {}
            Data::Object(fields) => {
                for (field_name, field) in fields {
                    self.push_member(&format!("{stem}[{field_name}]"), field);
                }
            }
            Data::List(items) if is_nested(value) => {
                for (index, item) in items.iter().enumerate() {
                    self.push_member(&format!("{stem}[{index}]"), item);
                }
            }
            Data::List(_) => self.push_repeated(&format!("{stem}[]"), value),
            _ => self.push(name, &value.to_text()),
        }
    }

    /// An empty value stands for an empty list or object, which would otherwise leave no trace.
    fn push_member(&mut self, name: &str, member: &Data) {
        let count_before = self.pairs.len();
        self.push_bracketed(name, member);
        if self.pairs.len() == count_before && member.is_compound() {
            self.push(name, "");
        }
    }
}
