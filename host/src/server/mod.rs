//! Dispatch: turns a client's messages into work, whatever transport they came by.

mod access;
mod ask;
mod call;
mod caller;
mod ledger;
mod listen;
mod outlet;
mod output;
mod replica;
mod round;
mod seal;
mod session;
mod sessions;
mod task;
mod tasks;

pub use access::Access;
pub use outlet::{Inbox, Outgoing, Outlet};
pub use session::Session;
pub use sessions::Entry;

use crate::catalog::{Catalog, Room};
use crate::observe::{Gauges, Observer};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use round::Held;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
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
pub const GRACE: Duration = Duration::from_secs(5);

pub struct Server {
    pub catalog: Arc<Catalog>,
    pub observer: Arc<Observer>,
    pub sessions: sessions::Sessions,
    relay: Arc<replica::Relay>,
    seal: seal::Seal,
    tasks: Arc<ledger::Ledger>,
    work: TaskTracker,
    stopping: CancellationToken,
}

/// Where a message came from, and where its replies go.
#[derive(Clone)]
pub struct Link {
    pub session: Arc<Session>,
    pub access: Arc<Access>,
    pub outlet: Outlet,
    pub headers: Option<Arc<dyn Headers>>,
    /// Whether anything but the response can reach the client.
    pub streams: bool,
}

/// A response, and what its call holds until there is room for it. So slow readers slow new calls.
type Answer = (Response, Option<Held>);

impl Server {
    pub fn new(catalog: Arc<Catalog>) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            observer: Observer::new(&catalog.snapshot().config.integrations)?,
            sessions: Default::default(),
            relay: Arc::default(),
            seal: seal::Seal::new(catalog.database.clone()),
            catalog,
            tasks: Arc::default(),
            work: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }))
    }

    pub fn gauges(&self) -> Gauges {
        let (calls, memory) = self.catalog.load();
        let mut gauges = vec![
            ("calls_running", "Calls that have an instance", calls as u64),
            ("memory_bytes", "Memory of those instances", memory),
            ("sessions", "Sessions on this replica", self.sessions.count() as u64),
            ("ready", "0 while stopping", (!self.stopping.is_cancelled()).into()),
        ];
        let database = self.catalog.database.as_ref();
        gauges.extend(database.map(|database| ("database_up", "1 while it is connected", database.is_up().into())));
        gauges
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
        let mut reply = Box::pin(self.work.track_future(async move {
            let Some((Response { body, status }, mut held)) = answer.await else { return };
            // A lone client gets its answer first, and the instance is replaced while it reads.
            let spent = held.as_mut().and_then(|held| held.spent.take()).filter(|_| link.outlet.is_lone_and_idle());
            let mut body = link.access.tenant.intakes.unread.hold(body).await;
            drop(held);
            if let Some(spent) = spent {
                body = crate::catalog::holding(body, spent.renewed());
            }
            link.outlet.send(Outgoing::Response(Response { body, status })).await;
            drop(room);
        }));
        // Most requests end at their first poll, and a task would cost as much as they do.
        if (&mut reply).now_or_never().is_none() {
            tokio::spawn(reply);
        }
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
                request::cancelled(&method, &params).inspect(|id| session.cancel(id));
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
        let remembered = session.remember(&method, &client, &link.access);
        let (this, link, room) = (self.clone(), link.clone(), room.clone());
        Some(Box::pin(async move {
            let (client, mut held) = (Arc::new(client), None);
            let reply = {
                // Each wrapper would otherwise hold a copy of this large future.
                let serving = pin!(this.serve(&id, &client, method, &link, room, &mut held));
                let work = async {
                    remembered?;
                    link.access.unless_revoked(serving).await
                };
                in_flight.cancelled.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()).await?
            };
            let reply =
                reply.unwrap_or_else(|_| Err(Error::internal("Toolbay failed on this request; its log has the cause")));
            Some((reply.unwrap_or_else(Reply::Error).encode(&id, &client), held))
        }))
    }

    async fn serve(
        self: &Arc<Self>,
        id: &Id,
        client: &Arc<toolbay_protocol::Client>,
        method: Method,
        link: &Link,
        room: Arc<Room>,
        held: &mut Option<Held>,
    ) -> Result<Reply, Error> {
        let (access, tenant) = (&link.access, &link.access.tenant);
        if let Some(edit) = session::Edit::of(&method) {
            Box::pin(self.share_edit(link, edit)).await?;
        }
        match method {
            Method::Ping | Method::SetLevel(_) | Method::Subscribe(_) | Method::Unsubscribe(_) => Ok(Reply::Empty),
            Method::Initialize | Method::Discover => {
                Ok(Reply::Welcome { instructions: Box::pin(tenant.view().instructions()).await })
            }
            Method::List { list, cursor } => {
                let lists = Box::pin(tenant.view().lists(access.principal.subject.as_deref())).await;
                let narrowed = access.scopes.as_ref().map(|_| lists.narrowed(|name| access.reaches(name)));
                let owner = (&access.principal, access.scopes.as_ref().map(|(_, held)| held));
                narrowed.as_ref().unwrap_or(&lists).page(list, cursor.as_deref(), &owner)
            }
            Method::Call(call) => self.call(*call, client, link, room, held).await,
            Method::Listen(interests) => {
                // It may last for days, so it keeps only what it needs, and not where requests need room.
                let _kept = (tenant.intakes.listeners.take(interests.size())?, self.take_seat(access, false)?);
                room.release();
                Ok(Box::pin(self.listen(id, interests, link)).await)
            }
            Method::GetTask(id) => Box::pin(self.describe_task(access, &id)).await.map(Reply::TaskState),
            Method::UpdateTask { id, answers } => {
                Box::pin(self.steer_task(access, id, tasks::Steer::Answer(answers))).await
            }
            Method::CancelTask(id) => Box::pin(self.steer_task(access, id, tasks::Steer::Cancel)).await,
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
