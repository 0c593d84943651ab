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

/// How often `name` stands in `sql` as a word of its own. A statement cannot use a table without that.
pub fn count_mentions(sql: &str, name: &str) -> usize {
    let sql = sql.to_ascii_lowercase();
    let name = name.to_ascii_lowercase();
    let is_whole_word = |(start, _): &(usize, &str)| {
        !sql[..*start].ends_with(is_part_of_name) && !sql[start + name.len()..].starts_with(is_part_of_name)
    };
    sql.match_indices(&name).filter(is_whole_word).count()
}

pub fn mentions(sql: &str, name: &str) -> bool {
    count_mentions(sql, name) > 0
}

/// The same statement with backticks in place of double quotes. SQLite never takes a name in backticks for a string.
pub fn with_backticks(sql: &str) -> String {
    let mut rewritten = String::new();
    let mut rest = sql;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, first));
        match token.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')) {
            Some(name) => rewritten.push_str(&format!("`{}`", name.replace("\"\"", "\"").replace('`', "``"))),
            None => rewritten.push_str(token),
        }
        rest = after;
    }
    rewritten
}

/// The length of the string, quoted name or comment that `text` starts with, or else of its first character.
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
