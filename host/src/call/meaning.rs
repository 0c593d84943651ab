//! Reads what a plugin returned from one round. Nothing here waits, or changes the call.

use super::output::{self, with_denials};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use toolbay_protocol::question::Question;
use toolbay_protocol::request::Target;
use toolbay_protocol::{Error, Reply, json};
use toolbay_sandbox::Output;
use toolbay_sandbox::contract::{Pause, Stop, TaskNeed};

const MAX_QUESTIONS: usize = 16;
const MAX_KEY: usize = 256;
/// The plugin's state travels in `requestState`.
const MAX_STATE: usize = 2 << 20;
/// Questions stay in memory as trees of values, which cost far more than their text.
const MAX_QUESTION_VALUES: usize = 50_000;

/// An error that is longer than these bytes is repeating its input, and some clients would not show it at all.
const MAX_FAILURE: usize = 40_000;
const MAX_ARGUMENT_ERROR: usize = 2_000;

pub(super) enum Meaning {
    Replied(Reply),
    /// The plugin has said why it failed.
    Failed(String),
    /// It broke the contract. The text continues a sentence that begins with its name.
    Misbehaved(String),
    Asks(Questions),
    WantsTask(TaskNeed),
}

/// One round's questions, each under the plugin's key for it.
pub(super) struct Questions {
    pub list: Vec<(String, Question)>,
    /// Roughly the memory that they take.
    pub size: usize,
    /// The state that the plugin wants back, in Base64.
    pub state: Option<String>,
}

pub(super) fn read(output: Output, plugin: &str, target: &Target, denials: &[String]) -> Meaning {
    let invalid = |why: String| Meaning::Replied(Reply::Error(Error::invalid_params(with_denials(why, denials))));
    match output {
        Output::Stopped(Stop::NeedsInput(pause)) => match check_questions(pause, plugin, target) {
            Ok(questions) => Meaning::Asks(questions),
            Err(why) => Meaning::Failed(format!("{plugin} asked a bad question: {why}")),
        },
        Output::Stopped(Stop::NeedsTask(need)) => Meaning::WantsTask(need),
        Output::Stopped(Stop::Failed(message)) => Meaning::Failed(shortened(message, MAX_FAILURE)),
        Output::Stopped(Stop::InvalidArguments(why)) => match target {
            Target::Tool(name) => {
                let why = shortened(why, MAX_ARGUMENT_ERROR);
                let message = with_denials(format!("invalid arguments for {name}: {why}"), denials);
                Meaning::Replied(Reply::BadToolArguments(message))
            }
            _ => invalid(shortened(why, MAX_ARGUMENT_ERROR)),
        },
        Output::Stopped(Stop::NotFound) => match target {
            Target::Resource(uri) if denials.is_empty() => Meaning::Replied(Reply::NoSuchResource(uri.clone())),
            Target::Completion { .. } => Meaning::Replied(Reply::Completion(Vec::new())),
            _ => invalid(format!("{plugin} did not find it")),
        },
        finished => match output::reply(finished, denials) {
            Ok(reply) => Meaning::Replied(reply),
            Err(why) => Meaning::Misbehaved(format!("returned a bad result: {why}")),
        },
    }
}

/// Keeps both ends, since an error gives its cause either before or after what it quotes.
fn shortened(error: String, limit: usize) -> String {
    if error.len() <= limit {
        return error;
    }
    let start = &error[..error.floor_char_boundary(MAX_ARGUMENT_ERROR / 2)];
    let end = &error[error.ceil_char_boundary(error.len() - MAX_ARGUMENT_ERROR / 2)..];
    format!("{start} [{} bytes of this error are left out] {end}", error.len() - start.len() - end.len())
}

fn check_questions(pause: Pause, plugin: &str, target: &Target) -> Result<Questions, String> {
    if matches!(target, Target::Completion { .. }) {
        return Err("a completion cannot ask anything".into());
    }
    let has_large_state = pause.state.as_ref().is_some_and(|state| state.len() > MAX_STATE);
    let has_long_key = pause.questions.iter().any(|asked| asked.key.len() > MAX_KEY);
    if has_large_state || has_long_key || pause.questions.len() > MAX_QUESTIONS {
        return Err(format!("the limits are {MAX_QUESTIONS} questions, keys of {MAX_KEY} bytes and 2 MiB of state"));
    }
    let mut list: Vec<(String, Question)> = Vec::new();
    let mut text_size = 0;
    let mut values = 0;
    for asked in pause.questions {
        if list.iter().any(|(key, _)| *key == asked.key) {
            return Err(format!("two questions have the key {:?}", asked.key));
        }
        let parsed = json::parse_counting(asked.params.as_bytes(), MAX_QUESTION_VALUES - values);
        let (params, count) = parsed.map_err(|error| format!("`params` is not valid JSON: {error}"))?;
        text_size += asked.params.len();
        values += count;
        list.push((asked.key, Question::new(plugin, &asked.method, params)?));
    }
    let state = pause.state.map(|state| BASE64_STANDARD.encode(state));
    Ok(Questions { list, size: text_size + values * size_of::<Value>(), state })
}
