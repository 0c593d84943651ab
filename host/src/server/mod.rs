//! Dispatch: turns a client's messages into work, whatever transport they came by.

mod ask;
mod call;
mod caller;
mod intake;
mod listen;
mod outlet;
mod output;
mod round;
mod seal;
mod session;
mod tasks;

pub use intake::{Intake, Room};
pub use outlet::{Inbox, Outgoing, Outlet};
pub use session::{Principal, Session};

use crate::catalog::Catalog;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolbay_protocol::headers::Headers;
use toolbay_protocol::jsonrpc::{self, Message, Payload};
use toolbay_protocol::reply::Response;
use toolbay_protocol::request::{self, Method};
use toolbay_protocol::{Error, Id, MAX_MESSAGE, Reply, Request};

/// How long a call may go on once the host is stopping and the call's plugin has loaded.
const GRACE: Duration = Duration::from_secs(5);

pub struct Server {
    pub catalog: Arc<Catalog>,
    /// For requests that are not yet answered, responses that are not yet read, and listeners.
    pub intake: Intake,
    unread: Intake,
    listening: Intake,
    seal: seal::Seal,
    tasks: tasks::Tasks,
    work: TaskTracker,
    stopping: CancellationToken,
}

/// Where a message came from, and where its replies go.
#[derive(Clone)]
pub struct Link {
    pub session: Arc<Session>,
    pub outlet: Outlet,
    pub headers: Option<Arc<dyn Headers>>,
    /// Whether anything but the response can reach the client.
    pub streams: bool,
}

/// A response, and the pass to hold until there is room for it. So slow readers slow new calls.
type Answer = (Response, Option<Arc<crate::catalog::Pass>>);

impl Server {
    pub fn new(catalog: Arc<Catalog>) -> Arc<Self> {
        Arc::new(Self {
            catalog,
            intake: Intake::new(512 << 20),
            unread: Intake::new(512 << 20),
            listening: Intake::new(256 << 20),
            seal: seal::Seal::new(),
            tasks: tasks::Tasks::default(),
            work: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })
    }

    /// Acts on a payload, and says whether anything in it calls for a response. What affects later
    /// messages is done before this returns; the rest runs concurrently, holding `room`.
    pub fn accept(self: &Arc<Self>, payload: Payload, link: Link, room: Room) -> bool {
        let room = Arc::new(room);
        let answer = match payload {
            Payload::One(message) => self.start(message, &link, &room),
            Payload::Batch(messages) => self.start_batch(messages, &link, &room),
        };
        let Some(answer) = answer else { return false };
        let this = self.clone();
        self.work.spawn(async move {
            let Some((Response { body, status }, pass)) = answer.await else { return };
            let body = this.unread.hold(body).await;
            drop(pass);
            link.outlet.send(Outgoing::Response(Response { body, status })).await;
            drop(room);
        });
        true
    }

