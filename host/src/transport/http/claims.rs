//! Reads a token's tenant, subject and permissions from its claims, in the shapes that issuers give them.

use crate::config::Permissions;
use crate::config::values::Name;
use serde_json::Value;

pub fn subject(claims: &Value, path: &str) -> Result<String, String> {
    name(find(claims, path).unwrap_or(&Value::Null), path)
}

/// The claim may also list the user's organizations, if there is exactly one.
pub fn tenant(claims: &Value, path: &str) -> Result<String, String> {
    let organizations = match find(claims, path).unwrap_or(&Value::Null) {
        Value::Array(organizations) => organizations.clone(),
        // Keycloak gives each organization an object of attributes. The keys of other objects are the names of
        // fields, which are the same for every tenant.
        Value::Object(organizations) if organizations.values().all(Value::is_object) => {
            organizations.keys().map(|name| Value::from(name.as_str())).collect()
        }
        single => return name(single, path),
    };
    match &organizations[..] {
        [only] => name(only, path),
        [] => Err(format!("its claim `{path}` names no tenant")),
        _ => Err(format!("its claim `{path}` names several tenants; sign in to one of them")),
    }
}

/// A user's roles do not count beside scopes, since the client may do only what it was allowed to do for that user.
pub fn permissions(claims: &Value) -> Permissions {
    match scope_claim(claims) {
        Some(scopes) => Permissions::Scopes(words(scopes)),
        None => Permissions::Roles(words(&claims["roles"])),
    }
}

pub fn scope_claim(claims: &Value) -> Option<&Value> {
    claims.get("scope").or(claims.get("scp"))
}

fn words(claim: &Value) -> Vec<String> {
    match claim {
        Value::String(words) => words.split(' ').map(String::from).collect(),
        Value::Array(words) => words.iter().filter_map(Value::as_str).map(String::from).collect(),
        _ => Vec::new(),
    }
}

fn name(claim: &Value, path: &str) -> Result<String, String> {
    let text = match claim.as_u64() {
        Some(number) => number.to_string(),
        None => claim.as_str().unwrap_or_default().to_owned(),
    };
    match text.parse() {
        Ok(Name(name)) => Ok(name),
        Err(_) => Err(format!("its claim `{path}` must be a name of 1 to 256 bytes")),
    }
}

/// A dot in the path either reaches into a value or is part of a key, as in `https://example.com/app.org`.
/// The longest key is tried first.
fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    if let Some(found) = member(value, path) {
        return Some(found);
    }
    path.rmatch_indices('.').find_map(|(dot, _)| find(member(value, &path[..dot])?, &path[dot + 1..]))
}

fn member<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_dot_reaches_into_a_value_or_is_part_of_a_key() {
        for (claims, path) in [
            (json!({"a.b": "acme", "a": {"b": "other"}}), "a.b"),
            (json!({"a": {"b": {"c": "acme"}}}), "a.b.c"),
            (json!({"https://example.com/app": {"org": "acme"}}), "https://example.com/app.org"),
            (json!({"app": {"https://example.com/org": "acme"}}), "app.https://example.com/org"),
            (json!({"groups": ["other", "acme"]}), "groups.1"),
        ] {
            assert_eq!(tenant(&claims, path).as_deref(), Ok("acme"), "{path}");
        }
    }

    #[test]
    fn a_field_is_never_taken_for_a_tenant() {
        assert!(tenant(&json!({"app": {"org": "acme"}}), "app").is_err());
    }

    #[test]
    fn a_subject_is_never_a_list_or_an_object() {
        assert!(subject(&json!({"user": ["ann"]}), "user").is_err());
        assert!(subject(&json!({"user": {"ann": {}}}), "user").is_err());
    }
}
