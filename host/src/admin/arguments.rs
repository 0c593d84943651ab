//! Finds a token among a plugin's arguments, before they are written to the config.

use anyhow::bail;
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;
use toolbay_sandbox::{quote, variables_in_argument};

/// The last word of an option that takes a credential, as in `--figma-api-key`.
const CREDENTIAL_WORDS: [&str; 8] = ["key", "apikey", "token", "secret", "password", "passwd", "pat", "bearer"];
/// A shorter value of such an option is more likely a name or a number, unless it is a password.
const MIN_TOKEN: usize = 8;

/// What is plainly a credential, in one of the arguments.
#[derive(Debug, PartialEq)]
struct TokenInArgument {
    index: usize,
    /// Its bytes in that argument.
    range: Range<usize>,
    /// A name for it as a secret, such as `FIGMA_API_KEY`.
    secret_name: String,
}

/// The tokens in their order, each with a name of its own.
fn find_tokens(plugin: &str, arguments: &[String]) -> Vec<TokenInArgument> {
    let mut found = Vec::<TokenInArgument>::new();
    let prefix = variable_name(plugin);
    for (index, argument) in arguments.iter().enumerate() {
        let previous = if index > 0 { arguments[index - 1].as_str() } else { "" };
        let (ranges, what) = match token_after_option(previous, argument) {
            Some((range, option)) => (vec![range], option),
            None => (tokens_by_shape(argument), "token"),
        };
        let mut usual_name = variable_name(what);
        if !usual_name.starts_with(&prefix) {
            usual_name = format!("{prefix}_{usual_name}");
        }
        for range in ranges {
            let mut secret_name = usual_name.clone();
            if found.iter().any(|earlier| earlier.secret_name == secret_name) {
                secret_name = format!("{usual_name}_{}", found.len() + 1);
            }
            found.push(TokenInArgument { index, range, secret_name });
        }
    }
    found
}

/// The error shows how to pass the tokens as secrets, and holds none of them.
pub fn check_for_tokens(plugin: &str, arguments: &[String]) -> anyhow::Result<()> {
    let tokens = find_tokens(plugin, arguments);
    if tokens.is_empty() {
        return Ok(());
    }
    let mut rewritten = arguments.to_vec();
    let mut commands = String::new();
    let mut flags = String::new();
    // The last is replaced first, so that the others keep their places.
    for TokenInArgument { index, range, secret_name } in tokens.iter().rev() {
        rewritten[*index].replace_range(range.clone(), &format!("${{{secret_name}}}"));
    }
    for TokenInArgument { secret_name, .. } in &tokens {
        commands += &format!("  toolbay secret set {secret_name}\n");
        flags += &format!("--secret {secret_name}@HOST ");
    }
    let rewritten: Vec<_> = rewritten.iter().map(|argument| quote(argument)).collect();
    bail!(
        "an argument seems to be a token, which would go in the config and be shown to the plugin. Store it as a \
         secret, and name that in its place:\n{commands}  toolbay add ... {flags}--network HOST -- {}\nIf it is no \
         token, write `args` in the config yourself",
        rewritten.join(" ")
    )
}

/// For `--api-key VALUE`, `--api-key=VALUE` and `API_KEY=VALUE`. It gives the value's place, and the option.
fn token_after_option<'a>(previous: &'a str, argument: &'a str) -> Option<(Range<usize>, &'a str)> {
    let (option, value) = match argument.split_once('=') {
        Some((option, value)) if takes_credential(option) => (option, value),
        _ if previous.starts_with('-') && takes_credential(previous) && !argument.starts_with('-') => {
            (previous, argument)
        }
        _ => return None,
    };
    let is_long_enough = value.len() >= MIN_TOKEN || (option.to_lowercase().contains("passw") && !value.is_empty());
    let is_path = value.starts_with(['/', '~']) || value.starts_with("./") || value.starts_with("../");
    if !is_long_enough || is_path || is_reference(value) {
        return None;
    }
    Some((argument.len() - value.len()..argument.len(), option))
}

