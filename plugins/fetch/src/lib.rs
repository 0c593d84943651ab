//! The tool and the prompt of `mcp-server-fetch`.

mod download;
mod page;
mod table;

#[toolbay_sdk::plugin(needs(network = ["*"]))]
mod fetch {
    use crate::download::{self, Asker};
    use crate::page::{self, Page};
    use toolbay_sdk::Result;

    /// Fetch a URL. A web page comes back as Markdown, and a long one in parts.
    #[tool(read_only, destructive = false, idempotent, open_world)]
    fn fetch(
        /// An https or http URL.
        url: &str,
        /// The most characters to return.
        #[arg(default = 5000)]
        #[schemars(range(min = 1, max = 999_999))]
        max_length: usize,
        /// The character to start at, to go on from an earlier part.
        #[arg(default = 0)]
        start_index: usize,
        /// Return HTML as it is.
        #[arg(default = false)]
        raw: bool,
    ) -> Result<String> {
        let Page { notice, text } = page::read(&download::get(url, Asker::Model)?, raw)?;
        Ok(format!("{notice}Contents of {url}:\n{}", page::window(&text, start_index, max_length)))
    }

    /// Put a web page into the conversation, as Markdown.
    #[prompt(name = "fetch")]
    fn fetch_for_the_user(
        /// An https or http URL.
        url: &str,
    ) -> Result<String> {
        let Page { notice, text } = page::read(&download::get(url, Asker::Person)?, false)?;
        Ok(notice + &text)
    }
}
