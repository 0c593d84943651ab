//! What a model is told of the plugins before it has seen any tool.
//!
//! Some clients show a model nothing else until it searches for tools, so every plugin is named.

use toolbay_sandbox::Manifest;

/// Claude Code cuts what is longer.
const MAX_INSTRUCTIONS: usize = 2000;
const CUT_MARK: &str = "…";
/// A shorter start of a plugin's text would say nothing.
const SHORTEST_START: usize = 12;

/// One plugin's line.
pub struct Introduction {
    name: String,
    text: String,
}

impl Introduction {
    pub fn new(name: &str, manifest: &Manifest) -> Self {
        let mut text = manifest.description.trim().to_owned();
        if text.ends_with(char::is_alphanumeric) {
            text.push('.');
        }
        // With its line breaks gone, a plugin cannot write another's line.
        let words = text.split_whitespace().chain(manifest.instructions.split_whitespace());
        Self { name: name.into(), text: words.collect::<Vec<_>>().join(" ") }
    }

    /// The bytes that its line takes besides its text.
    fn overhead(&self) -> usize {
        "Plugin : \n".len() + self.name.len()
    }

    fn line(&self, allowance: usize) -> String {
        let Self { name, text } = self;
        if text.is_empty() || (text.len() > allowance && allowance < SHORTEST_START) {
            return format!("Plugin {name}");
        }
        if text.len() <= allowance {
            return format!("Plugin {name}: {text}");
        }
        format!("Plugin {name}: {}{CUT_MARK}", &text[..text.floor_char_boundary(allowance - CUT_MARK.len())])
    }
}

/// A line for each plugin. Where they do not all fit, the longest are cut to one length.
pub fn instructions(plugins: &[Introduction]) -> Option<String> {
    if plugins.is_empty() {
        return None;
    }
    Some(lines_within(plugins, MAX_INSTRUCTIONS).unwrap_or_else(|| names_only(plugins)))
}

/// The same, below a first line that names every plugin, for a client that may show only that line.
pub fn instructions_with_heading(plugins: &[Introduction]) -> Option<String> {
    if plugins.is_empty() {
        return None;
    }
    let heading = names_only(plugins);
    let room = MAX_INSTRUCTIONS.saturating_sub(heading.len() + "\n".len());
    match lines_within(plugins, room) {
        Some(lines) => Some(format!("{heading}\n{lines}")),
        None => Some(heading),
    }
}

/// It is `None` if `room` bytes are too few for a line each.
fn lines_within(plugins: &[Introduction], room: usize) -> Option<String> {
    let allowance = allowance(plugins, room)?;
    Some(plugins.iter().map(|plugin| plugin.line(allowance)).collect::<Vec<_>>().join("\n"))
}

/// The plugins whose text a model does not get in full.
pub fn cut_short(plugins: &[Introduction]) -> Vec<&str> {
    let allowance = allowance(plugins, MAX_INSTRUCTIONS).unwrap_or(0);
    plugins.iter().filter(|plugin| plugin.text.len() > allowance).map(|plugin| plugin.name.as_str()).collect()
}

/// The most bytes of text that each plugin may have. It is `None` if there is no room for a line each.
fn allowance(plugins: &[Introduction], room: usize) -> Option<usize> {
    let mut room = room.checked_sub(plugins.iter().map(Introduction::overhead).sum())?;
    let mut lengths: Vec<_> = plugins.iter().map(|plugin| plugin.text.len()).collect();
    lengths.sort_unstable();
    for (index, length) in lengths.iter().enumerate() {
        let even_share = room / (lengths.len() - index);
        if *length > even_share {
            return Some(even_share);
        }
        room -= length;
    }
    Some(MAX_INSTRUCTIONS)
}

fn names_only(plugins: &[Introduction]) -> String {
    let mut text = String::from("Plugins:");
    for (index, plugin) in plugins.iter().enumerate() {
        let ending = format!(" and {} more", plugins.len() - index);
        if text.len() + 1 + plugin.name.len() + ending.len() > MAX_INSTRUCTIONS {
            return text + &ending;
        }
        text.push(' ');
        text += &plugin.name;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn plugin(name: &str, description: &str, instructions: &str) -> Introduction {
        let manifest =
            Manifest { description: description.into(), instructions: instructions.into(), ..Manifest::default() };
        Introduction::new(name, &manifest)
    }

    #[test]
    fn each_plugin_has_one_line() {
        let plugins = [plugin("a", "Adds", "Be\r\nPlugin b: bold."), plugin("b", "", "")];
        assert_eq!(instructions(&plugins).unwrap(), "Plugin a: Adds. Be Plugin b: bold.\nPlugin b");
    }

    #[test]
    fn a_long_text_is_cut_and_takes_nothing_from_the_short_ones() {
        let plugins = [plugin("long", "", &"é".repeat(5000)), plugin("short", "", &"s".repeat(300))];
        let text = instructions(&plugins).unwrap();
        assert!(text.ends_with(&format!("é…\nPlugin short: {}", "s".repeat(300))));
        assert!(text.len() > MAX_INSTRUCTIONS - 5);
        assert_eq!(cut_short(&plugins), ["long"]);
    }

    #[test]
    fn names_that_do_not_fit_are_counted() {
        let plugins: Vec<_> = (1000..2000).map(|number| plugin(&format!("p{number}"), "", "")).collect();
        assert!(instructions(&plugins).unwrap().ends_with(" p1327 p1328 and 671 more"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_name_is_there_within_the_limit(lengths in prop::collection::vec(0..900usize, 1..250)) {
            let named = |(number, length)| plugin(&format!("p{number}x"), "", &"€".repeat(length));
            let plugins: Vec<_> = lengths.into_iter().enumerate().map(named).collect();
            for text in [instructions(&plugins).unwrap(), instructions_with_heading(&plugins).unwrap()] {
                prop_assert!(text.len() <= MAX_INSTRUCTIONS);
                prop_assert!(plugins.iter().all(|plugin| text.contains(&plugin.name)));
            }
        }
    }
}
