//! Prometheus metrics. No client can add a label's value.

use super::facts::Facts;
use parking_lot::Mutex;
use prometheus_client::encoding::text::{encode, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use toolbay_sandbox::KeptFigures;

/// Tenants after these share the label `(other)`.
const MAX_TENANTS: usize = 100;
const LABEL: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b'"').add(b'\\').add(b'%').add(b'(');

type Labels<const N: usize> = [(&'static str, String); N];
/// The name, meaning and value of each figure that is read when it is asked for.
pub type Gauges = Vec<(&'static str, &'static str, u64)>;

pub struct Metrics {
    registry: Registry,
    calls: Family<Labels<3>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    denials: Family<Labels<1>, Counter>,
    refusals: Family<Labels<1>, Counter>,
    named: Mutex<HashSet<Arc<str>>>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("toolbay"),
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0001, 4.0, 11))),
            denials: Family::default(),
            refusals: Family::default(),
            named: Mutex::default(),
        };
        metrics.registry.register("calls", "Calls that have ended", metrics.calls.clone());
        metrics.registry.register("call_duration_seconds", "From request to result", metrics.durations.clone());
        metrics.registry.register("denials", "Actions that a plugin had no grant for", metrics.denials.clone());
        metrics.registry.register("refusals", "HTTP requests turned away", metrics.refusals.clone());
        metrics
    }

    pub(super) fn count(&self, facts: &Facts, elapsed: Duration) {
        let tenant = &facts.principal.tenant;
        let mut named = self.named.lock();
        let is_named = named.contains(tenant) || (named.len() < MAX_TENANTS && named.insert(tenant.clone()));
        drop(named);
        let tenant =
            if is_named { percent_encoding::utf8_percent_encode(tenant, LABEL).to_string() } else { "(other)".into() };
        let plugin = [("plugin", facts.plugin.clone().unwrap_or_default())];
        self.calls.get_or_create(&[("tenant", tenant), plugin[0].clone(), ("outcome", facts.outcome().into())]).inc();
        self.durations.get_or_create(&plugin).observe(elapsed.as_secs_f64());
        if !facts.denials.is_empty() {
            self.denials.get_or_create(&plugin).inc_by(facts.denials.len() as u64);
        }
    }

    pub(super) fn refused(&self, status: u16) {
        self.refusals.get_or_create(&[("status", status.to_string())]).inc();
    }

    /// In the OpenMetrics text format.
    pub fn report(&self, gauges: Gauges, kept: &KeptFigures) -> String {
        let mut text = String::new();
        let mut now = Registry::with_prefix("toolbay");
        register_kept_instances(&mut now, kept);
        gauges.into_iter().for_each(|(name, help, value)| now.register(name, help, ConstGauge::new(value as i64)));
        encode_registry(&mut text, &self.registry)
            .and_then(|()| encode(&mut text, &now))
            .expect("a string takes any text");
        text
    }
}

fn register_kept_instances(registry: &mut Registry, kept: &KeptFigures) {
    registry.register("instances_kept", "Instances of stateful plugins", ConstGauge::new(kept.instances as i64));
    registry.register("instances_idle_bytes", "Memory of those between calls", ConstGauge::new(kept.idle_bytes as i64));
    let endings = Family::<[(&str, &str); 1], Counter>::default();
    for (reason, count) in &kept.endings {
        endings.get_or_create(&[("reason", reason)]).inc_by(*count);
    }
    registry.register("instances_ended", "Instances of stateful plugins that have ended", endings);
}
