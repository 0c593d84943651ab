//! Guesses from a server's last words which variables it would not start without.

use regex::Regex;
use std::sync::LazyLock;
use toolbay_sandbox::Grants;

const MAX_GUESSES: usize = 6;
/// Names that begin so are error codes, or are not the server's own.
const OTHER_PREFIXES: [&str; 5] = ["ERR_", "MODULE_", "NODE_", "TOOLBAY_", "UND_"];
const SECRET_WORDS: [&str; 8] = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASS", "PAT", "CREDENTIALS"];

/// The grant flags that would set each variable which `failure` names and the plugin lacks.
pub fn flags_for_failure(failure: &str, grants: &Grants) -> Vec<String> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b").expect("the pattern is valid"));
    let mut flags = Vec::new();
    for name in NAME.find_iter(failure).map(|found| found.as_str()) {
        let is_set = grants.sets_variable(name);
        if is_set || OTHER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            continue;
        }
        let flag = flag_for_variable(name);
        if !flags.contains(&flag) && flags.len() < MAX_GUESSES {
            flags.push(flag);
        }
    }
    flags
}

/// The flag that sets this variable, as a secret if its name suggests one.
pub fn flag_for_variable(name: &str) -> String {
    let is_secret = name.rsplit('_').next().is_some_and(|last| SECRET_WORDS.contains(&last));
    if is_secret { format!("--secret {name}@HOST") } else { format!("--env {name}=VALUE") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variable_that_is_named_and_not_set_gets_one_flag() {
        let grants = Grants { env: vec![("ACME_URL".into(), "x".into())], ..Grants::default() };
        let failure = "FATAL [ERR_INVALID_ARG]: set ACME_TOKEN, ACME_URL and ACME_TEAM_ID. ACME_TOKEN is required";
        assert_eq!(flags_for_failure(failure, &grants), ["--secret ACME_TOKEN@HOST", "--env ACME_TEAM_ID=VALUE"]);
    }
}
