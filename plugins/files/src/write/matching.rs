//! Finds the old text of one edit, and puts the new text there.

use super::indent::Mapping;
use memchr::memmem;
use result_budget::excerpt;
use std::ops::Range;

const MAX_LINES_NAMED: usize = 10;

/// The error says why nothing was replaced.
pub fn replace(text: &mut String, old: &str, new: &str, replaces_all: bool) -> Result<(), String> {
    if old.is_empty() {
        if !text.is_empty() {
            return Err("oldText is empty.".to_owned());
        }
        *text += new;
        return Ok(());
    }
    // Unless all are wanted, a few places are enough to word the refusal.
    let most = if replaces_all { usize::MAX } else { MAX_LINES_NAMED + 1 };
    let mut places = exact_places(text, old, most, replaces_all);
    let is_exact = !places.is_empty();
    if !is_exact {
        places = places_with_other_spacing(text, old, most);
    }
    if places.is_empty() {
        return Err(format!("Could not find exact match for edit:\n{}", excerpt(old)));
    }
    if places.len() > 1 && !replaces_all {
        return Err(why_ambiguous(text, &places));
    }

    let may_be_too_shallow = is_exact && depends_on_its_indentation(old, new);
    // The usual case needs no second copy of a large text.
    if is_exact
        && !may_be_too_shallow
        && let [place] = &places[..]
    {
        text.replace_range(place.clone(), new);
        return Ok(());
    }

    let mut edited = String::with_capacity(text.len() + new.len());
    let mut copied_to = 0;
    for place in places {
        // Of two places that overlap, the first is replaced.
        if place.start < copied_to {
            continue;
        }
        let mut start = place.start;
        if may_be_too_shallow {
            start = start_of_indentation(text, start).max(copied_to);
        }
        edited += &text[copied_to..start];
        if is_exact && start == place.start {
            edited += new;
        } else {
            edited += &indented_to_fit(&text[start..place.end], old, new)?;
        }
        copied_to = place.end;
    }
    *text = edited + &text[copied_to..];
    Ok(())
}

/// One indented line also matches exactly where the file has it deeper. The lines that such an edit adds or removes
/// would then be off by the difference. A second line of old text would have shown the file's true depth.
fn depends_on_its_indentation(old: &str, new: &str) -> bool {
    let has_text = |line: &str| !line.trim().is_empty();
    let (first_line, later_lines) = old.split_once('\n').unwrap_or((old, ""));
    let is_one_indented_line = first_line.starts_with([' ', '\t']) && has_text(first_line) && !has_text(later_lines);
    is_one_indented_line && (old.contains('\n') || new.contains('\n'))
}

/// The start of the line if only indentation comes before `position`, and otherwise `position` itself.
fn start_of_indentation(text: &str, position: usize) -> usize {
    let before = text[..position].trim_end_matches([' ', '\t']);
    if before.is_empty() || before.ends_with('\n') { before.len() } else { position }
}

/// They may overlap, as "aa" does in "aaa", unless all are to be replaced.
fn exact_places(text: &str, old: &str, most: usize, replaces_all: bool) -> Vec<Range<usize>> {
    let step = if replaces_all { old.len() } else { 1 };
    let finder = memmem::Finder::new(old);
    let mut places = Vec::new();
    let mut from = 0;
    while places.len() < most
        && let Some(offset) = finder.find(&text.as_bytes()[from..])
    {
        places.push(from + offset..from + offset + old.len());
        from += offset + step;
    }
    places
}

/// Whole lines match even if the space around them differs.
fn places_with_other_spacing(text: &str, old: &str, most: usize) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    if old.trim().is_empty() {
        return places;
    }
    let wanted: Vec<_> = old.lines().map(str::trim).collect();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut start = 0;
    for window in lines.windows(wanted.len()) {
        if places.len() < most && window.iter().zip(&wanted).all(|(line, wanted)| line.trim() == *wanted) {
            let mut end = start + window.iter().map(|line| line.len()).sum::<usize>();
            if !old.ends_with('\n') && text[..end].ends_with('\n') {
                end -= 1;
            }
            places.push(start..end);
        }
        start += window[0].len();
    }
    places
}

fn indented_to_fit(found: &str, old: &str, new: &str) -> Result<String, String> {
    let old_lines: Vec<_> = old.lines().collect();
    let found_lines: Vec<_> = found.split_inclusive('\n').collect();
    let indented = Mapping::new(&old_lines, &found_lines).apply(new);
    indented.ok_or_else(|| {
        format!("newText cannot be indented to fit; give oldText as the file has it:\n{}", excerpt(found))
    })
}

fn why_ambiguous(text: &str, places: &[Range<usize>]) -> String {
    let mut lines = Vec::new();
    for place in places.iter().take(MAX_LINES_NAMED) {
        let number = memchr::memchr_iter(b'\n', &text.as_bytes()[..place.start]).count() + 1;
        lines.push(number.to_string());
    }
    lines.dedup();
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    let more = if places.len() > MAX_LINES_NAMED { " and more" } else { "" };
    format!(
        "oldText matches more than once, at {noun} {}{more}. \
         Give more of the text around the one that you mean, or set replaceAll in the edit.",
        lines.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(text: &str, old: &str, new: &str, replaces_all: bool) -> Result<String, String> {
        let mut text = text.to_owned();
        replace(&mut text, old, new, replaces_all).map(|()| text)
    }

    #[test]
    fn a_second_match_is_refused_even_if_it_overlaps_or_is_loose() {
        assert!(replaced("x\ny\nx\n", "x", "z", false).unwrap_err().contains("at lines 1, 3."));
        assert!(replaced("ééé", "éé", "z", false).unwrap_err().contains("at line 1."));
        assert!(replaced("\ta\n\tb\n  a\n  b\n", "a\nb", "z", false).unwrap_err().contains("at lines 1, 3."));
    }

    #[test]
    fn every_match_is_replaced_once_and_indented_for_its_own_place() {
        assert_eq!(replaced("aaaaa", "aa", "aab", true).unwrap(), "aabaaba");
        assert_eq!(replaced("\ta\n\tb\n  a\n  b\n", "a\nb", "y\nz", true).unwrap(), "\ty\n\tz\n  y\n  z\n");
    }
}
