//! What one call leaves behind. It outlives the instance, so a timeout loses none of it.

use crate::console::Console;
use crate::redact::Redactor;
use crate::secrets::Loaded;
use crate::{Binding, Caller};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const MAX_DENIALS: usize = 8;

/// Tells the operator how to widen the grants of one tenant's plugins.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    /// There is no config file, so grants are flags.
    Flags,
    Grant {
        /// The name under [tenants] that the settings come from.
        table: Option<String>,
        /// What a command needs at its end to use the config.
        config_flag: String,
    },
}

impl Remedy {
    pub fn with(&self, plugin: &str, flag: &str, value: &str) -> String {
        self.around(plugin, &format!("--{flag} {}", quote(value)))
    }

    pub(crate) fn around(&self, plugin: &str, flags: &str) -> String {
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

/// Makes `word` one argument of a shell command that a person may paste.
pub fn quote(word: &str) -> String {
    let visible: String = word.chars().map(|c| if c.is_control() { '?' } else { c }).collect();
    shlex::try_quote(&visible).map(String::from).unwrap_or_default()
}

pub(crate) struct Trace {
    pub binding: Arc<Binding>,
    pub caller: Arc<dyn Caller>,
    pub secrets: Vec<Loaded>,
    pub redactor: Redactor,
    pub console: Mutex<Console>,
    pub denials: Mutex<Vec<String>>,
    /// Set once the call has used up a time slice.
    pub outlasted: AtomicBool,
}

impl Trace {
    pub fn new(binding: Arc<Binding>, caller: Arc<dyn Caller>) -> Self {
        let read = |secret| Loaded::read(secret, &binding.terms.share.tenant, caller.subject());
        let secrets: Vec<_> = binding.terms.secrets.iter().map(read).collect();
        Self {
            redactor: Redactor::new(&secrets),
            secrets,
            binding,
            caller,
            console: Mutex::default(),
            denials: Mutex::default(),
            outlasted: false.into(),
        }
    }

    /// The operator's settings for the plugin, secrets included.
    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        self.binding.terms.env.iter().cloned().chain(self.secrets.iter().filter_map(Loaded::variable))
    }

    /// Records a refusal that a grant would lift.
    pub fn deny(&self, action: &str, flag: &str, value: &str) {
        let terms = &self.binding.terms;
        self.note(format!("{} may not {action}\n{}", terms.plugin, terms.remedy.with(&terms.plugin, flag, value)));
    }

    /// Records a refusal for the caller and the log, whatever the guest makes of its error.
    pub fn note(&self, denial: String) {
        let denial = self.redactor.text(denial);
        let mut denials = self.denials.lock();
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            let terms = &self.binding.terms;
            tracing::warn!(plugin = terms.plugin, tenant = terms.share.tenant, denial, "denied");
            denials.push(denial);
        }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.console.lock().finish(self);
    }
}
