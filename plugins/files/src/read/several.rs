//! Reads several files into one result.

use super::part::{Part, read_part};
use super::selection::Selection;
use super::text::Declared;
use crate::disk::paths;
use crate::reply::{Reply, counted};
use result_budget::{Budget, excerpt};
use toolbay_sdk::Result;

const SEPARATOR: &str = "\n---\n";
/// A file of which less than this would fit is left for the next call.
const SMALLEST_START: usize = 400;

pub fn read_several(given_paths: &[String], declared: Declared, mut budget: Budget) -> Reply {
    let mut reply = Reply::default();
    for (index, given) in given_paths.iter().enumerate() {
        let is_first = index == 0;
        let separator = if is_first { "" } else { SEPARATOR };
        let heading = format!("{separator}{}:", excerpt(given));
        let is_last = index + 1 == given_paths.len();

        let mut room = budget;
        // The two line breaks stand around the file's text.
        let has_room = room.take(&heading) && room.take("\n\n");
        let mut notes = Vec::new();
        let body = match read_share(given, declared, room, is_last) {
            Ok(part) if part.is_cut && part.reply.text.len() < SMALLEST_START && !is_first => None,
            Ok(part) => {
                notes.extend(part.reply.notes.iter().map(|note| format!("{}: {note}", excerpt(given))));
                Some(format!("\n{}\n", part.reply.text))
            }
            Err(error) => Some(format!(" Error - {error}")),
        };
        match body {
            Some(body) if (has_room && budget.take(&heading) && budget.take(&body)) || is_first => {
                reply.text += &heading;
                reply.text += &body;
                // Notes count too, since each of many files may have one.
                budget.take_start(&notes.concat());
                reply.notes.extend(notes);
            }
            _ => {
                reply.notes.push(format!(
                    "There was no room for the last {}, from {:?} on. Ask for the rest in another call.",
                    counted(given_paths.len() - index, "path", "paths"),
                    excerpt(given)
                ));
                break;
            }
        }
    }
    reply
}

/// A file that does not fit gets half of the room, so that it does not crowd out those after it.
fn read_share(given: &str, declared: Declared, room: Budget, is_last: bool) -> Result<Part> {
    let located = paths::readable(given)?;
    let mut part = read_part(&located.path, Selection::WHOLE, declared, room)?;
    if part.is_cut && !is_last {
        part = read_part(&located.path, Selection::WHOLE, declared, room.half())?;
    }
    part.reply.notes.extend(located.note());
    Ok(part)
}
