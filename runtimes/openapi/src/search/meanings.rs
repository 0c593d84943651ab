//! What English words mean in any API. Nothing here is about one API.

use serde::{Deserialize, Serialize};

/// What an operation does, as far as its method tells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Read,
    /// A POST, which adds something or sets something going.
    Create,
    /// A PUT, which may add as well as change.
    Put,
    Update,
    Delete,
}

/// What a query asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Action(Action),
    /// It begins with a verb that is not known. The verbs for reading are few, so that is likely to be a change.
    SomeChange,
    Unknown,
}

/// A first word that comes before one of these is a verb.
const ARTICLES: &str = "a an the my our this that";

/// The words that say nothing of which operation is meant.
const FILLERS: &str = "a about all also am an and any are as at be been but by can could did do does for from had has \
    have how if in into is it its just many much need of on only onto or out over please s should so some that the their them then there \
    these they this those to under up want was were what when where whether which who will with would you your";

/// What comes before one of these is the thing that is meant, and what follows only says where it is.
const PREPOSITIONS: &str = "at by for from in into of on onto to under with";

/// What follows one of these is a value, such as a name, and seldom a word of the API's.
const VALUE_MARKERS: &str = "about called named titled containing mentioning matching saying";

/// A caller says these of much that is no operation on the caller's own account.
const PRONOUNS: &str = "i me my mine myself we our";

/// The words that begin a question, which asks to read.
const QUESTION_WORDS: &str = "what which who whom whose when where how is are does do did has have";

/// Verbs that can stand for each other, and what they ask for. A verb in several groups has the first one's meaning.
const VERBS: [(Action, &str); 15] = [
    (Action::Read, "get list show read fetch retrieve view see display download check history"),
    (Action::Read, "search find query lookup look grep"),
    (Action::Create, "create add new make open post register submit publish"),
    (Action::Create, "upload attach"),
    (Action::Create, "run trigger start execute launch dispatch"),
    (Action::Create, "cancel stop abort terminate kill"),
    (Action::Update, "update edit change modify patch rename close"),
    (Action::Put, "give grant add allow"),
    (Action::Put, "set put replace save write create update"),
    (Action::Put, "enable activate resume"),
    (Action::Update, "disable deactivate suspend pause"),
    (Action::Create, "copy clone duplicate"),
    (Action::Create, "retry rerun restart"),
    (Action::Put, "approve accept confirm"),
    (Action::Delete, "delete remove destroy drop erase revoke clear purge"),
];

/// Other words that can stand for each other.
const SYNONYMS: [&str; 7] = [
    "i me my mine myself we our authenticated current",
    "user person people someone somebody member account",
    "latest newest recent last",
    "settings configuration preferences options",
    "transfer move hand",
    "compare diff difference",
    "content contents file",
];

/// Everyday words of software work, and what an API may call the same thing. This holds in one direction only, since an
/// API's own words are the more exact.
const JARGON: [(&str, &str); 15] = [
    ("new", "create"),
    ("ticket bug", "issue ticket"),
    ("project codebase", "repository"),
    ("teammate colleague coworker", "user member collaborator assignee"),
    ("ci build pipeline", "workflow pipeline build check status"),
    ("company workspace", "organization"),
    ("client buyer", "customer"),
    ("bill", "invoice"),
    ("picture photo", "image avatar"),
    ("folder", "directory"),
    ("directory", "folder"),
    ("permission right privilege", "permission role access"),
    ("quota", "limit usage"),
    ("emoji like", "reaction"),
    ("webhook callback", "webhook hook"),
];

impl Action {
    pub fn of_method(method: &str, is_read_only: bool) -> Self {
        match method {
            _ if is_read_only => Self::Read,
            "PUT" => Self::Put,
            "PATCH" => Self::Update,
            "DELETE" => Self::Delete,
            _ => Self::Create,
        }
    }

    /// What a query that begins with this word asks for.
    fn asked_by(word: &str) -> Option<Self> {
        if has(QUESTION_WORDS, word) {
            return Some(Self::Read);
        }
        VERBS.iter().find(|(_, verbs)| has(verbs, word)).map(|(action, _)| *action)
    }

    /// From 0 to 1, how well an operation that does `other` suits a query that asks for this.
    fn likeness(self, other: Self) -> f32 {
        match (self, other) {
            _ if self == other => 1.0,
            (Self::Put, Self::Create | Self::Update) | (Self::Create | Self::Update, Self::Put) => 0.9,
            // Many APIs use POST for everything.
            (_, Self::Create) => 0.3,
            _ => 0.0,
        }
    }
}

impl Intent {
    pub fn of(words: &[&str]) -> Self {
        if let [first, second, ..] = words
            && has(ARTICLES, second)
            && !is_filler(first)
            && Action::asked_by(first).is_none()
        {
            return Self::SomeChange;
        }
        words.iter().find_map(|word| Action::asked_by(word)).map_or(Self::Unknown, Self::Action)
    }

    /// From 0 to 1, how well an operation that does this suits it.
    pub fn suitability(self, action: Action) -> f32 {
        match (self, action) {
            (Self::Action(asked), _) => asked.likeness(action),
            (Self::SomeChange, Action::Read) => 0.3,
            // A deletion is seldom meant without a word for it.
            (_, Action::Delete) => 0.5,
            _ => 1.0,
        }
    }
}

pub fn is_filler(word: &str) -> bool {
    has(FILLERS, word)
}

pub fn is_preposition(word: &str) -> bool {
    has(PREPOSITIONS, word)
}

pub fn is_value_marker(word: &str) -> bool {
    has(VALUE_MARKERS, word)
}

pub fn is_pronoun(word: &str) -> bool {
    has(PRONOUNS, word)
}

/// The verbs that mean what this one does, itself included. There are none if it is no known verb.
pub fn verbs_like(word: &str) -> Vec<&'static str> {
    group_of(word, VERBS.iter().map(|(_, verbs)| *verbs))
}

/// The same for a word that is no verb.
pub fn words_like(word: &str) -> Vec<&'static str> {
    let mut alike = group_of(word, SYNONYMS.into_iter());
    let singular = word.strip_suffix('s').unwrap_or(word);
    if let Some((_, meanings)) = JARGON.iter().find(|(words, _)| has(words, singular)) {
        alike.extend(meanings.split_whitespace());
    }
    alike
}

fn group_of(word: &str, mut groups: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    groups.find(|group| has(group, word)).unwrap_or_default().split_whitespace().collect()
}

fn has(group: &str, word: &str) -> bool {
    group.split_whitespace().any(|member| member == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_verb_says_what_is_asked_for() {
        for (query, intent) in [
            ("please remove the last run", Intent::Action(Action::Delete)),
            ("which orders did i cancel", Intent::Action(Action::Read)),
            ("refund an open order", Intent::SomeChange),
            ("unpaid invoices", Intent::Unknown),
        ] {
            assert_eq!(Intent::of(&query.split(' ').collect::<Vec<_>>()), intent, "{query}");
        }
    }
}
