//! Finds files and folders by a glob of their path.

use super::pattern::Fit;
use super::skipped::{Sample, Skipped};
use super::walker::{Scope, Walker};
use crate::disk::names;
use crate::page::Page;
use crate::reply::Reply;
use std::ops::ControlFlow;
use toolbay_sdk::Result;

pub fn search(scope: &Scope, mut page: Page) -> Result<Reply> {
    let widened = Scope { wanted: scope.wanted.clone().with_near_matches(), ..scope.clone() };
    // A pattern that goes everywhere finds the near matches on its way. Any other needs a second, wider walk.
    let goes_everywhere = scope.wanted.begins_at_any_depth();
    let (mut near, mut skipped) = find(if goes_everywhere { &widened } else { scope }, &mut page)?;
    if page.has_had_items() {
        return Ok(page.finish("matches", None).with_notes(skipped.notes()));
    }
    let mut searched = format!("The search was in {}.", scope.start.display());
    if !goes_everywhere {
        (near, skipped) = find(&widened, &mut page)?;
        searched += " A pattern matches whole paths from there; begin it with **/ to match at any depth.";
    }
    let near = near.note(
        "These nearly match (deeper down, in another case, or with a longer name)",
        "A pattern such as **/*word* finds a part of a name anywhere.",
    );
    Ok(Reply::new("No matches found".to_owned()).with_notes([searched]).with_notes(near).with_notes(skipped.notes()))
}

/// Adds the matches to the page, and returns the near matches and what was skipped.
fn find(scope: &Scope, page: &mut Page) -> Result<(Sample, Skipped)> {
    let mut near = Sample::default();
    let mut walker = Walker::new(scope)?;
    walker.visit_matches(|found| {
        if found.entry.fit == Fit::Near {
            near.add(found.relative_path());
        } else if !page.passes_over_next() {
            page.add(&[&names::for_listing(&found.path()), "\n"].concat());
        }
        if page.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok((near, walker.skipped))
}
