//! A tool's result: its text, and the notes that say what is not in it.

use toolbay_sdk::{Content, Output};

/// The notes are a block of their own, so that the first block is exactly a file's text, or valid JSON.
#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub notes: Vec<String>,
}

impl Reply {
    pub fn new(text: String) -> Self {
        Self { text, notes: Vec::new() }
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl From<Reply> for Output {
    fn from(reply: Reply) -> Self {
        let mut blocks = vec![Content::text(reply.text)];
        if !reply.notes.is_empty() {
            let lines: Vec<_> = reply.notes.iter().map(|note| format!("[{note}]")).collect();
            blocks.push(Content::text(lines.join("\n")));
        }
        Output::new(blocks)
    }
}

/// Such as "1 file" or "2 files".
pub fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// A size as the reference server words it, such as "2.44 KB".
pub fn size_in_words(bytes: u64) -> String {
    const UNITS: [&str; 4] = ["KB", "MB", "GB", "TB"];
    let power = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len());
    if power == 0 {
        return format!("{bytes} B");
    }
    let unit = 1_u128 << (10 * power);
    let hundredths = ((u128::from(bytes) * 100 + unit / 2) / unit) as u64;
    format!("{}.{:02} {}", hundredths / 100, hundredths % 100, UNITS[power - 1])
}

#[test]
fn a_size_is_rounded_to_hundredths() {
    let sizes = [0, 1023, 1024, 1152, 2500, 5 << 20, 3 << 50].map(size_in_words);
    assert_eq!(sizes, ["0 B", "1023 B", "1.00 KB", "1.13 KB", "2.44 KB", "5.00 MB", "3072.00 TB"]);
}
