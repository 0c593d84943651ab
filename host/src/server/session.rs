//! One client's connection: who it is, what it told us, and what is in flight either way.

use crate::call::SharedConsent;
use crate::config::Principal;
use crate::tenant::{Access, Mailbox, Tenant};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::request::{Interests, Method};
use toolbay_protocol::{Client, Error, Id, Level};

/// All that a session remembers. It is plain data.
#[derive(Serialize, Deserialize)]
struct Memory {
    /// Counts its changes in the database.
    version: u64,
    client: Arc<Client>,
    interests: Interests,
}

/// A request that changes a session.
pub(super) enum SessionEdit {
    Subscribe(String),
    Unsubscribe(String),
    SetLevel(Level),
}

impl SessionEdit {
    pub fn of(method: &Method) -> Option<Self> {
        match method {
            Method::Subscribe(uri) => Some(Self::Subscribe(uri.clone())),
            Method::Unsubscribe(uri) => Some(Self::Unsubscribe(uri.clone())),
            Method::SetLevel(level) => Some(Self::SetLevel(*level)),
            _ => None,
        }
    }

    fn apply(&self, memory: &mut Memory) -> Result<(), Error> {
        let uris = &mut memory.interests.resource_subscriptions;
        match self {
            Self::Subscribe(uri) if uris.contains(uri) => {}
            Self::Subscribe(uri) => {
                uris.insert(uri.clone());
                if let Err(too_many) = memory.interests.check() {
                    memory.interests.resource_subscriptions.remove(uri);
                    return Err(too_many);
                }
            }
            Self::Unsubscribe(uri) => drop(uris.remove(uri)),
            Self::SetLevel(level) => Arc::make_mut(&mut memory.client).log_level = Some(*level),
        }
        Ok(())
    }

    pub fn apply_to_saved(&self, saved: &str) -> anyhow::Result<String> {
        let mut memory = serde_json::from_str(saved)?;
        self.apply(&mut memory)?;
        memory.version += 1;
        Ok(serde_json::to_string(&memory)?)
    }
}

/// It takes the client's response to a request of the host's.
type ResponseHandler = Box<dyn FnOnce(Result<Value, Error>) + Send>;

/// A stateless request has a session too, which lasts only as long as the request.
pub struct Session {
    pub principal: Principal,
    pub(super) tenant: Arc<Tenant>,
    /// Its id, if it is in the database.
    pub(super) shared_as: OnceLock<String>,
    memory: Mutex<Memory>,
    in_flight: Mutex<HashMap<Id, CancellationToken>>,
    awaited: Mutex<HashMap<Id, ResponseHandler>>,
    pub(super) sign_in_consent: SharedConsent,
    /// It is opened by `initialize`, and keeps the changes that happen while no stream is open.
    pub(super) mailbox: SetOnce<Arc<Mailbox>>,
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
    pub fn new(access: &Access, client: Client) -> Arc<Self> {
        Arc::new(Self {
            principal: access.principal.clone(),
            tenant: access.tenant.clone(),
            shared_as: OnceLock::new(),
            memory: Mutex::new(Memory { version: 0, client: Arc::new(client), interests: Interests::default() }),
            in_flight: Mutex::default(),
            awaited: Mutex::default(),
            sign_in_consent: SharedConsent::default(),
            mailbox: SetOnce::new(),
            closed: CancellationToken::new(),
        })
    }

    pub(super) fn save(&self) -> String {
        serde_json::to_string(&*self.memory.lock()).expect("it is plain data")
    }

    /// A copy of a session that another replica has saved.
    pub(super) fn resume(id: &str, access: &Access, saved: &str) -> anyhow::Result<Arc<Self>> {
        let memory: Memory = serde_json::from_str(saved)?;
        let session = Self::new(access, Client::clone(&memory.client));
        *session.memory.lock() = memory;
        session.shared_as.get_or_init(|| id.into());
        session.open_mailbox();
        Ok(session)
    }

    fn open_mailbox(&self) {
        // A second `initialize` keeps the first one's.
        let _ = self.mailbox.set(self.tenant.notices.open_mailbox(self.principal.subject.clone()));
    }

    /// Takes what was saved, if that is newer.
    pub(super) fn restore(&self, saved: &str) -> anyhow::Result<()> {
        let saved: Memory = serde_json::from_str(saved)?;
        let mut memory = self.memory.lock();
        if saved.version > memory.version {
            *memory = saved;
        }
        Ok(())
    }

    pub fn client(&self) -> Arc<Client> {
        self.memory.lock().client.clone()
    }

    pub(super) fn with_interests<T>(&self, read: impl FnOnce(&Interests) -> T) -> T {
        read(&self.memory.lock().interests)
    }

    pub fn is_initialized(&self) -> bool {
        self.mailbox.initialized()
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.lock().is_empty()
    }

    pub(super) fn is_serving(&self, id: &Id) -> bool {
        self.in_flight.lock().contains_key(id)
    }

    pub(super) fn awaits(&self, id: &Id) -> bool {
        self.awaited.lock().contains_key(id)
    }

    /// Applies a request that changes the session.
    pub(super) fn remember(&self, method: &Method, client: &Arc<Client>, access: &Access) -> Result<(), Error> {
        match method {
            Method::Initialize => {
                let interests = Interests {
                    tools_list_changed: true,
                    prompts_list_changed: true,
                    resources_list_changed: true,
                    ..Default::default()
                };
                let mut memory = self.memory.lock();
                *memory = Memory { version: memory.version, client: client.clone(), interests };
                self.open_mailbox();
            }
            Method::Subscribe(uri) => access.check(uri)?,
            _ => {}
        }
        SessionEdit::of(method).map_or(Ok(()), |edit| edit.apply(&mut self.memory.lock()))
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
        if let Some(request) = self.in_flight.lock().get(id) {
            request.cancel();
        }
    }

    /// Awaits the client's response to the host's request `id`. Call `forget` when it is no longer wanted.
    pub(super) fn expect(&self, id: Id, handler: ResponseHandler) {
        self.awaited.lock().insert(id, handler);
    }

    /// Whether the response was still awaited.
    pub(super) fn forget(&self, id: &Id) -> bool {
        self.awaited.lock().remove(id).is_some()
    }

    pub(super) fn deliver(&self, id: &Id, outcome: Result<Value, Error>) {
        let handler = self.awaited.lock().remove(id);
        if let Some(handler) = handler {
            handler(outcome);
        }
    }
}
