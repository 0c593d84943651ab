//! The tool and the prompt of `mcp-server-fetch`.

mod body;
mod cookies;
mod download;
mod html;
mod status;
mod text;

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin(needs(network = ["*"]))]
mod fetch {
    use crate::body::{self, Body, Form};
    use crate::download::{self, Asker};
    use crate::html::Navigation;
    use documents::Enough;
    use result_budget::{Budget, excerpt};
    use toolbay_sdk::{Content, Message, Result};

    /// Fetch a URL. A web page comes back as Markdown, a PDF, .docx or .xlsx file as text, and a small image as an
    /// image. Long text comes in parts. JavaScript is not run.
    #[tool(read_only, destructive = false, idempotent, open_world)]
    fn fetch(
        /// An https or http URL.
        url: &str,
        /// The most characters to return.
        #[arg(default = 20_000)]
        #[schemars(range(min = 1, max = 999_999))]
        max_length: usize,
        /// The character to start at, to go on from an earlier part.
        #[arg(default = 0)]
        start_index: usize,
        /// Return HTML as it is.
        #[arg(default = false)]
        raw: bool,
        /// Keep a page's menus and tables of contents.
        #[arg(default = false)]
        include_navigation: bool,
    ) -> Result<Content> {
        let budget = Budget::for_result()?;
        let navigation = if include_navigation { Navigation::Include } else { Navigation::LeaveOut };
        let form = if raw { Form::Source } else { Form::Markdown(navigation) };
        let enough = Enough::Characters(start_index.saturating_add(max_length.min(budget.bytes_left())));
        Ok(match body::read(download::get(url, Asker::Model)?, form, enough)? {
            Body::Image(image) => image,
            Body::Text { preface, text } => {
                let heading = format!("{preface}Contents of {}:\n", excerpt(url));
                Content::text(text.part(&heading, start_index, max_length, budget))
            }
        })
    }

    /// Put a web page into the conversation, as Markdown.
    #[prompt(name = "fetch")]
    fn fetch_for_the_user(
        /// An https or http URL.
        url: &str,
    ) -> Result<Message> {
        let response = download::get(url, Asker::Person)?;
        Ok(match body::read(response, Form::Markdown(Navigation::LeaveOut), Enough::Everything)? {
            Body::Image(image) => Message::user(image),
            Body::Text { preface, text } => Message::user(preface + &text.whole()),
        })
    }
}
