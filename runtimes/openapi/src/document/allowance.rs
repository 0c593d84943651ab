//! Keeps the work of reading a document in proportion to its size.
//!
//! References let a small document name a large part of itself any number of times. So whatever loops over a part of
//! the document gets that part from here, and pays for it.

use serde_json::Value;
use std::cell::Cell;

/// Work is counted in bytes of text, and a visit to one value counts as this many.
const COST_OF_VALUE: u64 = 64;
const WORK_OF_ANY_DOCUMENT: u64 = 256 << 20;
const WORK_FOR_EACH_BYTE: u64 = 100;

/// Once it is used up, all lists and texts seem empty. The work then ends soon, and its result must be thrown away.
pub struct Allowance {
    left: Cell<u64>,
}

impl Allowance {
    pub fn for_document(bytes: usize) -> Self {
        Self { left: Cell::new(WORK_OF_ANY_DOCUMENT + WORK_FOR_EACH_BYTE * bytes as u64) }
    }

    pub fn is_used_up(&self) -> bool {
        self.left.get() == 0
    }

    /// Pays for a visit to one value with this many bytes of text, and says whether the work may go on.
    pub fn pay(&self, bytes: usize) -> bool {
        self.left.set(self.left.get().saturating_sub(COST_OF_VALUE + bytes as u64));
        !self.is_used_up()
    }

    pub fn text<'a>(&self, value: &'a Value) -> Option<&'a str> {
        value.as_str().filter(|text| self.pay(text.len()))
    }

    /// The items of an array, and none for any other value.
    pub fn items<'a>(&self, value: &'a Value) -> impl Iterator<Item = &'a Value> {
        value.as_array().into_iter().flatten().take_while(|item| self.pay(item.as_str().map_or(0, str::len)))
    }

    /// The strings of an array, or the one string that stands in an array's place.
    pub fn texts<'a>(&self, value: &'a Value) -> impl Iterator<Item = &'a str> {
        self.items(value).filter_map(Value::as_str).chain(self.text(value))
    }

    /// The members of an object, and none for any other value.
    pub fn members<'a>(&self, value: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let members = value.as_object().into_iter().flatten();
        members.map(|(name, member)| (name.as_str(), member)).take_while(|(name, _)| self.pay(name.len()))
    }
}
