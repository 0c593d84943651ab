//! Hands the server's notifications to the host.

use crate::bindings::context::{self, Change, Level};
use crate::message::Fields;

/// `request` is the id of the call in progress, which is also its progress token.
pub fn pass_on(method: &str, mut params: Fields, request: u64) {
    match method {
        "notifications/progress" if params.take("progressToken") == Some(request) => {
            let message: Option<String> = params.take("message");
            context::progress(params.take("progress").unwrap_or_default(), params.take("total"), message.as_deref());
        }
        "notifications/message" => log(params),
        "notifications/resources/updated" => {
            if let Some(uri) = params.take("uri") {
                context::changed(&Change::Document(uri));
            }
        }
        _ => {}
    }
}

pub fn changed_list(method: &str) -> Option<Change> {
    match method {
        "notifications/tools/list_changed" => Some(Change::Tools),
        "notifications/prompts/list_changed" => Some(Change::Prompts),
        "notifications/resources/list_changed" => Some(Change::Resources),
        _ => None,
    }
}

fn log(mut params: Fields) {
    let level = match params.take::<String>("level").as_deref() {
        Some("debug") => Level::Debug,
        Some("notice") => Level::Notice,
        Some("warning") => Level::Warning,
        Some("error") => Level::Error,
        Some("critical") => Level::Critical,
        Some("alert") => Level::Alert,
        Some("emergency") => Level::Emergency,
        _ => Level::Info,
    };
    let data = params.take_json("data").unwrap_or_default();
    let text: Option<String> = serde_json::from_str(&data).ok();
    context::log(level, &text.unwrap_or(data));
}
