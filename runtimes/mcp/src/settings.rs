//! What the plugin's file and the operator's config say.

use mcp_client::bindings::attachments;
use serde::Deserialize;
use std::time::Duration;
use url::Url;

const ATTACHMENT: &str = "server";
const LIST_AGE_VARIABLE: &str = "RECHECK_SECONDS";
const DEFAULT_LIST_AGE: Duration = Duration::from_secs(60);

pub struct Settings {
    pub url: Url,
    /// A call first reads the tools again if their list is this old.
    pub max_list_age: Duration,
}

#[derive(Deserialize)]
struct Attachment {
    url: String,
}

/// The bare runtime has no server, and offers nothing.
pub fn has_server() -> bool {
    attachments::size(ATTACHMENT).is_some()
}

impl Settings {
    pub fn read() -> Result<Self, String> {
        let size = attachments::size(ATTACHMENT).ok_or("it has no server; add one with `toolbay add mcp:URL`")?;
        let json = attachments::read(ATTACHMENT, 0, size.try_into().unwrap_or(u32::MAX));
        let damaged = |cause: String| format!("its attachment `{ATTACHMENT}` has no valid URL: {cause}");
        let attachment: Attachment = serde_json::from_slice(&json).map_err(|error| damaged(error.to_string()))?;
        let url = Url::parse(&attachment.url).map_err(|error| damaged(error.to_string()))?;
        Ok(Self { url, max_list_age: max_list_age()? })
    }
}

fn max_list_age() -> Result<Duration, String> {
    let Ok(text) = std::env::var(LIST_AGE_VARIABLE) else { return Ok(DEFAULT_LIST_AGE) };
    match text.trim().parse() {
        Ok(seconds) => Ok(Duration::from_secs(seconds)),
        Err(_) => Err(format!("env.{LIST_AGE_VARIABLE} must be a whole number of seconds, and is {text:?}")),
    }
}
