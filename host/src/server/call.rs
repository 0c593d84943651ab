//! The one path of tools, prompts, resources and completion: find the plugin, check the request,
//! and run rounds until there is a reply.

use super::caller::{Audience, Origin};
use super::round::{Held, Job, Step};
use super::{GRACE, Link, Room, Server, ask};
use crate::catalog::{Route, Tool, View};
use crate::observe::Record;
use serde_json::Value;
use std::pin::pin;
use std::sync::Arc;
use toolbay_protocol::request::{Call, Reference, Target};
use toolbay_protocol::{Client, Error, List, Reply, excerpt, json};
use toolbay_sandbox::Operation;
use toolbay_sandbox::contract::{self, TaskNeed};

/// What a request comes to once its name has been looked up.
struct Resolved {
    route: Route,
    operation: Operation,
    tool: Option<Arc<Tool>>,
}

impl Server {
    pub(super) async fn call(
        self: &Arc<Self>,
        call: Call,
        client: &Arc<Client>,
        link: &Link,
        room: Arc<Room>,
        held: &mut Option<Held>,
    ) -> Result<Reply, Error> {
        let header = |name: &str| Some(String::from_utf8_lossy(link.headers.as_ref()?.values(name).first()?).into());
        self.observer.follow(&self.catalog.snapshot().config.integrations)?;
        let record = self.observer.begin(&link.access.principal, &call, header)?;
        let reply = async {
            match self.prepare(call, client, link, record.clone()).await? {
                Ok((job, audience)) => self.within_grace(pin!(self.converse(job, audience, link, room, held))).await,
                Err(reply) => Ok(reply),
            }
        };
        let reply = reply.await;
        record.inspect(|record| record.ended(&reply));
        reply
    }

    /// The inner error is a reply that needs no plugin.
    async fn prepare(
        &self,
        call: Call,
        client: &Arc<Client>,
        link: &Link,
        record: Option<Arc<Record>>,
    ) -> Result<Result<(Job, Audience), Reply>, Error> {
        let Call { target, arguments, answers, sealed_state, progress_token, meta } = call;
        let view = link.access.tenant.view();
        let Resolved { route, operation, tool } =
            match resolve(&view, &target, arguments, client, link, record.as_deref()).await? {
                Ok(resolved) => resolved,
                Err(reply) => return Ok(Err(reply)),
            };
        drop(view);
        let origin = Arc::new(Origin {
            access: link.access.clone(),
            record,
            relay: self.relay.clone(),
            progress: Default::default(),
            client: client.clone(),
            meta,
            plugin: route.plugin.clone(),
        });
        let mut job = Job::new(route.ready, operation, tool, target, origin);
        match sealed_state {
            Some(sealed) => job.resume(Box::pin(self.seal.open(&sealed, &job)).await?, answers)?,
            None => job.take_early_answers(answers)?,
        }
        Ok(Ok((job, Audience::Client { outlet: link.outlet.clone(), progress_token })))
    }

    async fn converse(
        self: &Arc<Self>,
        mut job: Job,
        audience: Audience,
        link: &Link,
        room: Arc<Room>,
        held: &mut Option<Held>,
    ) -> Result<Reply, Error> {
        let client = job.origin.client.clone();
        loop {
            let (step, kept) = job.run(audience.clone()).await?;
            if let Step::Done(reply) = step {
                *held = Some(kept);
                return Ok(reply);
            }
            drop(kept);
            match step {
                Step::Ask(questions) if client.answers_by_retry() => {
                    let requests = questions.iter().map(|(key, question)| (key.clone(), question.embedded())).collect();
                    return Ok(Reply::InputRequired { requests, state: Box::pin(self.seal.close(&job)).await? });
                }
                Step::Ask(questions) => {
                    match Box::pin(self.await_answers(&job, ask::directly(questions, &client, link))).await {
                        Ok(answers) => job.take_answers(answers)?,
                        Err(why) => return Ok(job.failed(why)),
                    }
                }
                Step::BecomeTask(need) => match client.check_tasks() {
                    Ok(()) if job.is_tool() => return Box::pin(self.start_task(job, room)).await,
                    // On the command line a person is waiting, however long it takes.
                    Err(error) if need == TaskNeed::Required && !client.is_terminal() => return Err(error),
                    _ => {}
                },
                Step::Done(_) => unreachable!("returned above"),
            }
        }
    }

