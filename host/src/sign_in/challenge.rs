//! What a service says in `WWW-Authenticate`, and lists of scopes.

use crate::config::values::Scope;

const MAX_SCOPES: usize = 256;
const MAX_SCOPE_LENGTH: usize = 256;

/// The parameters of a `Bearer` challenge.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Challenge {
    pub error: Option<String>,
    pub scopes: Vec<String>,
    pub resource_metadata: Option<String>,
}

impl Challenge {
    /// It is `None` if the header has no such challenge.
    pub fn parse(header: &str) -> Option<Self> {
        let mut challenges = http_auth::ChallengeParser::new(header).map_while(Result::ok);
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped())
        };
        Some(Self {
            error: parameter("error"),
            scopes: valid_scopes(parameter("scope").unwrap_or_default().split_whitespace()),
            resource_metadata: parameter("resource_metadata"),
        })
    }
}

/// Each of these once, without those that cannot be scopes. A server chose them, so their number is bounded.
pub(super) fn valid_scopes(scopes: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut valid = Vec::new();
    for scope in scopes {
        if let Ok(Scope(scope)) = scope.as_ref().parse()
            && scope.len() <= MAX_SCOPE_LENGTH
            && valid.len() < MAX_SCOPES
            && !valid.contains(&scope)
        {
            valid.push(scope);
        }
    }
    valid
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let header = r#"Basic realm="a, b", bearer Error=insufficient_scope, scope="read  write read", resource_metadata="https://a.example/m""#;
        let expected = Challenge {
            error: Some("insufficient_scope".into()),
            scopes: vec!["read".into(), "write".into()],
            resource_metadata: Some("https://a.example/m".into()),
        };
        assert_eq!(Challenge::parse(header), Some(expected));
        assert_eq!(Challenge::parse("Bearer"), Some(Challenge::default()));
        assert_eq!(Challenge::parse(r#"Basic realm="Bearer""#), None);
    }
}
