//! The text of a response, and the part of it that one result holds.

use result_budget::Budget;

pub struct Text {
    pub content: String,
    /// What the model should know about the content. Every part repeats these, and `start_index` does not count them.
    pub notes: Vec<String>,
}

impl Text {
    pub fn whole(&self) -> String {
        self.content.clone() + &self.written_notes()
    }

    /// The heading, up to `max_length` characters from `start_index`, and the notes, all within the budget.
    pub fn part(&self, heading: &str, start_index: usize, max_length: usize, mut budget: Budget) -> String {
        let notes = self.written_notes();
        let rest = &self.content[byte_offset(&self.content, start_index)..];
        if rest.is_empty() && (start_index > 0 || notes.is_empty()) {
            return format!("{heading}<error>No more content available.</error>");
        }
        for frame in [heading, &notes, &how_to_go_on(usize::MAX)] {
            budget.take_start(frame);
        }
        let mut shown = budget.take_start(&rest[..byte_offset(rest, max_length)]);
        // Even the smallest budget must move the reader on.
        if shown.is_empty() {
            shown = &rest[..byte_offset(rest, 1)];
        }
        let mut part = format!("{heading}{shown}{notes}");
        if shown.len() < rest.len() {
            part.push_str(&how_to_go_on(start_index + shown.chars().count()));
        }
        part
    }

    fn written_notes(&self) -> String {
        self.notes.iter().map(|note| format!("\n\n[{note}]")).collect()
    }
}

/// These are the words of `mcp-server-fetch`, which programs look for.
fn how_to_go_on(next_index: usize) -> String {
    format!(
        "\n\n<error>Content truncated. Call the fetch tool with a start_index of {next_index} to get more content.</error>"
    )
}

/// Where the text's first `characters` end.
pub fn byte_offset(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_index_counts_the_characters_that_the_budget_let_through() {
        let text = Text { content: "é".repeat(2000), notes: vec!["A note.".into()] };
        let part = text.part("Heading:\n", 100, 1500, Budget::of_bytes(1000));
        assert!(part.len() <= 1000);
        assert!(part.ends_with(&format!("é\n\n[A note.]{}", how_to_go_on(100 + part.matches('é').count()))));
    }

    #[test]
    fn a_page_without_text_still_gives_its_notes() {
        let text = Text { content: String::new(), notes: vec!["A note.".into()] };
        assert_eq!(text.part("", 0, 10, Budget::of_bytes(1000)), "\n\n[A note.]");
    }
}
