//! This machine's settings of npm, read without npm: its registries, their tokens, and the way to reach them.

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use regex::{Captures, Regex};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use url::Url;

const DEFAULT_REGISTRY: &str = "https://registry.npmjs.org/";

/// The environment's settings over the user's file over the global file, and last those that came with npm.
/// No project's file is among them.
pub(super) struct Npmrc {
    /// Only a key that is written as `key[]` has more than one value.
    settings: BTreeMap<String, Vec<String>>,
    home: PathBuf,
}

impl Npmrc {
    pub fn load(home: &Path) -> anyhow::Result<Self> {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            variables.insert(name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned());
        }
        let mut npmrc = Self { settings: settings_in_environment(&variables), home: home.into() };
        let user_file = npmrc.path("userconfig").unwrap_or_else(|| home.join(".npmrc"));
        npmrc.fill_from(&user_file, &variables)?;

        // Debian and Homebrew say in npm's own file where the global one is.
        let mut built_in = Self { settings: BTreeMap::new(), home: home.into() };
        if let Some(folder) = installation_of("npm") {
            built_in.fill_from(&folder.join("npmrc"), &variables)?;
        }
        let setting = |key: &str| npmrc.path(key).or_else(|| built_in.path(key));
        let prefix = setting("prefix").or_else(|| installation_of("node"));
        if let Some(global_file) = setting("globalconfig").or(prefix.map(|prefix| prefix.join("etc/npmrc"))) {
            npmrc.fill_from(&global_file, &variables)?;
        }
        for (key, values) in built_in.settings {
            npmrc.settings.entry(key).or_insert(values);
        }
        Ok(npmrc)
    }

    /// Takes from a file the settings that have not been given yet.
    fn fill_from(&mut self, file: &Path, variables: &BTreeMap<String, String>) -> anyhow::Result<()> {
        if !file.is_file() {
            return Ok(());
        }
        let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        for (key, values) in settings_in_file(&String::from_utf8_lossy(&bytes), variables) {
            self.settings.entry(key).or_insert(values);
        }
        Ok(())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = self.settings.get(key).into_iter().flatten().map(String::as_str);
        values.filter(|value| !["", "null", "false"].contains(value))
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        let path = self.get(key)?;
        Some(path.strip_prefix("~/").map_or_else(|| path.into(), |rest| self.home.join(rest)))
    }

    /// The folder in which npm keeps what it has downloaded.
    pub fn cache_folder(&self) -> PathBuf {
        let usual = if cfg!(windows) { "AppData/Local/npm-cache" } else { ".npm" };
        self.path("cache").unwrap_or_else(|| self.home.join(usual))
    }

    /// The registry that has this package. Its path ends with a slash.
    pub fn registry_of(&self, package: &str) -> anyhow::Result<Url> {
        let scoped = package.split_once('/').and_then(|(scope, _)| self.get(&format!("{scope}:registry")));
        let registry = scoped.or(self.get("registry")).unwrap_or(DEFAULT_REGISTRY);
        Url::parse(&format!("{}/", registry.trim_end_matches('/'))).context("npm's setting `registry` is not a URL")
    }

    /// The `Authorization` header for this URL. A credential is for one host and port, and for the paths below one.
    pub fn authorization_for(&self, url: &Url) -> Option<String> {
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        let mut path = url.path();
        loop {
            let with_slash = self.credential(&format!("//{host}{path}/"));
            if let Some(found) = with_slash.or_else(|| self.credential(&format!("//{host}{path}"))) {
                return Some(found);
            }
            (path, _) = path.rsplit_once('/')?;
        }
    }

    fn credential(&self, place: &str) -> Option<String> {
        let get = |key: &str| self.get(&format!("{place}:{key}"));
        if let Some(token) = get("_authToken") {
            return Some(format!("Bearer {token}"));
        }
        if let Some(login) = get("_auth") {
            return Some(format!("Basic {login}"));
        }
        let password = BASE64_STANDARD.decode(get("_password")?).ok()?;
        let login = [get("username")?.as_bytes(), b":", &password].concat();
        Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
    }
}

