//! Counts the kept instances of all tenants, and ends idle ones when their memory or their places are needed.

use crate::ending::Ending;
use crate::limits::Budget;
use crate::tenant_share::TenantShare;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// An instance takes about ten of the 65,530 mappings that Linux allows a process by default.
pub(crate) const MAX_KEPT: u64 = 4096;

/// Names one period in which an instance is idle. The lowest is evicted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct IdlePeriod {
    cost: CostOfEnding,
    /// A lower one began earlier.
    number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CostOfEnding {
    /// A plugin has to start again.
    Time,
    /// A user loses what their calls have left in memory.
    State,
}

pub(crate) trait Evictable: Send + Sync {
    /// It does nothing if a call has taken the instance since `period` began.
    fn end_if_still_idle(&self, period: IdlePeriod, why: Ending);
}

/// The host has one. No instance is dropped under its lock, since dropping one takes that lock.
#[derive(Default)]
pub struct Evictor(Mutex<Tenants>);

/// The figures for metrics.
pub struct KeptFigures {
    pub instances: u64,
    /// The memory of those that are between calls.
    pub idle_bytes: u64,
    /// How many have ended, for each [`Ending::kind`].
    pub endings: BTreeMap<&'static str, u64>,
}

#[derive(Default)]
struct Tenants {
    /// Only those that have an instance.
    by_id: BTreeMap<TenantId, TenantInstances>,
    instances: u64,
    idle_bytes: u64,
    next_period: u64,
    endings: BTreeMap<&'static str, u64>,
}

/// The address of a tenant's share. A name will not do, since another tenant can come under it.
type TenantId = usize;

struct TenantInstances {
    share: Arc<TenantShare>,
    instances: u64,
    idle: BTreeMap<IdlePeriod, IdleInstance>,
    idle_bytes: u64,
}

struct IdleInstance {
    instance: Weak<dyn Evictable>,
    bytes: u64,
}

/// The right to keep one instance.
pub(crate) struct KeptPermit {
    evictor: Arc<Evictor>,
    tenant: TenantId,
}

/// While it exists, its instance may be evicted.
pub(crate) struct IdleMark {
    evictor: Arc<Evictor>,
    tenant: TenantId,
    pub period: IdlePeriod,
}

/// Something of the host's that has run out.
struct Shortage {
    limit: u64,
    /// The tenant that needs more.
    asker: TenantId,
    /// How much that tenant would then have.
    asker_total: u64,
    /// How much a tenant has.
    holding: fn(&TenantInstances) -> u64,
    /// No instance gives way whose ending would cost more than this.
    worth: CostOfEnding,
}

fn id_of(share: &Arc<TenantShare>) -> TenantId {
    Arc::as_ptr(share).addr()
}

impl Evictor {
    pub fn figures(&self) -> KeptFigures {
        let tenants = self.0.lock();
        KeptFigures { instances: tenants.instances, idle_bytes: tenants.idle_bytes, endings: tenants.endings.clone() }
    }

    pub(crate) fn count_ending(&self, why: &Ending) {
        *self.0.lock().endings.entry(why.kind()).or_default() += 1;
    }

    /// It gives `None` if all `limit` places are taken by instances that this tenant may not evict, or whose ending would
    /// cost more than the new one is `worth`.
    pub(crate) fn permit(
        self: &Arc<Self>,
        share: &Arc<TenantShare>,
        limit: u64,
        worth: CostOfEnding,
    ) -> Option<KeptPermit> {
        let tenant = id_of(share);
        loop {
            {
                let mut tenants = self.0.lock();
                if tenants.instances < limit {
                    tenants.add_instance(share);
                    return Some(KeptPermit { evictor: self.clone(), tenant });
                }
            }
            let choose = |tenants: &Tenants| {
                let asker_total = tenants.by_id.get(&tenant).map_or(0, |own| own.instances) + 1;
                let holding = |other: &TenantInstances| other.instances;
                tenants.who_gives_way(&Shortage { limit, asker: tenant, asker_total, holding, worth })
            };
            if !self.evict(choose, Ending::HostPlaces) {
                return None;
            }
        }
    }

    /// Ends one of the tenant's own idle instances, unless ending all of them would not leave it `bytes`.
    pub(crate) fn evict_for_tenant(&self, share: &Arc<TenantShare>, bytes: u64) -> bool {
        let tenant = id_of(share);
        let choose = |tenants: &Tenants| {
            let idle_bytes = tenants.by_id.get(&tenant)?.idle_bytes;
            if would_fit(&share.budget, idle_bytes, bytes) { Some(tenant) } else { None }
        };
        self.evict(choose, Ending::TenantMemory)
    }

