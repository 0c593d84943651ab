//! Cuts a text to its budget, and says how to get the rest.

use super::list::List;
use super::narrowing::{JQ_ARGUMENT, Narrowing, OFFSET_ARGUMENT};
use super::outline::outline;
use result_budget::{Budget, excerpt};

/// What a note on a cut takes at most, apart from its outline.
const NOTE_BYTES: usize = 450;
/// To take apart JSON with more values than this could use up the memory of a plugin.
const MAX_VALUES: usize = 2_000_000;
const MAX_OUTLINE_BYTES: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    /// One value, compact.
    Json,
    /// The results of a filter, one on each line.
    Results,
}

pub struct Part {
    pub text: String,
    pub note: Option<String>,
    /// Whether something after the part was left out.
    pub is_cut: bool,
}

/// Where a part ends.
struct Cut {
    text: String,
    /// A sentence on what the part has.
    extent: String,
    next_offset: Option<usize>,
    is_cut: bool,
    /// The filter for an item of which the part has only the start.
    filter_for_item: Option<String>,
}

/// The part of `whole` that begins at `offset` and fits, with its note.
pub fn part_of(whole: &str, form: Form, offset: usize, mut budget: Budget, narrowing: &Narrowing) -> Part {
    if offset == 0 && budget.take(whole) {
        return Part { text: whole.into(), note: None, is_cut: false };
    }
    let is_crowded = whole.len() > MAX_VALUES && memchr::memchr_iter(b',', whole.as_bytes()).count() > MAX_VALUES;
    let form = if is_crowded { Form::Text } else { form };
    // What an offset counts must not depend on the headers of one answer, so this room is of the whole budget.
    let list = match form {
        Form::Text => None,
        Form::Json => List::find(whole, narrowing.budget.bytes_left() / 4),
        Form::Results => Some(List::of_results(whole)),
    };
    let outline_room = MAX_OUTLINE_BYTES.min(budget.bytes_left() / 10);
    let fields = match form {
        Form::Json | Form::Results if offset == 0 => outline(whole.lines().next().unwrap_or_default(), outline_room),
        _ => None,
    };
    let note_bytes = NOTE_BYTES + fields.as_ref().map_or(0, String::len);
    let budget = Budget::of_bytes(budget.bytes_left().saturating_sub(note_bytes));
    let cut = match &list {
        Some(list) if list.items.len() > 1 => cut_list(list, offset, budget),
        _ => cut_text(whole, offset, budget),
    };

    let mut note = cut.extent.clone();
    if cut.is_cut {
        note += &advice(&cut, form, narrowing);
        if let Some(fields) = fields {
            note += &format!(" Fields: {fields}");
        }
    }
    Part { text: cut.text, note: Some(note), is_cut: cut.is_cut }
}

fn advice(cut: &Cut, form: Form, narrowing: &Narrowing) -> String {
    if !narrowing.is_repeatable {
        return " Do not send the request again for the rest, since it may change something. Read what you need with \
                another request."
            .into();
    }
    let mut advice = String::new();
    if let Some(next) = cut.next_offset {
        advice += &format!(" For more, call again with {OFFSET_ARGUMENT}={next}.");
    }
    if let Some(filter) = &cut.filter_for_item {
        let earlier = match form {
            Form::Results => "[YOUR FILTER] | ",
            _ if narrowing.filter.is_some() => "YOUR FILTER | ",
            _ => "",
        };
        advice += &format!(" For all of it, call again with no offset and the {JQ_ARGUMENT} `{earlier}{filter}`.");
    } else if form != Form::Text {
        advice += &format!(" To get less, choose fields or items with {JQ_ARGUMENT}.");
    }
    advice
}

fn cut_list(list: &List, offset: usize, mut budget: Budget) -> Cut {
    let total = list.items.len();
    let name = match list.path.as_deref() {
        None => "results".into(),
        Some(".") => "items".into(),
        Some(path) => format!("items of {}", excerpt(path)),
    };
    let Some(first) = list.items.get(offset) else { return past_the_end(total, &name) };
    budget.take_start(list.before);
    budget.take_start(list.after);
    let separator_lines = list.separator.matches('\n').count();
    let fits = |item: &&&str| budget.take_measured(item.len() + list.separator.len(), separator_lines);
    let count = list.items[offset..].iter().take_while(fits).count();
    let end = offset + count.max(1);
    let next_offset = if end < total { Some(end) } else { None };
    if count == 0 {
        let extent = format!(
            "Of the {total} {name}, the one at index {offset} is too large by itself, and this is only the start of its \
             {} bytes.",
            first.len()
        );
        let filter_for_item = Some(format!("{}[{offset}]", excerpt(list.path.as_deref().unwrap_or("."))));
        return Cut { text: budget.take_start(first).into(), extent, next_offset, is_cut: true, filter_for_item };
    }
    let text = [list.before, &list.items[offset..end].join(list.separator), list.after].concat();
    let extent = format!("This has {count} of the {total} {name}, from index {offset}, and {} follow.", total - end);
    Cut { text, extent, next_offset, is_cut: end < total, filter_for_item: None }
}

fn cut_text(whole: &str, offset: usize, mut budget: Budget) -> Cut {
    let total = whole.len();
    if offset >= total {
        return past_the_end(total, "bytes");
    }
    let start = whole.floor_char_boundary(offset);
    let rest = &whole[start..];
    let mut shown = budget.take_start(rest);
    if shown.is_empty() {
        // Even the smallest budget must move the reader on.
        shown = &rest[..rest.ceil_char_boundary(1)];
    } else if shown.len() < rest.len()
        && let Some(line_end) = shown.rfind('\n')
        && line_end >= shown.len() / 2
    {
        shown = &shown[..=line_end];
    }
    let end = start + shown.len();
    let extent =
        format!("This has {} of the {total} bytes, from byte {start}, and {} follow.", shown.len(), total - end);
    let next_offset = if end < total { Some(end) } else { None };
    Cut { text: shown.into(), extent, next_offset, is_cut: end < total, filter_for_item: None }
}

fn past_the_end(total: usize, name: &str) -> Cut {
    let extent = format!("{OFFSET_ARGUMENT} is past the end: the answer has {total} {name}.");
    Cut { text: String::new(), extent, next_offset: None, is_cut: false, filter_for_item: None }
}
