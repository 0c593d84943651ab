//! Chooses among an API's security schemes, so that a person is asked for one credential and not for all.

use crate::source::openapi::{PinnedApi, Scheme, SchemeKind};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A person could not choose among more.
const MAX_CHOICES: usize = 20;

/// One way to prove who is calling. It has several schemes where an API wants several credentials at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CredentialChoice {
    pub schemes: Vec<Scheme>,
}

impl CredentialChoice {
    pub fn secrets(&self) -> BTreeSet<&str> {
        self.schemes.iter().map(|scheme| scheme.secret.as_str()).collect()
    }

    /// It is `None` if the document does not define one of the schemes.
    fn of_names(names: &[String], api: &PinnedApi) -> Option<Self> {
        let find = |name: &String| api.schemes.iter().find(|scheme| scheme.name == *name).cloned();
        Some(Self { schemes: names.iter().map(find).collect::<Option<_>>()? })
    }

    /// The lowest is the best. A query's key ends up in logs, and a password opens more than a token does.
    fn rank(&self) -> (usize, usize) {
        let rank_of = |scheme: &Scheme| match &scheme.kind {
            SchemeKind::Bearer => 0,
            SchemeKind::Header { name, .. } if name.eq_ignore_ascii_case("authorization") => 1,
            SchemeKind::Header { .. } => 2,
            SchemeKind::Oauth(_) => 3,
            SchemeKind::Basic => 4,
            SchemeKind::Query { .. } => 5,
            SchemeKind::Cookie { .. } => 6,
        };
        (self.schemes.len(), self.schemes.iter().map(rank_of).sum())
    }
}

/// The ways that the API's operations accept, best first: by how many accept each, and then by its kind.
pub(super) fn choices(api: &PinnedApi) -> Vec<CredentialChoice> {
    let mut all_names: Vec<&Vec<String>> = api.security.iter().flat_map(|rule| &rule.choices).collect();
    all_names.retain(|names| !names.is_empty());
    let mut seen = BTreeSet::new();
    all_names.retain(|names| seen.insert(*names));
    all_names.truncate(MAX_CHOICES);
    let mut choices: Vec<_> = all_names.iter().filter_map(|names| CredentialChoice::of_names(names, api)).collect();
    // Many documents define a scheme and forget to say which operations use it.
    if choices.is_empty() {
        let alone = |scheme: &Scheme| CredentialChoice { schemes: vec![scheme.clone()] };
        choices = api.schemes.iter().take(MAX_CHOICES).map(alone).collect();
    }
    choices.sort_by_cached_key(|choice| (Reverse(count_usable(api, &choice.secrets())), choice.rank()));
    choices
}

/// How many operations can be called with these secrets.
pub(super) fn count_usable(api: &PinnedApi, secrets: &BTreeSet<&str>) -> usize {
    let has_secret = |name: &String| {
        api.schemes.iter().any(|scheme| scheme.name == *name && secrets.contains(scheme.secret.as_str()))
    };
    let usable = api.security.iter().filter(|rule| rule.choices.iter().any(|names| names.iter().all(has_secret)));
    usable.map(|rule| rule.operation_count).sum()
}

/// The further schemes that some operations need, since they accept none of `secrets`.
pub(super) fn further_schemes(api: &PinnedApi, secrets: &BTreeSet<&str>) -> Vec<Scheme> {
    let choices = choices(api);
    let mut secrets = secrets.clone();
    let mut further = Vec::new();
    for choice in &choices {
        let with_choice = &secrets | &choice.secrets();
        if count_usable(api, &with_choice) > count_usable(api, &secrets) {
            further.extend(choice.schemes.iter().filter(|scheme| !secrets.contains(scheme.secret.as_str())).cloned());
            secrets = with_choice;
        }
    }
    further
}
