//! Reads a path as documents write it, which is often more than OpenAPI allows.

use super::text::excerpt;
use url::form_urlencoded;

const LONGEST_PATH: usize = 2000;

#[derive(Debug, Default, PartialEq)]
pub struct Template {
    /// It starts with `/`, has no query or fragment, and each of its variables is a bare `{name}`.
    pub path: String,
    pub variables: Vec<Variable>,
    /// The query that was written in the path.
    pub query: Vec<(String, QueryValue)>,
}

#[derive(Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    /// Whether it stands for several segments, as `{+name}` and `{name+}` do.
    pub keeps_slashes: bool,
}

#[derive(Debug, PartialEq)]
pub enum QueryValue {
    Fixed(String),
    /// The name of the parameter that gives it.
    Variable(String),
}

impl Template {
    /// `is_declared` says whether the operation has a path parameter of that name. The error is a reason.
    pub fn parse(written: &str, is_declared: impl Fn(&str) -> bool) -> Result<Self, String> {
        if written.len() > LONGEST_PATH {
            return Err(format!("its path has more than {LONGEST_PATH} characters"));
        }
        if written.contains(char::is_control) {
            return Err("its path has a control character".into());
        }
        if written.starts_with("http://") || written.starts_with("https://") {
            return Err("its path is a whole address. The host belongs in `servers`".into());
        }
        // A fragment is never sent. Documents use one to give a path two operations with the same method.
        let written = written.trim().split('#').next().unwrap_or_default();
        // ASP.NET marks a variable as optional with a `?`, which starts no query.
        let written = &written.replace("?}", "}");
        let mut template = Self::default();
        let path = match written.split_once('?') {
            Some((path, names)) if path.ends_with('{') => {
                let names = names.split([',', '{', '}', '&', '*']).filter(|name| !name.is_empty());
                template.query = names.map(|name| (name.into(), QueryValue::Variable(name.into()))).collect();
                &path[..path.len() - 1]
            }
            Some((path, query)) => {
                template.query = form_urlencoded::parse(query.as_bytes()).map(read_pair).collect::<Result<_, _>>()?;
                path
            }
            None => written,
        };
        let in_braces = |segment: &str| match segment.strip_prefix(':') {
            Some(name) if is_declared(name) => format!("{{{name}}}"),
            _ => segment.into(),
        };
        let segments: Vec<String> = path.strip_prefix('/').unwrap_or(path).split('/').map(in_braces).collect();
        template.read_path(&format!("/{}", segments.join("/")), is_declared)?;
        Ok(template)
    }

    fn read_path(&mut self, mut rest: &str, is_declared: impl Fn(&str) -> bool) -> Result<(), String> {
        const UNPAIRED: &str = "the braces in its path are not in pairs";
        while let Some(start) = rest.find(['{', '}']) {
            let end = start + closing_brace(&rest[start..]).ok_or(UNPAIRED)?;
            let inside = &rest[start + 1..end];
            let name = if is_declared(inside) && !inside.contains('{') { inside } else { bare_name(inside) };
            if name.is_empty() {
                return Err("a variable in its path has no name".into());
            }
            self.path += &format!("{}{{{name}}}", &rest[..start]);
            if self.variables.iter().all(|known| known.name != name) {
                let keeps_slashes =
                    inside.starts_with(['+', '*']) || inside.ends_with(['+', '*']) && !inside.contains(':');
                self.variables
                    .push(Variable { name: name.into(), keeps_slashes: keeps_slashes || inside.contains('/') });
            }
            rest = &rest[end + 1..];
        }
        self.path += rest;
        Ok(())
    }
}

/// The place of the brace that closes the one at the start.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (place, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => return Some(place),
            '}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// The name in what a framework writes, such as `+name`, `id:[0-9]+` or `name=projects/*`.
fn bare_name(inside: &str) -> &str {
    let name = inside.trim_start_matches(['{', '+', '*']).split([':', '=', '{', '}']).next().unwrap_or_default();
    name.trim_end_matches(['+', '*']).trim()
}

fn read_pair((key, value): (impl Into<String>, impl Into<String>)) -> Result<(String, QueryValue), String> {
    let key: String = key.into();
    let value: String = value.into();
    let variable = value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    if key.contains('{') || variable.unwrap_or(&value).contains('{') {
        return Err(format!("the query in its path has a variable in only a part of {:?}", excerpt(&key)));
    }
    match variable {
        Some(name) => Ok((key, QueryValue::Variable(name.into()))),
        None => Ok((key, QueryValue::Fixed(value))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_path_that_is_taken_has_no_braces_but_those_of_its_variables(
            written in "[/{}:?#+*=&aé]{0,12}",
            is_declared: bool,
        ) {
            if let Ok(template) = Template::parse(&written, |_| is_declared) {
                let mut rest = template.path;
                prop_assert!(rest.starts_with('/'));
                for variable in template.variables {
                    let placeholder = format!("{{{}}}", variable.name);
                    prop_assert!(rest.contains(&placeholder));
                    rest = rest.replace(&placeholder, "");
                }
                prop_assert!(!rest.contains(['{', '}', '?', '#']), "{}", rest);
            }
        }
    }
}
