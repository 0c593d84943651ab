//! The format of one line.

use crate::observe::facts::Facts;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::{Duration, SystemTime};
use toolbay_sandbox::Subject;

/// How every line begins.
const START: &[u8] = br#"{"time":""#;
const TENANT_KEY: &[u8] = br#""tenant":"#;
/// Whatever reads the log back holds no more than this of one line. Toolbay writes far shorter ones.
pub const MAX_LINE: u64 = 4 << 20;

/// `time` must stay first, and no text of a client's may come before `tenant`.
#[derive(Serialize)]
struct Line<'a> {
    time: String,
    id: String,
    ms: f64,
    tenant: &'a str,
    subject: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    credential: Option<&'a str>,
    method: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<&'a str>,
    plugin: Option<&'a str>,
    digest: Option<&'a str>,
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    denials: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Value>,
}

/// The text ends with its line break.
pub(super) fn encode(facts: &Facts, start: SystemTime, elapsed: Duration) -> Vec<u8> {
    let line = Line {
        time: format!("{:.3}", jiff::Timestamp::try_from(start).unwrap_or_default()),
        id: facts.id.to_string(),
        ms: elapsed.as_micros() as f64 / 1000.0,
        tenant: &facts.principal.tenant,
        subject: facts.principal.subject.as_ref().map(Subject::name),
        credential: facts.principal.subject.as_ref().map(|subject| subject.kind().name()),
        method: facts.method,
        name: &facts.name,
        operation: facts.operation.as_deref(),
        plugin: facts.plugin.as_deref(),
        digest: facts.digest.as_deref(),
        outcome: facts.outcome(),
        cause: facts.cause.as_deref(),
        denials: &facts.denials,
        arguments: facts.arguments.as_ref(),
    };
    let mut text = Vec::with_capacity(512);
    serde_json::to_writer(&mut text, &line).expect("it is JSON");
    text.push(b'\n');
    text
}

/// It parses nothing after the tenant, since a rotation asks this of millions of lines.
pub fn tenant_of(line: &[u8]) -> Option<String> {
    let key = line.windows(TENANT_KEY.len()).position(|window| window == TENANT_KEY)?;
    let value = &line[key + TENANT_KEY.len()..];
    String::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()
}

/// Whether this text, which has no line break, is only the first part of an audit line.
pub fn is_torn(text: &[u8]) -> bool {
    // After a power cut, a file system may fill what it lost with zeros.
    let written = text.split(|byte| *byte == 0).next().unwrap_or_default();
    let begins_like_a_line = written.starts_with(START) || START.starts_with(written);
    begins_like_a_line && serde_json::from_slice::<serde::de::IgnoredAny>(text).is_err()
}

/// The length of the whole lines that `text` begins with.
pub fn length_of_whole_lines(text: &[u8]) -> usize {
    text.iter().rposition(|byte| *byte == b'\n').map_or(0, |last_break| last_break + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tenant_is_the_lines_own_whatever_follows_it() {
        let line = br#"{"time":"t","tenant":"a \"b\"","arguments":{"tenant":"other"}}"#;
        assert_eq!(tenant_of(line).as_deref(), Some("a \"b\""));
        assert_eq!(tenant_of(b"{}"), None);
        assert_eq!(tenant_of(br#"{"time":"t","tenant":"cut sho"#), None);
    }

    #[test]
    fn only_the_first_part_of_an_audit_line_is_torn() {
        let line = br#"{"time":"t","tenant":"a"}"#;
        for length in 1..line.len() {
            assert!(is_torn(&line[..length]), "at {length}");
        }
        assert!(is_torn(b"{\"ti\0\0\0"));
        assert!(!is_torn(line));
        assert!(!is_torn(b"a note of the operator's"));
    }
}
