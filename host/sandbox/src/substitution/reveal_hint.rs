//! Points to `--reveal` when a plugin seems to have failed because it holds only a placeholder.
//!
//! A plugin that checks its token's shape, decodes it or signs with it never sends the placeholder, so there is no
//! request to refuse. Its own words are all that there is to go by.

use crate::call_context::CallContext;
use crate::contract::{Content, Stop};
use crate::denial::Denial;
use crate::fault::Fault;
use crate::grant::Grant;
use crate::operation::Output;
use crate::secrets::Secret;
use regex_automata::meta::Regex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

/// Only the start of a failure's text is read.
const MAX_TEXT: usize = 4 << 10;

static ABOUT_CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    let credential = "(?:token|jwt|credentials?|signature|(?:api|access|secret|private)[ _-]?key)";
    let wrong = "(?:invalid|malformed|incorrect|bad|wrong|(?:decode|parse))";
    let rule = "(?:invalid|malformed|format|not valid|(?:must|should) (?:start|begin))";
    let words = r"[ :](?:(?:a|an|the|[a-z]{3,}) ){0,2}";
    let pattern = format!(r"(?i-u)\b{wrong}{words}{credential}\b|\b{credential}{words}(?:is )?{rule}|\bunauthorized\b");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Advice for each secret that may explain why the call failed. Nothing was refused, so none of it is recorded.
pub(crate) fn reveal_hints(call: &CallContext, ended: Result<&Output, &Fault>) -> Vec<Denial> {
    let needs_no_value = call.resources.has_asked_about_secrets.load(Relaxed);
    if call.secrets.is_empty() || needs_no_value || call.has_sent_placeholder.load(Relaxed) {
        return Vec::new();
    }
    let Some(text) = failure_text(ended) else { return Vec::new() };
    let can_be_revealed = |secret: &&Arc<Secret>| !secret.reveal && secret.oauth().is_none();
    let hidden: Vec<_> = call.secrets.iter().map(|secret| &secret.grant).filter(can_be_revealed).collect();
    let mut suspects: Vec<_> = hidden.iter().filter(|secret| names_variable(&text, &secret.name)).collect();
    // A plugin that has exchanged its secret for another token complains of that one, and needs no value.
    let has_used_placeholder = call.resources.has_sent_placeholder.load(Relaxed);
    if suspects.is_empty() && !has_used_placeholder && ABOUT_CREDENTIALS.is_match(&text) {
        suspects = hidden.iter().collect();
    }
    let mut hints = Vec::new();
    for secret in suspects {
        let action = format!("read the secret {}, and has a placeholder for it", secret.name);
        let caution = "If it checks, decodes or signs with the secret, it needs the value, and could then pass it on.";
        let denial = Denial::new(&call.terms.plugin, &action, Grant::reveal(&secret.name), &call.terms.remedy);
        hints.push(denial.with_caution(caution).reworded(|text| call.worded_for_caller(text)));
    }
    hints
}

fn failure_text(ended: Result<&Output, &Fault>) -> Option<String> {
    let start = |text: &str| text[..text.floor_char_boundary(MAX_TEXT)].to_owned();
    match ended {
        Err(fault @ (Fault::Exit(..) | Fault::Crash(..))) => Some(start(&fault.to_string())),
        Ok(Output::Stopped(Stop::Failed(text) | Stop::Other(text))) => Some(start(text)),
        Ok(Output::Tool(output)) if output.is_error => match output.content.first() {
            Some(Content::Text(text)) => Some(start(text)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether `name` is a whole word of `text`, as it is in its own placeholder.
fn names_variable(text: &str, name: &str) -> bool {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').any(|word| word == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_complaints_about_a_credential_count() {
        for complaint in [
            "Error: Invalid access token",
            "jwt malformed",
            "Invalid API key format",
            "the token must start with xoxb-",
            "could not decode the JWT",
            "401 Unauthorized",
        ] {
            assert!(ABOUT_CREDENTIALS.is_match(complaint), "{complaint}");
        }
        for other in ["SyntaxError: Invalid or unexpected token", "invalid key", "no such file", "too many tokens"] {
            assert!(!ABOUT_CREDENTIALS.is_match(other), "{other}");
        }
    }
}
