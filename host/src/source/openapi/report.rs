//! What the runtime's `pack` tool answers, and what the host takes from that.

use super::pinned_api::{PinnedApi, PinnedDocument, PinnedOperation, SecurityRule};
use super::schemes::Scheme;
use crate::source::web::without_credentials;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_sandbox::Manifest;
use url::Url;

const MAX_TITLE: usize = 200;
const MAX_DESCRIPTION: usize = 2000;

/// What a review shows of an API. One that is made from a pin has no summaries, and nothing that was left out.
#[derive(Clone, Default)]
pub struct ApiReport {
    pub api: Arc<PinnedApi>,
    /// By the operation's name.
    pub summaries: BTreeMap<String, String>,
    pub left_out: Vec<LeftOut>,
    /// Why each file that it refers to, and that was not read, was not. By the file's URL.
    pub unread_files: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LeftOut {
    /// Its method and path.
    pub operation: String,
    pub reason: String,
}

#[derive(Deserialize)]
pub(super) struct Answer {
    /// The documents that it must be given before it can go on.
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(default)]
    api: Api,
    #[serde(default)]
    operations: Vec<Operation>,
    #[serde(default)]
    left_out: Vec<LeftOut>,
}

#[derive(Default, Deserialize)]
struct Api {
    title: String,
    version: String,
    description: String,
    servers: Vec<String>,
    schemes: Vec<Scheme>,
}

#[derive(Deserialize)]
struct Operation {
    name: String,
    method: String,
    path: String,
    summary: String,
    fingerprint: String,
    server: Option<String>,
    #[serde(default)]
    security: Vec<Vec<String>>,
}

impl ApiReport {
    pub fn recorded(api: &Arc<PinnedApi>) -> Self {
        Self { api: api.clone(), ..Self::default() }
    }
}

impl Answer {
    pub fn manifest(&self) -> Manifest {
        let start = |text: &str, length: usize| text[..text.floor_char_boundary(length)].to_owned();
        Manifest {
            name: start(&self.api.title, MAX_TITLE),
            version: start(&self.api.version, MAX_TITLE),
            description: start(&self.api.title, MAX_TITLE),
            instructions: start(&self.api.description, MAX_DESCRIPTION),
            lenient: true,
            operations: true,
            ..Manifest::default()
        }
    }

    pub fn into_report(self, documents: Vec<PinnedDocument>, unread_files: BTreeMap<String, String>) -> ApiReport {
        let servers = self.api.servers.iter().filter_map(|server| recordable_address(server)).collect();
        let mut api = PinnedApi { documents, servers, schemes: self.api.schemes, ..PinnedApi::default() };
        let mut summaries = BTreeMap::new();
        let mut counts_by_security = BTreeMap::<_, usize>::new();
        for Operation { name, method, path, summary, fingerprint, server, security } in self.operations {
            api.operation_servers.extend(server.as_deref().and_then(recordable_address));
            *counts_by_security.entry(security).or_default() += 1;
            summaries.insert(name.clone(), summary);
            api.operations.insert(name, PinnedOperation { method, path, fingerprint });
        }
        for (choices, operation_count) in counts_by_security {
            api.security.push(SecurityRule { choices, operation_count });
        }
        ApiReport { api: Arc::new(api), summaries, left_out: self.left_out, unread_files }
    }
}

/// A document may have been made for one user, with their key in its server's address.
pub(super) fn recordable_address(server: &str) -> Option<String> {
    let url = Url::parse(server).ok()?;
    if matches!(url.scheme(), "http" | "https") { Some(without_credentials(&url)) } else { None }
}
