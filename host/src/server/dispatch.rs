//! Sorts a client's messages, and carries each request's response back.

use super::incoming::Incoming;
use super::link::Link;
use super::methods::{self, OpenRequest};
use super::outlet::Outgoing;
use super::served::Encoded;
use super::state::Server;
use crate::tenant::BytesPermit;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::join_all;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use toolbay_protocol::jsonrpc::{self, Message, Payload};
use toolbay_protocol::reply::Response;
use toolbay_protocol::request::{self, Request};
use toolbay_protocol::{Error, Id, MAX_MESSAGE, Object, Reply};

/// A message that calls for a response.
enum Accepted {
    Answered(Response),
    Open(OpenRequest),
}

impl Server {
    /// Acts on messages, and says whether any calls for a response. What affects later messages is done before this
    /// returns, and the rest runs concurrently.
    pub fn accept(self: &Arc<Self>, incoming: Incoming, link: Link) -> bool {
        let Incoming { payload, permit } = incoming;
        match payload {
            Payload::One(message) => {
                let Some(accepted) = accept_message(message, &link) else { return false };
                self.begin(respond(self.clone(), accepted, link, permit));
            }
            Payload::Batch(messages) => {
                if let Err(error) = check_batch(&messages, &link) {
                    self.begin(respond(self.clone(), refused(None, &error), link, permit));
                    return true;
                }
                let accepted: Vec<_> =
                    messages.into_iter().filter_map(|message| accept_message(message, &link)).collect();
                if accepted.is_empty() {
                    return false;
                }
                self.begin(respond_to_batch(self.clone(), accepted, link, permit));
            }
        }
        true
    }

    /// Most requests end at their first poll, and a task would cost as much as they do.
    fn begin(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut work = Box::pin(work);
        let running = self.work.token();
        if (&mut work).now_or_never().is_none() {
            tokio::spawn(async move {
                work.await;
                drop(running);
            });
        }
    }
}

fn refused(id: Option<&Id>, error: &Error) -> Accepted {
    Accepted::Answered(Response::refusal(id, error))
}

fn accept_message(message: Message, link: &Link) -> Option<Accepted> {
    match message {
        Message::Request { id, method, params } => return Some(accept_request(id, &method, params, link)),
        Message::Invalid { id, error } => return Some(refused(id.as_ref(), &error)),
        Message::Notification { method, params } => {
            if let Some(id) = request::cancelled(&method, &params) {
                link.session.cancel(&id);
            }
        }
        Message::Response { id, outcome } => link.session.deliver(&id, outcome),
        Message::Ignored => {}
    }
    None
}

fn accept_request(id: Id, method: &str, params: Object, link: &Link) -> Accepted {
    let session = &link.session;
    let is_stateless = request::is_stateless(&params);
    let Request { client, method } = match Request::decode(method, params, || session.client()) {
        Ok(request) => request,
        Err(error) if is_stateless => return refused(Some(&id), &error),
        Err(error) => return Accepted::Answered(Reply::Error(error).encode(&id, &session.client())),
    };
    let in_flight = match session.begin(&id) {
        Ok(in_flight) => in_flight,
        Err(error) => return refused(Some(&id), &error),
    };
    match session.remember(&method, &client, &link.access) {
        Ok(()) => Accepted::Open(OpenRequest { id, client, method, in_flight }),
        Err(error) => Accepted::Answered(Reply::Error(error).encode(&id, &client)),
    }
}

fn check_batch(messages: &[Message], link: &Link) -> Result<(), Error> {
    let is_stateless =
        |message: &Message| matches!(message, Message::Request { params, .. } if request::is_stateless(params));
    if messages.iter().any(is_stateless) {
        return Err(Error::invalid_request("a stateless request cannot be part of a batch"));
    }
    link.session.client().check_batches()
}

async fn respond(server: Arc<Server>, accepted: Accepted, link: Link, permit: BytesPermit) {
    let encoded = match accepted {
        Accepted::Answered(response) => {
            Encoded { response, holdings: Default::default(), request_permit: Some(permit) }
        }
        Accepted::Open(request) => match methods::serve(&server, request, &link, Some(permit)).await {
            Some(encoded) => encoded,
            None => return,
        },
    };
    send(&link, encoded).await;
}

async fn respond_to_batch(server: Arc<Server>, accepted: Vec<Accepted>, link: Link, permit: BytesPermit) {
    let size = AtomicUsize::new(0);
    let answers: Vec<_> =
        accepted.into_iter().map(|accepted| answer_in_batch(&server, accepted, &link, &size)).collect();
    let bodies: Vec<_> = join_all(answers).await.into_iter().flatten().collect();
    if !bodies.is_empty() {
        let response = Response { body: jsonrpc::encode_batch(&bodies), status: 200 };
        send(&link, Encoded { response, holdings: Default::default(), request_permit: Some(permit) }).await;
    }
}

/// Its permits go at once, since holding one call's while another waits for them would stall the batch.
async fn answer_in_batch(server: &Arc<Server>, accepted: Accepted, link: &Link, size: &AtomicUsize) -> Option<Bytes> {
    let request = match accepted {
        Accepted::Answered(response) => return Some(response.body),
        Accepted::Open(request) => request,
    };
    let id = request.id.clone();
    let body = methods::serve(server, request, link, None).await?.response.body;
    if size.fetch_add(body.len(), Relaxed) + body.len() > MAX_MESSAGE {
        let message = "the request ran, and its batch's results are larger than 16 MiB together";
        return Some(Error::internal(message).encode(Some(&id)));
    }
    Some(body)
}

/// The call keeps its place until there is room for its response, so slow readers slow new calls.
async fn send(link: &Link, encoded: Encoded) {
    let Encoded { response, mut holdings, request_permit } = encoded;
    // A lone client gets its answer first, and the instance is replaced while it reads.
    let instance = if link.outlet.is_lone_and_idle() { holdings.instance.take() } else { None };
    let body = link.access.tenant.budgets.unread.charge(response.body).await;
    drop(holdings);
    link.outlet.send(Outgoing::Response(Response { body, status: response.status }, instance)).await;
    drop(request_permit);
}