    /// Ends one idle instance, unless ending all of them would not leave the host `bytes` for this tenant.
    pub(crate) fn evict_for_host(&self, host: &Budget, share: &Arc<TenantShare>, bytes: u64) -> bool {
        let shortage = Shortage {
            limit: host.limit(),
            asker: id_of(share),
            asker_total: share.budget.used().saturating_add(bytes),
            holding: |tenant| tenant.share.budget.used(),
            worth: CostOfEnding::State,
        };
        let choose = |tenants: &Tenants| {
            if would_fit(host, tenants.idle_bytes, bytes) { tenants.who_gives_way(&shortage) } else { None }
        };
        self.evict(choose, Ending::HostMemory)
    }

    /// Ends the longest idle instance of the tenant that is chosen, and says whether there was one.
    fn evict(&self, choose: impl FnOnce(&Tenants) -> Option<TenantId>, why: Ending) -> bool {
        let mut tenants = self.0.lock();
        let Some(tenant) = choose(&tenants) else { return false };
        let Some(period) = tenants.by_id[&tenant].longest_idle() else { return false };
        let evicted = tenants.remove_idle(tenant, period);
        drop(tenants);
        if let Some(instance) = evicted.and_then(|evicted| evicted.instance.upgrade()) {
            instance.end_if_still_idle(period, why);
        }
        true
    }
}

fn would_fit(budget: &Budget, freed: u64, wanted: u64) -> bool {
    budget.used().saturating_sub(freed).saturating_add(wanted) <= budget.limit()
}

impl TenantInstances {
    fn longest_idle(&self) -> Option<IdlePeriod> {
        self.idle.keys().next().copied()
    }

    fn can_give_way_to(&self, shortage: &Shortage) -> bool {
        self.longest_idle().is_some_and(|period| period.cost <= shortage.worth)
    }
}

impl Tenants {
    fn add_instance(&mut self, share: &Arc<TenantShare>) {
        let none_yet = || TenantInstances { share: share.clone(), instances: 0, idle: BTreeMap::new(), idle_bytes: 0 };
        self.by_id.entry(id_of(share)).or_insert_with(none_yet).instances += 1;
        self.instances += 1;
    }

    fn remove_idle(&mut self, tenant: TenantId, period: IdlePeriod) -> Option<IdleInstance> {
        let own = self.by_id.get_mut(&tenant)?;
        let removed = own.idle.remove(&period)?;
        own.idle_bytes -= removed.bytes;
        self.idle_bytes -= removed.bytes;
        Some(removed)
    }

    /// Tenants with more than an equal share give way first, and the asker before the others among them. One within
    /// its share gives way only to a tenant that has at most half of the whole, so no tenant can evict all the rest.
    fn who_gives_way(&self, shortage: &Shortage) -> Option<TenantId> {
        let own = self.by_id.get(&shortage.asker);
        let sharers = self.by_id.len() + usize::from(own.is_none());
        let equal_share = shortage.limit / sharers as u64;
        if shortage.asker_total > equal_share && own.is_some_and(|own| own.can_give_way_to(shortage)) {
            return Some(shortage.asker);
        }
        let can_give_way = |tenant: &TenantInstances| tenant.can_give_way_to(shortage);
        let is_large = |tenant: &TenantInstances| (shortage.holding)(tenant) > equal_share;
        if let Some(large) = self.with_longest_idle(|tenant| is_large(tenant) && can_give_way(tenant)) {
            return Some(large);
        }
        if shortage.asker_total <= shortage.limit / 2 { self.with_longest_idle(can_give_way) } else { None }
    }

    fn with_longest_idle(&self, is_candidate: impl Fn(&TenantInstances) -> bool) -> Option<TenantId> {
        let candidates = self.by_id.iter().filter(|(_, tenant)| is_candidate(tenant));
        let (_, id) = candidates.filter_map(|(id, tenant)| Some((tenant.longest_idle()?, *id))).min()?;
        Some(id)
    }
}

impl KeptPermit {
    /// `bytes` is the memory that ending the instance would free.
    pub fn mark_idle(&self, instance: Weak<dyn Evictable>, bytes: u64, cost: CostOfEnding) -> IdleMark {
        let mut tenants = self.evictor.0.lock();
        let period = IdlePeriod { cost, number: tenants.next_period };
        tenants.next_period += 1;
        tenants.idle_bytes += bytes;
        let own = tenants.by_id.get_mut(&self.tenant).expect("a tenant stays while it has a permit");
        own.idle.insert(period, IdleInstance { instance, bytes });
        own.idle_bytes += bytes;
        IdleMark { evictor: self.evictor.clone(), tenant: self.tenant, period }
    }
}

