//! One call across its rounds. Each round is a new instance, which gets the answers so far.

use super::caller::{Audience, Origin, Round};
use super::output;
use crate::catalog::{Entrant, Pass, Ready, Tool, json};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_protocol::question::{Question, Topic};
use toolbay_protocol::request::Target;
use toolbay_protocol::{Error, Object, Reply};
use toolbay_sandbox::contract::{Pause, Stop, TaskNeed};
use toolbay_sandbox::{Denial, Operation, Output, Spent};

const MAX_ROUNDS: u32 = 16;
const MAX_QUESTIONS: usize = 16;
const MAX_KEY: usize = 256;
/// For the answers, and for the plugin's state. Both travel in `requestState`.
const MAX_KEPT: usize = 2 << 20;

pub struct Job {
    pub ready: Arc<Ready>,
    pub operation: Operation,
    tool: Option<Arc<Tool>>,
    target: Target,
    pub origin: Arc<Origin>,
    pub history: Arc<History>,
}

/// What the earlier rounds of a call left.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// Made when it is first needed.
    #[serde(with = "once")]
    pub call_id: std::sync::OnceLock<String>,
    pub rounds: u32,
    pub in_task: bool,
    /// Each as JSON text.
    pub answers: BTreeMap<String, String>,
    /// In Base64.
    pub state: Option<String>,
    asked: BTreeMap<String, Topic>,
}

mod once {
    use serde::{Deserialize, Deserializer, Serializer};
    use std::sync::OnceLock;

    pub fn serialize<S: Serializer>(id: &OnceLock<String>, target: S) -> Result<S::Ok, S::Error> {
        target.serialize_str(id.get_or_init(crate::random_id))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<OnceLock<String>, D::Error> {
        String::deserialize(source).map(OnceLock::from)
    }
}

/// What a round still has when it has ended.
pub struct Held {
    pub spent: Option<Spent>,
    _pass: Arc<Pass>,
}

pub enum Step {
    Done(Reply),
    Ask(Vec<(String, Question)>),
    BecomeTask(TaskNeed),
}

impl Job {
    pub fn new(
        ready: Arc<Ready>,
        operation: Operation,
        tool: Option<Arc<Tool>>,
        target: Target,
        origin: Arc<Origin>,
    ) -> Self {
        Self { ready, operation, tool, target, origin, history: Arc::default() }
    }

    pub fn is_tool(&self) -> bool {
        self.tool.is_some()
    }

    pub fn resume(&mut self, history: History, answers: Object) -> Result<(), Error> {
        self.history = Arc::new(history);
        self.take_answers(answers)
    }

    /// Keeps the answers to the last round's questions, and ignores any others.
    pub fn take_answers(&mut self, mut answers: Object) -> Result<(), Error> {
        answers.retain(|key, _| self.history.asked.contains_key(key));
        answers.iter_mut().try_for_each(|(key, answer)| self.history.asked[key].check_answer(key, answer))?;
        self.keep(answers)
    }

    /// Keeps the well-formed answers that came without the state that says what was asked.
    pub fn take_early_answers(&mut self, mut answers: Object) -> Result<(), Error> {
        let settings = &self.origin.plugin.settings;
        answers.retain(|key, answer| {
            Topic::ALL.into_iter().any(|topic| settings.may_ask(topic) && topic.check_answer(key, answer).is_ok())
        });
        self.keep(answers)
    }

    fn keep(&mut self, answers: Object) -> Result<(), Error> {
        let kept = &mut Arc::make_mut(&mut self.history).answers;
        kept.extend(answers.into_iter().map(|(key, answer)| (key, answer.to_string())));
        if kept.iter().map(|(key, answer)| key.len() + answer.len()).sum::<usize>() > MAX_KEPT {
            return Err(Error::invalid_params("the answers of one call are larger than 2 MiB together"));
        }
        Ok(())
    }

    /// A failure that the model should read, where the request is one that has such a result.
    pub fn failed(&self, message: String) -> Reply {
        if self.is_tool() { Reply::ToolFailed(message) } else { Reply::Error(Error::internal(message)) }
    }

