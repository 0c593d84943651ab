//! libpq's password file, each of whose lines is `host:port:database:user:password`.

use anyhow::ensure;
use std::path::Path;

const MAX_FILE: u64 = 1 << 20;

/// One part of a line, with its backslashes taken out.
#[derive(Default)]
struct Field {
    text: String,
    had_backslash: bool,
}

pub(super) fn read(file: &Path) -> anyhow::Result<String> {
    let metadata = file.metadata()?;
    ensure!(metadata.is_file() && metadata.len() <= MAX_FILE, "it must be a regular file of at most 1 MiB");
    #[cfg(unix)]
    ensure!(
        std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 == 0,
        "other users have access to it; run `chmod 600` on it"
    );
    Ok(String::from_utf8_lossy(&std::fs::read(file)?).into_owned())
}

/// The password of the first line that matches the host, port, database and user in `wanted`.
pub(super) fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    for line in text.trim_start_matches('\u{feff}').lines() {
        let fields = split(line);
        if let Some(password) = fields.get(wanted.len())
            && !line.starts_with('#')
            && fields.iter().zip(wanted).all(|(field, value)| field.matches(value))
        {
            return Some(password.text.clone());
        }
    }
    None
}

fn split(line: &str) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut field = Field::default();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => {
                field.text.push(characters.next().unwrap_or('\\'));
                field.had_backslash = true;
            }
            other => field.text.push(other),
        }
    }
    fields.push(field);
    fields
}

impl Field {
    fn matches(&self, value: &str) -> bool {
        let is_wildcard = self.text == "*" && !self.had_backslash;
        is_wildcard || self.text == value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let text = "# a comment\nh:1:d\n\\*:*:*:*:star\nh:1:*:ada:a\\:b\\\\c\r\n\\:\\:1:*:*:*:six\n*:*:*:ada:any\n";
        assert_eq!(find(text, ["h", "1", "d", "ada"]).as_deref(), Some(r"a:b\c"));
        assert_eq!(find(text, ["h", "2", "d", "ada"]).as_deref(), Some("any"));
        assert_eq!(find(text, ["::1", "1", "d", "bob"]).as_deref(), Some("six"));
        assert_eq!(find(text, ["h", "1", "d", "bob"]), None);
    }
}
