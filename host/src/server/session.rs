//! One client's connection: who it is, what it told us, and what is in flight either way.

use crate::config::DEFAULT_TENANT;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use tokio::sync::{SetOnce, broadcast, oneshot};
use tokio_util::sync::CancellationToken;
use toolbay_protocol::notice::Change;
use toolbay_protocol::request::{Interests, Method};
use toolbay_protocol::{Client, Error, Id};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    pub tenant: Arc<str>,
    pub subject: Option<Arc<str>>,
}

impl Principal {
    pub fn unauthenticated() -> Self {
        Self { tenant: DEFAULT_TENANT.into(), subject: None }
    }
}

/// All that a session remembers. It is plain data.
#[derive(Serialize, Deserialize)]
struct Memory {
    client: Client,
    interests: Interests,
}

/// A stateless request has a session too, which lasts only as long as the request.
pub struct Session {
    pub principal: Principal,
    memory: Mutex<Memory>,
    in_flight: Mutex<HashMap<Id, CancellationToken>>,
    awaited: Mutex<HashMap<Id, oneshot::Sender<Result<Value, Error>>>>,
    /// Set by `initialize`. It keeps the changes that happen while no stream is open.
    pub(super) changes: SetOnce<tokio::sync::Mutex<broadcast::Receiver<Change>>>,
    /// Cancelling it ends the session's requests and streams.
    pub closed: CancellationToken,
}

/// A request that the client can cancel.
pub(super) struct InFlight {
    session: Arc<Session>,
    id: Id,
    pub cancelled: CancellationToken,
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.session.in_flight.lock().remove(&self.id);
    }
}

impl Session {
    /// `client` is what to assume until the client introduces itself.
    pub fn new(principal: Principal, client: Client) -> Arc<Self> {
        Arc::new(Self {
            principal,
            memory: Mutex::new(Memory { client, interests: Interests::default() }),
            in_flight: Mutex::default(),
            awaited: Mutex::default(),
            changes: SetOnce::new(),
            closed: CancellationToken::new(),
        })
    }

    pub fn client(&self) -> Client {
        self.memory.lock().client.clone()
    }

    pub(super) fn with_interests<T>(&self, read: impl FnOnce(&Interests) -> T) -> T {
        read(&self.memory.lock().interests)
    }

    pub fn is_initialized(&self) -> bool {
        self.changes.initialized()
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.lock().is_empty()
    }

    /// Applies a request that changes the session.
    pub(super) fn remember(
        &self,
        method: &Method,
        client: &Client,
        changes: impl FnOnce() -> broadcast::Receiver<Change>,
    ) -> Result<(), Error> {
        let mut memory = self.memory.lock();
        let uris = &mut memory.interests.resource_subscriptions;
        match method {
            Method::Initialize => {
                let interests = Interests {
                    tools_list_changed: true,
                    prompts_list_changed: true,
                    resources_list_changed: true,
                    ..Default::default()
                };
                *memory = Memory { client: client.clone(), interests };
                // A second `initialize` keeps the first one's receiver.
                let _ = self.changes.set(changes().into());
            }
            Method::Subscribe(uri) if !uris.contains(uri) => {
                uris.insert(uri.clone());
                memory.interests.check().inspect_err(|_| _ = memory.interests.resource_subscriptions.remove(uri))?;
            }
            Method::Unsubscribe(uri) => drop(uris.remove(uri)),
            Method::SetLevel(level) => memory.client.log_level = Some(*level),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn begin(self: &Arc<Self>, id: &Id) -> Result<InFlight, Error> {
        match self.in_flight.lock().entry(id.clone()) {
            Entry::Occupied(_) => Err(Error::invalid_request("a request with this id is still in progress")),
            Entry::Vacant(place) => {
                let cancelled = place.insert(self.closed.child_token()).clone();
                Ok(InFlight { session: self.clone(), id: id.clone(), cancelled })
            }
        }
    }

    pub(super) fn cancel(&self, id: &Id) {
        self.in_flight.lock().get(id).inspect(|request| request.cancel());
    }

    /// The client's response to the host's request `id`. Call `forget` when it is no longer wanted.
    pub(super) fn expect(&self, id: Id) -> oneshot::Receiver<Result<Value, Error>> {
        let (sender, receiver) = oneshot::channel();
        self.awaited.lock().insert(id, sender);
        receiver
    }

    /// Whether the response was still awaited.
    pub(super) fn forget(&self, id: &Id) -> bool {
        self.awaited.lock().remove(id).is_some()
    }

    pub(super) fn deliver(&self, id: &Id, outcome: Result<Value, Error>) {
        if let Some(waiter) = self.awaited.lock().remove(id) {
            let _ = waiter.send(outcome);
        }
    }
}
