//! What follows `npm:` in a source, read as npm reads what it is asked to install.

use crate::source::web::{holds_credential, is_secure};
use anyhow::{Context, bail, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use url::Url;

/// It stands between the package and the program that was chosen, in the style of npm's own `::path:`.
const BIN_MARK: &str = "::bin:";
const TARBALL_ENDINGS: [&str; 3] = [".tgz", ".tar.gz", ".tar"];
const GIT_SHORTCUTS: [&str; 4] = ["github:", "gitlab:", "bitbucket:", "gist:"];
const GIT_SCHEMES: [&str; 5] = ["git", "git+ssh", "git+https", "git+http", "git+file"];
/// npm takes the web address of a repository at one of these for a git URL.
pub(super) const GIT_HOSTS: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];
const MAX_NAME: usize = 214;

/// One program of one npm package.
#[derive(Clone, Debug, PartialEq)]
pub struct NpmSource {
    /// The name that it is installed under, if it was written as `ALIAS@npm:PACKAGE` or `ALIAS@URL`.
    pub alias: Option<String>,
    pub location: Location,
    /// One of the package's `bin`s, or a file in it. Without one, the program is chosen as npx chooses.
    pub bin: Option<String>,
}

/// Where npm finds a package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Location {
    /// `wanted` is a version, a range or a tag.
    Registry { name: String, wanted: Option<String> },
    /// A folder or a tarball on this machine.
    Path(String),
    /// The URL of a tarball.
    Url(Url),
    /// `revision` is whatever follows `#`.
    Git { repository: String, revision: Option<String> },
}

impl NpmSource {
    /// The package's name, if it comes from the registry. Any other package can claim whatever name it likes.
    pub fn registry_name(&self) -> Option<&str> {
        match &self.location {
            Location::Registry { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn with_bin(self, bin: &str) -> anyhow::Result<Self> {
        ensure!(!bin.is_empty() && !bin.contains(BIN_MARK), "{bin:?} is not the name of a program");
        Ok(Self { bin: Some(bin.into()), ..self })
    }

    /// Whether the two differ in no more than a version or a git revision.
    pub fn is_version_of(&self, other: &Self) -> bool {
        let is_same_package = match (&self.location, &other.location) {
            (Location::Registry { name: own, .. }, Location::Registry { name: other, .. }) => own == other,
            (Location::Git { repository: own, .. }, Location::Git { repository: other, .. }) => own == other,
            (own, other) => own == other,
        };
        is_same_package && self.bin == other.bin
    }

    /// The word that npm is asked to install.
    pub(super) fn npm_argument(&self) -> String {
        match (&self.alias, &self.location) {
            (Some(alias), Location::Registry { .. }) => format!("{alias}@npm:{}", self.location),
            (Some(alias), location) => format!("{alias}@{location}"),
            (None, location) => location.to_string(),
        }
    }
}

/// The rule is npm's for packages that exist already, some of which have capitals.
pub(super) fn is_package_name(text: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let part = r"[A-Za-z0-9_~'!()*-][A-Za-z0-9._~'!()*-]*";
        Regex::new(&format!("^(@{part}/)?{part}$")).expect("the pattern is valid")
    });
    text.len() <= MAX_NAME && !text.starts_with('-') && NAME.is_match(text)
}

/// Splits `NAME@REST`, where the name may begin with the `@` of a scope.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
    let name = &text[..at];
    if is_package_name(name) { Some((name, &text[at + 1..])) } else { None }
}

fn has_tarball_ending(text: &str) -> bool {
    TARBALL_ENDINGS.iter().any(|ending| text.to_ascii_lowercase().ends_with(ending))
}

/// The path that `text` names, if npm would take it for one.
pub(super) fn as_path(text: &str) -> Option<String> {
    if let Some(path) = text.strip_prefix("file:") {
        let from_url = Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
        return match from_url {
            Some(file) if path.starts_with("//") => Some(file.to_string_lossy().into()),
            _ => Some(path.into()),
        };
    }
    let has_drive = matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    if has_drive || text.starts_with(['.', '/', '\\']) || text.starts_with("~/") {
        return Some(text.into());
    }
    if text.contains([':', '#']) || text.starts_with('@') {
        return None;
    }
    // `owner/repository` is on GitHub.
    let is_deep = text.matches('/').count() > 1 || text.ends_with('/');
    if is_deep || has_tarball_ending(text) { Some(text.into()) } else { None }
}

