//! Lets a pattern match text whether its accents are stored composed or decomposed.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{Ast, LiteralKind};
use std::ops::Range;
use unicode_normalization::UnicodeNormalization;

/// Turns each run of plain characters that has several forms into a choice between them. A class stays as it is.
pub fn in_either_form(expression: String) -> String {
    if expression.is_ascii() {
        return expression;
    }
    // The caller reports a pattern that cannot be parsed.
    let Ok(parsed) = Parser::new().parse(&expression) else { return expression };
    let mut runs = Vec::new();
    find_runs(&parsed, &mut runs);
    let mut widened = expression;
    for run in runs.into_iter().rev() {
        let given = &widened[run.clone()];
        let mut forms: Vec<String> = vec![given.to_owned(), given.nfc().collect(), given.nfd().collect()];
        forms.sort_unstable();
        forms.dedup();
        if forms.len() > 1 {
            widened.replace_range(run, &format!("(?:{})", forms.join("|")));
        }
    }
    widened
}

/// Adds where each run is in the pattern, in order. A character that is repeated is a run of its own.
fn find_runs(part: &Ast, runs: &mut Vec<Range<usize>>) {
    match part {
        Ast::Repetition(repetition) => find_runs(&repetition.ast, runs),
        Ast::Group(group) => find_runs(&group.ast, runs),
        Ast::Alternation(choices) => choices.asts.iter().for_each(|choice| find_runs(choice, runs)),
        Ast::Concat(sequence) => {
            for group in sequence.asts.chunk_by(|one, next| is_plain(one) && is_plain(next) && touch(one, next)) {
                match group {
                    [first, .., last] => runs.push(first.span().start.offset..last.span().end.offset),
                    _ => find_runs(&group[0], runs),
                }
            }
        }
        _ if is_plain(part) => runs.push(part.span().start.offset..part.span().end.offset),
        _ => {}
    }
}

fn is_plain(part: &Ast) -> bool {
    matches!(part, Ast::Literal(literal) if literal.kind == LiteralKind::Verbatim)
}

/// Under the flag `x`, spaces and comments can stand between two characters.
fn touch(one: &Ast, next: &Ast) -> bool {
    one.span().end.offset == next.span().start.offset
}
