//! Writes a file with a conflict as `git diff` does: against both sides at once, with a column of marks for each.

use crate::diff::change::{Change, Version};
use crate::diff::contents;
use crate::diff::hunks::Layout;
use crate::diff::patch::label;
use crate::id::Id;
use crate::libgit2::{LineAlgorithm, compare_lines};
use crate::page::Page;
use crate::paths::quote;
use crate::repository::Repository;
use toolbay_sdk::Result;

/// A set of sides. Ours is the lower bit, and theirs the upper.
type Sides = u8;
const BOTH: Sides = 0b11;
const HEADING_BYTES: usize = 40;

/// A line of the file on disk, or its end.
#[derive(Clone, Default)]
struct Row<'a> {
    line: Option<&'a [u8]>,
    /// The sides that do not have the line.
    added_to: Sides,
    /// The lines just before it that are gone, each with the sides that had it.
    removed: Vec<(&'a [u8], Sides)>,
    is_shown: bool,
    /// The row is only the context above a hunk, so what was removed before it is not shown.
    is_lead_in: bool,
}

impl Row<'_> {
    fn differences(&self) -> impl Iterator<Item = Sides> {
        self.removed.iter().map(|(_, sides)| *sides).chain([self.added_to]).filter(|sides| *sides != 0)
    }

    /// How many of its lines one side has.
    fn lines_of(&self, side: Sides) -> usize {
        let kept = usize::from(self.line.is_some() && self.added_to & side == 0);
        kept + self.removed.iter().filter(|(_, sides)| sides & side != 0).count()
    }
}

pub fn write(repository: &Repository, page: &mut Page, change: &Change, sides: [Version; 2], layout: Layout) -> Result {
    let path = &change.path;
    let [ours, theirs] = sides;
    let [our_id, their_id, no_id] =
        [ours.id, theirs.id, Id::zero(repository.algorithm)].map(|id| repository.abbreviate(id));
    page.line(&format!("diff --cc {}\nindex {our_id},{their_id}..{no_id}", quote(path)));
    match change.new {
        None => page.line(&format!("deleted file mode {},{}", ours.mode, theirs.mode)),
        Some(new) if ours.mode == new.mode && theirs.mode == new.mode => {}
        Some(new) => page.line(&format!("mode {},{}..{}", ours.mode, theirs.mode, new.mode)),
    }

    let mut texts = Vec::new();
    for version in sides.into_iter().chain(change.new) {
        let Some(text) = contents::read(repository, path, &version)? else { return Ok(()) };
        if contents::is_binary(repository, path, &text)? {
            page.line("Binary files differ");
            return Ok(());
        }
        texts.push(text);
    }
    page.line(&format!("--- {}", label("a/", path)));
    if change.new.is_none() {
        page.line("+++ /dev/null");
        return Ok(());
    }
    page.line(&format!("+++ {}", label("b/", path)));
    let mut rows = compare([&texts[0], &texts[1]], &texts[2], layout)?;
    choose_rows(&mut rows, layout.context_lines);
    write_rows(page, &rows, layout.context_lines);
    Ok(())
}

fn compare<'a>(sides: [&'a [u8]; 2], merged: &'a [u8], layout: Layout) -> Result<Vec<Row<'a>>> {
    let lines = contents::lines(merged).into_iter().map(Some).chain([None]);
    let mut rows: Vec<Row> = lines.map(|line| Row { line, ..Row::default() }).collect();
    for (side, text) in [1, 2].into_iter().zip(sides) {
        let old = contents::lines(text);
        for edit in (Layout { context_lines: 0, ..layout }).edits(text, merged)? {
            for row in &mut rows[edit.new.clone()] {
                row.added_to |= side;
            }
            add_removed(&mut rows[edit.new.start], &old[edit.old], side)?;
        }
    }
    Ok(rows)
}

