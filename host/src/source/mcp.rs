//! Makes a plugin of a remote MCP server's address. That needs no network.

use super::digest::Digest;
use super::machine::Machine;
use super::runtime::{Builds, Runtime, RuntimeKind};
use super::store::StoredComponent;
use super::web::{key_in_query, without_credentials};
use anyhow::{Context, bail, ensure};
use serde_json::json;
use toolbay_sandbox::{Manifest, quote};
use url::Url;

/// Parses what follows `mcp:`. No error repeats a credential.
pub(super) fn parse_address(text: &str) -> anyhow::Result<Url> {
    let form = "after mcp: comes the server's whole URL, as in mcp:https://example.com/mcp";
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(form)?;
    url.set_fragment(None);
    let origin = url.origin().ascii_serialization();
    let refusal = "which would go in the config and the lock file";
    if let Some(key) = key_in_query(&url) {
        // The host is in the name, so that two servers do not come to share a value.
        let host = url.host_str().unwrap_or_default();
        let secret = format!("KEY_{host}").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        bail!(
            "the URL's {key} seems to be a key, {refusal}. As a secret it is sent in the same place.\n\
             To store it, run: toolbay secret set {secret}\nThen run: toolbay add {} --secret {} --in {}",
            quote(&format!("mcp:{}", without_credentials(&url))),
            quote(&format!("{secret}@{origin}")),
            quote(&format!("query:{key}"))
        );
    }
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the URL has a login, {refusal}. Leave it out, store USER:PASSWORD with `toolbay secret set \
         LOGIN`, and add: --secret {} -- --header 'Authorization: Basic ${{LOGIN}}'",
        quote(&format!("LOGIN@{origin}"))
    );
    Ok(url)
}

/// What a pin of this server has as its digest. Its definitions are recorded beside that.
pub(super) fn digest_of(url: &Url) -> Digest {
    Digest::of(format!("mcp:{url}").as_bytes())
}

pub(super) async fn build(url: &Url, machine: &Machine) -> anyhow::Result<StoredComponent> {
    let host = url.host_str().unwrap_or_default();
    let manifest = Manifest {
        name: host.into(),
        description: format!("The MCP server at {host}"),
        stateful: true,
        lenient: true,
        ..Manifest::default()
    };
    let attachment = json!({"url": url.as_str()}).to_string().into_bytes();
    let runtime = Runtime::read(RuntimeKind::Mcp, machine).await?;
    runtime.build(attachment, manifest, &Builds::of(&machine.store, &digest_of(url))).await
}
