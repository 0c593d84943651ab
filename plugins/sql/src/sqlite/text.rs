//! Names and quotes in the text of a statement.

use super::authorizer::is_keyword;

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A name as a query writes it. One with a line break is shown as a JSON string, so that it stays on its line.
pub fn as_written(name: &str) -> String {
    if name.contains(char::is_control) {
        return serde_json::Value::from(name).to_string();
    }
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    let is_plain = starts_well && name.chars().all(is_part_of_name) && !is_keyword(name);
    if is_plain { name.into() } else { quoted(name) }
}

pub fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether `name` stands in `sql` as a word of its own. A statement cannot use a table without that.
pub fn mentions(sql: &str, name: &str) -> bool {
    let sql = sql.to_ascii_lowercase();
    let name = name.to_ascii_lowercase();
    let is_whole_word = |(start, _): (usize, &str)| {
        !sql[..start].ends_with(is_part_of_name) && !sql[start + name.len()..].starts_with(is_part_of_name)
    };
    sql.match_indices(&name).any(is_whole_word)
}

/// The same statement with backticks in place of double quotes. SQLite never takes a name in backticks for a string.
pub fn with_backticks(sql: &str) -> String {
    let mut rewritten = String::new();
    for token in tokens(sql) {
        match token.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')) {
            Some(name) => rewritten.push_str(&format!("`{}`", name.replace("\"\"", "\"").replace('`', "``"))),
            None => rewritten.push_str(token),
        }
    }
    rewritten
}

/// The columns that `USING` and `NATURAL` compare, of which SQLite does not tell its authorizer.
#[derive(Default)]
pub struct ImplicitJoins {
    is_natural: bool,
    /// What stands between the parentheses of each `USING`.
    lists: String,
}

impl ImplicitJoins {
    pub fn of(sql: &str) -> Self {
        let mut joins = Self::default();
        let mut tokens = tokens(sql);
        while let Some(token) = tokens.next() {
            joins.is_natural |= token.eq_ignore_ascii_case("natural");
            if token.eq_ignore_ascii_case("using") {
                joins.lists.extend(tokens.by_ref().take_while(|token| *token != ")"));
            }
        }
        joins
    }

    pub fn may_use(&self, column: &str) -> bool {
        self.is_natural || mentions(&self.lists, column)
    }
}

/// The pieces of a statement, spaces and comments included.
pub fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (token, after) = rest.split_at(token_length(rest, rest.chars().next()?));
        rest = after;
        Some(token)
    })
}

/// The length of the word, string, quoted name or comment that `text` starts with, or else of its first character.
fn token_length(text: &str, first: char) -> usize {
    let up_to = |start: usize, end: &str| text[start..].find(end).map_or(text.len(), |at| start + at + end.len());
    match first {
        '\'' | '"' | '`' => {
            let quote = &text[..1];
            let mut length = up_to(1, quote);
            while text[length..].starts_with(quote) {
                length = up_to(length + 1, quote);
            }
            length
        }
        '[' => up_to(1, "]"),
        '-' if text.starts_with("--") => up_to(2, "\n"),
        '/' if text.starts_with("/*") => up_to(2, "*/"),
        '0'..='9' | '.' if text.trim_start_matches('.').starts_with(|next: char| next.is_ascii_digit()) => {
            text.find(|next| !is_part_of_name(next) && next != '.').unwrap_or(text.len())
        }
        _ if is_part_of_name(first) => text.find(|next| !is_part_of_name(next)).unwrap_or(text.len()),
        _ => first.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_get_backticks() {
        let sql = "SELECT \"a\"\"`é\", 'it''s \"x\"', [\"], /* \" */ \"b\" -- \"c\"";
        assert_eq!(with_backticks(sql), "SELECT `a\"``é`, 'it''s \"x\"', [\"], /* \" */ `b` -- \"c\"");
    }

    #[test]
    fn a_name_is_quoted_where_a_query_must_quote_it() {
        let written = ["größe", "order", "2024", "a b", ""].map(as_written);
        assert_eq!(written, ["größe", "\"order\"", "\"2024\"", "\"a b\"", "\"\""]);
    }

    #[test]
    fn a_mention_is_a_whole_word() {
        assert!(mentions("select * from [Sales]", "sales"));
        assert!(!mentions("select * from sales_2, presales", "sales"));
    }
}