    fn start_batch(
        self: &Arc<Self>,
        messages: Vec<Message>,
        link: &Link,
        room: &Arc<Room>,
    ) -> Option<BoxFuture<'static, Option<Answer>>> {
        let is_stateless =
            |message: &Message| matches!(message, Message::Request { params, .. } if request::is_stateless(params));
        let stateless = messages
            .iter()
            .any(is_stateless)
            .then(|| Error::invalid_request("a stateless request cannot be part of a batch"));
        if let Some(error) = stateless.or(link.session.client().check_batches().err()) {
            return Some(refuse(None, error));
        }
        let size = Arc::new(AtomicUsize::new(0));
        let start = |message: Message| {
            let (id, size) =
                (if let Message::Request { id, .. } = &message { Some(id.clone()) } else { None }, size.clone());
            // The pass goes at once: holding one call's while another waits for it would stall the batch.
            let body = move |answer: Option<Answer>| {
                let body = answer?.0.body;
                let fits = size.fetch_add(body.len(), Relaxed) + body.len() <= MAX_MESSAGE;
                Some(if fits {
                    body
                } else {
                    Error::internal("the request ran, and its batch's results are larger than 16 MiB together")
                        .encode(id.as_ref())
                })
            };
            Some(self.start(message, link, room)?.map(body))
        };
        let answers: Vec<_> = messages.into_iter().filter_map(start).collect();
        (!answers.is_empty()).then(|| {
            let joined = async {
                let bodies: Vec<_> = join_all(answers).await.into_iter().flatten().collect();
                (!bodies.is_empty()).then(|| (Response { body: jsonrpc::encode_batch(&bodies), status: 200 }, None))
            };
            joined.boxed()
        })
    }

    /// The future gives `None` if the request is cancelled.
    fn start(
        self: &Arc<Self>,
        message: Message,
        link: &Link,
        room: &Arc<Room>,
    ) -> Option<BoxFuture<'static, Option<Answer>>> {
        let session = &link.session;
        let (id, method, params) = match message {
            Message::Request { id, method, params } => (id, method, params),
            Message::Invalid { id, error } => return Some(refuse(id, error)),
            Message::Notification { method, params } => {
                request::cancelled(&method, params).inspect(|id| session.cancel(id));
                return None;
            }
            Message::Response { id, outcome } => {
                session.deliver(&id, outcome);
                return None;
            }
            Message::Ignored => return None,
        };
        let stateless = request::is_stateless(&params);
        let Request { client, method } = match Request::decode(&method, params, || session.client()) {
            Ok(request) => request,
            Err(error) if stateless => return Some(refuse(Some(id), error)),
            Err(error) => {
                return Some(
                    std::future::ready(Some((Reply::Error(error).encode(&id, &session.client()), None))).boxed(),
                );
            }
        };
        let in_flight = match session.begin(&id) {
            Ok(in_flight) => in_flight,
            Err(error) => return Some(refuse(Some(id), error)),
        };
        let remembered =
            session.remember(&method, &client, || self.catalog.tenant(&session.principal.tenant).changes());
        let (this, link, room) = (self.clone(), link.clone(), room.clone());
        Some(Box::pin(async move {
            let (client, mut pass) = (Arc::new(client), None);
            let work = async {
                remembered?;
                this.serve(&id, &client, method, &link, room, &mut pass).await
            };
            let reply = in_flight.cancelled.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()).await?;
            let reply =
                reply.unwrap_or_else(|_| Err(Error::internal("Toolbay failed on this request; its log has the cause")));
            Some((reply.unwrap_or_else(Reply::Error).encode(&id, &client), pass))
        }))
    }

    async fn serve(
        self: &Arc<Self>,
        id: &Id,
        client: &Arc<toolbay_protocol::Client>,
        method: Method,
        link: &Link,
        room: Arc<Room>,
        pass: &mut Option<Arc<crate::catalog::Pass>>,
    ) -> Result<Reply, Error> {
        let principal = &link.session.principal;
        let tenant = || self.catalog.tenant(&principal.tenant);
        match method {
            Method::Ping | Method::SetLevel(_) | Method::Subscribe(_) | Method::Unsubscribe(_) => Ok(Reply::Empty),
            Method::Initialize | Method::Discover => {
                Ok(Reply::Welcome { instructions: tenant().view().instructions().await })
            }
            Method::List { list, cursor } => tenant().view().lists().await.page(list, cursor.as_deref()),
            Method::Call(call) => self.call(*call, client, link, room, pass).await,
            Method::Listen(interests) => {
                // It may last for days, so it keeps only what it needs, and not where requests need room.
                let _kept = self.listening.take(interests.size())?;
                room.release();
                Ok(self.listen(id, interests, link).await)
            }
            Method::GetTask(id) => Ok(Reply::TaskState(self.tasks.find(principal, &id)?.describe())),
            Method::UpdateTask { id, answers } => {
                self.tasks.find(principal, &id)?.update(answers).map(|()| Reply::Empty)
            }
            Method::CancelTask(id) => {
                self.tasks.find(principal, &id)?.cancel();
                Ok(Reply::Empty)
            }
        }
    }

    /// Ends the streams, gives calls in flight their [`GRACE`], and waits for them.
    pub async fn drain(&self) {
        self.stopping.cancel();
        self.work.close();
        self.work.wait().await;
    }

    /// Begins to stop, and ends once every call must have ended and had a moment to be read.
    pub async fn stop_regardless(&self) {
        self.stopping.cancel();
        self.catalog.loaded().await;
        tokio::time::sleep(GRACE + Duration::from_secs(1)).await;
    }

    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }
}

fn refuse(id: Option<Id>, error: Error) -> BoxFuture<'static, Option<Answer>> {
    std::future::ready(Some((Response::refusal(id.as_ref(), &error), None))).boxed()
}

/// 128 random bits in hex, for anything that a client must not be able to guess.
pub fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has no random numbers");
    hex::encode(bytes)
}
