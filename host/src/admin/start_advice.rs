//! Says what to do about a server that serves no tool, and guesses from its last words which variables it lacks.

use anyhow::bail;
use regex::Regex;
use std::sync::LazyLock;
use toolbay_sandbox::Grants;

const MAX_GUESSES: usize = 6;
/// Names that begin so are error codes, or are not the server's own.
const OTHER_PREFIXES: [&str; 5] = ["ERR_", "MODULE_", "NODE_", "TOOLBAY_", "UND_"];
const SECRET_WORDS: [&str; 8] = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASS", "PAT", "CREDENTIALS"];
/// The runtime begins so when it refuses what no grant allows, such as a child process.
const BEYOND_THE_SANDBOX: &str = "The sandbox cannot";

/// Fails if a server that cannot start needs what the sandbox lacks, and names nothing that a grant would give it.
pub fn check_grants_could_help(plugin: &str, failure: &str, grants: &Grants) -> anyhow::Result<()> {
    if failure.contains(BEYOND_THE_SANDBOX) && !names_a_grant(failure) && flags_for_failure(failure, grants).is_empty()
    {
        bail!(
            "{plugin} was not added: {failure}\nNo grant allows what the sandbox cannot do. If its documentation has \
             an argument or a variable to do without that, such as `-- --stdio`, add it with that. Otherwise keep it \
             in your client."
        );
    }
    Ok(())
}

/// Whether the plugin was refused something, which comes with the command that allows it.
pub fn names_a_grant(failure: &str) -> bool {
    failure.contains("run: toolbay grant ")
}

/// `failure` is why it cannot list its tools, unless it just has none. `add_command` adds it again.
pub fn advice_for_idle_server(plugin: &str, failure: Option<&str>, grants: &Grants, add_command: &str) -> String {
    let mut flags = flags_for_failure(failure.unwrap_or_default(), grants);
    if flags.is_empty() && failure.is_some_and(names_a_grant) {
        return format!(
            "{plugin} serves nothing until it starts. If it should have what it was refused, run the `toolbay grant` \
             command above."
        );
    }
    if flags.is_empty() {
        flags = vec!["--secret NAME@HOST".into(), "--env NAME=VALUE".into()];
    }
    if flags.iter().any(|flag| flag.starts_with("--secret")) {
        flags.push("--network HOST".into());
    }
    let state = if failure.is_some() { "serves nothing until it starts" } else { "lists no tools" };
    format!(
        "{plugin} {state}. Its own documentation says which variables, hosts and arguments (after --) it needs. To \
         give it those and review its tools, add it again, which keeps what it has:\n  {add_command} {}",
        flags.join(" ")
    )
}

/// The grant flags that would set each variable which `failure` names and the plugin lacks.
fn flags_for_failure(failure: &str, grants: &Grants) -> Vec<String> {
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
    if suggests_secret(name) { format!("--secret {name}@HOST") } else { format!("--env {name}=VALUE") }
}

pub fn suggests_secret(name: &str) -> bool {
    name.rsplit('_').next().is_some_and(|last| SECRET_WORDS.contains(&last))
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
