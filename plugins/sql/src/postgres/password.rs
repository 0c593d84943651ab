//! Keeps the password out of results, where the host cannot: it knows a secret only whole, as all of the URL.
//!
//! A password such as `postgres` is also a word in ordinary data. To replace it there would spoil the data and give the
//! password away, so a common one is hidden only where it stands as a password, in a URL or after `password=`.
//!
//! A password that is a secret by itself is hidden everywhere, since the host would replace it in any case. The host
//! would give no note, and would miss it in bytes that are shown as hex, or where a long value is cut.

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
    is_secret_by_itself: bool,
}

impl Password {
    /// `secrets` are the values that the host takes out of results.
    pub fn of(settings: &Settings, secrets: &[String]) -> Self {
        let Some(password) = &settings.password else { return Self::default() };
        let is_secret_by_itself = secrets.contains(password);
        let common = ["password", "postgres", "postgresql", &settings.user, &settings.database];
        let is_common = password.len() < LEAST_DISTINCT_BYTES || common.contains(&password.as_str());
        let surroundings: &[_] =
            if is_common && !is_secret_by_itself { &[(":", "@"), ("password=", "")] } else { &[("", "")] };

        // PostgreSQL prints it so inside JSON or an array.
        let quoted = password.replace('\\', "\\\\").replace('"', "\\\"");
        let others = settings.password_in_url.iter().chain([&quoted]).filter(|spelling| *spelling != password);
        let mut replacements = Vec::new();
        for spelling in others.chain([password]) {
            for (before, after) in surroundings {
                let finder = Finder::new(&format!("{before}{spelling}{after}")).into_owned();
                replacements.push((finder, format!("{before}{STAND_IN}{after}")));
            }
        }
        Self { replacements, is_secret_by_itself }
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.replacements.iter().any(|(finder, _)| finder.find(bytes).is_some())
    }

    /// What to say beside any text in which the password was hidden.
    pub fn note(&self) -> &'static str {
        if self.is_secret_by_itself {
            return "Text that equals the password of this connection is shown as [password]. If that is ordinary data, \
                    the user can keep the whole of DATABASE_URL as the secret, and revoke the password's own.";
        }
        "The password of this connection is in the data, and is shown as [password]."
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
    fn it_is_hidden_inside_json() {
        assert_eq!(hidden(r#"open"ses\ame"#, r#"{"a": "open\"ses\\ame"}"#), r#"{"a": "[password]"}"#);
    }

    #[test]
    fn a_common_one_is_hidden_only_where_it_stands_as_a_password() {
        for password in ["postgres", "application", "12"] {
            let shown = hidden(password, &format!("{password}://u:{password}@h password={password}"));
            assert_eq!(shown, format!("{password}://u:[password]@h password=[password]"));
        }
    }
}
