//! Tells access tokens from the other JWTs that an issuer signs with the same keys.
//!
//! Few issuers mark their access tokens as RFC 9068 asks. So a token counts as one unless something shows otherwise.

use super::claims::scope_claim;
use serde_json::Value;

/// The claims in which issuers say what a token is. Keycloak uses `typ`, and Cognito `token_use`.
const LABEL_CLAIMS: [&str; 3] = ["typ", "token_use", "token_type"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Access,
    /// It tells a client who has signed in, and allows nothing.
    Id,
    /// A logout or refresh token, a security event, or anything else that has a type of its own.
    Other,
}

impl TokenKind {
    /// `header_type` is the `typ` in the token's header.
    pub fn of(header_type: Option<&str>, claims: &Value) -> Self {
        let claimed_labels = LABEL_CLAIMS.into_iter().filter_map(|claim| claims[claim].as_str());
        let labels: Vec<_> = header_type.into_iter().chain(claimed_labels).filter_map(Self::from_label).collect();
        if labels.contains(&Self::Other) || announces_events(claims) {
            return Self::Other;
        }
        if labels.contains(&Self::Id) {
            return Self::Id;
        }
        if labels.contains(&Self::Access) {
            return Self::Access;
        }
        if has_the_claims_of_an_id_token(claims) { Self::Id } else { Self::Access }
    }

    /// `None` for a label that could be on any kind, such as `JWT`.
    fn from_label(label: &str) -> Option<Self> {
        let label = label.to_ascii_lowercase();
        match label.trim_start_matches("application/") {
            "at+jwt" | "okta-internal-at+jwt" | "bearer" | "access" | "access_token" => Some(Self::Access),
            "id" | "id_token" | "id_token+jwt" => Some(Self::Id),
            "logout" | "refresh" | "refresh_token" | "offline" | "serialized-id" => Some(Self::Other),
            media_type if media_type.ends_with("+jwt") => Some(Self::Other),
            _ => None,
        }
    }
}

/// Such a token is good only with a proof that its sender has the key, by DPoP or a client certificate.
pub fn is_bound_to_a_key(claims: &Value) -> bool {
    !claims["cnf"].is_null()
}

/// Logout tokens and other security events name each event by a URI (RFC 8417).
fn announces_events(claims: &Value) -> bool {
    claims["events"].as_object().is_some_and(|events| events.keys().any(|event| event.contains(':')))
}

fn has_the_claims_of_an_id_token(claims: &Value) -> bool {
    let has = |claim: &str| !claims[claim].is_null();
    if has("at_hash") || has("c_hash") {
        return true;
    }
    // Some issuers copy the nonce into access tokens too, but none gives an ID token scopes.
    if scope_claim(claims).is_some() {
        return false;
    }
    // An ID token of Entra ID's may have no nonce, and the same audience and roles as an access token.
    // Only an access token names the client that it was given to.
    let is_from_entra = has("tid") && matches!(claims["ver"].as_str(), Some("1.0" | "2.0"));
    let names_its_client = has("azp") || has("appid");
    has("nonce") || (is_from_entra && !names_its_client)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_label_counts_in_any_case_and_with_its_media_type() {
        assert_eq!(TokenKind::of(Some("Application/AT+JWT"), &json!({"nonce": "n"})), TokenKind::Access);
        assert_eq!(TokenKind::of(Some("application/Logout+JWT"), &json!({})), TokenKind::Other);
    }

    #[test]
    fn one_label_of_another_kind_outweighs_that_of_an_access_token() {
        assert_eq!(TokenKind::of(Some("at+jwt"), &json!({"token_use": "id"})), TokenKind::Id);
        assert_eq!(TokenKind::of(Some("logout+jwt"), &json!({"typ": "Bearer"})), TokenKind::Other);
    }

    #[test]
    fn an_issuers_own_claims_of_the_same_names_say_nothing() {
        for claims in [json!({"typ": "employee"}), json!({"events": {"fair": true}}), json!({"tid": "a", "ver": 1})] {
            assert_eq!(TokenKind::of(Some("JWT"), &claims), TokenKind::Access, "{claims}");
        }
    }
}
