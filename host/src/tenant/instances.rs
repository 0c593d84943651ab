//! The instances that a tenant's users have of stateful plugins: one for each user and plugin.

use super::gate::InstanceTurns;
use super::lease::Lease;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};
use tokio::sync::OwnedSemaphorePermit;
use toolbay_sandbox::{Ending, InstanceSlot, Subject, Turn, Turns};

/// Why an instance ended is remembered for this long after its last call, so that its user can be told.
const REMEMBERED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// For each plugin, it is remembered for at least this many of the users who called last.
const REMEMBERED_USERS: usize = 10_000;
/// An instance can have 16 requests unanswered, and must be left some with which to cancel or answer.
const OVERLAPPING_CALLS: usize = 12;

/// The local user has no subject, and neither has anyone on a host that asks for no credential.
type Users = HashMap<Option<Subject>, Arc<UserInstance>>;

/// They are sorted by the plugin's name. No instance is ended under the lock, since that announces its lists.
#[derive(Default)]
pub struct UserInstances(Mutex<BTreeMap<String, Users>>);

/// One user's instance of one plugin, or what is remembered of it.
pub(super) struct UserInstance {
    slot: Arc<InstanceSlot>,
    pub turns: InstanceTurns,
    overlap: OnceLock<Box<Overlap>>,
    uses: Mutex<Uses>,
}

/// The calls that are under way in the instance of a plugin that takes turns.
pub(super) struct Overlap {
    pub places: InstanceTurns,
    turns: Arc<Turns>,
}

/// The right to be one of the calls that are under way in a user's instance.
pub struct OverlapPermit {
    pub turn: Arc<Turn>,
    _instance: Arc<UserInstance>,
    _place: OwnedSemaphorePermit,
}

struct Uses {
    last: Instant,
    /// The credentials with which it has been called. One subject can have two keys, while one replaces the other.
    leases: Vec<Weak<Lease>>,
}

/// The right to run one round in a user's instance.
pub struct InstancePermit {
    instance: Arc<UserInstance>,
    _turn: OwnedSemaphorePermit,
}

impl UserInstances {
    pub(super) fn of(&self, plugin: &str, subject: Option<&Subject>) -> Arc<UserInstance> {
        let mut plugins = self.0.lock();
        let users = plugins.entry(plugin.to_owned()).or_default();
        if let Some(instance) = users.get(&subject.cloned()) {
            return instance.clone();
        }
        if users.len() == users.capacity() {
            forget_earliest(users);
        }
        let instance = Arc::new(UserInstance {
            slot: Arc::default(),
            turns: InstanceTurns::new(1, subject.is_some()),
            overlap: OnceLock::new(),
            uses: Mutex::new(Uses { last: Instant::now(), leases: Vec::new() }),
        });
        users.insert(subject.cloned(), instance.clone());
        instance
    }

    /// It gives `None` if the user has never called the plugin.
    pub fn slot(&self, plugin: &str, subject: Option<&Subject>) -> Option<Arc<InstanceSlot>> {
        Some(self.0.lock().get(plugin)?.get(&subject.cloned())?.slot.clone())
    }

    /// Whether anyone has called it, and so may have an instance with lists of its own.
    pub fn has_users_of(&self, plugin: &str) -> bool {
        self.0.lock().contains_key(plugin)
    }

    pub fn slots_of(&self, plugin: &str) -> Vec<Arc<InstanceSlot>> {
        let plugins = self.0.lock();
        plugins.get(plugin).into_iter().flat_map(Users::values).map(|instance| instance.slot.clone()).collect()
    }

    /// For a plugin that the tenant no longer has.
    pub fn end_all_of(&self, plugin: &str) {
        for slot in self.slots_of(plugin) {
            slot.end(Ending::Removed);
        }
    }

    pub(super) fn end_revoked(&self) {
        let instances: Vec<_> = self.0.lock().values().flat_map(Users::values).cloned().collect();
        for instance in instances {
            instance.end_if_revoked();
        }
    }

    pub(super) fn may_be_forgotten(&self) -> bool {
        let is_over = |instance: &Arc<UserInstance>| ended_after_use_at(instance).is_some_and(is_long_ago);
        self.0.lock().values().flat_map(Users::values).all(is_over)
    }
}

/// When it was last used, if it has ended and no call is waiting for it.
fn ended_after_use_at(instance: &Arc<UserInstance>) -> Option<Instant> {
    if Arc::strong_count(instance) > 1 || instance.slot.is_occupied() {
        return None;
    }
    Some(instance.uses.lock().last)
}

fn is_long_ago(time: Instant) -> bool {
    time.elapsed() > REMEMBERED_FOR
}

fn forget_earliest(users: &mut Users) {
    let mut times: Vec<_> = users.values().filter_map(ended_after_use_at).collect();
    times.sort_unstable();
    let earliest_remembered = times.iter().nth_back(REMEMBERED_USERS).copied();
    let is_forgotten = |time| is_long_ago(time) || earliest_remembered.is_some_and(|earliest| time < earliest);
    users.retain(|_, instance| !ended_after_use_at(instance).is_some_and(is_forgotten));
}

impl OverlapPermit {
    pub(super) fn new(instance: Arc<UserInstance>, place: OwnedSemaphorePermit, call_id: String) -> Self {
        let turns = instance.overlap.get().expect("the place is one of its").turns.clone();
        Self { turn: Arc::new(Turn::join(turns, call_id)), _instance: instance, _place: place }
    }
}

impl UserInstance {
    pub fn overlap(&self, is_one_of_several_users: bool) -> &Overlap {
        self.overlap.get_or_init(|| {
            let places = InstanceTurns::new(OVERLAPPING_CALLS, is_one_of_several_users);
            Box::new(Overlap { places, turns: Arc::default() })
        })
    }

    fn end_if_revoked(&self) {
        let is_revoked = |lease: &Weak<Lease>| lease.upgrade().is_none_or(|lease| lease.revoked.is_cancelled());
        let has_revoked_lease = self.uses.lock().leases.iter().any(is_revoked);
        if has_revoked_lease {
            self.slot.end(Ending::Revoked);
        }
    }
}

impl InstancePermit {
    pub(super) fn new(instance: Arc<UserInstance>, turn: OwnedSemaphorePermit) -> Self {
        // A reload cancels leases before it ends their instances, and a call can come in between.
        instance.end_if_revoked();
        if !instance.slot.is_occupied() {
            instance.uses.lock().leases.clear();
        }
        Self { instance, _turn: turn }
    }

    pub fn slot(&self) -> &Arc<InstanceSlot> {
        &self.instance.slot
    }

    pub(super) fn note_use_by(&self, lease: &Arc<Lease>) {
        let mut uses = self.instance.uses.lock();
        uses.last = Instant::now();
        if !uses.leases.iter().any(|known| known.as_ptr() == Arc::as_ptr(lease)) {
            uses.leases.push(Arc::downgrade(lease));
        }
    }
}

/// The round may have started an instance just after a revocation had looked for one.
impl Drop for InstancePermit {
    fn drop(&mut self) {
        self.instance.end_if_revoked();
    }
}
