//! Puts the outcome of a call on its record.

use super::outcome::Outcome;
use crate::observe::{Record, Verdict};
use toolbay_protocol::{Client, Error, Reply};

pub(super) fn put_on_record(record: &Record, outcome: &Outcome, client: &Client) {
    match outcome {
        Outcome::Replied(reply) => record_reply(record, reply, client),
        Outcome::Refused(error) => record_refusal(record, error, client),
        Outcome::Paused(_) => record.finish(Verdict::Asked, None),
        Outcome::Cancelled => record.finish(Verdict::Cancelled, None),
        // A task reports its own end, and may outlast the process.
        Outcome::Detached(_) => {
            record.note_started();
        }
    }
}

fn record_reply(record: &Record, reply: &Reply, client: &Client) {
    note_error_code(record, reply, client);
    match reply {
        Reply::Tool(result) if result["isError"] == true => {
            let mut blocks = result["content"].as_array().into_iter().flatten();
            record.finish(Verdict::Error, blocks.find_map(|block| block["text"].as_str()));
        }
        Reply::ToolFailed(message) | Reply::Error(Error { message, .. }) => {
            record.finish(Verdict::Failed, Some(message))
        }
        Reply::BadToolArguments(message) => record.finish(Verdict::Invalid, Some(message)),
        Reply::NoSuchResource(_) => record.finish(Verdict::Invalid, Some("unknown resource")),
        _ => record.finish(Verdict::Ok, None),
    }
}

pub(super) fn record_refusal(record: &Record, error: &Error, client: &Client) {
    note_error_code(record, &Reply::Error(error.clone()), client);
    let verdict = match error.code {
        code if Error::STATUSES.contains(&code) => Verdict::Refused,
        Error::INTERNAL => Verdict::Failed,
        _ => Verdict::Invalid,
    };
    // Only an error about the request can repeat any of it.
    if verdict != Verdict::Invalid {
        record.stopped_by_host(&error.message);
    }
    record.finish(verdict, Some(&error.message));
}

fn note_error_code(record: &Record, reply: &Reply, client: &Client) {
    if let Some(code) = reply.error_code(client) {
        record.note_error_code(code);
    }
}
