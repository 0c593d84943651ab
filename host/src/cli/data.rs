//! `toolbay data`

use super::data_import::Import;
use super::data_part::{Part, STANDARD_STREAM};
use super::data_report::{as_json, note_contents, note_copy_in_first_release, note_deletion, table_of};
use super::options::Global;
use super::prompt::{Consent, nothing_changed};
use super::terminal::{emit, note, show};
use crate::admin::data::{self, PendingDeletion};
use crate::admin::export;
use crate::admin::stored::Stored;
use crate::store::data::Contents;
use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use toolbay_sandbox::quote;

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
    Import(Import),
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

impl Data {
    /// Exits with 1 if a change is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let stored = Stored::open(&global.config_file()?)?;
        let outcome = match self {
            Self::Usage { part, json } => usage(&stored, &part, json).await.map(|()| ExitCode::SUCCESS),
            Self::Export { file, part, consent } => export(&stored, &file, &part, &consent).await,
            Self::Import(import) => import.run(&stored).await,
            Self::Delete { part, consent, all: _ } => delete(&stored, &part, &consent).await,
        };
        stored.data.close().await;
        outcome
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

async fn export(stored: &Stored, file: &Path, part: &Part, consent: &Consent) -> anyhow::Result<ExitCode> {
    let selection = part.selection();
    let dataset = export::source_of_export(stored, &selection, part.from.as_deref()).await?;
    let contents = if file == STANDARD_STREAM {
        ensure!(!std::io::stdout().is_terminal(), "an export is not for a terminal; name a file, or use a pipe");
        export::export(&dataset, &selection, std::io::stdout()).await?
    } else if file.exists() && !file.is_file() {
        let stream = File::options().write(true).open(file);
        export::export(&dataset, &selection, stream.with_context(|| format!("cannot write {file:?}"))?).await?
    } else {
        if let Some(old) = file.metadata().ok().filter(|old| old.len() > 0) {
            note(&format!("{} exists, and has {}.", file.display(), bytesize::ByteSize(old.len())));
            if !consent.given("Replace it?")? {
                return Ok(nothing_changed());
            }
        }
        // Ctrl-C would otherwise leave a hidden file with a part of the data.
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => bail!("the export was interrupted, and nothing was written"),
            contents = export::export_to_file(&dataset, &selection, file) => contents?,
        }
    };
    note(&format!("Exported {contents} from {}. Files in granted folders are not part of it.", dataset.place()));
    if !contents.secrets.is_empty() {
        note(&format!("The secrets are encrypted. To restore them you also need {}.", describe_key(stored)));
    }
    Ok(ExitCode::SUCCESS)
}

fn describe_key(stored: &Stored) -> String {
    match stored.config.integrations.secrets_key {
        Some(_) => "the config's `secrets-key`".into(),
        None => format!("the key in {}", stored.config_source.user_folders.secrets_key().display()),
    }
}

async fn delete(stored: &Stored, part: &Part, consent: &Consent) -> anyhow::Result<ExitCode> {
    let deletion = PendingDeletion::prepare(stored, part.selection(), part.from.as_deref()).await?;
    if deletion.is_empty() {
        let place = deletion.holdings.first().map(|holding| holding.dataset.place());
        let file = stored.config_source.user_folders.database();
        note(&format!("There is nothing to delete in {}.", place.unwrap_or_else(|| file.display().to_string())));
    } else {
        note_deletion(&deletion);
        if !deletion.never_copied.is_empty() {
            note(&format!("warning: no config has taken a copy of {} of that:", deletion.never_copied));
            note_contents(&deletion.never_copied);
        }
        if !consent.given("Delete it for good?")? {
            return Ok(nothing_changed());
        }
        deletion.delete(stored).await?;
        note("Deleted.");
    }
    for folder in &deletion.folders {
        note(&format!("The files in {} are left as they are.", folder.path.display()));
    }
    note_copy_in_first_release(&deletion, &stored.config_source);
    Ok(ExitCode::SUCCESS)
}
