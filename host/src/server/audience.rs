//! Sends a running call's events and questions to the client whose request made it.

use super::link::Link;
use super::outlet::{Outgoing, Outlet};
use super::session::Session;
use crate::call::{AnswerSheet, Audience, SharedConsent, Unanswered};
use crate::random::random_id;
use futures_util::future::{BoxFuture, try_join_all};
use serde_json::Value;
use std::sync::Arc;
use tokio::sync::oneshot;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Client, Error, Id, Level, Object, excerpt, notice};

pub(super) struct ClientAudience {
    session: Arc<Session>,
    outlet: Outlet,
    streams: bool,
    client: Arc<Client>,
    progress_token: Option<Id>,
}

/// A request of the host's. It is withdrawn if the call ends before its answer comes.
struct OpenQuestion<'a> {
    id: Id,
    audience: &'a ClientAudience,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if self.audience.session.forget(&self.id) {
            self.audience.outlet.offer(notice::withdrawn(&self.id));
        }
    }
}

impl ClientAudience {
    pub fn new(link: &Link, client: &Arc<Client>, progress_token: Option<Id>) -> Self {
        let Link { session, outlet, streams, .. } = link;
        Self {
            session: session.clone(),
            outlet: outlet.clone(),
            streams: *streams,
            client: client.clone(),
            progress_token,
        }
    }

    async fn ask_one(&self, key: String, question: Question, sheet: Arc<AnswerSheet>) -> Result<(), Unanswered> {
        let client_has_gone = || Unanswered::Never("the client has gone".into());
        let open = OpenQuestion { id: Id::Text(random_id()), audience: self };
        let (tell, taken) = oneshot::channel();
        // The answer is checked where its message was parsed, which for a large one is on a worker.
        let take_answer = move |response: Result<Value, Error>| {
            let _ = tell.send(match response {
                Ok(answer) => sheet.accept(Object::from_iter([(key, answer)])).map_err(Unanswered::Refused),
                Err(error) => Err(Unanswered::Never(format!("the client said: {}", excerpt(&error.message)))),
            });
        };
        self.session.expect(open.id.clone(), Box::new(take_answer));
        let request = question.encode(&open.id, &self.client);
        drop(question);
        if !self.outlet.send(Outgoing::Message(request)).await {
            return Err(client_has_gone());
        }
        taken.await.map_err(|_| client_has_gone())?
    }
}

impl Audience for ClientAudience {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        if let Some(token) = &self.progress_token {
            self.outlet.offer(notice::progress(&self.client, token, done, total, message.as_deref()));
        }
    }

    fn log(&self, level: Level, plugin: &str, message: &str) {
        self.outlet.offer(notice::log(level, plugin, message));
    }

    fn ask(
        &self,
        questions: Vec<(String, Question)>,
        sheet: Arc<AnswerSheet>,
    ) -> BoxFuture<'_, Result<(), Unanswered>> {
        Box::pin(async move {
            if !self.streams {
                let why = "the client's request does not accept text/event-stream, so it cannot be asked";
                return Err(Unanswered::Never(why.into()));
            }
            let asking = questions.into_iter().map(|(key, question)| self.ask_one(key, question, sheet.clone()));
            try_join_all(asking).await.map(drop)
        })
    }

    fn shared_consent(&self) -> Option<&SharedConsent> {
        Some(&self.session.sign_in_consent)
    }

    fn link_is_done(&self, elicitation_id: &str) {
        self.outlet.offer(notice::elicitation_complete(elicitation_id));
    }
}
