//! The advice that goes with a refusal.

use crate::grant::Grant;
use crate::shell::quote;

/// It stands before a command in what a model reads. A model with a shell would otherwise widen its own grants.
pub(crate) const FOR_THE_USER: &str = "Only the user may change this, so do not run the command yourself. Tell them:";

/// What a hosted tenant's user is told in place of a cause that names one of the host's paths.
pub const ASK_THE_OPERATOR: &str = "Ask the operator, whose log has the cause.";

/// Tells the operator how to widen the grants of one tenant's plugins.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    /// There is no config file, so grants are flags.
    Flags,
    Grant {
        /// The name under `[tenants]` that the settings come from.
        table: Option<String>,
        /// What a command needs at its end to use the config.
        config_flag: String,
    },
}

impl Remedy {
    /// Whether the tenant is someone other than the operator.
    pub fn is_for_hosted_tenant(&self) -> bool {
        matches!(self, Self::Grant { table: Some(_), .. })
    }

    /// Takes the config's path out of each command in `text`, for a reader who is not the operator.
    pub fn without_config_path(&self, text: &str) -> String {
        match self {
            Self::Grant { config_flag, .. } if !config_flag.is_empty() => text.replace(config_flag, ""),
            _ => text.into(),
        }
    }

    /// The sentence that says how to give `plugin` this grant.
    pub fn with(&self, plugin: &str, grant: &Grant) -> String {
        self.around(plugin, &grant.flags())
    }

    /// The same sentence, with `flags` where the grant goes.
    pub fn around(&self, plugin: &str, flags: &str) -> String {
        match self {
            Self::Flags => ["To allow it, add to the toolbay command: ", flags].concat(),
            Self::Grant { table: None, config_flag } => {
                ["To allow it, run: toolbay grant ", plugin, " ", flags, config_flag].concat()
            }
            Self::Grant { table: Some(table), config_flag } => {
                let tenant = quote(table);
                format!(
                    "To allow it, the operator can run: toolbay grant {plugin} --tenant {tenant} {flags}{config_flag}"
                )
            }
        }
    }
}