/// `git@example.com:team/server.git`
fn is_scp_address(text: &str) -> bool {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[\w.-]+@[\w-]+(\.[\w-]+)+:.").expect("the pattern is valid"));
    ADDRESS.is_match(text)
}

fn is_repository_page(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
    let is_shallow = url.path().trim_matches('/').matches('/').count() == 1;
    GIT_HOSTS.contains(&host) && (is_shallow || url.path().ends_with(".git"))
}

impl Location {
    /// Reads anything but a package of the registry, for which it gives `None`.
    fn outside_registry(text: &str) -> anyhow::Result<Option<Self>> {
        if let Some(path) = as_path(text) {
            ensure!(!path.is_empty(), "the path after `file:` is empty");
            return Ok(Some(Self::Path(path)));
        }
        let (repository, revision) = match text.split_once('#') {
            Some((repository, revision)) => (repository, Some(revision.to_owned())),
            None => (text, None),
        };
        let git = Self::Git { repository: repository.into(), revision };
        let is_on_github = repository.contains('/') && !repository.contains([':', '@', ' ']);
        if is_on_github || is_scp_address(text) || GIT_SHORTCUTS.iter().any(|start| text.starts_with(start)) {
            let has_login = !is_scp_address(text) && repository.contains('@');
            ensure!(!has_login, HOLDS_CREDENTIAL);
            return Ok(Some(git));
        }
        let Some((scheme, _)) = text.split_once("://") else { return Ok(None) };
        // npm also takes `git+ssh://git@example.com:team/server.git`, which is no URL.
        if text.strip_prefix("git+ssh://").is_some_and(is_scp_address) {
            return Ok(Some(git));
        }
        let mut url = Url::parse(text.strip_prefix("git+").unwrap_or(text)).context("it is not a URL")?;
        if url.scheme() == "ssh" {
            // The name of a user is no secret here, and every such URL has one.
            let _ = url.set_username("");
        }
        ensure!(!holds_credential(&url), HOLDS_CREDENTIAL);
        ensure!(
            !url.scheme().starts_with("http") || is_secure(&url),
            "a package's URL uses https://; plain http:// is only for this machine"
        );
        match scheme {
            _ if GIT_SCHEMES.contains(&scheme) || is_repository_page(&url) => Ok(Some(git)),
            "https" | "http" => Ok(Some(Self::Url(url))),
            _ => bail!("npm installs nothing from {scheme}://; a git URL begins with git+https:// or git+ssh://"),
        }
    }

    fn in_registry(text: &str) -> anyhow::Result<Self> {
        let (name, wanted) = split_name(text).unwrap_or((text, ""));
        ensure!(
            is_package_name(name),
            "{name:?} is not the name of a package; write npm:PACKAGE[@VERSION], or npm:./PATH for a folder or a tarball"
        );
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || " .-_+~^*<>=|".contains(c);
        ensure!(wanted.chars().all(is_allowed), "{wanted:?} is not a version, a range or a tag");
        let wanted = if wanted.is_empty() { None } else { Some(wanted.into()) };
        Ok(Self::Registry { name: name.into(), wanted })
    }
}

const HOLDS_CREDENTIAL: &str = "a package's URL cannot hold a password or a token, which would go in the config and the \
                                lock file; keep it in ~/.npmrc, or with git's own credentials";

impl FromStr for NpmSource {
    type Err = anyhow::Error;

    /// `text` is without `npm:`.
    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Some((package, bin)) = text.rsplit_once(BIN_MARK) {
            return package.parse::<Self>()?.with_bin(bin);
        }
        ensure!(!text.is_empty(), "name a package after `npm:`, as in npm:@notionhq/notion-mcp-server");
        ensure!(!text.starts_with('-') && !text.contains(char::is_control), "{text:?} is not a package");

