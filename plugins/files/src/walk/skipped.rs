//! Keeps count of what a walk passed over, so that the result can say so.

use crate::disk::names;
use result_budget::excerpt;

const MAX_EXAMPLES: usize = 5;

/// A count of paths, and a few of them.
#[derive(Default)]
pub struct Sample {
    count: usize,
    /// The shallowest, each with its depth. They are likely to stand for the most.
    examples: Vec<(usize, String)>,
}

impl Sample {
    pub fn add(&mut self, path: String) {
        self.count += 1;
        let depth = path.trim_end_matches('/').matches('/').count();
        self.examples.push((depth, path));
        self.examples.sort_unstable();
        self.examples.truncate(MAX_EXAMPLES);
    }

    /// Such as "Ignored: a, b and 7 more. Pass includeIgnored.", or nothing if there were none.
    pub fn note(&self, what: &str, advice: &str) -> Option<String> {
        if self.count == 0 {
            return None;
        }
        let shown: Vec<_> =
            self.examples.iter().map(|(_, path)| names::for_listing(&excerpt(path)).into_owned()).collect();
        let mut note = format!("{what}: {}", shown.join(", "));
        if self.count > shown.len() {
            note += &format!(" and {} more", self.count - shown.len());
        }
        Some(format!("{note}. {advice}").trim_end().to_owned())
    }
}

#[derive(Default)]
pub struct Skipped {
    pub ignored: Sample,
    pub linked_folders: Sample,
    pub unreadable: Sample,
}

impl Skipped {
    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let notes = [
            self.ignored.note(
                "Skipped as .git or as matching a .gitignore rule",
                "Git may track such a file all the same. To include them, pass includeIgnored=true.",
            ),
            self.linked_folders.note("Symlinks to folders were not entered", "To enter one, give it as path."),
            self.unreadable.note("Could not be read", ""),
        ];
        notes.into_iter().flatten()
    }
}

#[test]
fn the_shallowest_paths_are_named() {
    let mut sample = Sample::default();
    assert_eq!(sample.note("Left", ""), None);
    for path in ["a/1", "a/2", "a/3", "a/4", "a/5", "a/b/c", "z/"] {
        sample.add(path.to_owned());
    }
    assert_eq!(sample.note("Left", "Ask.").unwrap(), "Left: z/, a/1, a/2, a/3, a/4 and 2 more. Ask.");
}
