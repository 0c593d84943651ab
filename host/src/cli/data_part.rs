//! The options that the `toolbay data` commands share.

use crate::config::values::{Name, PluginName};
use crate::store::data::Selection;

/// In place of a file, this stands for stdin or stdout.
pub const STANDARD_STREAM: &str = "-";

/// The part of the data that a command is about.
#[derive(clap::Args)]
pub struct Part {
    /// Only this tenant's. Your own is `default`
    #[arg(long, value_name = "NAME")]
    tenant: Option<Name>,
    /// Only this subject's: key:NAME, token:NAME, or NAME for both
    #[arg(long, value_name = "NAME")]
    subject: Option<Name>,
    /// Only this plugin's storage and sign-ins, and no other secrets
    #[arg(long, value_name = "NAME")]
    plugin: Option<PluginName>,
    /// Another owner's data on this machine, as `toolbay data usage` names it
    #[arg(long, value_name = "OWNER")]
    pub from: Option<String>,
}

impl Part {
    pub fn selection(&self) -> Selection {
        Selection {
            tenant: self.tenant.clone().map(|name| name.0),
            subject: self.subject.clone().map(|name| name.0),
            plugin: self.plugin.clone().map(|name| name.0),
        }
    }
}