        let mut alias = None;
        let mut rest = text;
        if !is_scp_address(text)
            && let Some((name, target)) = split_name(text)
            && (target.contains([':', '/']) || as_path(target).is_some())
        {
            alias = Some(name.to_owned());
            rest = target;
        }
        let location = match rest.strip_prefix("npm:") {
            Some(package) => Location::in_registry(package)?,
            None => match Location::outside_registry(rest)? {
                Some(location) => location,
                None => Location::in_registry(rest)?,
            },
        };
        Ok(Self { alias, location, bin: None })
    }
}

impl TryFrom<String> for Location {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        Self::outside_registry(&text)?.with_context(|| format!("{text:?} is neither a path nor a URL"))
    }
}

impl From<Location> for String {
    fn from(location: Location) -> Self {
        location.to_string()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Registry { name, wanted: Some(wanted) } => write!(f, "{name}@{wanted}"),
            Self::Registry { name, wanted: None } => f.write_str(name),
            Self::Path(path) if as_path(path).as_ref() == Some(path) => f.write_str(path),
            Self::Path(path) => write!(f, "file:{path}"),
            Self::Url(url) => url.fmt(f),
            Self::Git { repository, revision: Some(revision) } => write!(f, "{repository}#{revision}"),
            Self::Git { repository, revision: None } => f.write_str(repository),
        }
    }
}

impl fmt::Display for NpmSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "npm:{}", self.npm_argument())?;
        match &self.bin {
            Some(bin) => write!(f, "{BIN_MARK}{bin}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(text: &str) -> &'static str {
        let source: NpmSource = text.parse().unwrap();
        let written = source.to_string();
        assert_eq!(written.strip_prefix("npm:").unwrap().parse::<NpmSource>().unwrap(), source, "{text}");
        match source.location {
            Location::Registry { .. } => "registry",
            Location::Path(_) => "path",
            Location::Url(_) => "url",
            Location::Git { .. } => "git",
        }
    }

    #[test]
    fn each_form_is_read_as_npm_reads_it_and_is_written_back() {
        let registry = ["a", "a@1.2.3", "@s/a", "@s/a@^1 || >=2", "a@~1.2", "a@next", "b@npm:@s/a@1", "a.js::bin:x"];
        let paths = [".", "../a", "/a", "~/a", "a.tgz", "a/b.tgz", "a/b/c", "file:a", "file:///a", "b@./a", "b@file:a"];
        let urls = ["https://example.com/a.tgz", "b@https://example.com/a", "https://github.com/o/r/archive/1.tar.gz"];
        let repositories = [
            "o/r",
            "o/r#feature/x",
            "github:o/r#semver:^1",
            "https://github.com/o/r",
            "git@example.com:o/r.git",
            "git+ssh://git@example.com:o/r.git#v1",
            "git+ssh://git@example.com/o/r.git",
            "b@git+https://example.com/r.git",
            "git+file:///srv/r",
        ];
        let kinds = [("registry", &registry[..]), ("path", &paths), ("url", &urls), ("git", &repositories)];
        for (expected, texts) in kinds {
            for text in texts {
                assert_eq!(kind(text), expected, "{text}");
            }
        }
    }

    #[test]
    fn what_is_no_package_or_holds_a_credential_is_refused() {
        let refused = [
            "",
            "--global",
            "a b",
            "@s",
            "a@1;2",
            "a::bin:",
            "ftp://example.com/a.tgz",
            "http://example.com/a.tgz",
            "https://example.com/a.tgz?token=1",
            "git+https://ghp_1@example.com/r.git",
            "git+ssh://git:pw@example.com/r.git",
            "github:pw@o/r",
        ];
        for text in refused {
            assert!(text.parse::<NpmSource>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_another_version_of_the_same_program_is_the_same_plugin() {
        let is_same = |a: &str, b: &str| a.parse::<NpmSource>().unwrap().is_version_of(&b.parse().unwrap());
        assert!(is_same("@s/a", "@s/a@2") && is_same("a", "b@npm:a@1") && is_same("o/r#1", "o/r#2"));
        assert!(!is_same("a", "a@npm:b") && !is_same("a", "./a") && !is_same("a::bin:x", "a::bin:y"));
    }
}
