//! `toolbay tenant`

use super::data_report::{aligned, note_copy_in_first_release, note_deletion, size_of};
use super::options::Global;
use super::prompt::{Consent, nothing_changed};
use super::terminal::{emit, note, show};
use crate::admin::stored::Stored;
use crate::admin::tenants::{self, PendingRemoval, Status, Suspended};
use crate::config::ConfigSource;
use crate::config::values::Name;
use bytesize::ByteSize;
use serde_json::{Value, json};
use std::process::ExitCode;
use toolbay_sandbox::quote;

#[derive(clap::Subcommand)]
pub enum Tenant {
    /// Show each tenant, with its keys, plugins and stored data
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Shut a tenant out within a second. It keeps its keys, grants and data
    Suspend { tenant: Name },
    /// End a suspension, or give a tenant what an earlier one of its name left
    Resume { tenant: Name },
    /// Take away a tenant and its keys, delete its storage and secrets, and move its folders aside
    Remove {
        tenant: Name,
        /// Leave its data, which `toolbay tenant resume` gives back
        #[arg(long)]
        keep_data: bool,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Tenant {
    /// Exits with 1 if a removal is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        match self {
            Self::List { json } => list(&config_source, json).await?,
            Self::Suspend { tenant: Name(tenant) } => {
                if let Suspended::UnknownName { similar } = tenants::suspend(&config_source, &tenant).await? {
                    let hint = similar.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
                    note(&format!("warning: {tenant} had no table and no data, so it may be a mistake.{hint}"));
                }
                let command = format!("toolbay tenant resume {}{}", quote(&tenant), config_source.config_flag());
                note(&format!("Suspended {tenant}. To let it in again, run: {command}"));
            }
            Self::Resume { tenant: Name(tenant) } => resume(&config_source, &tenant).await?,
            Self::Remove { tenant: Name(tenant), keep_data, consent } => {
                let pending = PendingRemoval::prepare(&config_source, &tenant).await?;
                return remove(&config_source, &tenant, &pending, keep_data, &consent).await;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Active => "active",
        Status::Suspended => "suspended",
        Status::Held => "held",
        Status::Gone => "gone",
    }
}

async fn list(config_source: &ConfigSource, json: bool) -> anyhow::Result<()> {
    let stored = Stored::open(config_source)?;
    let mut objects = Vec::new();
    let mut rows = vec![["TENANT", "STATUS", "KEYS", "STORAGE", "SECRETS", "PLUGINS"].map(String::from).into()];
    for (name, tenant) in tenants::list(&stored).await? {
        let status = status_name(tenant.status);
        objects.push(json!({
            "tenant": name,
            "status": status,
            "keys": tenant.keys,
            "bytes": tenant.storage_bytes,
            "secrets": tenant.secrets,
            "plugins": tenant.plugins,
        }));
        let storage = ByteSize(tenant.storage_bytes).to_string();
        let plugins = tenant.plugins.join(", ");
        rows.push(vec![name, status.into(), tenant.keys.to_string(), storage, tenant.secrets.to_string(), plugins]);
    }
    if json {
        emit(&format!("{:#}", Value::from(objects)))?;
    } else if objects.is_empty() {
        let flag = config_source.config_flag();
        note(&format!("There are no tenants. To make one, run: toolbay key add TENANT SUBJECT{flag}"));
    } else {
        aligned(&rows).iter().try_for_each(|line| show(line))?;
    }
    if let Some(standing) = stored.standing().await? {
        standing.notices.iter().for_each(|notice| note(notice));
    }
    Ok(())
}

async fn resume(config_source: &ConfigSource, tenant: &str) -> anyhow::Result<()> {
    let resumed = tenants::resume(config_source, tenant).await?;
    match resumed.handed_back.filter(|leftovers| !leftovers.is_empty()) {
        _ if resumed.was_suspended => note(&format!("Resumed {tenant}")),
        Some(leftovers) => note(&format!("{tenant} now has what was kept under its name: {leftovers}")),
        None => note(&format!("{tenant} was not suspended, and nothing was kept from it.")),
    }
    if resumed.is_new_to_config {
        note("It has no keys or plugins yet. Give it those with `toolbay key add` and `toolbay grant`.");
    }
    Ok(())
}

async fn remove(
    config_source: &ConfigSource,
    tenant: &str,
    pending: &PendingRemoval,
    keep_data: bool,
    consent: &Consent,
) -> anyhow::Result<ExitCode> {
    if pending.has_table {
        let keys = format!("{} key{}", pending.keys, if pending.keys == 1 { "" } else { "s" });
        note(&format!("This takes {tenant} out of the config, with its grants and {keys}."));
    }
    if !keep_data {
        note_deletion(&pending.deletion);
        if pending.deletion.is_empty() {
            let file = config_source.user_folders.database().display().to_string();
            let place = pending.deletion.holdings.first().map_or(file, |holding| holding.dataset.place());
            note(&format!("It has no storage or secrets in {place}."));
        }
        for folder in &pending.deletion.folders {
            note(&format!("It moves {} aside, which has {}.", folder.path.display(), size_of(folder)));
        }
    }
    if !consent.given(&format!("Remove {tenant}?"))? {
        return Ok(nothing_changed());
    }
    let removed = if keep_data { pending.remove_from_config().await? } else { pending.remove_with_data().await? };
    note(&format!("Removed {tenant}."));
    for folder in &removed.moved_folders {
        note(&format!("Its files are now in {}, for you to keep or delete.", folder.display()));
    }
    for path in &removed.untouched {
        note(&format!("{} is left as it is.", path.display()));
    }
    let flag = config_source.config_flag();
    if removed.is_taken_in_by_template {
        let command = format!("toolbay tenant suspend {}{flag}", quote(tenant));
        note(&format!("warning: its tokens still get in, through the template. To shut them out, run: {command}"));
    }
    if !keep_data {
        note_copy_in_first_release(&pending.deletion, config_source);
    }
    Ok(ExitCode::SUCCESS)
}
