//! What Codex needs besides the plain entry, so that it waits for Toolbay and passes variables on to it.
//!
//! Codex begins without any server that takes more than a second to list its tools. An entry can only prevent that with
//! `required = true`, and then Codex itself does not start if the server fails. So a setting for all servers is used.

use super::document::Document;
use crate::config::toml_tables::text_after;
use anyhow::Context;
use serde_json::json;
use toml_edit::{Item, Value};

/// At 0, Codex waits for each server until that server's own timeout.
pub const GRACE_SETTING: &str = "mcp_optional_startup_grace_ms";
/// It also tells `disconnect` that the setting is not the user's own.
const GRACE_COMMENT: &str = " # Added by `toolbay connect`, so that Codex waits for a server's tools.";
const STARTUP_TIMEOUT_SECONDS: u32 = 60;

/// `keys` lead to a local server's entry. Whatever the user has chosen there stays.
pub fn complete_local_entry(document: &mut Document, keys: &[&str; 2], variables: &[String]) -> anyhow::Result<()> {
    let entry = document.get(keys).unwrap_or_default();
    if entry.get("startup_timeout_sec").is_none() && entry.get("startup_timeout_ms").is_none() {
        document.merge(keys, &json!({"startup_timeout_sec": STARTUP_TIMEOUT_SECONDS}))?;
    }
    document.add_to_list(keys, "env_vars", variables)
}

/// Says whether the setting was added. It is not if the user has chosen a value.
pub fn wait_for_servers(document: &mut Document) -> anyhow::Result<bool> {
    let settings = document.toml().context("it is not TOML")?;
    if settings.contains_key(GRACE_SETTING) {
        return Ok(false);
    }
    settings.insert(GRACE_SETTING, Value::from(0).decorated(" ", GRACE_COMMENT).into());
    Ok(true)
}

/// Takes out what `wait_for_servers` added, unless the user has changed it.
pub fn stop_waiting_for_servers(document: &mut Document) -> anyhow::Result<()> {
    let settings = document.toml().context("it is not TOML")?;
    let Some(value) = settings.get_mut(GRACE_SETTING).and_then(Item::as_value_mut) else { return Ok(()) };
    if value.as_integer() == Some(0) && text_after(value.decor()) == GRACE_COMMENT {
        value.decor_mut().clear();
        document.remove(&[], GRACE_SETTING)?;
    }
    Ok(())
}
