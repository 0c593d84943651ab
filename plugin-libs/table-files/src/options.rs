//! What a caller can say about a file where the file itself leaves room for doubt.

use crate::record::Cell;
use schemars::JsonSchema;
use serde::Deserialize;

/// How to read a file. Each is found from the file unless given.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// One character, such as ; or a tab.
    pub separator: Option<String>,
    /// Such as windows-1252. The default is UTF-8, or what a byte order mark says.
    pub encoding: Option<String>,
    /// False reads " as an ordinary character.
    pub quotes: Option<bool>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The line or sheet row where the table starts, with its header.
    pub first_line: Option<u64>,
    /// The line or sheet row where it ends.
    pub last_line: Option<u64>,
    /// Puts cells beyond the header in further columns.
    pub ragged: bool,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// Cells that mean NULL.
    pub null_values: Vec<String>,
    /// Columns to keep as written. "*" is all.
    pub text_columns: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
    #[serde(rename = "ymd")]
    YearFirst,
}

impl DecimalMark {
    pub(crate) const ALL: [Self; 2] = [Self::Point, Self::Comma];
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];
}

impl Options {
    /// These options, with `general` filling in those that are not given.
    pub fn or(self, general: Self) -> Self {
        let either = |own: Vec<String>, general| if own.is_empty() { general } else { own };
        Self {
            separator: self.separator.or(general.separator),
            encoding: self.encoding.or(general.encoding),
            quotes: self.quotes.or(general.quotes),
            header: self.header.or(general.header),
            first_line: self.first_line.or(general.first_line),
            last_line: self.last_line.or(general.last_line),
            ragged: self.ragged || general.ragged,
            decimal_mark: self.decimal_mark.or(general.decimal_mark),
            date_order: self.date_order.or(general.date_order),
            null_values: either(self.null_values, general.null_values),
            text_columns: either(self.text_columns, general.text_columns),
        }
    }

    #[inline]
    pub(crate) fn means_null(&self, cell: Cell<'_>) -> bool {
        self.null_values.iter().any(|value| value.trim() == cell.text())
    }

    pub(crate) fn keeps_as_text(&self, column: &str) -> bool {
        self.text_columns.iter().any(|name| name == "*" || name.eq_ignore_ascii_case(column))
    }
}
