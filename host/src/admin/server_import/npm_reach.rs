//! Checks that an npm server, as it is set up, needs no file and no host that its plugin would lack.
//!
//! Listing its tools would not show that, since a server reads such settings only when it is called.

use crate::admin::arguments::variable_name;
use anyhow::{bail, ensure};
use regex::Regex;
use std::sync::LazyLock;
use toolbay_sandbox::network::{Destination, Rule, is_public};
use url::{Host, Url};

/// `holder` names the variable or the argument that has this value.
pub fn check_value(holder: &str, value: &str, network: &[Rule]) -> anyhow::Result<()> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"^(?:~|\.{0,2}[/\\]|\.{1,2}$|\.env|[A-Za-z]:[/\\]|file:)|^[^:]*\.(?:json|ya?ml|toml|env|pem|db)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    static BARE_HOST: LazyLock<Regex> = LazyLock::new(|| {
        // A list of tools, such as `customers.read`, has the shape of a host too, so a name needs a usual ending.
        let name =
            r"(?:[a-z0-9-]+\.){2,}[a-z]{2,}|[a-z0-9-]+\.(?:com|net|org|io|dev|app|cloud|local|internal|corp|[a-z]{2})";
        Regex::new(&format!(r"(?i)^(?:{name}|localhost|\d+(?:\.\d+){{3}})(?::\d+)?(?:/.*)?$"))
            .expect("the pattern is valid")
    });
    ensure!(!PATH.is_match(value), "{holder} names a file or a folder, which its recipe does not grant");
    let address = match value {
        _ if value.contains("://") => value.to_owned(),
        _ if BARE_HOST.is_match(value) => format!("https://{value}"),
        _ => return Ok(()),
    };
    let origin = Url::parse(&address).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    match origin.parse().ok().and_then(|origin| Destination::of(&origin)) {
        Some(destination) if network.iter().any(|rule| rule.matches(&destination)) => Ok(()),
        _ => bail!("{holder} names a host that its recipe does not grant"),
    }
}

/// Toolbay makes the connections and checks each certificate, whatever a setting such as `SSL_VERIFY=false` says.
pub fn check_certificates_are_verified(holder: &str, value: &str) -> anyhow::Result<()> {
    let name = variable_name(holder);
    let has_word = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    if !has_word(&["TLS", "SSL", "CERT", "CERTS", "CERTIFICATE", "INSECURE"]) {
        return Ok(());
    }
    let value = value.to_lowercase();
    let is_waived = if has_word(&["INSECURE", "SKIP", "DISABLE", "IGNORE", "NO"]) {
        ["1", "true", "yes"].contains(&value.as_str())
    } else {
        has_word(&["VERIFY", "REJECT", "STRICT"]) && ["0", "false", "no"].contains(&value.as_str())
    };
    ensure!(
        !is_waived,
        "{holder} turns off the check of certificates, and Toolbay always checks them. If this machine trusts its \
         host's certificate, take {holder} out of its entry"
    );
    Ok(())
}

/// A granted name reaches only public addresses, and a self-hosted instance often has a private one.
pub async fn check_own_host(rule: &Rule) -> anyhow::Result<()> {
    let text = rule.to_string();
    let url = Url::parse(&if text.contains("://") { text } else { format!("https://{text}") })?;
    let name = match url.host() {
        Some(Host::Domain(name)) if name != "localhost" => name,
        // An address, like `localhost`, is reached wherever it is granted exactly.
        _ => return Ok(()),
    };
    let Ok(mut addresses) = tokio::net::lookup_host((name, 0)).await else {
        bail!("its host {name} cannot be found now, so it may be on a private network");
    };
    ensure!(
        addresses.any(|found| is_public(found.ip().to_canonical())),
        "its host {name} is on a private network, which needs a grant of --private-network"
    );
    Ok(())
}
