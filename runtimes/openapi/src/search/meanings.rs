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

/// The words that say nothing of which operation is meant.
const FILLERS: &str = "a about all also am an and any are as at be been but by can could did do does for from had has \
    have how if in into is it its just need of on only onto or please s should so some that the their them then there \
    these they this those to under want was were what when where whether which who will with would you your";

/// The words that begin a question, which asks to read.
const QUESTION_WORDS: &str = "what which who whom whose when where how is are does do did has have";

/// Verbs that can stand for each other, and what they ask for.
const VERBS: [(Action, &str); 9] = [
    (Action::Read, "get list show read fetch retrieve view see display download check"),
    (Action::Read, "search find query lookup look grep"),
    (Action::Create, "create add new make open post register submit publish"),
    (Action::Create, "upload attach"),
    (Action::Create, "run trigger start execute launch dispatch"),
    (Action::Create, "cancel stop abort terminate kill"),
    (Action::Put, "set put replace save write give grant"),
    (Action::Update, "update edit change modify patch rename close"),
    (Action::Delete, "delete remove destroy drop erase revoke clear"),
];

/// Other words that can stand for each other.
const SYNONYMS: [&str; 6] = [
    "i me my mine myself we our authenticated current own self",
    "user person people someone somebody member account",
    "latest newest recent last",
    "settings configuration preferences options",
    "compare diff difference",
    "content contents file",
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
    pub fn asked_by(word: &str) -> Option<Self> {
        if has(QUESTION_WORDS, word) {
            return Some(Self::Read);
        }
        VERBS.iter().find(|(_, verbs)| has(verbs, word)).map(|(action, _)| *action)
    }

    /// From 0 to 1, how well an operation that does `other` suits a query that asks for this.
    pub fn likeness(self, other: Self) -> f32 {
        match (self, other) {
            _ if self == other => 1.0,
            (Self::Put, Self::Create | Self::Update) | (Self::Create | Self::Update, Self::Put) => 0.9,
            // Many APIs use POST for everything.
            (_, Self::Create) => 0.3,
            _ => 0.0,
        }
    }
}

pub fn is_filler(word: &str) -> bool {
    has(FILLERS, word)
}

/// The other words that a document may have in place of this one.
pub fn synonyms(word: &str) -> impl Iterator<Item = &'static str> {
    let groups = VERBS.iter().map(|(_, verbs)| *verbs).chain(SYNONYMS);
    groups.filter(move |group| has(group, word)).flat_map(str::split_whitespace).filter(move |other| *other != word)
}

fn has(group: &str, word: &str) -> bool {
    group.split_whitespace().any(|member| member == word)
}
