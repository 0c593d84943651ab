//! Which of a plugin's tools, prompts and resources are served.

use crate::uri::{climbs, pattern_opens};
use anyhow::anyhow;
use std::fmt;
use std::sync::Arc;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::contract::Target;
use toolbay_sandbox::{Operation, UriTemplate};
use wildmatch::WildMatch;

/// The keys `tools`, `prompts` and `resources`. With none of them everything is open, and with any of them only what
/// they name is. Tools and prompts go by the plugin's own names for them, without a prefix.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter(Option<Arc<Patterns>>);

#[derive(Debug, PartialEq)]
struct Patterns {
    tools: Vec<WildMatch>,
    prompts: Vec<WildMatch>,
    uris: Vec<WildMatch>,
    templates: Vec<NamedTemplate>,
}

/// An entry of `resources` such as `note://{name}`, which opens that template and each URI that it expands to.
struct NamedTemplate {
    text: String,
    uris: UriTemplate,
}

impl PartialEq for NamedTemplate {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Debug for NamedTemplate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Filter {
    pub fn new(
        tools: Option<Vec<String>>,
        prompts: Option<Vec<String>>,
        resources: Option<Vec<String>>,
    ) -> anyhow::Result<Self> {
        if tools.is_none() && prompts.is_none() && resources.is_none() {
            return Ok(Self(None));
        }
        let mut patterns = Patterns {
            tools: tools.iter().flatten().map(|pattern| WildMatch::new(pattern)).collect(),
            prompts: prompts.iter().flatten().map(|pattern| WildMatch::new(pattern)).collect(),
            uris: Vec::new(),
            templates: Vec::new(),
        };
        for text in resources.into_iter().flatten() {
            if text.contains('{') {
                let uris = UriTemplate::parse(&text).map_err(|why| {
                    anyhow!(
                        "`resources` has {text:?}, which is no URI template: {why}; write one as the plugin lists it"
                    )
                })?;
                patterns.templates.push(NamedTemplate { text, uris: uris.compiled() });
            } else {
                patterns.uris.push(WildMatch::new(&text));
            }
        }
        Ok(Self(Some(Arc::new(patterns))))
    }

    pub fn opens_tool(&self, name: &str) -> bool {
        let Some(patterns) = &self.0 else { return true };
        patterns.tools.iter().any(|pattern| pattern.matches(name))
    }

    /// The entries of `tools` that match none of these names.
    pub fn tool_patterns_without_match(&self, names: &[&String]) -> Vec<String> {
        let Some(patterns) = &self.0 else { return Vec::new() };
        let unmatched = patterns.tools.iter().filter(|pattern| !names.iter().any(|name| pattern.matches(name)));
        unmatched.map(WildMatch::pattern).collect()
    }

    pub fn opens_prompt(&self, name: &str) -> bool {
        let Some(patterns) = &self.0 else { return true };
        patterns.prompts.iter().any(|pattern| pattern.matches(name))
    }

    pub fn opens_uri(&self, uri: &str) -> bool {
        let Some(patterns) = &self.0 else { return true };
        if patterns.uris.iter().any(|pattern| pattern_opens(pattern, uri)) {
            return true;
        }
        patterns.templates.iter().any(|template| template.uris.matches(uri)) && !climbs(uri)
    }

    /// Whether a template is listed and completed. A pattern that opens only some of its URIs does not open it, since
    /// its completions could name the others.
    pub fn opens_template(&self, text: &str) -> bool {
        let Some(patterns) = &self.0 else { return true };
        if patterns.templates.iter().any(|template| template.text == text) {
            return true;
        }
        patterns.uris.iter().any(|pattern| pattern.pattern_chars().contains(&'*') && pattern.matches(text))
    }

    /// Whether anything of this kind can be open.
    pub fn opens_any(&self, list: List) -> bool {
        let Some(patterns) = &self.0 else { return true };
        match list {
            List::Tools => !patterns.tools.is_empty(),
            List::Prompts => !patterns.prompts.is_empty(),
            List::Resources | List::Templates | List::Skills => {
                !patterns.uris.is_empty() || !patterns.templates.is_empty()
            }
        }
    }

    /// Whether clients may hear of this change.
    pub fn opens_change(&self, change: &Change) -> bool {
        match change {
            Change::List(list) => self.opens_any(*list),
            Change::Document(uri) => self.opens_uri(uri),
        }
    }

    pub fn opens_operation(&self, operation: &Operation) -> bool {
        match operation {
            Operation::ListTools
            | Operation::ListPrompts
            | Operation::ListResources
            | Operation::GetInstructions
            | Operation::ListAll => true,
            Operation::CallTool { name, .. } => self.opens_tool(name),
            Operation::GetPrompt { name, .. } | Operation::Complete { target: Target::Prompt(name), .. } => {
                self.opens_prompt(name)
            }
            Operation::ReadResource { uri } => self.opens_uri(uri),
            Operation::Complete { target: Target::Template(text), .. } => {
                if text.contains('{') {
                    self.opens_template(text)
                } else {
                    self.opens_uri(text)
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_resources(pattern: &str) -> Filter {
        Filter::new(None, None, Some(vec![pattern.into()])).unwrap()
    }

    /// Whether it opens the tool, the prompt, the URI and the template of a plugin that has one of each.
    fn opened(filter: &Filter) -> [bool; 4] {
        [filter.opens_tool("a"), filter.opens_prompt("a"), filter.opens_uri("n://a"), filter.opens_template("n://{x}")]
    }

    #[test]
    fn any_list_closes_the_other_kinds() {
        let all = || Some(vec!["*".to_owned()]);
        assert_eq!(opened(&Filter::new(None, None, None).unwrap()), [true; 4]);
        assert_eq!(opened(&Filter::new(all(), None, None).unwrap()), [true, false, false, false]);
        assert_eq!(opened(&Filter::new(None, all(), None).unwrap()), [false, true, false, false]);
        assert_eq!(opened(&Filter::new(None, None, all()).unwrap()), [false, false, true, true]);
        assert_eq!(opened(&Filter::new(None, Some(Vec::new()), None).unwrap()), [false; 4]);
    }

    #[test]
    fn a_template_is_open_only_if_it_is_named_whole() {
        assert_eq!(opened(&of_resources("n://{x}")), [false, false, true, true]);
        assert_eq!(opened(&of_resources("n://a*")), [false, false, true, false]);
        assert_eq!(opened(&of_resources("n://???")), [false; 4]);
        assert!(!of_resources("n://{x}").opens_uri("n://a/b"));
    }

    #[test]
    fn no_uri_climbs_out_of_a_pattern() {
        for uri in ["d://open/../shut", "d://open/%2E%2e/shut", "d://open/..%2fshut", r"d://open/..\shut"] {
            assert!(!of_resources("d://open/*").opens_uri(uri), "{uri}");
            assert!(!of_resources("d://open/{+path}").opens_uri(uri), "{uri}");
            assert!(of_resources("*").opens_uri(uri), "{uri}");
        }
        assert!(of_resources("d://open/*").opens_uri("d://open/a..b"));
    }

    #[test]
    fn a_running_call_is_judged_by_its_own_kind() {
        let filter = Filter::new(Some(vec!["a".into()]), None, None).unwrap();
        assert!(filter.opens_operation(&Operation::CallTool { name: "a".into(), arguments: String::new() }));
        assert!(!filter.opens_operation(&Operation::GetPrompt { name: "a".into(), arguments: String::new() }));
        assert!(!filter.opens_operation(&Operation::ReadResource { uri: "a".into() }));
    }
}
