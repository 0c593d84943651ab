//! What every part of the sandbox knows of one call, and what that call leaves behind.

use crate::arguments;
use crate::caller::Caller;
use crate::console::Console;
use crate::denial::{Denial, MAX_DENIALS};
use crate::grant::Grant;
use crate::kept_caller::KeptCaller;
use crate::network::{ConnectError, Destination};
use crate::path_owner::PathOwner;
use crate::redact::Redactor;
use crate::remedy::ASK_THE_OPERATOR;
use crate::resources::BindingResources;
use crate::schedule;
use crate::secrets::{Loaded, Secret, Source, Token};
use crate::spelled::Spelled;
use crate::subject::Subject;
use crate::terms::Terms;
use crate::tokens::TokenUser;
use crate::unlisted_names::UnlistedNames;
use parking_lot::Mutex;
use std::fmt::Display;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;
use tokio::time::error::Elapsed;
use url::Host;

/// It outlives the call's instance, so a timeout loses no denial and no line of output.
pub(crate) struct CallContext {
    pub terms: Arc<Terms>,
    pub resources: Arc<BindingResources>,
    pub caller: Arc<dyn Caller>,
    /// It is there if the instance outlives the call, and is then the same as `caller`.
    pub kept: Option<Arc<KeptCaller>>,
    pub secrets: Vec<Loaded>,
    pub path_owner: PathOwner,
    pub redactor: Redactor,
    pub console: Mutex<Console>,
    pub denials: Mutex<Vec<Denial>>,
    /// Each of these is recorded only if its host turns a request away.
    withheld_denials: Mutex<Vec<(Destination, Denial)>>,
    /// Each of these is recorded at the end, unless an attempt to connect to its host has given a more exact one.
    refused_lookups: Mutex<Vec<(Host, Denial)>>,
    pub unlisted_names: Mutex<UnlistedNames>,
    started: Instant,
    timeout: Duration,
    /// It is set once the call has used up a time slice.
    pub outlasted: AtomicBool,
    /// It is set once the guest has used something that differs between subjects.
    pub depends_on_subject: AtomicBool,
    /// It is set once a request has carried a placeholder in a header, the query or a field.
    pub has_sent_placeholder: AtomicBool,
    side_effects_allowed: OnceCell<bool>,
}

impl CallContext {
    /// It fails if the database has not given what the grants need within `timeout`.
    pub async fn new(
        terms: Arc<Terms>,
        resources: Arc<BindingResources>,
        caller: Arc<dyn Caller>,
        kept: Option<Arc<KeptCaller>>,
        timeout: Duration,
    ) -> Result<Self, Elapsed> {
        let started = Instant::now();
        let mut path_owner = PathOwner::default();
        let mut secrets = Vec::new();
        if !terms.grants.secrets.is_empty() || !terms.grants.folders.is_empty() {
            let looking_up = Box::pin(look_up(&terms, caller.subject()));
            (path_owner, secrets) = tokio::time::timeout(timeout, looking_up).await?;
        }
        if secrets.iter().any(|secret| secret.is_personal) {
            caller.has_personal_secret();
        }
        let sees_own_secret = secrets.iter().any(|secret| secret.grant.reveal && secret.is_personal);
        let known_values = kept.as_ref().map(|kept| &kept.activity.known_values);
        Ok(Self {
            redactor: Redactor::new(&secrets, known_values, &resources.automata, &terms.share.turns).await,
            secrets,
            path_owner,
            terms,
            resources,
            caller,
            kept,
            console: Mutex::default(),
            denials: Mutex::default(),
            withheld_denials: Mutex::default(),
            refused_lookups: Mutex::default(),
            unlisted_names: Mutex::default(),
            started,
            timeout,
            outlasted: false.into(),
            depends_on_subject: sees_own_secret.into(),
            has_sent_placeholder: false.into(),
            side_effects_allowed: OnceCell::new(),
        })
    }

