//! The bullets and numbers of a list's items.

use super::element::{Node, attribute, name, number_attribute};
use documents::{letters, roman};

pub enum List<'a> {
    Bulleted,
    /// `style` is the list's `type`, such as `a` or `I`.
    Numbered {
        next: i64,
        step: i64,
        style: &'a str,
    },
}

impl<'a> List<'a> {
    pub fn of(list: Node<'a>) -> Self {
        if name(list) != "ol" {
            return Self::Bulleted;
        }
        let start = number_attribute(list, "start");
        let style = attribute(list, "type").unwrap_or("1");
        if attribute(list, "reversed").is_some() {
            let items = list.children().filter(|child| name(*child) == "li").count();
            return Self::Numbered { next: start.unwrap_or(items as i64), step: -1, style };
        }
        Self::Numbered { next: start.unwrap_or(1), step: 1, style }
    }

    pub fn next_marker(&mut self, item: Node) -> String {
        let Self::Numbered { next, step, style } = self else { return "- ".into() };
        let number = number_attribute(item, "value").unwrap_or(*next);
        *next = number.saturating_add(*step);
        let label = match *style {
            "a" | "A" if number > 0 => letters(number.unsigned_abs()).to_lowercase(),
            "i" | "I" if (1..4000).contains(&number) => roman::numeral(number as u32).to_lowercase(),
            _ => number.to_string(),
        };
        if matches!(*style, "A" | "I") { format!("{}. ", label.to_uppercase()) } else { format!("{label}. ") }
    }
}
