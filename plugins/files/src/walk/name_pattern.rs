//! The part of a glob that stands for one name.

use glob::Pattern;

#[derive(Clone, Debug)]
pub struct NamePattern {
    /// The name that it spells, if each character stands for itself.
    spelled: String,
    /// Each way to read it. `[id].*` has two, since its brackets may be a choice of letters or part of a name.
    readings: Vec<Pattern>,
    /// What every name that matches ends in. Testing this first rules out most names at little cost.
    ending: String,
}

impl NamePattern {
    pub fn new(glob: &str) -> Self {
        let mut spelled = String::new();
        let mut ending = String::new();
        // These two are in the library's notation, which has no backslash.
        let mut with_choices = String::new();
        let mut with_plain_brackets = String::new();
        let mut characters = glob.chars();
        while let Some(character) = characters.next() {
            match character {
                // Within a name, `**` is the same as `*`.
                '*' if with_choices.ends_with('*') => {}
                '*' | '?' => {
                    with_choices.push(character);
                    with_plain_brackets.push(character);
                }
                '[' | ']' => {
                    with_choices.push(character);
                    with_plain_brackets += &Pattern::escape(&character.to_string());
                }
                '^' if with_choices.ends_with('[') => {
                    with_choices.push('!');
                    with_plain_brackets.push('^');
                }
                _ => {
                    let plain = if character == '\\' { characters.next().unwrap_or('\\') } else { character };
                    let escaped = Pattern::escape(&plain.to_string());
                    with_choices += &escaped;
                    with_plain_brackets += &escaped;
                    spelled.push(plain);
                    ending.push(plain);
                    continue;
                }
            }
            spelled.push(character);
            ending.clear();
        }
        let mut notations = vec![with_choices, with_plain_brackets];
        notations.dedup();
        if ending == spelled {
            notations.clear();
        }
        // A bracket that is never closed has only its plain reading.
        let readings = notations.iter().filter_map(|notation| Pattern::new(notation).ok()).collect();
        Self { spelled, readings, ending }
    }

    /// Whether it is this very name, with no need of a wildcard.
    pub fn spells(&self, name: &str) -> bool {
        self.spelled == name
    }

    pub fn matches(&self, name: &str) -> bool {
        if !name.ends_with(&self.ending) {
            return false;
        }
        self.spells(name) || self.readings.iter().any(|reading| reading.matches(name))
    }
}

#[test]
fn brackets_are_a_choice_or_part_of_the_name() {
    for (glob, matching, other) in [
        ("[id].tsx", "[id].tsx", "id.tsx"),
        ("[id].*", "[id].tsx", "x.tsx"),
        ("[id].*", "d.tsx", "id.tsx"),
        ("[[...slug]].*", "[[...slug]].js", "slug.js"),
        ("caf[éè]", "café", "cafe"),
        ("[^a]?", "bé", "ab"),
        ("a[*", "a[1", "a1"),
        (r"\*.md", "*.md", "a.md"),
        ("**.md", ".a.md", "a.mdx"),
    ] {
        assert!(NamePattern::new(glob).matches(matching), "{glob}");
        assert!(!NamePattern::new(glob).matches(other), "{glob}");
    }
}