    /// Runs one round.
    pub async fn run(&mut self, audience: Audience) -> Result<(Step, Held), Error> {
        let plugin = self.origin.plugin.clone();
        let timeout = if self.history.in_task { plugin.settings.task_timeout } else { plugin.settings.timeout };
        let shares_host = matches!(&audience, Audience::Client { outlet, .. } if outlet.is_shared());
        let is_task = matches!(audience, Audience::Task(_));
        let entrant = Entrant { patience: timeout, is_long: self.history.in_task, is_accepted: is_task, shares_host };
        let pass = Arc::new(plugin.enter(entrant).await?);
        let round = Arc::new(Round::new(self.origin.clone(), self.history.clone(), audience, pass.clone()));
        let outcome = self.ready.binding.call(self.operation.clone(), round, timeout).await;

        let denials: Vec<_> = outcome.denials.iter().map(ToString::to_string).collect();
        let held = Held { spent: outcome.spent, _pass: pass };
        self.origin.record.as_ref().inspect(|record| record.denied(&denials));
        let with_denials =
            |message: String| denials.iter().fold(message, |message, denial| format!("{message}\n\n{denial}"));
        let blame = |what: String| {
            tracing::warn!(plugin = plugin.name, cause = what, "call failed");
            with_denials(format!("{} {what}", plugin.name))
        };
        let reply = match outcome.output {
            // A task that never produced a result has failed, and has not completed with an error.
            Err(fault) if is_task => Reply::Error(Error::internal(blame(fault.to_string()))),
            Err(fault) => self.failed(blame(fault.to_string())),
            Ok(Output::Stopped(Stop::NeedsInput(pause))) => match self.pause(pause) {
                Ok(questions) => {
                    questions.iter().try_for_each(|(_, question)| question.check_client(&self.origin.client))?;
                    return Ok((Step::Ask(questions), held));
                }
                Err(message) => self.failed(with_denials(message)),
            },
            Ok(Output::Stopped(Stop::NeedsTask(_))) if self.history.in_task => {
                self.failed(blame("asked to become a task twice".into()))
            }
            Ok(Output::Stopped(Stop::NeedsTask(need))) => {
                Arc::make_mut(&mut self.history).in_task = true;
                return Ok((Step::BecomeTask(need), held));
            }
            Ok(Output::Stopped(Stop::Failed(message))) => self.failed(with_denials(message)),
            Ok(Output::Stopped(Stop::InvalidArguments(why))) => match (&self.target, with_denials(why)) {
                (Target::Tool(name), why) => Reply::BadToolArguments(format!("invalid arguments for {name}: {why}")),
                (_, why) => Reply::Error(Error::invalid_params(why)),
            },
            Ok(Output::Stopped(Stop::NotFound)) => match &self.target {
                Target::Resource(uri) if denials.is_empty() => Reply::NoSuchResource(uri.clone()),
                Target::Completion { .. } => Reply::Completion(Vec::new()),
                _ => Reply::Error(Error::invalid_params(with_denials(format!("{} did not find it", plugin.name)))),
            },
            Ok(finished) => match output::reply(finished, self.tool.as_deref(), &denials).await {
                Ok(reply) => reply,
                Err(why) => self.failed(blame(format!("returned a bad result: {why}"))),
            },
        };
        Ok((Step::Done(reply), held))
    }

    /// Checks the plugin's questions, and notes them for the next round.
    fn pause(&mut self, pause: Pause) -> Result<Vec<(String, Question)>, String> {
        let plugin = &self.origin.plugin;
        let bad = |why: String| format!("{} asked a bad question: {why}", plugin.name);
        if matches!(self.target, Target::Completion { .. }) {
            return Err(bad("a completion cannot ask anything".into()));
        }
        if self.history.rounds >= MAX_ROUNDS {
            return Err(format!("{} was still asking after the limit of {MAX_ROUNDS} rounds", plugin.name));
        }
        let too_large = pause.state.as_ref().is_some_and(|state| state.len() > MAX_KEPT);
        if too_large
            || pause.questions.len() > MAX_QUESTIONS
            || pause.questions.iter().any(|asked| asked.key.len() > MAX_KEY)
        {
            return Err(bad(format!(
                "the limits are {MAX_QUESTIONS} questions, keys of {MAX_KEY} bytes and 2 MiB of state"
            )));
        }
        let history = Arc::make_mut(&mut self.history);
        history.rounds += 1;
        history.asked.clear();
        let mut questions = Vec::new();
        for asked in pause.questions {
            let question = json::parse("`params`", &asked.params)
                .and_then(|params| Question::new(&plugin.name, &asked.method, params))
                .map_err(bad)?;
            let topic = question.topic;
            if let Some(grant) = plugin.settings.missing_grant_to_ask(topic) {
                let action = format!("ask the client for {}", topic.name());
                let denial = Denial::new(&plugin.name, &action, grant, &plugin.remedy).to_string();
                tracing::warn!(plugin = plugin.name, denial, "denied");
                self.origin.record.as_ref().inspect(|record| record.denied(std::slice::from_ref(&denial)));
                return Err(denial);
            }
            if history.asked.insert(asked.key.clone(), topic).is_some() {
                return Err(bad(format!("two questions have the key {:?}", asked.key)));
            }
            history.answers.remove(&asked.key);
            questions.push((asked.key, question));
        }
        if let Some(state) = pause.state {
            history.state = Some(base64::Engine::encode(&base64::prelude::BASE64_STANDARD, state));
        }
        Ok(questions)
    }
}
