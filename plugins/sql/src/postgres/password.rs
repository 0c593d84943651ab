//! Keeps the password out of results, where the host cannot: it knows a secret only whole, as all of the URL.
//!
//! A password such as `postgres` is also a word in ordinary data. To replace it there would spoil the data and give the
//! password away, so a common one is hidden only where it stands as a password, in a URL or after `password=`.

use memchr::memmem::Finder;
use postgres_session::Settings;
use std::borrow::Cow;

const STAND_IN: &str = "[password]";
/// A shorter password can be in data by chance.
const LEAST_DISTINCT_BYTES: usize = 8;

#[derive(Default)]
pub struct Password {
    /// Each text to look for, with what replaces it.
    replacements: Vec<(Finder<'static>, String)>,
    /// The password, if it is a secret by itself, which the host replaces wherever it is.
    known_to_host: Option<Finder<'static>>,
}

impl Password {
    /// `secrets` are the values that the host takes out of results.
    pub fn of(settings: &Settings, secrets: &[String]) -> Self {
        let Some(password) = &settings.password else { return Self::default() };
        if secrets.contains(password) {
            return Self { replacements: Vec::new(), known_to_host: Some(Finder::new(password).into_owned()) };
        }
        let common = ["password", "postgres", "postgresql", &settings.user, &settings.database];
        let is_common = password.len() < LEAST_DISTINCT_BYTES || common.contains(&password.as_str());
        let surroundings: &[_] = if is_common { &[(":", "@"), ("password=", "")] } else { &[("", "")] };

        let mut replacements = Vec::new();
        for spelling in settings.password_in_url.iter().filter(|written| *written != password).chain([password]) {
            for (before, after) in surroundings {
                let finder = Finder::new(&format!("{before}{spelling}{after}")).into_owned();
                replacements.push((finder, format!("{before}{STAND_IN}{after}")));
            }
        }
        Self { replacements, known_to_host: None }
    }

    /// If the password is in these bytes, gives a sentence that says how they will be shown.
    pub fn note_for(&self, bytes: &[u8]) -> Option<&'static str> {
        let holds = |finder: &Finder| finder.find(bytes).is_some();
        if self.known_to_host.as_ref().is_some_and(holds) {
            return Some(
                "Text that equals a secret is shown as that secret's placeholder. To see such data as it is, the user \
                 can keep the whole of DATABASE_URL as the secret, in place of the password alone.",
            );
        }
        let is_hidden = self.replacements.iter().any(|(finder, _)| holds(finder));
        is_hidden.then_some("The password of this connection is in the data, and is shown as [password].")
    }

    pub fn hidden_in<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for (finder, replacement) in &self.replacements {
            let mut replaced = Vec::new();
            let mut position = 0;
            for start in finder.find_iter(&bytes) {
                replaced.extend_from_slice(&bytes[position..start]);
                replaced.extend_from_slice(replacement.as_bytes());
                position = start + finder.needle().len();
            }
            if position > 0 {
                replaced.extend_from_slice(&bytes[position..]);
                bytes = Cow::Owned(replaced);
            }
        }
        bytes
    }

    pub fn hidden_in_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.hidden_in(text.as_bytes())).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(password: &str, text: &str) -> String {
        let settings = Settings::new(&format!("postgres://application:{password}@h"), |_| None).unwrap();
        Password::of(&settings, &[]).hidden_in_text(text)
    }

    #[test]
    fn a_distinct_password_is_hidden_in_both_of_its_spellings() {
        assert_eq!(hidden("open%20sesame", "open sesame, xopen%20sesame"), "[password], x[password]");
    }

    #[test]
    fn a_common_one_is_hidden_only_where_it_stands_as_a_password() {
        for password in ["postgres", "application", "12"] {
            let shown = hidden(password, &format!("{password}://u:{password}@h password={password}"));
            assert_eq!(shown, format!("{password}://u:[password]@h password=[password]"));
        }
    }
}
