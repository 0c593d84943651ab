//! Parses HTML as a browser does, within bounds on time and memory.

use super::element::{filled_attribute, name};
use super::syntax::{Builder, Syntax};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Tokenizer, TokenizerOpts};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeBuilderOpts, TreeSink};
use scraper::{Html, HtmlTreeSink};
use std::cell::Cell;

/// The bounds are checked after each piece of this size.
const PIECE_BYTES: usize = 1024;
/// A tree of this size fits in a call's default memory.
const MAX_NODES: usize = 900_000;
/// For each tag the parser may search all the open elements, so its work is the product of the two.
/// An ordinary page of 10 MiB needs about a fifth of this.
const MAX_SEARCH_STEPS: u64 = 50_000_000;
/// How many levels of frames with a `srcdoc` are read. Each level parses the text of those within it again.
const MAX_FRAME_DEPTH: usize = 4;

/// A frame whose page is in its `srcdoc` gets that page as its last child. The error says why the page is refused.
pub fn within_bounds(source: &str, syntax: Syntax) -> Result<Html, String> {
    Work::default().parse_with_frames(source, syntax, 0)
}

/// What a page and its frames have cost so far.
#[derive(Default)]
struct Work {
    search_steps: u64,
    nodes: usize,
}

impl Work {
    fn parse_with_frames(&mut self, source: &str, syntax: Syntax, depth: usize) -> Result<Html, String> {
        if depth > MAX_FRAME_DEPTH {
            return Err("its frames are nested too deeply".into());
        }
        let mut page = self.parse(source, syntax)?;
        let mut framed_pages = Vec::new();
        for frame in page.tree.nodes().filter(|node| name(*node) == "iframe") {
            if let Some(framed_source) = filled_attribute(frame, "srcdoc") {
                framed_pages.push((frame.id(), self.parse_with_frames(framed_source, Syntax::Html, depth + 1)?));
            }
        }
        for (frame, mut framed_page) in framed_pages {
            remove_head(&mut framed_page);
            page.tree.get_mut(frame).expect("it is a node of this tree").append_subtree(framed_page.tree);
        }
        Ok(page)
    }

    fn parse(&mut self, source: &str, syntax: Syntax) -> Result<Html, String> {
        // Without scripting, what a `noscript` holds is parsed as markup.
        let options = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
        let html = TreeBuilder::new(HtmlTreeSink::new(Html::new_document()), options);
        let tokenizer = Tokenizer::new(Builder { html, syntax }, TokenizerOpts::default());
        let input = BufferQueue::default();
        let nodes_before = self.nodes;
        let mut rest = source;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            rest = after;
            input.push_back(piece.into());
            // The tokenizer pauses at each script, so that a browser can run it.
            while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}

            let builder = &tokenizer.sink.html;
            let open_elements = OpenElements::default();
            builder.trace_handles(&open_elements);
            let tags = piece.bytes().filter(|byte| *byte == b'<').count() as u64;
            self.search_steps += tags * open_elements.count.get();
            if self.search_steps > MAX_SEARCH_STEPS {
                return Err("its elements are nested too deeply".into());
            }
            self.nodes = nodes_before + builder.sink.0.borrow().tree.values().len();
            if self.nodes > MAX_NODES {
                return Err(format!("it has more than {MAX_NODES} elements and runs of text"));
            }
        }
        tokenizer.end();
        let page = tokenizer.sink.html.sink.finish();
        // The parser adds `html`, `head` and `body` at the end, where the source has none.
        self.nodes = nodes_before + page.tree.values().len();
        Ok(page)
    }
}

/// A frame's title and base are not those of the page around it.
fn remove_head(page: &mut Html) {
    let head = page.tree.nodes().find(|node| name(*node) == "head").map(|head| head.id());
    if let Some(mut head) = head.and_then(|head| page.tree.get_mut(head)) {
        head.detach();
    }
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
