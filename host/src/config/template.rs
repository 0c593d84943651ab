//! How a tenant's table stands to the template, `[tenants."*"]`.

use super::file::{Quota, Tenant};
use super::tenants::TEMPLATE;
use super::values::{Keyed, Name, Text};
use anyhow::ensure;

/// Gives each tenant that has `template = true` the template's plugins and quota, except where it has its own.
pub(super) fn apply_template(tenants: &mut Keyed<Name, Tenant>) -> anyhow::Result<()> {
    let (plugins, quota) = match template_of(tenants) {
        Some(template) => (template.plugins.clone(), template.quota.clone()),
        None => Default::default(),
    };
    let is_suspended = template_of(tenants).is_some_and(|template| template.suspended);
    for (Name(name), tenant) in &mut tenants.0 {
        if !tenant.template {
            ensure!(tenant.without.is_empty(), "[tenants.{name:?}]: `without` needs `template = true`");
            continue;
        }
        ensure!(name != TEMPLATE, "[tenants.\"*\"] is the template; take out its `template = true`");
        tenant.suspended |= is_suspended;
        tenant.quota = tenant.quota.clone().over(quota.clone());
        for (plugin, settings) in &plugins.0 {
            let is_left_out = tenant.without.iter().any(|Text(left_out)| left_out == plugin);
            if !is_left_out && tenant.plugins.get(plugin).is_none() {
                tenant.plugins.0.push((plugin.clone(), settings.clone()));
            }
        }
    }
    Ok(())
}

/// The tenants whose tables repeat all of the template's plugins and quota, and add nothing to them.
pub(super) fn copies_of_template(tenants: &Keyed<Name, Tenant>) -> Vec<String> {
    let Some(template) = template_of(tenants) else { return Vec::new() };
    let mut copies = Vec::new();
    for (Name(name), tenant) in &tenants.0 {
        if name != TEMPLATE && !tenant.template && tenant.plugins == template.plugins && tenant.quota == template.quota
        {
            copies.push(name.clone());
        }
    }
    copies
}

fn template_of(tenants: &Keyed<Name, Tenant>) -> Option<&Tenant> {
    tenants.0.iter().find(|(Name(name), _)| name == TEMPLATE).map(|(_, template)| template)
}

impl Quota {
    fn over(self, base: Self) -> Self {
        Self {
            rate: self.rate.or(base.rate),
            calls: self.calls.or(base.calls),
            memory: self.memory.or(base.memory),
            storage: self.storage.or(base.storage),
            disk: self.disk.or(base.disk),
            sessions: self.sessions.or(base.sessions),
        }
    }
}
