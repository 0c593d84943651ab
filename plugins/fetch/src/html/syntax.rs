//! XHTML is read as HTML, since many pages that claim it are not well-formed. Two of its rules must hold all the same.

use ego_tree::NodeId;
use html5ever::local_name;
use html5ever::tokenizer::{Tag, TagKind, Token, TokenSink, TokenSinkResult};
use html5ever::tree_builder::TreeBuilder;
use scraper::HtmlTreeSink;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Html,
    /// A tag such as `<script/>` closes itself, and a CDATA section is text.
    Xhtml,
}

/// Stands between the tokenizer and the tree builder, which knows only HTML.
pub struct Builder {
    pub html: TreeBuilder<NodeId, HtmlTreeSink>,
    pub syntax: Syntax,
}

impl TokenSink for Builder {
    type Handle = NodeId;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<NodeId> {
        let end_tag = match &token {
            // HTML would take `</br>` for a second break.
            Token::TagToken(tag)
                if self.syntax == Syntax::Xhtml && tag.self_closing && tag.name != local_name!("br") =>
            {
                Tag { kind: TagKind::EndTag, self_closing: false, attrs: Vec::new(), ..tag.clone() }
            }
            _ => return self.html.process_token(token, line),
        };
        // This result would have the tokenizer read what follows as the element's raw text.
        let _ = self.html.process_token(token, line);
        // Within SVG and MathML the element is closed already.
        if self.html.adjusted_current_node_present_but_not_in_html_namespace() {
            return TokenSinkResult::Continue;
        }
        self.html.process_token(Token::TagToken(end_tag), line)
    }

    fn end(&self) {
        self.html.end();
    }

    /// The tokenizer asks this to learn whether a CDATA section is text.
    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.syntax == Syntax::Xhtml || self.html.adjusted_current_node_present_but_not_in_html_namespace()
    }
}
