//! One user of a tenant.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// How a subject proves who it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubjectKind {
    Key,
    Token,
}

/// A name, together with the kind of credential that gives it. The operator chooses the names of keys, and an issuer
/// those of tokens, so a key and a token with one name are different subjects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject(Arc<str>);

impl SubjectKind {
    pub const ALL: [Self; 2] = [Self::Key, Self::Token];

    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Token => "token",
        }
    }
}

impl Subject {
    pub fn new(kind: SubjectKind, name: &str) -> Self {
        Self([kind.name(), ":", name].concat().into())
    }

    /// Reads what [`id`](Self::id) gives.
    pub fn from_id(id: &str) -> Option<Self> {
        let (kind, name) = id.split_once(':')?;
        let kind = SubjectKind::ALL.into_iter().find(|known| known.name() == kind)?;
        if name.is_empty() { None } else { Some(Self::new(kind, name)) }
    }

    /// `key:NAME` or `token:NAME`, which is how a subject is stored, and how an operator names one.
    pub fn id(&self) -> &str {
        &self.0
    }

    pub fn kind(&self) -> SubjectKind {
        if self.0.starts_with("key:") { SubjectKind::Key } else { SubjectKind::Token }
    }

    pub fn name(&self) -> &str {
        self.0.split_once(':').map_or("", |(_, name)| name)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.id())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_cannot_name_itself_into_a_key() {
        let token = Subject::new(SubjectKind::Token, "key:ci");
        assert_ne!(token, Subject::new(SubjectKind::Key, "ci"));
        assert_eq!((token.kind(), token.name()), (SubjectKind::Token, "key:ci"));
        assert_eq!(Subject::from_id(token.id()), Some(token));
    }

    #[test]
    fn an_id_needs_a_known_kind_and_a_name() {
        for id in ["ci", "user:ci", "key:", ""] {
            assert_eq!(Subject::from_id(id), None);
        }
    }
}
