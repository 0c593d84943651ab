//! How all three kinds of document write what plain text has no form for.

/// Stands for a character that the file draws but does not name.
pub const UNKNOWN_CHARACTER: char = char::REPLACEMENT_CHARACTER;

/// Where text stands against its line. Without a mark, ten to the third would read as 103.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Script {
    #[default]
    Normal,
    Raised,
    Lowered,
}

impl Script {
    /// Reads the alignment of text in Word and Excel.
    pub fn from_alignment(alignment: &str) -> Self {
        match alignment {
            "superscript" => Self::Raised,
            "subscript" => Self::Lowered,
            _ => Self::Normal,
        }
    }

    pub fn opening(self) -> &'static str {
        match self {
            Self::Normal => "",
            Self::Raised => "^{",
            Self::Lowered => "_{",
        }
    }

    pub fn closing(self) -> &'static str {
        if self == Self::Normal { "" } else { "}" }
    }
}

/// Adds a cell to a table's row, in such a way that its text can end neither the cell nor the row.
pub fn push_cell(row: &mut String, text: &str) {
    row.push(' ');
    if text.contains(['|', '\n', '\r']) {
        row.push_str(&text.replace('|', "\\|").replace("\r\n", "<br>").replace(['\n', '\r'], "<br>"));
    } else {
        row.push_str(text);
    }
    if !text.is_empty() {
        row.push(' ');
    }
    row.push('|');
}

/// The number in letters, counted as columns are: 1 is A, 26 is Z, and 27 is AA.
pub fn letters(number: impl Into<u64>) -> String {
    let mut number = number.into();
    let mut letters = String::new();
    while number > 0 {
        number -= 1;
        letters.insert(0, char::from(b'A' + (number % 26) as u8));
        number /= 26;
    }
    letters
}
