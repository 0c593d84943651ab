//! The fields of a commit, and of a tag, which has the same layout.

use crate::history::dates::Moment;
use crate::id::Id;
use crate::libgit2::{Kind, Object};
use crate::repository::Repository;
use encoding_rs::Encoding;
use std::borrow::Cow;
use toolbay_sdk::Result;

pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    /// It is where a shallow clone ends, so `parents` is empty.
    pub has_missing_parents: bool,
    /// When it was committed, in seconds. History is ordered by this.
    pub seconds: i64,
    object: Object,
}

pub struct Person {
    pub name: String,
    pub email: String,
    pub moment: Moment,
}

impl Commit {
    pub fn parse(id: Id, object: Object) -> Option<Self> {
        if object.kind() != Kind::Commit {
            return None;
        }
        let tree = Id::from_hex(fields(&object, "tree").next()?)?;
        let parents = fields(&object, "parent").map(Id::from_hex).collect::<Option<_>>()?;
        let seconds = moment_of(fields(&object, "committer").next().unwrap_or_default()).seconds;
        Some(Self { id, tree, parents, has_missing_parents: false, seconds, object })
    }

    /// The author, under the name that `.mailmap` gives.
    pub fn author(&self, repository: &Repository) -> Result<Person> {
        let person = Person::parse(&self.decode(fields(&self.object, "author").next().unwrap_or_default()));
        let (name, email) = repository.library.map_person(&person.name, &person.email)?;
        Ok(Person { name, email, moment: person.moment })
    }

    pub fn message(&self) -> Cow<'_, [u8]> {
        self.decode(message(&self.object))
    }

    /// Turns text into UTF-8, if the commit names another encoding.
    fn decode<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        match fields(&self.object, "encoding").next().and_then(Encoding::for_label_no_replacement) {
            Some(encoding) => Cow::Owned(encoding.decode_without_bom_handling(text).0.into_owned().into_bytes()),
            None => Cow::Borrowed(text),
        }
    }
}

impl Person {
    /// Reads `Name <address> seconds zone`.
    pub fn parse(field: &[u8]) -> Self {
        // A name from before commits were in UTF-8 is most often in Latin-1, and Git takes it for that too.
        let text = match std::str::from_utf8(field) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => encoding_rs::mem::decode_latin1(field),
        };
        let (name, rest) = text.split_once('<').unwrap_or_default();
        let (email, _) = rest.split_once('>').unwrap_or_default();
        Self { name: name.trim_ascii_end().to_owned(), email: email.to_owned(), moment: moment_of(field) }
    }
}

fn moment_of(person: &[u8]) -> Moment {
    let after_address = person.rsplit(|byte| *byte == b'>').next().unwrap_or_default();
    let mut words = std::str::from_utf8(after_address).unwrap_or_default().split_ascii_whitespace();
    let seconds = words.next().and_then(|word| word.parse().ok()).unwrap_or(0);
    let zone = words.next().and_then(|word| word.parse().ok()).unwrap_or(0);
    Moment { seconds, zone }
}

/// The values of the header's lines that start with `name`.
pub fn fields<'a>(object: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let header = object.split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
    header.filter_map(move |line| line.strip_prefix(name.as_bytes())?.strip_prefix(b" "))
}

pub fn message(object: &[u8]) -> &[u8] {
    memchr::memmem::find(object, b"\n\n").map_or(&[], |end| &object[end + 2..])
}
