//! The part of a file that a call asks for.

use documents::Enough;
use result_budget::Budget;
use toolbay_sdk::{Error, Result};

/// Which lines to read. Lines count from 1, or back from -1, which is the last.
#[derive(Clone, Copy)]
pub enum Selection {
    Head(u64),
    Tail(u64),
    /// `column` is the byte of the first line to begin at, from 1.
    Range {
        first: i64,
        last: Option<i64>,
        column: u64,
    },
}

impl Selection {
    pub const WHOLE: Self = Self::Range { first: 1, last: None, column: 1 };

    pub fn from_arguments(
        head: Option<u64>,
        tail: Option<u64>,
        first: Option<i64>,
        last: Option<i64>,
        column: Option<u64>,
    ) -> Result<Self> {
        let has_range = first.is_some() || last.is_some() || column.is_some();
        match (head.unwrap_or(0), tail.unwrap_or(0)) {
            (0, 0) => {}
            (count, 0) if !has_range => return Ok(Self::Head(count)),
            (0, count) if !has_range => return Ok(Self::Tail(count)),
            _ => return Err(Error::invalid_arguments("give only one of head, tail, and a range with startLine")),
        }
        let first = first.unwrap_or(1);
        let column = column.unwrap_or(1);
        if first == 0 || last == Some(0) || column == 0 {
            return Err(Error::invalid_arguments("lines and columns count from 1"));
        }
        if last.is_some_and(|last| last.signum() != first.signum()) {
            return Err(Error::invalid_arguments(
                "startLine and endLine must count from the same end; leave endLine out to read to the last line",
            ));
        }
        if last.is_some_and(|last| last < first) {
            return Err(Error::invalid_arguments("endLine comes before startLine"));
        }
        Ok(Self::Range { first, last, column })
    }

    /// How much of a document must be converted to fill the budget.
    pub(super) fn enough(self, budget: Budget) -> Enough {
        let (first, last) = match self {
            Self::Head(count) => (1, count),
            Self::Range { first, last, .. } if first > 0 => (first as u64, last.map_or(u64::MAX, i64::unsigned_abs)),
            Self::Tail(_) | Self::Range { .. } => return Enough::Everything,
        };
        if first == 1 && last == u64::MAX && matches!(self, Self::Range { column: 1, .. }) {
            return Enough::Characters(budget.bytes_left());
        }
        let last_shown = last.min(first.saturating_add(budget.lines_left() as u64));
        Enough::Lines(usize::try_from(last_shown).unwrap_or(usize::MAX))
    }
}
