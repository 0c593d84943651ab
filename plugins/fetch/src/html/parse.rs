//! Parses HTML as a browser does, within bounds on time and memory.

use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};
use html5ever::{ParseOpts, parse_document};
use scraper::{Html, HtmlTreeSink};
use std::cell::Cell;

/// The bounds are checked after each piece of this size.
const PIECE_BYTES: usize = 1024;
/// A tree of this size fits in a call's default memory.
const MAX_NODES: usize = 900_000;
/// For each tag the parser may search all the open elements, so its work is the product of the two.
/// An ordinary page of 10 MiB needs about a fifth of this.
const MAX_SEARCH_STEPS: u64 = 50_000_000;

/// The error says why the page is refused.
pub fn within_bounds(source: &str) -> Result<Html, String> {
    // Without scripting, what a `noscript` holds is parsed as markup.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let options = ParseOpts { tree_builder, ..ParseOpts::default() };
    let mut parser = parse_document(HtmlTreeSink::new(Html::new_document()), options);
    let mut search_steps = 0;
    let mut rest = source;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        rest = after;
        parser.process(piece.into());

        let builder = &parser.tokenizer.sink;
        let open_elements = OpenElements::default();
        builder.trace_handles(&open_elements);
        let tags = piece.bytes().filter(|byte| *byte == b'<').count() as u64;
        search_steps += tags * open_elements.count.get();
        if search_steps > MAX_SEARCH_STEPS {
            return Err("its elements are nested too deeply".into());
        }
        if builder.sink.0.borrow().tree.values().len() > MAX_NODES {
            return Err(format!("it has more than {MAX_NODES} elements and runs of text"));
        }
    }
    Ok(parser.finish())
}

/// Counts the elements that the parser still holds.
#[derive(Default)]
struct OpenElements {
    count: Cell<u64>,
}

impl Tracer for OpenElements {
    type Handle = ego_tree::NodeId;

    fn trace_handle(&self, _element: &Self::Handle) {
        self.count.set(self.count.get() + 1);
    }
}
