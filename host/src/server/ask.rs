//! Puts questions to a client that expects them as requests from the host.

use super::{Link, Outgoing};
use crate::random_id;
use futures_util::future::try_join_all;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Client, Id, Object, excerpt, notice};

/// Withdraws the request if the call ends before its answer comes.
struct Asked<'a>(Id, &'a Link);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.1.session.forget(&self.0) {
            self.1.outlet.offer(notice::withdrawn(&self.0));
        }
    }
}

pub async fn directly(questions: Vec<(String, Question)>, client: &Client, link: &Link) -> Result<Object, String> {
    if !link.streams {
        return Err("the client's request does not accept text/event-stream, so it cannot be asked".into());
    }
    let ask = |(key, question): (String, Question)| async move {
        let asked = Asked(Id::Text(random_id()), link);
        let answer = link.session.expect(asked.0.clone());
        if !link.outlet.send(Outgoing::Message(question.encode(&asked.0, client))).await {
            return Err("the client has gone".to_owned());
        }
        match answer.await {
            Ok(Ok(answer)) => Ok((key, answer)),
            Ok(Err(error)) => Err(format!("the client said: {}", excerpt(&error.message))),
            Err(_) => Err("the client has gone".into()),
        }
    };
    Ok(try_join_all(questions.into_iter().map(ask)).await?.into_iter().collect())
}
