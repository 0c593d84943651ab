//! What a caller can say about a file where the file itself leaves room for doubt.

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
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The line or sheet row where the table starts, with its header.
    pub first_line: Option<u64>,
    /// The line or sheet row where it ends.
    pub last_line: Option<u64>,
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
