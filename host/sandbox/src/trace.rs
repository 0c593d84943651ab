//! What one call leaves behind. It outlives the instance, so a timeout loses none of it.

use crate::console::Console;
use crate::redact::Redactor;
use crate::secrets::Loaded;
use crate::{Binding, Caller};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const MAX_DENIALS: usize = 8;

/// Tells the operator how to widen a grant. The flags go between the two parts.
#[derive(Clone, Debug, Default)]
pub struct Remedy {
    pub before: String,
    pub after: String,
}

impl Remedy {
    pub fn with(&self, flag: &str, value: &str) -> String {
        format!("{} --{flag} {}{}", self.before, quote(value), self.after)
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
        self.note(format!("{} may not {action}\n{}", terms.plugin, terms.remedy.with(flag, value)));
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
