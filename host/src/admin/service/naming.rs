//! Names a plugin after an API's title, or after a server's host.

use crate::admin::catalog_reader::plugin_name;
use std::path::Path;
use url::Url;

/// Words that many titles and hosts have, and that tell none of them apart.
const COMMON_WORDS: [&str; 16] = [
    "api",
    "apis",
    "docs",
    "documentation",
    "http",
    "json",
    "mcp",
    "openapi",
    "public",
    "reference",
    "rest",
    "restful",
    "specification",
    "swagger",
    "the",
    "www",
];
/// What is left of `'s` once a title has been split into words.
const POSSESSIVE: &str = "s";
/// What comes between an organisation's name and a country's ending, as in `example.co.uk`.
const SECOND_LEVELS: [&str; 6] = ["ac", "co", "com", "gov", "net", "org"];
/// Each tool's name begins with the plugin's, and clients take 64 characters in all.
const MAX_LENGTH: usize = 24;

/// `GitHub v3 REST API` is `github`. It is `None` if the title has nothing but common words.
pub fn name_of_api(title: &str) -> Option<String> {
    let title = title.to_lowercase();
    let is_version = |word: &str| word.trim_start_matches('v').chars().all(|c| c.is_ascii_digit());
    let mut name = String::new();
    for word in title.split(|c: char| !c.is_alphanumeric()) {
        let Ok(word) = plugin_name(Path::new(word)) else { continue };
        let is_common = COMMON_WORDS.contains(&word.as_str()) || is_version(&word);
        if name.is_empty() && is_common {
            continue;
        }
        if name.is_empty() {
            name = word;
        } else if is_common || word == POSSESSIVE || name.len() + word.len() >= MAX_LENGTH {
            break;
        } else {
            name = format!("{name}-{word}");
        }
    }
    if name.is_empty() { None } else { Some(name) }
}

/// `mcp.linear.app` is `linear`. An address, or `localhost`, gives no name.
pub fn name_of_host(url: &Url) -> Option<String> {
    let host = url.domain().filter(|host| *host != "localhost")?;
    let mut labels: Vec<_> = host.trim_end_matches('.').split('.').collect();
    if labels.len() > 1 {
        labels.pop();
    }
    if labels.len() > 1 && labels.last().is_some_and(|last| SECOND_LEVELS.contains(last)) {
        labels.pop();
    }
    labels.into_iter().rev().find_map(name_of_api)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_what_tells_a_title_or_a_host_from_others() {
        for (title, name) in [
            ("GitHub v3 REST API", Some("github")),
            ("Swagger Petstore - OpenAPI 3.0", Some("petstore")),
            ("GitHub's official OpenAPI spec + Octokit extension", Some("github")),
            ("Café API", Some("cafe")),
            ("Support for different parameter types", Some("support-for-different")),
            ("REST API v2", None),
            ("接口", None),
        ] {
            assert_eq!(name_of_api(title).as_deref(), name);
        }
        for (host, name) in [
            ("mcp.linear.app", Some("linear")),
            ("linear.evil.example", Some("evil")),
            ("api.acme.co.uk", Some("acme")),
            ("nas", Some("nas")),
            ("localhost", None),
            ("127.0.0.1", None),
        ] {
            assert_eq!(name_of_host(&format!("https://{host}/mcp").parse().unwrap()).as_deref(), name);
        }
    }
}
