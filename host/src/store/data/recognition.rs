//! Tells whether the tenant that a config has under some name is the one that had that name before.
//!
//! A table that is deleted by mistake and put back has one of its old keys, or for a tenant without keys its old
//! issuer. Any other tenant that comes under the name of one that has left may be someone else.

use crate::random::random_id;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// No config has this issuer, so a tenant that is recorded with it is never recognized.
const UNKNOWN_ISSUER: &str = "unknown";

/// What is known of one tenant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Identity {
    /// It stays the same when all of its keys change, which lets an old export be matched with it.
    pub id: String,
    /// The digests of the last keys that it had.
    pub keys: BTreeSet<String>,
    /// It is empty without OAuth.
    pub issuer: String,
    pub has_left: bool,
    /// Each path with its name in it that it has been granted, and whether plugins write there.
    pub paths: BTreeMap<String, bool>,
}

/// How the config has a tenant now.
#[derive(Debug)]
pub(super) struct Presence {
    pub keys: BTreeSet<String>,
    pub issuer: String,
    pub has_own_table: bool,
}

/// How a tenant in an export stands to the one that has its name here.
#[derive(Debug, PartialEq)]
pub enum Kinship {
    Same,
    /// The config has no such tenant, or has it only through the template. This must be recorded of it.
    Absent(Identity),
    Stranger,
}

impl Presence {
    pub fn as_new_tenant(&self) -> Identity {
        Identity { keys: self.keys.clone(), issuer: self.issuer.clone(), has_left: false, ..Identity::unknown(None) }
    }
}

impl Identity {
    /// A tenant that is known only by what it left, and perhaps by the issuer that the template had.
    pub(super) fn unknown(issuer: Option<&str>) -> Self {
        let issuer = issuer.unwrap_or(UNKNOWN_ISSUER).into();
        Self { id: random_id(), keys: BTreeSet::new(), issuer, has_left: true, paths: BTreeMap::new() }
    }

    /// What is known of it once the config is as `now` says, or `None` if that may be another tenant.
    pub(super) fn follow(&self, now: Option<&Presence>) -> Option<Self> {
        let left = Self { has_left: true, ..self.clone() };
        let Some(now) = now else { return Some(left) };
        let has_same_issuer = self.issuer == now.issuer;
        if !self.keys.is_empty() && now.keys.is_empty() {
            return match (self.has_left, now.has_own_table) {
                (false, true) => Some(Self { issuer: now.issuer.clone(), ..self.clone() }),
                // The issuer still vouches for its tokens, but a key that comes later could be anyone's.
                _ if has_same_issuer && !now.issuer.is_empty() => Some(left),
                _ => None,
            };
        }
        let is_recognized = !self.keys.is_disjoint(&now.keys) || (now.keys.is_empty() && has_same_issuer);
        if self.has_left && !is_recognized {
            return None;
        }
        Some(Self { keys: now.keys.clone(), issuer: now.issuer.clone(), has_left: false, ..self.clone() })
    }

    /// `self` is from an export, and `known` is what the ledger has under its name.
    pub(super) fn kinship(&self, known: Option<&Self>, now: Option<&Presence>) -> Kinship {
        if let Some(known) = known {
            if known.id == self.id {
                return Kinship::Same;
            }
            if !known.keys.is_empty() && known.keys.is_disjoint(&self.keys) {
                return Kinship::Stranger;
            }
        }
        match (Self { has_left: true, ..self.clone() }).follow(now) {
            Some(next) if next.has_left && now.is_some_and(|now| now.has_own_table) => Kinship::Stranger,
            Some(next) if next.has_left => Kinship::Absent(next),
            Some(_) => Kinship::Same,
            None => Kinship::Stranger,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(keys: &[&str], issuer: &str) -> Option<Presence> {
        Some(Presence {
            keys: keys.iter().map(|key| key.to_string()).collect(),
            issuer: issuer.into(),
            has_own_table: true,
        })
    }

    fn template(issuer: &str) -> Option<Presence> {
        Some(Presence { keys: BTreeSet::new(), issuer: issuer.into(), has_own_table: false })
    }

    /// Whether the tenant is trusted at each of these versions of the config.
    fn is_trusted(versions: &[Option<Presence>]) -> bool {
        let first = versions[0].as_ref().unwrap().as_new_tenant();
        versions[1..].iter().try_fold(first, |old, now| old.follow(now.as_ref())).is_some()
    }

    #[test]
    fn a_tenant_that_stays_may_change_all_its_keys() {
        assert!(is_trusted(&[table(&["a"], ""), table(&["b"], ""), table(&[], ""), table(&["c"], "issuer")]));
    }

    #[test]
    fn a_table_that_is_put_back_is_the_same_tenant() {
        assert!(is_trusted(&[table(&["a", "b"], ""), None, table(&["b", "c"], "")]));
        assert!(is_trusted(&[table(&["a"], ""), table(&[], ""), None, table(&["a"], "")]));
        assert!(is_trusted(&[template("issuer"), None, template("issuer")]));
    }

    #[test]
    fn a_name_that_comes_back_with_other_credentials_is_not() {
        assert!(!is_trusted(&[table(&["a"], ""), None, table(&["b"], "")]));
        assert!(!is_trusted(&[table(&["a"], ""), None, table(&[], "")]));
        assert!(!is_trusted(&[template("issuer"), None, table(&["b"], "issuer")]));
        assert!(!is_trusted(&[template("issuer"), None, template("other")]));
    }

    #[test]
    fn the_template_takes_in_a_tenants_tokens_and_no_later_key() {
        let mut versions = vec![table(&["a"], "issuer"), template("issuer"), table(&[], "issuer")];
        assert!(is_trusted(&versions));
        versions.push(table(&["b"], "issuer"));
        assert!(!is_trusted(&versions));
    }

    #[test]
    fn a_tenant_that_is_known_only_by_its_data_is_never_recognized() {
        assert_eq!(Identity::unknown(None).follow(table(&[], "").as_ref()), None);
    }

    #[test]
    fn an_export_is_matched_by_its_id_or_by_a_key() {
        let exported = table(&["a"], "").unwrap().as_new_tenant();
        let now = table(&["b"], "");
        let rotated = exported.follow(now.as_ref());
        assert_eq!(exported.kinship(rotated.as_ref(), now.as_ref()), Kinship::Same);
        assert_eq!(exported.kinship(None, table(&["a", "b"], "").as_ref()), Kinship::Same);

        let with_tokens = table(&["a"], "issuer").unwrap().as_new_tenant();
        assert_eq!(with_tokens.kinship(None, table(&[], "issuer").as_ref()), Kinship::Stranger);

        let successor = now.as_ref().map(Presence::as_new_tenant);
        assert_eq!(exported.kinship(successor.as_ref(), now.as_ref()), Kinship::Stranger);
        assert_eq!(exported.kinship(successor.as_ref(), None), Kinship::Stranger);
        assert_eq!(exported.kinship(None, None), Kinship::Absent(Identity { has_left: true, ..exported.clone() }));
    }
}