fn takes_credential(option: &str) -> bool {
    let is_name = option.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let name = variable_name(option).to_lowercase();
    let words: Vec<_> = name.split('_').collect();
    let names_something_else = ["no", "use", "public", "project", "space"].iter().any(|word| words.contains(word));
    is_name && !names_something_else && words.last().is_some_and(|last| CREDENTIAL_WORDS.contains(last))
}

/// For tokens that show what they are: by an issuer's prefix, or by their place in a URL or a header.
fn tokens_by_shape(argument: &str) -> Vec<Range<usize>> {
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        let prefixes = "gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|figd_|ntn_|sbp_|tvly-|\
                        sntry[su]_|lin_api_|AIza|AKIA|eyJ";
        let shapes = [
            format!(r"(?:^|[^A-Za-z0-9_/-])((?:{prefixes})[A-Za-z0-9._-]{{16,}})"),
            r"://[^/@:\s]*:([^/@\s]+)@".to_owned(),
            r#"(?i)\b(?:bearer|authorization:\s*basic)\s+([^\s"']{8,})"#.to_owned(),
            r#"(?i)(?:api[-_]?key|token|secret|password)"?\s*[:=]\s*"?([^\s"'&/][^\s"'&]{7,})"#.to_owned(),
        ];
        Regex::new(&shapes.join("|")).expect("the pattern is valid")
    });
    let mut ranges = Vec::new();
    for captures in SHAPES.captures_iter(argument) {
        if let Some(token) = captures.iter().skip(1).flatten().next()
            && !is_reference(token.as_str())
        {
            ranges.push(token.range());
        }
    }
    ranges
}

pub(super) fn has_token(argument: &str) -> bool {
    !find_tokens("", &[argument.to_owned()]).is_empty()
}

fn is_reference(value: &str) -> bool {
    !variables_in_argument(value).is_empty() || value.starts_with("toolbay-secret-")
}

/// `--figmaApi-key` is `FIGMA_API_KEY`.
pub fn variable_name(option: &str) -> String {
    let mut name = String::new();
    let mut follows_lower_case = false;
    for character in option.trim_start_matches('-').chars() {
        if character.is_ascii_uppercase() && follows_lower_case {
            name.push('_');
        }
        follows_lower_case = character.is_ascii_lowercase();
        name.push(if character == '-' { '_' } else { character.to_ascii_uppercase() });
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(line: &str) -> Vec<(String, String)> {
        let arguments = shlex::split(line).unwrap();
        let tokens = find_tokens("figma", &arguments).into_iter();
        tokens.map(|token| (token.secret_name, arguments[token.index][token.range].to_owned())).collect()
    }

    #[test]
    fn a_token_is_found_by_its_option_or_by_its_shape() {
        let cases = [
            ("--stdio --figma-api-key=abcd1234", "FIGMA_API_KEY", "abcd1234"),
            ("--accessToken abcd1234==", "FIGMA_ACCESS_TOKEN", "abcd1234=="),
            ("API_KEY=abcd1234", "FIGMA_API_KEY", "abcd1234"),
            ("--password x", "FIGMA_PASSWORD", "x"),
            ("-t ghp_0123456789abcdef", "FIGMA_TOKEN", "ghp_0123456789abcdef"),
            ("postgres://ann:pw@db/x", "FIGMA_TOKEN", "pw"),
            ("--header 'Authorization: Bearer abcd1234'", "FIGMA_TOKEN", "abcd1234"),
            ("https://example.com/?apiKey=abcd1234&x=1", "FIGMA_TOKEN", "abcd1234"),
        ];
        for (line, name, value) in cases {
            assert_eq!(found(line), [(name.to_owned(), value.to_owned())], "{line}");
        }
    }

    #[test]
    fn other_arguments_are_no_tokens() {
        let lines = [
            "--api-key '${KEY}' --token='${LONG_NAME}' 'Bearer ${LONG_NAME}' 'db://a:${PW}@b'",
            "--max-tokens 10000000 --token-file secrets.txt --key /etc/server.pem --key id",
            "--use-token organization --project-key PLATFORM1 --token --verbose --authentication envvar",
            "/srv/task-management-system-files https://example.com:8443/a@b",
        ];
        for line in lines {
            assert_eq!(found(line), [], "{line}");
        }
    }
}
