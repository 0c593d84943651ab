//! The `--header 'Name: value'` arguments in a plugin's `args`.

use toolbay_sdk::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct HeaderArgument {
    /// In lower case.
    pub name: String,
    pub value: String,
}

/// Other arguments are the plugin's own. An error repeats no value, since that may be a credential.
pub fn parse(arguments: impl IntoIterator<Item = String>) -> Result<Vec<HeaderArgument>> {
    let mut headers = Vec::new();
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let line = if argument == "--header" {
            arguments.next().unwrap_or_default()
        } else if let Some(line) = argument.strip_prefix("--header=") {
            line.to_owned()
        } else {
            continue;
        };
        match line.split_once(':') {
            Some((name, value)) if is_header_name(name.trim()) => {
                headers.push(HeaderArgument { name: name.trim().to_ascii_lowercase(), value: value.trim().into() });
            }
            _ => {
                return Err(Error::new(format!(
                    "--header number {} in this plugin's args is malformed. Write it as --header 'Name: value'.",
                    headers.len() + 1
                )));
            }
        }
    }
    Ok(headers)
}

pub fn is_header_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(arguments: &[&str]) -> Result<Vec<HeaderArgument>> {
        parse(arguments.iter().map(ToString::to_string))
    }

    #[test]
    fn both_spellings_are_read_and_a_value_keeps_its_colons() {
        let headers = parsed(&["--other", "--header", "X-A: b: c ", "--header=X-D:"]).unwrap();
        let pairs: Vec<_> = headers.iter().map(|header| (header.name.as_str(), header.value.as_str())).collect();
        assert_eq!(pairs, [("x-a", "b: c"), ("x-d", "")]);
    }

    #[test]
    fn a_malformed_header_is_refused_without_its_value() {
        for arguments in [&["--header"][..], &["--header", "Bearer hunter2"], &["--header", "A B: hunter2"]] {
            let message = parsed(arguments).unwrap_err().to_string();
            assert!(message.contains("number 1") && !message.contains("hunter2"), "{message}");
        }
    }
}