/// The folder whose `bin` has the real file of this program.
fn installation_of(program: &str) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH")?;
    let file = std::env::split_paths(&search_path).map(|folder| folder.join(program)).find(|file| file.is_file())?;
    Some(file.canonicalize().ok()?.ancestors().nth(2)?.into())
}

/// `NPM_CONFIG_HTTPS_PROXY` is `https-proxy`.
fn settings_in_environment(variables: &BTreeMap<String, String>) -> BTreeMap<String, Vec<String>> {
    let mut settings = BTreeMap::new();
    for (name, value) in variables {
        let Some((prefix, key)) = name.split_at_checked("npm_config_".len()) else { continue };
        if prefix.eq_ignore_ascii_case("npm_config_") && !value.is_empty() {
            let key = if key.starts_with("//") { key.into() } else { key.replace('_', "-").to_lowercase() };
            settings.insert(key, vec![value.clone()]);
        }
    }
    settings
}

fn settings_in_file(text: &str, variables: &BTreeMap<String, String>) -> BTreeMap<String, Vec<String>> {
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for line in text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim) {
        // What follows a section's header is no setting of npm's.
        if line.starts_with('[') {
            break;
        }
        let Some((key, value)) = line.split_once('=') else { continue };
        let key = with_variables(&unquoted(key), variables);
        let value = with_variables(&unquoted(value), variables);
        match key.strip_suffix("[]") {
            Some(list) => settings.entry(list.to_owned()).or_default().push(value),
            None => *settings.entry(key).or_default() = vec![value],
        }
    }
    settings
}

/// Outside quotes, `;` and `#` begin a comment unless a backslash comes before them.
fn unquoted(text: &str) -> String {
    let text = text.trim();
    if let Some(inside) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        return inside.into();
    }
    if let Ok(string) = serde_json::from_str::<String>(text) {
        return string;
    }
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            ';' | '#' => break,
            '\\' => plain.push(characters.next_if(|next| ";#\\".contains(*next)).unwrap_or('\\')),
            _ => plain.push(character),
        }
    }
    plain.trim_end().into()
}

/// A variable that is not set stays as `${NAME}`, and is empty as `${NAME?}`.
fn with_variables(text: &str, variables: &BTreeMap<String, String>) -> String {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{([^${}?]+)(\?)?\}").expect("the pattern is valid"));
    let value = |found: &Captures| match variables.get(&found[1]) {
        Some(value) => value.clone(),
        None if found.get(2).is_some() => String::new(),
        None => found[0].to_owned(),
    };
    REFERENCE.replace_all(text, value).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn npmrc(text: &str) -> Npmrc {
        let variables = BTreeMap::from([("TOKEN".to_owned(), "t0".to_owned())]);
        Npmrc { settings: settings_in_file(text, &variables), home: PathBuf::new() }
    }

    #[test]
    fn a_scope_has_its_own_registry_however_the_file_is_written() {
        let npmrc =
            npmrc("\u{feff}registry = \"https://a/x\"\r\n; registry=https://c\r\n@s:registry=https://b/ # ours");
        assert_eq!(npmrc.registry_of("@other/p").unwrap().as_str(), "https://a/x/");
        assert_eq!(npmrc.registry_of("@s/p").unwrap().as_str(), "https://b/");
    }

    #[test]
    fn a_credential_is_only_for_its_host_port_and_path() {
        let npmrc = npmrc("//a/x/:_authToken=${TOKEN}\n//b:8/:username=u\n//b:8/:_password=cA==\n_authToken=bare");
        let header = |url: &str| npmrc.authorization_for(&url.parse().unwrap());
        assert_eq!(header("https://a/x/p/-/p.tgz").as_deref(), Some("Bearer t0"));
        assert_eq!(header("https://b:8/p").as_deref(), Some("Basic dTpw"));
        for url in ["https://a/xy/p", "https://a/p", "https://a:8/x/p", "https://a.evil/x/p", "https://b/p"] {
            assert_eq!(header(url), None, "{url}");
        }
    }
}
