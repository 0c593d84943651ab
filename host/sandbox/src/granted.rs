//! The contract's `grants` interface, which tells a guest its hosts and where its secrets may go.

use crate::instance::State;
use crate::network::Destination;
use crate::secrets::{Secret, Source};
use std::sync::atomic::Ordering::Relaxed;
use wasmtime::component::{ComponentType, Linker, Lower};

/// It has no value, even for a secret that is revealed.
#[derive(ComponentType, Lower)]
#[component(record)]
struct DescribedSecret {
    name: String,
    placeholder: String,
    hosts: Vec<String>,
    places: Vec<String>,
}

impl DescribedSecret {
    fn of(secret: &Secret) -> Self {
        Self {
            name: secret.name.clone(),
            placeholder: secret.placeholder(),
            hosts: as_text(&secret.hosts),
            places: as_text(&secret.places),
        }
    }
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/grants@0.1.0")?;
    interface.func_wrap("hosts", |store, (): ()| Ok((as_text(&store.data().call.terms.grants.network),)))?;
    interface.func_wrap("secrets", |store, (): ()| {
        store.data().call.resources.has_asked_about_secrets.store(true, Relaxed);
        let secrets = &store.data().call.terms.grants.secrets;
        Ok((secrets.iter().map(|secret| DescribedSecret::of(secret)).collect::<Vec<_>>(),))
    })?;
    interface.func_wrap("is-unset", |store, (name,): (String,)| Ok((is_unset(store.data(), &name),)))?;
    interface.func_wrap("secrets-for", |store, (url,): (String,)| Ok((secrets_for(store.data(), &url),)))
}

fn secrets_for(state: &State, url: &str) -> Vec<DescribedSecret> {
    state.call.resources.has_asked_about_secrets.store(true, Relaxed);
    let Ok(uri) = url.parse() else { return Vec::new() };
    let Some(destination) = Destination::of(&uri) else { return Vec::new() };
    let secrets = state.call.secrets.iter().filter(|secret| secret.is_for(&destination));
    secrets.map(|secret| DescribedSecret::of(&secret.grant)).collect()
}

fn is_unset(state: &State, name: &str) -> bool {
    let Some(secret) = state.call.secrets.iter().find(|secret| secret.grant.name == name) else { return true };
    // What a guest does with the answer holds only for now, and perhaps only for this user.
    state.call.caller.uses_surroundings();
    if secret.is_personal {
        state.call.use_subject();
    }
    !matches!(secret.grant.source, Source::OAuth { .. }) && secret.value().is_err()
}

fn as_text(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
