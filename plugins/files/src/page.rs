//! One result's worth of a long list, which the next call goes on with by `offset`.

use crate::reply::Reply;
use result_budget::Budget;

pub struct Page {
    text: String,
    budget: Budget,
    /// How many items the earlier pages had.
    offset: usize,
    /// How many items have been passed over or shown.
    position: usize,
    is_full: bool,
}

impl Page {
    pub fn new(offset: usize, budget: Budget) -> Self {
        Self { text: String::new(), budget, offset, position: 0, is_full: false }
    }

    /// Counts the next item and returns true, if an earlier page had it.
    pub fn passes_over_next(&mut self) -> bool {
        if self.position >= self.offset {
            return false;
        }
        self.position += 1;
        true
    }

    /// Adds an item, which ends in a line break. The first always goes in, so that each call gets further.
    pub fn add(&mut self, item: &str) {
        if self.is_full {
            return;
        }
        if self.budget.take(item) || self.text.is_empty() {
            self.text += item;
            self.position += 1;
        } else {
            self.is_full = true;
        }
    }

    /// Adds lines that belong to the last item, and says whether they had room.
    pub fn extend_last(&mut self, lines: &str) -> bool {
        let fits = self.budget.take(lines);
        if fits {
            self.text += lines;
        }
        fits
    }

    pub fn has_room_for(&self, text: &str) -> bool {
        let mut trial = self.budget;
        trial.take(text)
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Whether there was any item, on this page or before it.
    pub fn has_had_items(&self) -> bool {
        self.position > 0
    }

    /// `items` is what they are called, such as "entries". `total` is their number, if that is known.
    pub fn finish(mut self, items: &str, total: Option<usize>) -> Reply {
        let mut notes = Vec::new();
        if self.is_full {
            let rest = match total {
                Some(total) => format!(" of {total}"),
                None => ", and there are more".to_owned(),
            };
            notes.push(format!(
                "These are {items} {} to {}{rest}. For the next, repeat the call with offset={}.",
                self.offset + 1,
                self.position,
                self.position
            ));
        } else if self.text.is_empty() && self.offset > 0 {
            notes.push(format!("The offset is past the end: the number of {items} is {}.", self.position));
        }
        // The last line break goes.
        self.text.pop();
        Reply { text: self.text, notes }
    }
}

#[test]
fn pages_together_have_each_item_once() {
    let page_from = |offset| {
        let mut page = Page::new(offset, Budget::of_bytes(40));
        for item in ["a\n", "b\n", "c\n"] {
            if !page.passes_over_next() {
                page.add(item);
            }
        }
        page.finish("entries", Some(3))
    };
    assert_eq!(page_from(0).text, "a\nb");
    assert_eq!(page_from(0).notes, ["These are entries 1 to 2 of 3. For the next, repeat the call with offset=2."]);
    assert_eq!((page_from(2).text, page_from(2).notes), ("c".to_owned(), vec![]));
    assert_eq!(page_from(9).notes, ["The offset is past the end: the number of entries is 3."]);
}
