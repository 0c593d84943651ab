//! Two tools that send any request to the granted hosts: one that reads, and one that changes.

mod arguments;
mod body;
mod head;
mod hosts;
mod overrides;

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin]
mod http {
    use crate::arguments::{Fields, FileArgument};
    use crate::body::BodyArguments;
    use crate::{head, hosts, overrides};
    use toolbay_sdk::{JsonText, Output, Result};
    use web_api::Request;
    use web_api::answer::Narrowing;

    const READ: &str = "Send an HTTP request that only reads. JSON comes back compact, and a long answer in parts.";
    const CHANGE: &str = "Send an HTTP request that may change something, with at most one of json, text, form, \
                          multipart and file as its body.";

    #[toolbay_sdk::data]
    #[serde(rename_all = "UPPERCASE")]
    enum ReadingMethod {
        Get,
        Head,
        Options,
    }

    #[tool(read_only, destructive = false, idempotent, open_world, extra = hosts::describe(READ))]
    #[expect(clippy::too_many_arguments, reason = "each is an argument of the tool")]
    fn read(
        /// An https or http URL.
        url: &str,
        /// The default is GET.
        method: Option<ReadingMethod>,
        /// Parameters to add to the URL. A list repeats its key.
        query: Option<Fields>,
        /// Headers to send, by name.
        headers: Option<Fields>,
        /// A jq filter to narrow the JSON answer.
        answer_jq: Option<String>,
        /// Where a cut answer goes on.
        answer_offset: Option<usize>,
        /// Save the whole answer as a new file.
        #[arg(default = false)]
        answer_save: bool,
        /// Show every header of the answer.
        #[arg(default = false)]
        answer_headers: bool,
    ) -> Result<Output> {
        let method = match method {
            None | Some(ReadingMethod::Get) => "GET",
            Some(ReadingMethod::Head) => "HEAD",
            Some(ReadingMethod::Options) => "OPTIONS",
        };
        let mut narrowing = Narrowing::new(method, answer_jq.as_deref(), answer_offset)?;
        if answer_save {
            narrowing = narrowing.with_saving()?;
        }
        let request = head::request(method, url, query.as_ref(), headers.as_ref())?;
        overrides::refuse(&request)?;
        // Headers are all that the other two methods ask for.
        send(request, narrowing, answer_headers || method != "GET")
    }

    #[tool(read_only = false, destructive, idempotent = false, open_world, extra = hosts::describe(CHANGE))]
    #[expect(clippy::too_many_arguments, reason = "each is an argument of the tool")]
    fn change(
        /// Such as POST, PUT, PATCH or DELETE.
        method: &str,
        /// An https or http URL.
        url: &str,
        /// Parameters to add to the URL. A list repeats its key.
        query: Option<Fields>,
        /// Headers to send, by name.
        headers: Option<Fields>,
        /// A body of JSON.
        json: Option<JsonText>,
        /// A body of text. Name its Content-Type in headers.
        text: Option<String>,
        /// The fields of a URL-encoded form.
        form: Option<Fields>,
        /// The fields of a multipart form. A field may be a file, written as the argument `file` is.
        multipart: Option<Fields>,
        /// A file as the whole body. Give one of path, text and base64.
        file: Option<FileArgument>,
        /// A jq filter to narrow the JSON answer.
        answer_jq: Option<String>,
        /// Show every header of the answer.
        #[arg(default = false)]
        answer_headers: bool,
    ) -> Result<Output> {
        // Whatever the method is, a header may have made a change of it, so its answer is treated as that of one.
        let narrowing = Narrowing::new("POST", answer_jq.as_deref(), None)?;
        let mut request = head::request(method, url, query.as_ref(), headers.as_ref())?;
        BodyArguments { json, text, form, multipart, file }.put_in(&mut request)?;
        send(request, narrowing, answer_headers)
    }

    fn send(request: Request, mut narrowing: Narrowing, shows_all_headers: bool) -> Result<Output> {
        if shows_all_headers {
            narrowing = narrowing.with_all_headers();
        }
        let mut answer = request.send()?;
        answer.notes.extend(hosts::how_to_sign_in(&answer.response));
        Ok(answer.present(&narrowing))
    }
}