/// A line that both sides lost at the same place is shown once.
fn add_removed<'a>(row: &mut Row<'a>, lines: &[&'a [u8]], side: Sides) -> Result {
    let earlier = std::mem::take(&mut row.removed);
    let earlier_text: Vec<u8> = earlier.iter().flat_map(|(line, _)| *line).copied().collect();
    let mut next = 0;
    for edit in compare_lines(&earlier_text, &lines.concat(), LineAlgorithm::Minimal)? {
        row.removed.extend(earlier[next..edit.old.start].iter().map(|(line, _)| (*line, BOTH)));
        row.removed.extend(&earlier[edit.old.clone()]);
        row.removed.extend(lines[edit.new].iter().map(|line| (*line, side)));
        next = edit.old.end;
    }
    row.removed.extend(earlier[next..].iter().map(|(line, _)| (*line, BOTH)));
    Ok(())
}

/// Marks the rows to show. A group of changes is left out if it merely takes one side's version.
fn choose_rows(rows: &mut [Row], context: usize) {
    // A row that only lost lines before it is itself the first line of context.
    let reach = |rows: &[Row], row: usize| row + context + usize::from(rows[row].added_to != 0);
    let changed: Vec<usize> = (0..rows.len()).filter(|&row| rows[row].differences().next().is_some()).collect();
    let groups = changed.chunk_by(|&one, &next| next == one + 1 || next < reach(rows, one));
    let is_worth_showing = |group: &&[usize]| {
        group.iter().flat_map(|&row| rows[row].differences()).fold(0, |all, sides| all | sides) == BOTH
    };
    let chosen: Vec<usize> = groups.filter(is_worth_showing).flatten().copied().collect();

    let mut shown_until = 0;
    for row in chosen {
        for above in &mut rows[row.saturating_sub(context).max(shown_until).min(row)..row] {
            above.is_shown = true;
            above.is_lead_in = true;
        }
        let end = reach(rows, row).clamp(row + 1, rows.len());
        for below in &mut rows[row.max(shown_until).min(end)..end] {
            below.is_shown = true;
        }
        shown_until = shown_until.max(end);
    }
}

fn write_rows(page: &mut Page, rows: &[Row], context: usize) {
    let mut starts = [1, 1, 1];
    let mut heading: &[u8] = &[];
    for run in rows.chunk_by(|one, next| one.is_shown == next.is_shown) {
        let count = |lines_of: &dyn Fn(&Row) -> usize| run.iter().map(lines_of).sum::<usize>();
        let counts =
            [count(&|row| row.lines_of(1)), count(&|row| row.lines_of(2)), count(&|row| row.line.iter().len())];
        if run[0].is_shown {
            // With no context, a row that only lost lines does not show its own.
            let is_hidden = |row: &Row| context == 0 && row.added_to == 0 && row.line.is_some();
            let hidden = count(&|row| usize::from(is_hidden(row)));
            let [ours, theirs, merged] = [0, 1, 2].map(|side| format!("{},{}", starts[side], counts[side] - hidden));
            page.write(&format!("@@@ -{ours} -{theirs} +{merged} @@@"));
            write_heading(page, heading);
            for row in run {
                for (line, sides) in if row.is_lead_in { &[][..] } else { &row.removed } {
                    write_line(page, "-", *sides, line);
                }
                if let Some(line) = row.line
                    && !is_hidden(row)
                {
                    write_line(page, "+", row.added_to, line);
                }
            }
        } else {
            let is_heading = |line: &&[u8]| line[0].is_ascii_alphabetic() || b"_$".contains(&line[0]);
            heading = run.iter().rev().filter_map(|row| row.line).find(is_heading).unwrap_or_default();
        }
        starts = [0, 1, 2].map(|side| starts[side] + counts[side]);
    }
}

/// In this format, Git leaves out the last character of a heading.
fn write_heading(page: &mut Page, line: &[u8]) {
    let heading = line[..line.len().min(HEADING_BYTES)].trim_ascii_end();
    if let Some(chunk) = heading[..heading.len().saturating_sub(1)].utf8_chunks().next() {
        page.write(" ");
        page.write(chunk.valid());
    }
    page.write("\n");
}

fn write_line(page: &mut Page, mark: &str, sides: Sides, line: &[u8]) {
    for side in [1, 2] {
        page.write(if sides & side != 0 { mark } else { " " });
    }
    page.write_bytes(line.strip_suffix(b"\n").unwrap_or(line));
    page.write("\n");
}
