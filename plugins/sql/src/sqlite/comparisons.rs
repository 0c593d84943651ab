//! Finds where a statement compares or sorts a number that is kept as text, which SQLite would get wrong.
//!
//! SQLite does not show its syntax tree, so this goes by the words. It follows a value outwards through the functions
//! that hand it on, and through one alias.

use super::text::{is_part_of_name, tokens};
use std::ops::RangeInclusive;

/// Each gives one of its arguments, without the collation and the affinity of its column.
const HANDING_ON: [&str; 12] = [
    "coalesce",
    "first_value",
    "if",
    "ifnull",
    "iif",
    "lag",
    "last_value",
    "lead",
    "max",
    "min",
    "nth_value",
    "nullif",
];
const COMPARISONS: [&str; 12] = ["<", ">", "=", "between", "in", "is", "case", "iif", "if", "nullif", "min", "max"];
/// What can follow a whole term of `ORDER BY`. The empty word is the statement's end.
const ENDS_OF_TERM: [&str; 8] = ["", ",", ")", ";", "asc", "desc", "nulls", "limit"];
/// Each place of a word costs a walk over the statement, so only this many are looked at.
const MAX_PLACES: usize = 200;

type Span = RangeInclusive<usize>;

/// A statement in lower case, without its spaces, its comments and the quotes around names.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(sql: &str) -> Self {
        let is_word = |token: &&str| !token.trim().is_empty() && !token.starts_with("--") && !token.starts_with("/*");
        let plain = |token: &str| token.trim_matches(['"', '`', '[', ']']).to_ascii_lowercase();
        Self(tokens(sql).filter(is_word).map(plain).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Errs on the side of yes.
    pub fn may_compare_any_aggregate(&self) -> bool {
        let has_subquery = self.places_of("select").count() > 1;
        let has_clause = self.places_of("order").chain(self.places_of("having")).next().is_some();
        let end_of_results = self.0.iter().rposition(|word| word == "from").unwrap_or(self.0.len());
        has_subquery || has_clause || self.0[..end_of_results].iter().any(|word| COMPARISONS.contains(&&**word))
    }

    pub fn compares_result_of(&self, function: &str) -> bool {
        let calls = self.places_of(function).filter(|place| self.at(place + 1) == "(");
        calls.map(|start| self.outermost(start..=self.closing(start + 1))).any(|span| self.is_compared(&span))
    }

    /// The column itself compares rightly, but not what `max` or `CASE` makes of it.
    pub fn compares_copy_of(&self, column: &str) -> bool {
        self.places_of(&column.to_ascii_lowercase()).any(|place| {
            let copy = self.handed_on(&self.with_table(place));
            copy.is_some_and(|copy| self.is_compared(&self.outermost(copy)))
        })
    }

    fn outermost(&self, mut span: Span) -> Span {
        while let Some(outer) = self.handed_on(&span) {
            span = outer;
        }
        span
    }

    /// The call or `CASE` whose result may be the value of `span`.
    fn handed_on(&self, span: &Span) -> Option<Span> {
        let before = self.before(*span.start());
        let after = self.at(span.end() + 1);
        if ["then", "else"].contains(&before) && ["when", "else", "end"].contains(&after) {
            let start = self.opening(*span.start())?;
            return Some(start..=self.closing(start));
        }
        if ["(", ","].contains(&before) && [")", ","].contains(&after) {
            let parenthesis = self.opening(*span.start())?;
            return HANDING_ON.contains(&self.before(parenthesis)).then(|| parenthesis - 1..=self.closing(parenthesis));
        }
        None
    }

    fn is_compared(&self, span: &Span) -> bool {
        if self.is_operand(span) || self.is_sorted_by(span) {
            return true;
        }
        let alias = if self.at(span.end() + 1) == "as" { span.end() + 2 } else { span.end() + 1 };
        let is_result = ["select", "distinct", ","].contains(&self.before(*span.start()));
        if !is_result || !(self.at(alias).starts_with(is_part_of_name) || self.at(alias) == ",") {
            return false;
        }
        let earlier = self.earlier_at_same_depth(*span.start()).take_while(|place| self.at(*place) != "select");
        let position = 1 + earlier.filter(|place| self.at(*place) == ",").count();
        let is_sorted_by_position = self.places_of(&position.to_string()).any(|at| self.is_sorted_by(&(at..=at)));
        let uses = self.places_of(self.at(alias)).filter(|place| *place > alias && self.at(alias) != ",");
        let mut uses = uses.map(|place| self.with_table(place));
        is_sorted_by_position || uses.any(|span| self.is_operand(&span) || self.is_sorted_by(&span))
    }

    /// Equality with other text is right, so `=` counts only with a number.
    fn is_operand(&self, span: &Span) -> bool {
        let before = self.before(*span.start());
        let operator_before = if before == "=" { self.before(span.start() - 1) } else { before };
        let after = self.at(span.end() + 1);
        let equals_number = after == "=" && self.at(span.end() + 2).starts_with(|first: char| first.is_ascii_digit());
        let is_whole_operand = !["+", "-", "*", "/", "collate"].contains(&after);
        ["<", ">", "between"].contains(&after)
            || equals_number
            || (["<", ">"].contains(&operator_before) && is_whole_operand)
    }

    fn is_sorted_by(&self, span: &Span) -> bool {
        let is_term =
            ["by", ","].contains(&self.before(*span.start())) && ENDS_OF_TERM.contains(&self.at(span.end() + 1));
        let mut earlier = self.earlier_at_same_depth(*span.start()).map(|place| self.at(place));
        is_term && earlier.find(|word| ["order", "limit", "select"].contains(word)) == Some("order")
    }

    /// The name at `place`, with the table in front of it if there is one.
    fn with_table(&self, place: usize) -> Span {
        if self.before(place) == "." { place.saturating_sub(2)..=place } else { place..=place }
    }

    /// The `(` or `CASE` that `place` is inside of.
    fn opening(&self, place: usize) -> Option<usize> {
        self.earlier_at_same_depth(place).last().unwrap_or(place).checked_sub(1)
    }

    /// The `)` or `END` for the `(` or `CASE` at `start`.
    fn closing(&self, start: usize) -> usize {
        let mut depth = 0;
        let is_closed = |place: &usize| {
            depth += self.nesting(*place);
            depth == 0
        };
        (start..self.0.len()).find(is_closed).unwrap_or(self.0.len())
    }

    /// Goes back as far as the `(` or `CASE` that `place` is inside of, and leaves out what is nested deeper.
    fn earlier_at_same_depth(&self, place: usize) -> impl Iterator<Item = usize> {
        let with_depths = (0..place).rev().scan(0, |depth, earlier| {
            *depth -= self.nesting(earlier);
            (*depth >= 0).then_some((earlier, *depth))
        });
        with_depths.filter(|(_, depth)| *depth == 0).map(|(earlier, _)| earlier)
    }

    fn nesting(&self, place: usize) -> i32 {
        match self.at(place) {
            "(" | "case" => 1,
            ")" | "end" => -1,
            _ => 0,
        }
    }

    fn places_of(&self, word: &str) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |place| self.0[*place] == word).take(MAX_PLACES)
    }

    fn at(&self, place: usize) -> &str {
        self.0.get(place).map_or("", String::as_str)
    }

    fn before(&self, place: usize) -> &str {
        place.checked_sub(1).map_or("", |earlier| self.at(earlier))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_that_is_compared_or_sorted_is_found() {
        for sql in [
            "SELECT 1 FROM t WHERE coalesce(t.Big, 0) > 100",
            "SELECT k FROM t GROUP BY k HAVING 100 <= coalesce(max(\"big\"), 0)",
            "SELECT k, max(big) AS most FROM t GROUP BY k ORDER BY k, most DESC",
            "SELECT substr(k, 1, 2), min(big), 5 FROM t GROUP BY 1 ORDER BY 2",
            "SELECT * FROM (SELECT max(big) most FROM t) s WHERE s.most = 9",
            "SELECT k FROM t ORDER BY CASE WHEN k THEN big ELSE 0 END",
        ] {
            assert!(Words::of(sql).compares_copy_of("big"), "{sql}");
        }
    }

    #[test]
    fn other_uses_of_the_column_are_let_through() {
        for sql in [
            "SELECT big FROM t WHERE big > 100 ORDER BY big, 1",
            "SELECT k, max(big) FROM t GROUP BY k HAVING count(*) > 2 ORDER BY 1 LIMIT 1, 2",
            "SELECT * FROM t WHERE big = (SELECT max(big) FROM t)",
            "SELECT k FROM t GROUP BY k HAVING CAST(max(big) AS NUMERIC) > 1 ORDER BY max(big) COLLATE decimal",
            "SELECT k FROM t GROUP BY k HAVING max(length(big)) > 20 -- max(big) > 1",
            "SELECT max(big) FROM t UNION SELECT n FROM u WHERE n > 1",
        ] {
            assert!(!Words::of(sql).compares_copy_of("big"), "{sql}");
        }
    }

    #[test]
    fn a_result_that_only_enters_a_sum_is_not_compared() {
        assert!(Words::of("SELECT decimal_mul(a, b) x FROM t ORDER BY x").compares_result_of("decimal_mul"));
        assert!(!Words::of("SELECT total(decimal_mul(a, b)) x FROM t ORDER BY x").compares_result_of("decimal_mul"));
    }
}