    /// No sandbox waits here. The error is for the caller to read.
    pub(super) async fn await_answers<T>(
        &self,
        job: &Job,
        answers: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let patience = job.origin.plugin.settings.answer_timeout;
        let answers = match self.stopping.run_until_cancelled(tokio::time::timeout(patience, answers)).await {
            Some(Ok(answers)) => answers,
            Some(Err(_)) => {
                Err(format!("none came within {} (limits.answer-timeout)", humantime::format_duration(patience)))
            }
            None => Err("Toolbay is stopping".into()),
        };
        answers.map_err(|why| format!("{} got no answer to its question: {why}", job.origin.plugin.name))
    }

    pub(super) async fn within_grace(&self, work: impl Future<Output = Result<Reply, Error>>) -> Result<Reply, Error> {
        tokio::select! {
            biased;
            reply = work => reply,
            () = async { self.stopping.cancelled().await; tokio::time::sleep(GRACE).await } => {
                Err(Error::internal(format!("Toolbay is stopping, and the call did not finish within {GRACE:?}")))
            }
        }
    }
}

/// The inner error is a reply that needs no plugin.
async fn resolve(
    view: &View,
    target: &Target,
    arguments: Value,
    client: &Client,
    link: &Link,
    record: Option<&Record>,
) -> Result<Result<Resolved, Reply>, Error> {
    let (list, key) = match target {
        Target::Tool(name) => (List::Tools, name),
        Target::Prompt(name) | Target::Completion { of: Reference::Prompt(name), .. } => (List::Prompts, name),
        Target::Resource(uri) => (List::Resources, uri),
        Target::Completion { of: Reference::Template(uri), .. } => {
            (if uri.contains('{') { List::Templates } else { List::Resources }, uri)
        }
    };
    let subject = link.access.principal.subject.as_deref();
    let Some(route) = view.route(list, key, subject).await? else {
        return if matches!(list, List::Tools | List::Prompts) {
            Err(Box::pin(view.unknown(list, key, subject, |name| link.access.reaches(name))).await)
        } else {
            Ok(Err(Reply::NoSuchResource(key.clone())))
        };
    };
    record.inspect(|record| record.found(&route.plugin.name, &route.ready.binding.code.digest));
    link.access.check(key)?;
    let listing = &route.ready.listing;
    let tool = listing.tools.get(key).filter(|_| list == List::Tools).cloned();
    let operation = match (target, &tool) {
        (_, Some(tool)) => match tool.check_arguments(arguments).await {
            Ok(checked) => {
                link.headers.iter().try_for_each(|headers| tool.mirrors.check(client, &**headers, &checked))?;
                Operation::CallTool { name: tool.name.clone(), arguments: json::write(&checked) }
            }
            Err(problems) => {
                return Ok(Err(Reply::BadToolArguments(format!("invalid arguments for {key}: {problems}"))));
            }
        },
        (Target::Completion { argument, typed, .. }, _) => Operation::Complete {
            target: if list == List::Prompts {
                contract::Target::Prompt(listing.prompts[key].name.clone())
            } else {
                contract::Target::Template(key.clone())
            },
            argument: argument.clone(),
            typed: typed.clone(),
            others: strings(arguments)?.to_string(),
        },
        (Target::Prompt(_), _) => {
            let (prompt, arguments) = (&listing.prompts[key], strings(arguments)?);
            if let Some(missing) = prompt.required.iter().find(|name| arguments.get(name).is_none()) {
                return Err(Error::invalid_params(format!(
                    "the prompt {key} needs the argument {:?}",
                    excerpt(missing)
                )));
            }
            Operation::GetPrompt { name: prompt.name.clone(), arguments: arguments.to_string() }
        }
        _ => Operation::ReadResource { uri: key.clone() },
    };
    Ok(Ok(Resolved { route, operation, tool }))
}

/// A prompt's arguments are all strings.
fn strings(arguments: Value) -> Result<Value, Error> {
    match arguments.as_object().into_iter().flatten().find(|(_, value)| !value.is_string()) {
        Some((name, _)) => Err(Error::invalid_params(format!("the argument {:?} must be a string", excerpt(name)))),
        None => Ok(arguments),
    }
}
