//! Reads JSON Lines, and an array of objects. Each object is a row, and each key a column.

use super::UseRecord;
use super::text::{TextFile, TextReader};
use crate::error::Error;
use crate::record::{MAX_COLUMNS, MAX_RECORD_BYTES, Origin, Record};
use crate::wording::quoted;
use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;

/// Python writes these where JSON has no number.
const NON_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

pub struct JsonFile {
    text: TextFile,
    pub keys: Keys,
}

/// The keys that have been seen, in the order in which they first came.
#[derive(Default)]
pub struct Keys {
    pub names: Vec<String>,
    columns: HashMap<String, usize>,
}

impl JsonFile {
    pub fn new(text: TextFile) -> Self {
        Self { text, keys: Keys::default() }
    }

    pub fn scan(&mut self, lines: RangeInclusive<u64>, use_record: UseRecord<'_>) -> Result<(), Error> {
        let mut reader = self.text.reader()?;
        reader.skip_to_line(*lines.start())?;
        let mut record = Record::default();
        let mut is_in_array = false;
        while reader.place().line <= *lines.end() {
            match reader.peek()?.bytes().next() {
                None if is_in_array => return Err(ends_too_soon("its array is never closed")),
                None => break,
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',') => reader.advance(1),
                Some(b'[') if !is_in_array => {
                    is_in_array = true;
                    reader.advance(1);
                }
                Some(b']') => {
                    is_in_array = false;
                    reader.advance(1);
                }
                Some(b'{') => {
                    read_object(&mut reader, &mut self.keys, &mut record)?;
                    if use_record(&mut record)?.is_break() {
                        break;
                    }
                }
                Some(_) => skip_comment(&mut reader)?,
            }
        }
        Ok(())
    }
}

/// Passes over a comment or the fence of a code block. Anything else in an object's place is an error.
fn skip_comment(reader: &mut TextReader<'_>) -> Result<(), Error> {
    let place = reader.place();
    let line = reader.next_line()?.unwrap_or_default().trim();
    if line.starts_with('#') || line.starts_with("//") || line.starts_with("```") {
        return Ok(());
    }
    Err(Error(format!(
        "{place} has {} where a JSON object should start; each row must be an object, and the options first_line \
         and last_line leave other lines out",
        quoted(line)
    )))
}

fn read_object(reader: &mut TextReader<'_>, keys: &mut Keys, record: &mut Record) -> Result<(), Error> {
    loop {
        record.start(reader.place());
        let mut parser = serde_json::Deserializer::from_str(reader.rest());
        let error = match parser.deserialize_map(RowVisitor { keys, record }) {
            Ok(()) => {
                let length = parser.into_iter::<()>().byte_offset();
                reader.advance(length);
                return Ok(());
            }
            Err(error) => error,
        };
        if let Some(repaired) = with_non_numbers_quoted(reader.rest(), &error) {
            reader.replace_rest(repaired);
            continue;
        }
        // A word or a number that the end of the text in memory cuts off is an error of syntax.
        let offset = offset_of(&error, reader.rest());
        let may_be_cut_off = error.is_eof() || offset + "-Infinity".len() >= reader.rest().len();
        if may_be_cut_off && read_twice_as_much(reader)? {
            continue;
        }
        if error.is_eof() {
            return Err(ends_too_soon(&format!("the object that starts in {} is never closed", record.place)));
        }
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let rest = &reader.rest()[reader.rest().floor_char_boundary(offset)..];
        let near = quoted(rest.lines().next().unwrap_or_default());
        return Err(Error(format!("{} cannot be read as JSON at {near}: {cause}", reader.place_after(offset))));
    }
}

/// With this, parsing a long object again and again takes no more than twice the time of parsing it once.
fn read_twice_as_much(reader: &mut TextReader<'_>) -> Result<bool, Error> {
    let wanted = MAX_RECORD_BYTES.min(2 * reader.rest().len());
    let has_more = reader.read_more()?;
    while reader.rest().len() < wanted && reader.read_more()? {}
    Ok(has_more)
}

fn ends_too_soon(cause: &str) -> Error {
    Error(format!("it ends too soon, for {cause}; get it again, or give the option last_line to read what is whole"))
}

/// The byte at which the parser stopped.
fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    (line_start + error.column()).saturating_sub(1).min(text.len())
}

/// If the error is at one of the [`NON_NUMBERS`], the text with each of them as a string.
fn with_non_numbers_quoted(text: &str, error: &serde_json::Error) -> Option<String> {
    let non_number_at =
        |offset: usize| NON_NUMBERS.into_iter().find(|word| text.as_bytes()[offset..].starts_with(word.as_bytes()));
    non_number_at(offset_of(error, text))?;
    let mut repaired = String::with_capacity(text.len());
    let mut copied = 0;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for (offset, byte) in text.bytes().enumerate() {
        if is_in_string {
            is_in_string = is_escaped || byte != b'"';
            is_escaped = !is_escaped && byte == b'\\';
        } else if byte == b'"' {
            is_in_string = true;
        } else if offset >= copied
            && let Some(word) = non_number_at(offset)
        {
            repaired.extend([&text[copied..offset], "\"", word, "\""]);
            copied = offset + word.len();
        }
    }
    if copied == 0 {
        return None;
    }
    Some(repaired + &text[copied..])
}

impl Keys {
    /// Most objects have their keys in the same order, so the expected column is tried first.
    fn column_of(&mut self, key: &str, expected: usize) -> usize {
        if self.names.get(expected).is_some_and(|name| name == key) {
            return expected;
        }
        if let Some(column) = self.columns.get(key) {
            return *column;
        }
        if self.names.len() == MAX_COLUMNS {
            return MAX_COLUMNS;
        }
        self.columns.insert(key.to_owned(), self.names.len());
        self.names.push(key.to_owned());
        self.names.len() - 1
    }
}

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct JsonString<'a>(#[serde(borrow)] Cow<'a, str>);

/// Puts the values of one object into a record. Numbers keep their digits, and nested values stay JSON.
struct RowVisitor<'a> {
    keys: &'a mut Keys,
    record: &'a mut Record,
}

impl<'de> Visitor<'de> for RowVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let mut expected = 0;
        while let Some((JsonString(key), value)) = object.next_entry::<JsonString<'_>, &RawValue>()? {
            let column = self.keys.column_of(&key, expected);
            expected = column + 1;
            if !self.record.cell(column).written.is_empty() {
                return Err(A::Error::custom(format!("the object has the key {} twice", quoted(&key))));
            }
            let json = value.get();
            match json.as_bytes()[0] {
                b'n' => {}
                b't' | b'f' => self.record.set(column, json, Origin::Untyped),
                b'{' | b'[' => self.record.set(column, json, Origin::JsonText),
                b'"' if !json.contains('\\') => self.record.set(column, &json[1..json.len() - 1], Origin::JsonText),
                b'"' => {
                    let text = String::deserialize(value).map_err(|_| A::Error::custom("half of a surrogate pair"))?;
                    self.record.set(column, &text, Origin::JsonText);
                }
                _ => self.record.set(column, json, Origin::Number),
            }
        }
        Ok(())
    }
}
