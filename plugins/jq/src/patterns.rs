//! Regular expressions that know Unicode and lookaround, as jq's do and jaq's do not.

use fancy_regex::{Captures, Match, Regex, RegexBuilder};
use jaq_all::json::{Error, Val, ValR};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

fn text(value: &Val) -> Result<&str, Error> {
    let text = if let Val::TStr(bytes) = value { str::from_utf8(bytes).ok() } else { None };
    text.ok_or_else(|| Error::str(format!("cannot match with {value}, which is not a string")))
}

fn object<const N: usize>(fields: [(&str, Val); N]) -> Val {
    Val::obj(fields.into_iter().map(|(key, value)| (key.to_owned().into(), value)).collect())
}

/// A filter usually applies a few patterns to many values.
const MAX_KEPT: usize = 64;

thread_local!(static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());

/// The matches, in order. In jq, `$` also matches before a final newline, so the text is searched without that
/// too. A lookahead would say the same, and take the engine that backtracks.
fn search<'t>(pattern: &Regex, input: &'t str, most: usize) -> Result<Vec<Captures<'t, str>>, Error> {
    let shorter = input.strip_suffix('\n').filter(|_| pattern.as_str().contains('$'));
    let all = [input].into_iter().chain(shorter).flat_map(|text| pattern.captures_iter(text).take(most));
    let mut all = all.collect::<Result<Vec<_>, _>>().map_err(Error::str)?;
    let range = |found: &Captures<str>| found.get(0).map_or(0..0, |whole| whole.range());
    all.sort_by_key(|found| (range(found).start, Reverse(range(found).end)));
    all.dedup_by(|later, earlier| range(later).start < range(earlier).end || range(later) == range(earlier));
    Ok(all)
}

fn compile(pattern: String) -> Result<Rc<Regex>, Error> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(known) = compiled.get(&pattern) {
            return Ok(known.clone());
        }
        if compiled.len() == MAX_KEPT {
            compiled.clear();
        }
        let built = RegexBuilder::new(&pattern).oniguruma_mode(true).build();
        let built = built.map_err(|error| Error::str(format!("invalid regex: {error}")))?;
        Ok(compiled.entry(pattern).or_insert(built.into()).clone())
    })
}

/// The text between the matches, and each match as jq's `match` gives it, in turn.
pub fn parts(input: &Val, pattern: &Val, flags: &Val) -> ValR {
    let (input, flags) = (text(input)?, if *flags == Val::Null { "" } else { text(flags)? });
    let option = |flag| match flag {
        'i' => Ok("(?i)"),
        'x' => Ok("(?x)"),
        'p' => Ok("(?s)"),
        'g' | 'n' | 's' => Ok(""),
        _ => Err(Error::str(format!("{flag:?} is not among the flags g, i, x, n, s and p"))),
    };
    let pattern = flags.chars().map(option).chain([text(pattern)]).collect::<Result<String, _>>()?;
    let pattern = compile(pattern)?;

    let (mut parts, mut end, mut counted) = (Vec::new(), 0, 0);
    for found in search(&pattern, input, if flags.contains(['g', 'n']) { usize::MAX } else { 1 })? {
        let Some(whole) = found.get(0).filter(|whole| !(whole.range().is_empty() && flags.contains('n'))) else {
            continue;
        };
        let before = &input[end..whole.start()];
        counted += before.chars().count();
        parts.extend([before.to_owned().into(), describe(input, &pattern, &found, (whole, counted))]);
        (end, counted) = (whole.end(), counted + whole.as_str().chars().count());
        if !flags.contains('g') {
            break;
        }
    }
    Ok(parts.into_iter().chain([input[end..].to_owned().into()]).collect())
}

/// Offsets count characters, and `offset` is that of the whole match.
fn describe(input: &str, pattern: &Regex, found: &Captures<str>, (whole, offset): (Match, usize)) -> Val {
    let count = |from: usize, to: usize| input.get(from..to).map_or(0, |between| between.chars().count());
    let place = |part: Option<Match>| match part {
        Some(part) => (
            Val::from(offset + count(whole.start(), part.start()) - count(part.start(), whole.start())),
            Val::from(count(part.start(), part.end())),
            Val::from(part.as_str().to_owned()),
        ),
        None => (Val::from(-1_isize), Val::from(0_usize), Val::Null),
    };
    let capture = |(part, name): (_, Option<&str>)| {
        let ((offset, length, string), name) = (place(part), name.map_or(Val::Null, |name| name.to_owned().into()));
        object([("offset", offset), ("length", length), ("string", string), ("name", name)])
    };
    let captures = found.iter().zip(pattern.capture_names()).skip(1).map(capture).collect();
    let (offset, length, string) = place(Some(whole));
    object([("offset", offset), ("length", length), ("string", string), ("captures", captures)])
}
