//! Reads a plugin's source as a person types it.

use super::arguments::has_token;
use super::catalog_reader::plugin_name;
use super::recipes;
use super::service::{name_of_api, name_of_host};
use super::source_hints::package_meant_by;
use crate::config::UserFolders;
use crate::source::npm::{Location, NpmSource};
use crate::source::openapi::DocumentLocation;
use crate::source::{Remote, Source};
use anyhow::{Context, anyhow, bail};
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

/// Words that many packages have in their names, and that tell none of them apart.
const COMMON_WORDS: [&str; 6] = ["mcp", "server", "servers", "modelcontextprotocol", "npm", "package"];

/// A bare word is a standard plugin, and a path starts at the working directory.
pub fn parse(typed: &str, user_folders: &UserFolders) -> anyhow::Result<Source> {
    if let Some(package) = package_meant_by(typed) {
        return Err(anyhow!("that is no standard plugin and no file; for the npm package, write npm:{package}"));
    }
    let is_bare_word = !typed.contains(['/', '\\', '.', ':']);
    if is_bare_word {
        let standard = format!("standard:{typed}");
        return standard.parse().context(
            "a source is a .wasm file, a URL, oci://…, npm:PACKAGE, openapi:DOCUMENT, mcp:URL or a standard plugin",
        );
    }
    match typed.parse()? {
        Source::Path(path) => {
            let is_package = is_package_folder(&user_folders.absolute(&path, Path::new("")));
            if is_package {
                // npm would take `servers/notes` for a repository on GitHub.
                let start = if path.starts_with(['.', '~']) || Path::new(&path).is_absolute() { "" } else { "./" };
                bail!("{path} is the folder of an npm package; write it as npm:{start}{path}");
            }
            Ok(Source::Path(user_folders.portable(&path)?))
        }
        Source::Remote(Remote::Npm(mut package)) => {
            if let Location::Path(path) = &mut package.location {
                *path = user_folders.portable(path)?;
            }
            Ok(Source::Remote(Remote::Npm(package)))
        }
        Source::Remote(Remote::Openapi(DocumentLocation::Path(path))) => {
            Ok(Source::Remote(Remote::Openapi(DocumentLocation::Path(user_folders.portable(&path)?))))
        }
        Source::Remote(Remote::Openapi(DocumentLocation::Url(url)) | Remote::Mcp(url))
            if url.as_str().split(['/', '?', '&']).any(has_token) =>
        {
            bail!(
                "the URL seems to hold a token, which would go in the config and the lock file. Leave it out, and \
                 grant it as a secret, as in --secret NAME@HOST. If it is no token, write `source` in the config \
                 yourself, and run `toolbay update`"
            )
        }
        other => Ok(other),
    }
}

pub fn is_package_folder(path: &Path) -> bool {
    path.join("package.json").is_file()
}

/// What a source's plugin is called, unless the operator says. The name in a plugin's manifest is never used,
/// because with it a plugin could claim another's grants.
pub fn default_name(source: &Source) -> anyhow::Result<String> {
    let file = match source {
        Source::Path(path) => path.clone(),
        Source::Standard(name) => (*name).into(),
        Source::Remote(Remote::Url(url)) => percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into(),
        Source::Remote(Remote::Oci(reference)) => format!("{}.wasm", reference.repository().trim_end_matches(".wasm")),
        Source::Remote(Remote::Npm(package)) => name_of_package(package),
        Source::Remote(Remote::Openapi(DocumentLocation::Path(path))) => {
            Path::new(path).file_stem().and_then(|stem| name_of_api(&stem.to_string_lossy())).unwrap_or_default()
        }
        Source::Remote(Remote::Openapi(DocumentLocation::Url(url))) => name_of_host(url).unwrap_or_default(),
        Source::Remote(Remote::Mcp(url)) => name_of_host(url).or_else(|| name_of_api(url.path())).unwrap_or_default(),
    };
    plugin_name(Path::new(&file)).map_err(|_| anyhow!("{source} gives no name for a plugin; add --name"))
}

/// An API is named after its title, since its file is so often `openapi.json`. The title is untrusted, so the caller
/// must see that the name gives the plugin no grants or secrets that exist already.
pub fn name_of_document(source: &Source, title: &str) -> anyhow::Result<String> {
    name_of_api(title).map_or_else(|| default_name(source), Ok)
}

/// It has no dot, and is empty if the source has nothing but common words.
fn name_of_package(package: &NpmSource) -> String {
    if let Some(alias) = &package.alias {
        return alias.replace(['/', '.'], "-");
    }
    let mut choices = Vec::new();
    if let Some(bin) = &package.bin
        && !bin.contains(['/', '.'])
    {
        choices.push(bin.as_str());
    } else if let Some(recipe) = package.registry_name().and_then(recipes::for_package) {
        return recipe.name.clone();
    }
    let path = match &package.location {
        Location::Registry { name, .. } => name,
        Location::Path(path) => without_version(path),
        Location::Url(url) => without_version(url.path()),
        Location::Git { repository, .. } => repository.trim_end_matches(".git"),
    };
    // After a name such as `mcp` comes its scope, its owner or its folder.
    choices.extend(path.trim_end_matches('/').rsplit(['/', '\\', ':']).take(2));
    choices.into_iter().map(telling_words).find(|name| !name.is_empty()).unwrap_or_default()
}

/// `notes-1.2.0.tgz` is `notes`.
fn without_version(file: &str) -> &str {
    static ENDING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(-v?\d+\.\d+\.\d+[^/]*)?\.(tgz|tar\.gz|tar)$").expect("the pattern is valid"));
    ENDING.find(file).map_or(file, |ending| &file[..ending.start()])
}

fn telling_words(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric());
    let telling: Vec<_> = words.filter(|word| !word.is_empty() && !COMMON_WORDS.contains(word)).collect();
    telling.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_named_by_what_tells_it_from_others() {
        let cases = [
            ("npm:@modelcontextprotocol/server-tide-tables@1.0.0", "tide-tables"),
            ("npm:@acmehq/acme-mcp-server", "acme"),
            ("npm:@acme-cloud/mcp", "acme-cloud"),
            ("npm:mcp-server-acme.js", "acme-js"),
            ("npm:work@npm:@acme/mcp", "work"),
            ("npm:@acme/tools::bin:mcp-mail", "mail"),
            ("npm:@acme/tools::bin:dist/mail.js", "tools"),
            ("npm:/srv/notes/server", "notes"),
            ("npm:/srv/acme-mcp-1.2.0-rc.1.tgz", "acme"),
            ("npm:https://example.com/notes-1.0.0.tgz", "notes"),
            ("npm:github:acme/mcp-server.git#v1", "acme"),
        ];
        for (source, name) in cases {
            assert_eq!(default_name(&source.parse().unwrap()).unwrap(), name);
        }
        assert!(default_name(&"npm:mcp-server".parse().unwrap()).is_err());
    }
}
