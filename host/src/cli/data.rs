//! `toolbay data`

use super::data_report::{as_json, note_contents, note_copy_in_first_release, note_deletion, table_of};
use super::options::Global;
use super::prompt::Consent;
use super::terminal::{emit, note, show};
use crate::admin::data::{self, PendingDeletion};
use crate::admin::stored::{self, Stored};
use crate::admin::transfer::{self, Origin, PendingImport};
use crate::config::values::{Name, PluginName};
use crate::store::data::{Contents, Selection};
use anyhow::{Context, ensure};
use serde_json::{Value, json};
use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use toolbay_sandbox::quote;

const STANDARD_STREAM: &str = "-";

#[derive(clap::Subcommand)]
pub enum Data {
    /// Show what is stored, and for whom
    Usage {
        #[command(flatten)]
        part: Part,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write storage and encrypted secrets to a file, as they are at one moment
    Export {
        /// The file to write, or - for stdout
        file: PathBuf,
        #[command(flatten)]
        part: Part,
        #[command(flatten)]
        consent: Consent,
    },
    /// Bring in an export, or with --from another owner's data. It replaces what has the same owner and name
    Import {
        /// The file to read, or - for stdin
        #[arg(required_unless_present = "from", conflicts_with = "from")]
        file: Option<PathBuf>,
        #[command(flatten)]
        part: Part,
        /// Give the data to this owner, such as a plugin file that is run by its path, and not to the config
        #[arg(long, value_name = "OWNER")]
        to: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Delete storage and secrets
    Delete {
        #[command(flatten)]
        part: Part,
        /// Delete all that the config has stored
        #[arg(long, required_unless_present_any = ["tenant", "subject", "plugin", "from"])]
        #[arg(conflicts_with_all = ["tenant", "subject", "plugin"])]
        all: bool,
        #[command(flatten)]
        consent: Consent,
    },
}

/// The part of the data that a command is about.
#[derive(clap::Args)]
pub struct Part {
    /// Only this tenant's. Your own is `default`
    #[arg(long, value_name = "NAME")]
    tenant: Option<Name>,
    /// Only this subject's: key:NAME, token:NAME, or NAME for both
    #[arg(long, value_name = "NAME")]
    subject: Option<Name>,
    /// Only this plugin's storage, and no secrets
    #[arg(long, value_name = "NAME")]
    plugin: Option<PluginName>,
    /// Another owner's data on this machine, as `toolbay data usage` names it
    #[arg(long, value_name = "OWNER")]
    from: Option<String>,
}

impl Part {
    fn selection(&self) -> Selection {
        Selection {
            tenant: self.tenant.clone().map(|name| name.0),
            subject: self.subject.clone().map(|name| name.0),
            plugin: self.plugin.clone().map(|name| name.0),
        }
    }
}

impl Data {
    /// Exits with 1 if a change is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let stored = Stored::open(&global.config_file()?)?;
        let is_done = match self {
            Self::Usage { part, json } => usage(&stored, &part, json).await.map(|()| true),
            Self::Export { file, part, consent } => export(&stored, &file, &part, &consent).await,
            Self::Import { file, part, to, consent } => {
                let origin = match &file {
                    Some(file) => file.display().to_string(),
                    None => part.from.clone().unwrap_or_default(),
                };
                let imported = import(&stored, file.as_deref(), &part, to.as_deref(), &consent).await;
                imported.with_context(|| format!("cannot import {origin}"))
            }
            Self::Delete { part, consent, all: _ } => delete(&stored, &part, &consent).await,
        };
        stored.data.close().await;
        if !is_done? {
            note("Nothing was changed.");
            return Ok(ExitCode::FAILURE);
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn usage(stored: &Stored, part: &Part, json: bool) -> anyhow::Result<()> {
    let usage = data::usage(stored, &part.selection(), part.from.as_deref()).await?;
    let nothing = Contents::default();
    let contents = usage.served.as_ref().map_or(&nothing, |served| &served.contents);
    if json {
        let mut report = as_json(contents, &usage.folders);
        let describe = |other: &data::Holding| json!({"owner": other.dataset.name(), "bytes": other.contents.bytes(), "secrets": other.contents.secrets.len()});
        report["others"] = usage.others.iter().map(describe).collect::<Value>();
        return Ok(emit(&format!("{report:#}"))?);
    }
    table_of(contents, &usage.folders).iter().try_for_each(|line| show(line))?;
    match &usage.served {
        Some(served) => note(&format!("In all, {contents} in {}.", served.dataset.place())),
        None => note(&format!("Nothing is stored in {}.", stored.config_source.user_folders.database().display())),
    }
    for tenant in &usage.absent_tenants {
        note(&format!("The config has no tenant {tenant}, so its data is not served."));
    }
    for other in &usage.others {
        note(&format!("Kept apart on this machine: {} with --from {}", other.contents, quote(other.dataset.name())));
    }
    Ok(())
}

async fn export(stored: &Stored, file: &Path, part: &Part, consent: &Consent) -> anyhow::Result<bool> {
    let selection = part.selection();
    let dataset = transfer::source_of_export(stored, &selection, part.from.as_deref()).await?;
    let contents = if file == STANDARD_STREAM {
        ensure!(!std::io::stdout().is_terminal(), "an export is not for a terminal; name a file, or use a pipe");
        transfer::export(&dataset, &selection, std::io::stdout()).await?
    } else if file.exists() && !file.is_file() {
        let stream = File::options().write(true).open(file);
        transfer::export(&dataset, &selection, stream.with_context(|| format!("cannot write {file:?}"))?).await?
    } else {
        if let Some(old) = file.metadata().ok().filter(|old| old.len() > 0) {
            note(&format!("{} exists, and has {}.", file.display(), bytesize::ByteSize(old.len())));
            if !consent.given("Replace it?")? {
                return Ok(false);
            }
        }
        transfer::export_to_file(&dataset, &selection, file).await?
    };
    note(&format!("Exported {contents} from {}. Files in granted folders are not part of it.", dataset.place()));
    if !contents.secrets.is_empty() {
        note(&format!("The secrets are encrypted. To restore them you also need {}.", describe_key(stored)));
    }
    Ok(true)
}

fn describe_key(stored: &Stored) -> String {
    match stored.config.integrations.secrets_key {
        Some(_) => "the config's `secrets-key`".into(),
        None => format!("the key in {}", stored.config_source.user_folders.secrets_key().display()),
    }
}

async fn import(
    stored: &Stored,
    file: Option<&Path>,
    part: &Part,
    to: Option<&str>,
    consent: &Consent,
) -> anyhow::Result<bool> {
    let origin = match file {
        Some(file) if file == STANDARD_STREAM => Origin::of_stream(std::io::stdin())?,
        Some(file) if file.is_file() => Origin::Export(File::open(file)?),
        Some(file) => Origin::of_stream(File::open(file)?)?,
        None => Origin::Dataset(stored.owner_named(part.from.as_deref().unwrap_or_default()).await?.dataset),
    };
    let pending = PendingImport::prepare(stored, origin, part.selection(), to).await?;
    let place = pending.target.place();
    if !pending.replaced.is_empty() {
        note(&format!("This replaces {} in {place}:", pending.replaced));
        note_contents(&pending.replaced);
        if !consent.given("Replace it?")? {
            return Ok(false);
        }
    }
    let imported = pending.import(stored).await?;
    note(&format!("Imported {} into {place}.", pending.incoming));
    let flag = stored.config_source.config_flag();
    if let Some(from) = &part.from {
        note(&format!("The original is kept. To see it, run: toolbay data usage --from {}{flag}", quote(from)));
    }
    if imported.unreadable_secrets > 0 && !pending.incoming.secrets.is_empty() {
        note(&format!(
            "warning: {} of the secrets cannot be read with {}. Put the key that they were exported under there, or \
             name it as `secrets-key` in the config.",
            imported.unreadable_secrets,
            describe_key(stored)
        ));
    }
    for tenant in &imported.absent_tenants {
        note(&format!(
            "The config has no tenant {tenant}. To bring it back, run: toolbay tenant resume {}{flag}",
            quote(tenant)
        ));
    }
    if to.is_none() {
        stored::after_edit(&stored.config_source).await.iter().for_each(|notice| note(notice));
    }
    Ok(true)
}

async fn delete(stored: &Stored, part: &Part, consent: &Consent) -> anyhow::Result<bool> {
    let deletion = PendingDeletion::prepare(stored, part.selection(), part.from.as_deref()).await?;
    if deletion.is_empty() {
        let place = deletion.holdings.first().map(|holding| holding.dataset.place());
        let file = stored.config_source.user_folders.database();
        note(&format!("There is nothing to delete in {}.", place.unwrap_or_else(|| file.display().to_string())));
    } else {
        note_deletion(&deletion);
        if !consent.given("Delete it for good?")? {
            return Ok(false);
        }
        deletion.delete(stored).await?;
        note("Deleted.");
    }
    for folder in &deletion.folders {
        note(&format!("The files in {} are left as they are.", folder.path.display()));
    }
    note_copy_in_first_release(&deletion, &stored.config_source.config_flag());
    Ok(true)
}
