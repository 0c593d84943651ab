//! Reads the ways in which an API lets a caller prove who it is.

use super::names::plain;
use super::references::Document;
use super::text::{excerpt, prose};
use super::token_prefix::token_prefix;
use crate::api::{OauthEndpoints, Scheme, SchemeKind};
use heck::ToShoutySnakeCase;
use serde_json::Value;
use url::Url;
use web_api::is_header_name;

pub const TOKEN_SECRET: &str = "TOKEN";
/// A plugin's settings are variables too, so no secret may have their names.
const RESERVED_SECRETS: [&str; 3] = [TOKEN_SECRET, "BASE_URL", "READ_ONLY"];
const LONGEST_SECRET: usize = 48;
const MAX_SCHEMES: usize = 100;
const DESCRIPTION_BYTES: usize = 1000;
const LONGEST_NAME: usize = 200;
const LONGEST_ADDRESS: usize = 2000;

/// The schemes that can be used, and the name of each other one with the reason. `server` is the API's address.
pub fn read_schemes(document: &Document, server: Option<&str>) -> (Vec<Scheme>, Vec<(String, String)>) {
    let root = document.root;
    let listed = root["components"].get("securitySchemes").unwrap_or(&root["securityDefinitions"]);
    let listed = document.resolve(listed).unwrap_or(&Value::Null);
    let mut schemes = Vec::new();
    let mut unusable = Vec::new();
    for (name, scheme) in document.allowance.members(listed) {
        let read = document.resolve(scheme).and_then(|scheme| {
            if schemes.len() == MAX_SCHEMES {
                return Err(format!("only the first {MAX_SCHEMES} schemes are read"));
            }
            let description = prose(&scheme["description"], DESCRIPTION_BYTES);
            let kind = kind_of(name, scheme, &description, server)?;
            Ok(Scheme { name: name.into(), secret: secret_name(name, &kind, &schemes), description, kind })
        });
        match read {
            Ok(scheme) => schemes.push(scheme),
            Err(reason) => unusable.push((excerpt(name), reason)),
        }
    }
    (schemes, unusable)
}

fn kind_of(name: &str, scheme: &Value, description: &str, server: Option<&str>) -> Result<SchemeKind, String> {
    let word = |field: &str| prose(&scheme[field], LONGEST_NAME).to_ascii_lowercase();
    let kind = if word("type") == "http" { word("scheme") } else { word("type") };
    match kind.as_str() {
        "basic" => Ok(SchemeKind::Basic),
        "bearer" | "jwt" => Ok(SchemeKind::Bearer),
        "oauth2" | "openidconnect" => Ok(SchemeKind::Oauth(oauth_endpoints(scheme, server))),
        "apikey" if word("type") != "http" => key_kind(name, scheme, description),
        "digest" | "negotiate" | "ntlm" | "mutualtls" | "oauth" | "hoba" | "mutual" | "dpop" => {
            Err(format!("Toolbay cannot sign in by {kind}"))
        }
        _ if word("type") == "http" && is_header_name(&kind) => {
            let prefix = format!("{} ", prose(&scheme["scheme"], LONGEST_NAME));
            Ok(SchemeKind::Header { name: "Authorization".into(), prefix })
        }
        _ => Err(format!("its type, {:?}, is not one that OpenAPI has", excerpt(&kind))),
    }
}

fn key_kind(scheme_name: &str, scheme: &Value, description: &str) -> Result<SchemeKind, String> {
    let name = prose(&scheme["name"], LONGEST_NAME);
    match prose(&scheme["in"], LONGEST_NAME).to_ascii_lowercase().as_str() {
        "header" if name.eq_ignore_ascii_case("authorization") => Ok(authorization_kind(scheme_name, description)),
        "header" if is_header_name(&name) => Ok(SchemeKind::Header { name, prefix: String::new() }),
        "query" if !name.is_empty() => Ok(SchemeKind::Query { name }),
        "cookie" if is_header_name(&name) => Ok(SchemeKind::Cookie { name }),
        _ => Err("it names no header, query parameter or cookie for its key".into()),
    }
}

/// Swagger has no bearer scheme, so its documents describe one as a key in this header.
fn authorization_kind(scheme_name: &str, description: &str) -> SchemeKind {
    let mentions_bearer = format!("{scheme_name} {description}").to_ascii_lowercase().contains("bearer");
    match token_prefix(description) {
        Some(prefix) if prefix.eq_ignore_ascii_case("bearer ") => SchemeKind::Bearer,
        None if mentions_bearer => SchemeKind::Bearer,
        prefix => SchemeKind::Header { name: "Authorization".into(), prefix: prefix.unwrap_or_default() },
    }
}

fn oauth_endpoints(scheme: &Value, server: Option<&str>) -> OauthEndpoints {
    let base = server.and_then(|server| Url::parse(&format!("{server}/")).ok());
    let address = |value: &Value| {
        let written = Some(prose(value, LONGEST_ADDRESS)).filter(|text| !text.is_empty())?;
        // The host completes a path, since `BASE_URL` may put the API somewhere else than the document says.
        if written.starts_with('/') && !written.starts_with("//") {
            return Some(written);
        }
        let url = Url::options().base_url(base.as_ref()).parse(&written).ok()?;
        matches!(url.scheme(), "http" | "https").then(|| url.into())
    };
    // Swagger has one flow, whose fields are the scheme's own. Implicit and password flows are not used.
    let flow = |name: &str, swagger_name: &str| {
        if scheme["flow"] == swagger_name { scheme } else { &scheme["flows"][name] }
    };
    let code = flow("authorizationCode", "accessCode");
    let client = flow("clientCredentials", "application");
    OauthEndpoints {
        discovery_url: address(&scheme["openIdConnectUrl"]).or_else(|| address(&scheme["oauth2MetadataUrl"])),
        authorization_url: address(&code["authorizationUrl"]),
        token_url: address(&code["tokenUrl"]).or_else(|| address(&client["tokenUrl"])),
        has_client_credentials: client.is_object(),
        scopes: Vec::new(),
    }
}

fn secret_name(scheme_name: &str, kind: &SchemeKind, earlier: &[Scheme]) -> String {
    let place = match kind {
        SchemeKind::Bearer | SchemeKind::Oauth(_) => return TOKEN_SECRET.into(),
        SchemeKind::Basic => "BASIC",
        SchemeKind::Header { .. } => "HEADER",
        SchemeKind::Query { .. } => "QUERY",
        SchemeKind::Cookie { .. } => "COOKIE",
    };
    let mut stem = plain(scheme_name, "").to_shouty_snake_case();
    stem.truncate(LONGEST_SECRET);
    if !stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
        stem = plain(&format!("KEY_{stem}"), "");
    }
    let is_taken = |name: &str| RESERVED_SECRETS.contains(&name) || earlier.iter().any(|other| other.secret == name);
    let mut name = if is_taken(&stem) { format!("{stem}_{place}") } else { stem.clone() };
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("{stem}_{place}_{number}");
    }
    name
}