    pub fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }

    /// File operations block, so the rest of this call, and its plugin's later calls, get threads of their own.
    pub async fn move_to_own_thread(&self) {
        self.resources.uses_files.store(true, SeqCst);
        schedule::leave_place(&self.outlasted).await;
    }

    /// The subject, for a use that can change what the guest returns.
    pub fn use_subject(&self) -> Option<&Subject> {
        self.depends_on_subject.store(true, Relaxed);
        self.caller.subject()
    }

    /// Has the caller put the call on record, and says whether it may now change anything outside its instance.
    pub async fn allow_side_effects(&self) -> bool {
        let ask_caller = async || match self.caller.before_side_effects().await {
            Ok(()) => true,
            Err(why) => {
                self.refuse(format!("{} may not change or send anything now: {why}", self.terms.plugin));
                false
            }
        };
        *self.side_effects_allowed.get_or_init(ask_caller).await
    }

    pub fn token_user<'a>(&'a self, secret: &'a Loaded) -> TokenUser<'a> {
        token_user(&self.terms, self.caller.subject(), &secret.grant)
    }

    /// Has the redactor learn a token that `secret` is about to get.
    pub async fn learn_token(&self, secret: &Loaded, token: &Token) {
        self.redactor.learn(&self.secrets, secret, token, &self.resources.automata, &self.terms.share.turns).await;
    }

    /// The operator's settings for the plugin, secrets included.
    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        let grants = &self.terms.grants;
        let secrets: Vec<_> = self.secrets.iter().filter_map(Loaded::variable).collect();
        let mut variables = grants.env.clone();
        for (name, value) in &mut variables {
            if grants.env_templates.contains(name) {
                *value = arguments::expand(value, &secrets);
            }
        }
        variables.into_iter().chain(secrets)
    }

    /// The plugin's command line, after its name.
    pub fn arguments(&self) -> Vec<String> {
        let expand = |argument: &String| arguments::expand(argument, &self.settings().collect::<Vec<_>>());
        self.terms.grants.args.iter().map(expand).collect()
    }

    /// Logs what the guest has written without ending the line.
    pub fn finish_console(&self) {
        self.console.lock().finish(&self.terms, &self.redactor);
    }

    /// Records a refusal that `grant` would lift. `action` continues "PLUGIN may not".
    pub fn deny(&self, action: &str, grant: Grant) {
        self.record(Denial::new(&self.terms.plugin, action, grant, &self.terms.remedy));
    }

    /// A refusal that a grant of `destination` would lift.
    pub fn denial_of_host(&self, action: &str, destination: &Destination) -> Denial {
        let grant = Grant::Network(Spelled::usual(destination.rule()));
        Denial::new(&self.terms.plugin, action, grant, &self.terms.remedy)
    }

    /// Records that `target` resolves only to private addresses, such as this one.
    pub fn deny_private_address(&self, target: impl Display, address: IpAddr) {
        let range = Spelled::usual(address).map(ipnet::IpNet::from);
        self.deny(&format!("connect to {target}: {}", ConnectError::Private(address)), Grant::PrivateNetwork(range));
    }

    pub fn note_refused_lookup(&self, host: Host, denial: Denial) {
        let mut refused = self.refused_lookups.lock();
        if refused.len() < MAX_DENIALS && refused.iter().all(|(other, _)| *other != host) {
            refused.push((host, denial));
        }
    }

    pub fn forget_refused_lookup(&self, destination: &Destination) {
        self.refused_lookups.lock().retain(|(host, _)| *host != destination.host);
    }

    /// Call this once the guest has stopped.
    pub fn take_denials(&self) -> Vec<Denial> {
        let refused_lookups = std::mem::take(&mut *self.refused_lookups.lock());
        for (_, denial) in refused_lookups {
            self.record(denial);
        }
        std::mem::take(&mut *self.denials.lock())
    }

    /// Records a refusal that no grant would lift.
    pub fn refuse(&self, text: String) {
        self.record(Denial::without_grant(text));
    }

    /// Like `refuse`, for a `text` that only the operator may read. A hosted user is told `summary` in its place.
    pub fn refuse_in_private(&self, text: String, summary: &str) {
        let denial = Denial::without_grant(text).redacted(&self.redactor);
        if self.caller.is_hosted_user() {
            self.log_and_keep(&denial, Denial::without_grant(format!("{summary}\n{ASK_THE_OPERATOR}")));
        } else {
            self.log_and_keep(&denial, denial.clone());
        }
    }

    /// A hosted user gets `text` with neither the path of the config nor that of a secret's file.
    pub fn worded_for_caller(&self, text: &str) -> String {
        if !self.caller.is_hosted_user() {
            return text.into();
        }
        let mut text = self.terms.remedy.without_config_path(text);
        for secret in &self.secrets {
            if let Source::File(_) = secret.grant.source
                && let Err(cause) = secret.value()
            {
                text = text
                    .replace(&cause, &format!("the secret {} cannot be read. {ASK_THE_OPERATOR}", secret.grant.name));
            }
        }
        text
    }

    /// A host that answers without a secret, as the target of a redirect may, must not be offered one.
    pub fn record_if_turned_away(&self, destination: Destination, denial: Denial) {
        let entry = (destination, denial);
        let mut withheld = self.withheld_denials.lock();
        if withheld.len() < MAX_DENIALS && !withheld.contains(&entry) {
            withheld.push(entry);
        }
    }

    pub fn was_turned_away(&self, destination: &Destination) {
        let due: Vec<_> = self.withheld_denials.lock().extract_if(.., |(other, _)| other == destination).collect();
        for (_, denial) in due {
            self.record(denial);
        }
    }

    /// Keeps a refusal for the caller and the log, whatever the guest makes of its error.
    pub fn record(&self, denial: Denial) {
        let denial = denial.redacted(&self.redactor);
        self.log_and_keep(&denial, denial.clone().reworded(|text| self.worded_for_caller(text)));
    }

    /// The log and the audit line get `denial`, and the caller's result gets `shown`.
    fn log_and_keep(&self, denial: &Denial, shown: Denial) {
        let mut denials = self.denials.lock();
        if denials.len() < MAX_DENIALS && !denials.contains(&shown) {
            let terms = &self.terms;
            tracing::warn!(plugin = terms.plugin, tenant = terms.share.tenant, denial = denial.to_string(), "denied");
            self.caller.denied(denial);
            denials.push(shown);
        }
    }
}

/// Finds out what the caller's paths are, and the values of its secrets.
async fn look_up(terms: &Terms, subject: Option<&Subject>) -> (PathOwner, Vec<Loaded>) {
    let tenant = &terms.share.tenant;
    let paths: Vec<_> = terms.grants.paths().collect();
    let path_owner = PathOwner::find(&paths, &*terms.storage, tenant, subject).await;
    let mut secrets = Vec::new();
    for secret in &terms.grants.secrets {
        secrets.push(match (secret.oauth(), &terms.tokens) {
            (Some(oauth), Some(tokens)) => {
                Loaded::new(secret, oauth.is_personal(), tokens.stored(token_user(terms, subject, secret)).await)
            }
            _ => Loaded::read(secret, &*terms.storage, &terms.share, subject, &path_owner).await,
        });
    }
    (path_owner, secrets)
}

fn token_user<'a>(terms: &'a Terms, subject: Option<&'a Subject>, secret: &'a Arc<Secret>) -> TokenUser<'a> {
    TokenUser { share: &terms.share, subject, plugin: &terms.plugin, grants: &terms.grants, secret }
}

impl Drop for CallContext {
    fn drop(&mut self) {
        self.finish_console();
    }
}
