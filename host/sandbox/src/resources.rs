//! What the calls of one binding use together.

use crate::attachments::Attachments;
use crate::eviction::Evictor;
use crate::folders::temporary_root::TemporaryRoot;
use crate::limits::Budget;
use crate::manifest::Manifest;
use crate::network::Network;
use crate::redact::AutomatonCache;
use crate::storage::Retries;
use crate::terms::Terms;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(crate) struct BindingResources {
    /// The memory of all of the host's calls.
    pub host_budget: Arc<Budget>,
    pub evictor: Arc<Evictor>,
    pub temporary_root: Arc<TemporaryRoot>,
    /// Whether it has a granted folder, or any call has used its temporary one. Its calls then need threads of their own.
    pub uses_files: AtomicBool,
    /// An SDK lists a plugin's folders as its user's, so a plugin with a manifest must say that it knows this one.
    pub has_temporary_folder: bool,
    /// The open connections. It is `None` if no host is granted.
    pub network: Option<Box<Network>>,
    pub attachments: Option<Arc<Attachments>>,
    pub swap_retries: Retries,
    pub automata: AutomatonCache,
    /// Whether any call has sent a placeholder, which shows that the plugin can work with one.
    pub has_sent_placeholder: AtomicBool,
    /// Whether any call has asked where its secrets may go, which shows that the plugin is written for placeholders.
    pub has_asked_about_secrets: AtomicBool,
}

impl BindingResources {
    pub fn new(
        terms: &Terms,
        host_budget: Arc<Budget>,
        evictor: Arc<Evictor>,
        temporary_root: Arc<TemporaryRoot>,
        attachments: Option<Arc<Attachments>>,
        manifest: Option<&Manifest>,
    ) -> Self {
        let mut network = None;
        if !terms.grants.network.is_empty() {
            let hosts = terms.grants.network.clone();
            let private_ranges = terms.grants.private_network.clone();
            network = Some(Box::new(Network::new(hosts, private_ranges, terms.dialer.clone())));
        }
        Self {
            host_budget,
            evictor,
            temporary_root,
            uses_files: AtomicBool::new(!terms.grants.folders.is_empty()),
            has_temporary_folder: manifest.is_none_or(|manifest| manifest.temporary),
            network,
            attachments,
            swap_retries: Retries::default(),
            automata: AutomatonCache::default(),
            has_sent_placeholder: false.into(),
            has_asked_about_secrets: false.into(),
        }
    }
}
