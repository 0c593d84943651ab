//! The values that a filter runs on, read one at a time from the `input` argument or from files.

use crate::batches::ArrayCutter;
use crate::libjq::{Parser, Value};
use crate::printing::message;
use crate::text::TextReader;
use result_budget::excerpt;
use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;

/// More than jq needs to parse one piece of text. Reading stops with advice when less memory is left.
const SPARE_MEMORY_BYTES: usize = 4 << 20;
const BYTES_BETWEEN_MEMORY_CHECKS: usize = 128 << 10;

pub enum Source {
    Text(String),
    File { name: String, path: PathBuf },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    /// JSON arrays, each of whose items is an input.
    Items,
    Lines,
}

pub struct Inputs {
    waiting: VecDeque<Source>,
    format: Format,
    /// Whether everything is still to be given as one value.
    slurps: bool,
    file_name: Option<String>,
    reader: TextReader,
    parser: Parser,
    cutter: ArrayCutter,
    /// The items that have been parsed and not yet given.
    batch: VecDeque<Value>,
    has_source_ended: bool,
    bytes_since_memory_check: usize,
    has_given_a_value: bool,
}

impl Inputs {
    pub fn new(sources: Vec<Source>, format: Format, slurps: bool) -> Self {
        Self {
            waiting: sources.into(),
            format,
            slurps,
            file_name: None,
            reader: TextReader::of_text(String::new()),
            parser: Parser::default(),
            cutter: ArrayCutter::default(),
            batch: VecDeque::new(),
            has_source_ended: true,
            bytes_since_memory_check: 0,
            has_given_a_value: false,
        }
    }

    pub fn file_name(&self) -> Option<&str> {
        self.file_name.as_deref()
    }

    pub fn line_ends(&self) -> usize {
        self.reader.line_ends()
    }

    /// Where the last value ended, unless that says nothing because the input is an argument of one line.
    pub fn place(&self) -> Option<String> {
        // Items are parsed ahead, so their lines are not known.
        if self.format == Format::Items {
            return Some(format!("an item of {}", self.source_name()));
        }
        let line = self.reader.line();
        if self.file_name.is_none() && line <= 1 {
            return None;
        }
        Some(format!("line {line} of {}", self.source_name()))
    }

    pub fn has_given_a_value(&self) -> bool {
        self.has_given_a_value
    }

    pub fn next_value(&mut self) -> Result<Option<Value>, String> {
        if self.slurps {
            self.slurps = false;
            self.has_given_a_value = true;
            return self.slurp().map(Some);
        }
        loop {
            let value = match self.format {
                Format::Json => self.next_json()?,
                Format::Items => self.next_item()?,
                Format::Lines => self.next_line()?,
            };
            self.has_given_a_value |= value.is_some();
            if value.is_some() || !self.open_next_source()? {
                return Ok(value);
            }
        }
    }

    fn slurp(&mut self) -> Result<Value, String> {
        if self.format != Format::Lines {
            return std::iter::from_fn(|| self.next_value().transpose()).collect();
        }
        let mut text = String::new();
        while self.open_next_source()? {
            while self.append_piece(&mut text)? {}
        }
        Ok(Value::string(&text))
    }

    /// Says whether there was another.
    fn open_next_source(&mut self) -> Result<bool, String> {
        let Some(source) = self.waiting.pop_front() else { return Ok(false) };
        self.reader = match source {
            Source::Text(text) => TextReader::of_text(text),
            Source::File { name, path } => {
                self.file_name = Some(name);
                let file = File::open(path).map_err(|error| self.file_problem(&format!("cannot be read: {error}")))?;
                TextReader::of_bytes(file)
            }
        };
        self.parser = Parser::default();
        self.has_source_ended = false;
        Ok(true)
    }

    fn next_json(&mut self) -> Result<Option<Value>, String> {
        loop {
            let value = self.parser.next_value().map_err(|problem| self.not_json(problem))?;
            if value.is_some() || self.has_source_ended {
                return Ok(value);
            }
            self.check_memory()?;
            match self.reader.next_piece() {
                Ok(Some(piece)) => {
                    self.bytes_since_memory_check += piece.len();
                    if self.format == Format::Items {
                        self.parser.feed(&self.cutter.cut(piece), false);
                    } else {
                        self.parser.feed(piece, false);
                    }
                }
                Ok(None) => {
                    self.has_source_ended = true;
                    self.parser.feed("", true);
                }
                Err(problem) => return Err(self.file_problem(&problem)),
            }
        }
    }

    fn next_item(&mut self) -> Result<Option<Value>, String> {
        while self.batch.is_empty()
            && let Some(value) = self.next_json()?
        {
            let items = value.array_items().ok_or_else(|| self.file_problem("is not an array, which `items` needs"))?;
            self.batch = items.into();
        }
        Ok(self.batch.pop_front())
    }

    fn next_line(&mut self) -> Result<Option<Value>, String> {
        let mut line = String::new();
        while !line.ends_with('\n') && self.append_piece(&mut line)? {}
        Ok(line.lines().next().map(Value::string))
    }

    /// Says whether the source had another piece.
    fn append_piece(&mut self, text: &mut String) -> Result<bool, String> {
        match self.reader.next_piece() {
            Ok(Some(piece)) => text.push_str(piece),
            Ok(None) => return Ok(false),
            Err(problem) => return Err(self.file_problem(&problem)),
        }
        Ok(true)
    }

    /// jq cannot go on once an allocation has failed, so the plugin tries a larger one ahead of it.
    fn check_memory(&mut self) -> Result<(), String> {
        if self.bytes_since_memory_check < BYTES_BETWEEN_MEMORY_CHECKS {
            return Ok(());
        }
        self.bytes_since_memory_check = 0;
        let mut spare = Vec::<u8>::new();
        let has_memory = spare.try_reserve_exact(SPARE_MEMORY_BYTES).is_ok();
        // The compiler would otherwise drop an allocation that is never used.
        std::hint::black_box(&spare);
        if has_memory {
            return Ok(());
        }
        Err(format!(
            "{} does not fit in the plugin's memory. JSON Lines are read a value at a time, and so is an array with \
            `items`, as long as `slurp` is off and the filter does not gather them. Otherwise, ask the user to raise \
            limits.memory for this plugin.",
            self.source_name()
        ))
    }

    fn source_name(&self) -> String {
        self.file_name.as_deref().map_or("the input".into(), |name| excerpt(name).into_owned())
    }

    fn file_problem(&self, problem: &str) -> String {
        format!("{} {problem}", self.source_name())
    }

    fn not_json(&self, problem: Value) -> String {
        let problem = message(problem);
        format!("{} is not valid JSON: {problem}. To read plain text, set `raw_input`.", self.source_name())
    }
}
