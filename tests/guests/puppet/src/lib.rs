//! Runs the steps that a test gives it, across rounds. It uses the contract without the SDK.
//!
//! The tool `run` takes a list of [`Step`]s. The module `listing` says what other tools there are.
//! With the variable `MIRRORS`, every tool returns its arguments as structured output.
#![cfg(target_family = "wasm")]

mod listing;

use exports::toolbay::plugin::tools::{Content, Guest, Output, Stop, Tool};
use serde::Deserialize;
use serde_json::json;
use std::hint::black_box;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use toolbay::plugin::context::{self, Change, Level};
use toolbay::plugin::operations;
use toolbay::plugin::types::{Pause, Question, TaskNeed};
use wasi::keyvalue::{atomics, store};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "
        package test:puppet;
        world puppet {
            include toolbay:plugin/tool-plugin@0.1.0;
            include wasi:keyvalue/imports@0.2.0-draft2;
            import toolbay:plugin/operations@0.1.0;
        }
    ",
    world: "test:puppet/puppet",
    generate_all,
});

/// A test makes another version by replacing these bytes in the built file.
fn version() -> &'static str {
    black_box("puppet version 1")
}

#[derive(Deserialize)]
struct Script {
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    /// Ends the round with a question for each key, or with none. The next round starts at the next step.
    Ask(Vec<String>),
    /// Goes on as a task, which repeats the steps since the last `Ask`.
    BecomeTask,
    Progress,
    /// Sleeps for this many seconds.
    Sleep(f64),
    /// Sleeps until the file exists.
    WaitFor(PathBuf),
    /// Adds a line to the file.
    Append(PathBuf),
    /// Adds one to a stored counter, and says the sum.
    Increment(String),
    /// Says a stored counter, and writes nothing.
    SayCounter(String),
    SayVariable(String),
    SayVersion,
    /// Says those of these operations that the caller is served.
    SayServed(Vec<String>),
    /// Says the client's answer to the question with this key.
    SayAnswer(String),
    /// Logs one message, which is a variable's value this many times.
    Log {
        variable: String,
        times: usize,
    },
    Fail(String),
    /// Fails with a message that quotes the answer to the question with this key.
    FailWithAnswer(String),
    ChangeDocument(String),
    /// Reports a change to this many documents, from `PREFIX0` on.
    ChangeDocuments {
        prefix: String,
        count: usize,
    },
    /// Reports a change to every list, this many times.
    ChangeLists(usize),
}

fn failed(error: impl std::fmt::Debug) -> Stop {
    Stop::Failed(format!("{error:?}"))
}

fn question(key: String) -> Question {
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    let params = json!({"message": key, "requestedSchema": schema});
    Question { key, method: "elicitation/create".into(), params: params.to_string() }
}

fn first_step_of_this_round() -> usize {
    match context::saved_state() {
        Some(state) => usize::from_le_bytes(state.try_into().expect("the state is the index of a step")),
        None => 0,
    }
}

/// Returns what the steps of the last round said.
fn run(script: Script) -> Result<Vec<String>, Stop> {
    let mut said = Vec::new();
    for (index, step) in script.steps.into_iter().enumerate().skip(first_step_of_this_round()) {
        match step {
            Step::Ask(keys) => {
                let questions = keys.into_iter().map(question).collect();
                let state = Some((index + 1).to_le_bytes().to_vec());
                return Err(Stop::NeedsInput(Pause { questions, state }));
            }
            Step::BecomeTask => {
                if !context::in_task() {
                    return Err(Stop::NeedsTask(TaskNeed::Preferred));
                }
            }
            Step::Progress => context::progress(index as f64, None, Some("running")),
            Step::Sleep(seconds) => std::thread::sleep(Duration::from_secs_f64(seconds)),
            Step::WaitFor(path) => {
                while !path.exists() {
                    std::thread::sleep(Duration::from_millis(10));
                }
            }
            Step::Append(path) => {
                let mut file = std::fs::File::options().create(true).append(true).open(path).map_err(failed)?;
                file.write_all(b"line\n").map_err(failed)?;
            }
            Step::Increment(key) => {
                let bucket = store::open("default").map_err(failed)?;
                let sum = atomics::increment(&bucket, &key, 1).map_err(failed)?;
                said.push(sum.to_string());
            }
            Step::SayCounter(key) => {
                let bucket = store::open("default").map_err(failed)?;
                let digits = bucket.get(&key).map_err(failed)?.unwrap_or(b"0".into());
                said.push(String::from_utf8(digits).map_err(failed)?);
            }
            Step::SayVariable(variable) => said.push(std::env::var(variable).map_err(failed)?),
            Step::SayServed(names) => {
                let answers = operations::are_served(&names);
                said.extend(names.into_iter().zip(answers).filter(|(_, is_served)| *is_served).map(|(name, _)| name));
            }
            Step::SayVersion => said.push(version().into()),
            Step::SayAnswer(key) => said.push(context::answer(&key).unwrap_or("unanswered".into())),
            Step::Log { variable, times } => {
                let value = std::env::var(variable).map_err(failed)?;
                context::log(Level::Error, &value.repeat(times));
            }
            Step::Fail(message) => return Err(Stop::Failed(message)),
            Step::FailWithAnswer(key) => {
                return Err(Stop::Failed(format!("no such person: {}", context::answer(&key).unwrap_or_default())));
            }
            Step::ChangeDocument(uri) => context::changed(&Change::Document(uri)),
            Step::ChangeDocuments { prefix, count } => {
                for number in 0..count {
                    context::changed(&Change::Document(format!("{prefix}{number}")));
                }
            }
            Step::ChangeLists(times) => {
                for _ in 0..times {
                    context::changed(&Change::Tools);
                    context::changed(&Change::Prompts);
                    context::changed(&Change::Resources);
                }
            }
        }
    }
    Ok(said)
}

struct Puppet;

impl Guest for Puppet {
    fn list_tools() -> Result<Vec<Tool>, String> {
        listing::tools()
    }

    fn call_tool(name: String, arguments: String) -> Result<Output, Stop> {
        if std::env::var("MIRRORS").is_ok() {
            return Ok(Output { content: Vec::new(), structured: Some(arguments), is_error: false, extra: None });
        }
        let said = if name == "run" || listing::marks().contains_key(&name) {
            let script = serde_json::from_str(&arguments).map_err(|error| Stop::InvalidArguments(error.to_string()))?;
            run(script)?
        } else {
            vec![format!("{name} ran")]
        };
        let content = said.into_iter().map(Content::Text).collect();
        Ok(Output { content, structured: None, is_error: false, extra: None })
    }
}

export!(Puppet);
