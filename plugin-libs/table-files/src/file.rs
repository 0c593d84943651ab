//! An open file, and the two passes over each of its tables.

use crate::error::Error;
use crate::kept_rows::KeptRows;
use crate::layout::{FillDown, Heading, Survey, unique_names};
use crate::options::Options;
use crate::record::Record;
use crate::sources::Source;
use crate::table::{Column, ColumnType, Row, Table};
use crate::values::{Evidence, Profile};
use crate::wording::quoted;
use std::fs::{self, File, Metadata};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// A place in a file that holds one table.
#[derive(Clone, Debug, PartialEq)]
pub struct Sheet {
    /// Only a workbook's sheets have names.
    pub name: Option<String>,
    pub is_hidden: bool,
}

pub struct TableFile {
    path: PathBuf,
    when_opened: Metadata,
    source: Source,
    options: Options,
    sheets: Vec<Sheet>,
    kept: Option<KeptRows>,
}

impl TableFile {
    /// Finds the format and the sheets. Of a text file, it reads only the start.
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        let when_opened = fs::metadata(path)?;
        if !when_opened.is_file() {
            return Err(Error("it is not a regular file".to_owned()));
        }
        let source = Source::open(File::open(path)?, path, options)?;
        let mut sheets = Vec::new();
        if let Source::Workbook(workbook) = &source {
            for entry in workbook.sheets() {
                sheets.push(Sheet { name: Some(entry.name.clone()), is_hidden: entry.is_hidden });
            }
        } else {
            sheets.push(Sheet { name: None, is_hidden: false });
        }
        Ok(Self { path: path.to_owned(), when_opened, source, options: options.clone(), sheets, kept: None })
    }

    pub fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    /// The first pass, over all of the sheet that has this index in [`sheets`](Self::sheets).
    pub fn table(&mut self, sheet: usize) -> Result<Table, Error> {
        let Heading { mut names, body, mut notes } = Heading::find(&mut self.source, sheet, &self.options)?;
        let mut survey = Survey::new(body.clone(), &self.options);
        self.kept = None;
        let mut kept = matches!(self.source, Source::Workbook(_)).then(|| KeptRows::new(sheet));
        let merged = self.source.scan(sheet, body.lines.clone(), &mut |record| {
            survey.add(record)?;
            if let Some(kept) = &mut kept {
                kept.add(record);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let findings = survey.finish(&mut notes)?;
        self.check_unchanged()?;
        self.kept = kept;

        if let Source::Json(file) = &self.source {
            names = file.keys.names.clone();
            if findings.row_count == 1
                && findings.profiles.iter().any(|profile| profile.words.first_text.starts_with("\"["))
            {
                notes.push("The file is one object, so it is one row. json_each() reads the arrays in it.".to_owned());
            }
        }
        let mut columns = self.decide_columns(names, findings.profiles, &mut notes);
        let fill_down = FillDown::plan(merged, &findings.body, &mut columns);
        Ok(Table { columns, row_count: findings.row_count, notes, sheet, body: findings.body, fill_down })
    }

    fn decide_columns(
        &self,
        mut names: Vec<String>,
        mut profiles: Vec<Profile>,
        notes: &mut Vec<String>,
    ) -> Vec<Column> {
        let width = names.len().max(profiles.len());
        names.resize(width, String::new());
        profiles.resize(width, Profile::default());
        let mut evidence = Evidence::gather(&profiles, &self.options);
        evidence.is_json = matches!(self.source, Source::Json(_));
        evidence.has_semicolons = matches!(&self.source, Source::Separated(file) if file.dialect.separator == b';');

        let mut columns = Vec::new();
        for (place, name) in unique_names(&names, notes).into_iter().enumerate() {
            // A column with neither a name nor a value is only a margin, or a separator at the end of each line.
            if !names[place].is_empty() || profiles[place].filled > 0 {
                columns.push(evidence.decide(name, place, &profiles[place]));
            }
        }
        if let (Source::Separated(_), [only]) = (&self.source, &columns[..])
            && only.kind == ColumnType::Text
            && only.name.contains([' ', ',', ';', ':', '|'])
        {
            notes.push("Each line is one value; the option separator splits it.".to_owned());
        }
        if columns.is_empty() {
            notes.push("It has no values, and so no columns.".to_owned());
        }
        for name in &self.options.text_columns {
            if name != "*" && !columns.iter().any(|column| column.name.eq_ignore_ascii_case(name)) {
                notes.push(format!("The option text_columns has {}, which is no column here.", quoted(name)));
            }
        }
        columns
    }

    /// The second pass, which gives each row of a table of this file to `use_row`, until that fails.
    pub fn read_rows<E: From<Error>>(
        &mut self,
        table: &Table,
        mut use_row: impl FnMut(&Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut fill_down = table.fill_down.clone();
        let mut outcome = Ok(());
        let body = &table.body;
        let mut use_record = |record: &mut Record| {
            let line = record.place.line;
            if line >= body.first_line && body.lines.contains(&line) && !body.is_interruption(record) {
                fill_down.apply(record);
                outcome = use_row(&Row { record, columns: &table.columns, options: &self.options });
            }
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        if let Some(KeptRows { sheet, records: Some(records), .. }) = self.kept.take()
            && sheet == table.sheet
        {
            let _ = records.into_iter().try_for_each(|mut record| use_record(&mut record));
        } else {
            self.source.scan(table.sheet, body.lines.clone(), &mut |record| Ok(use_record(record)))?;
        }
        outcome?;
        Ok(self.check_unchanged()?)
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        let now = fs::metadata(&self.path)?;
        if now.len() != self.when_opened.len() || now.modified().ok() != self.when_opened.modified().ok() {
            return Err(Error::file_changed());
        }
        Ok(())
    }
}