impl Drop for KeptPermit {
    fn drop(&mut self) {
        let mut tenants = self.evictor.0.lock();
        tenants.instances -= 1;
        let own = tenants.by_id.get_mut(&self.tenant).expect("a tenant stays while it has a permit");
        own.instances -= 1;
        if own.instances == 0 {
            tenants.idle_bytes -= own.idle_bytes;
            tenants.by_id.remove(&self.tenant);
        }
    }
}

impl Drop for IdleMark {
    fn drop(&mut self) {
        self.evictor.0.lock().remove_idle(self.tenant, self.period);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLACES: u64 = 6;

    /// Stands for an instance, and has its place until it is evicted.
    struct Dummy(Mutex<Option<(IdleMark, KeptPermit)>>);

    impl Evictable for Dummy {
        fn end_if_still_idle(&self, _: IdlePeriod, _: Ending) {
            self.0.lock().take();
        }
    }

    fn tenant(name: &str) -> Arc<TenantShare> {
        Arc::new(TenantShare::new(name.into()))
    }

    fn keep(evictor: &Arc<Evictor>, tenant: &Arc<TenantShare>, count: usize) -> Vec<Arc<Dummy>> {
        (0..count).map(|_| keep_one(evictor, tenant, CostOfEnding::State).unwrap()).collect()
    }

    fn keep_one(evictor: &Arc<Evictor>, tenant: &Arc<TenantShare>, cost: CostOfEnding) -> Option<Arc<Dummy>> {
        let permit = evictor.permit(tenant, PLACES, cost)?;
        Some(Arc::new_cyclic(|dummy: &Weak<Dummy>| {
            Dummy(Some((permit.mark_idle(dummy.clone(), 10, cost), permit)).into())
        }))
    }

    fn alive(instances: &[Arc<Dummy>]) -> Vec<bool> {
        instances.iter().map(|instance| instance.0.lock().is_some()).collect()
    }

    #[test]
    fn a_tenant_that_keeps_asking_evicts_only_its_own() {
        let evictor = Arc::default();
        let quiet = keep(&evictor, &tenant("quiet"), 2);
        let greedy = keep(&evictor, &tenant("greedy"), 6);
        assert_eq!(alive(&quiet), [true, true]);
        assert_eq!(alive(&greedy), [false, false, true, true, true, true]);
        assert_eq!(evictor.figures().idle_bytes, 60);
    }

    #[test]
    fn a_newcomer_evicts_the_longest_idle_of_those_above_an_equal_share() {
        let evictor = Arc::default();
        let small = keep(&evictor, &tenant("small"), 1);
        let large = keep(&evictor, &tenant("large"), 5);
        let _newcomer = keep(&evictor, &tenant("newcomer"), 1);
        assert_eq!(alive(&small), [true]);
        assert_eq!(alive(&large), [false, true, true, true, true]);
    }

    #[test]
    fn running_instances_take_at_most_half_from_tenants_within_their_share() {
        let evictor = Arc::default();
        let others: Vec<_> = (0..PLACES).flat_map(|_| keep(&evictor, &tenant("other"), 1)).collect();
        let busy = tenant("busy");
        let running: Vec<_> = std::iter::from_fn(|| evictor.permit(&busy, PLACES, CostOfEnding::State)).collect();
        assert_eq!(running.len(), 3);
        assert_eq!(alive(&others), [false, false, false, true, true, true]);
    }

    #[test]
    fn a_start_takes_the_place_of_another_start_but_never_that_of_a_users_instance() {
        let evictor = Arc::default();
        let large = tenant("large");
        let small = tenant("small");
        let mut users = keep(&evictor, &large, 5);
        let first = keep_one(&evictor, &small, CostOfEnding::Time).unwrap();
        let second = keep_one(&evictor, &small, CostOfEnding::Time).unwrap();
        assert_eq!(alive(&[first, second]), [false, true]);

        users.extend(keep(&evictor, &large, 1));
        assert!(keep_one(&evictor, &small, CostOfEnding::Time).is_none());
        assert!(keep_one(&evictor, &large, CostOfEnding::Time).is_none());
        assert_eq!(alive(&users), [true; 6]);
    }

    #[test]
    fn nothing_is_evicted_for_memory_that_could_not_be_had_anyway() {
        let evictor = Arc::default();
        let own = tenant("own");
        own.budget.set_limit(25);
        own.budget.take(20).unwrap();
        let instances = keep(&evictor, &own, 2);
        assert!(!evictor.evict_for_tenant(&own, 26));
        assert!(evictor.evict_for_tenant(&own, 25));
        assert_eq!(alive(&instances), [false, true]);
    }
}
