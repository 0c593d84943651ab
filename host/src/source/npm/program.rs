//! Looks into the server's tarball, for what it says of itself and for the file that starts it.

use super::package_json::{self, PackageJson, inside_package};
use super::tarballs::is_gzip;
use anyhow::{Context, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use toolbay_sandbox::Manifest;

const MAX_UNPACKED: u64 = 1 << 30;
const MAX_FILES: usize = 200_000;
const MAX_PATH: usize = 1024;
/// This much of a file shows what kind of program it is.
const FILE_START: u64 = 80;
const MAX_MANIFEST_TEXT: usize = 500;
const JAVASCRIPT_ENGINES: [&str; 5] = ["node", "bun", "deno", "tsx", "npx"];

/// What is in the tarball of the server's own package.
pub(super) struct ServerFiles {
    package_json: PackageJson,
    /// The first bytes of each file, by its path in the package.
    starts: BTreeMap<String, Vec<u8>>,
}

impl ServerFiles {
    pub fn read(tarball: &[u8]) -> anyhow::Result<Self> {
        let unpacked: Box<dyn Read> =
            if is_gzip(tarball) { Box::new(flate2::read::MultiGzDecoder::new(tarball)) } else { Box::new(tarball) };
        let mut archive = tar::Archive::new(unpacked.take(MAX_UNPACKED));
        let mut starts = BTreeMap::new();
        let damaged = "its tarball is damaged, or unpacks to more than 1 GiB";
        for entry in archive.entries().context(damaged)? {
            let entry = entry.context(damaged)?;
            let path = inside_package(&String::from_utf8_lossy(&entry.path_bytes()));
            let Some((_, path)) = path.split_once('/') else { continue };
            if !entry.header().entry_type().is_file() || path.len() > MAX_PATH {
                continue;
            }
            let wanted = if path == package_json::FILE_NAME { package_json::MAX_SIZE } else { FILE_START };
            let mut start = Vec::new();
            entry.take(wanted).read_to_end(&mut start).context(damaged)?;
            starts.insert(path.to_owned(), start);
            ensure!(starts.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        }
        let text = starts.get(package_json::FILE_NAME).context("its tarball has no package.json")?;
        let package_json = PackageJson::parse(text).context("cannot read its package.json")?;
        Ok(Self { package_json, starts })
    }

    pub fn manifest(&self) -> Manifest {
        let field = |name| self.package_json.text(name).chars().take(MAX_MANIFEST_TEXT).collect();
        Manifest {
            name: field("name"),
            version: field("version"),
            description: field("description"),
            stateful: true,
            lenient: true,
            ..Manifest::default()
        }
    }

    /// The path in the package of the program that was `chosen`, or else of the one that npx would run.
    pub fn program(&self, chosen: Option<&str>) -> anyhow::Result<String> {
        let bins = self.bins();
        let names = bins.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let different_files: BTreeSet<_> = bins.values().collect();
        let file = match chosen {
            Some(chosen) => match bins.get(chosen).cloned().or_else(|| self.find(chosen)) {
                Some(file) => file,
                None if bins.is_empty() => bail!("it has no file {chosen}, and no `bin`"),
                None => bail!("it has no program or file {chosen}; its programs are {names}"),
            },
            None if different_files.len() > 1 => match bins.get(self.package_json.name_without_scope()) {
                Some(file) => file.clone(),
                None => bail!("it has several programs, so choose one with --bin: {names}"),
            },
            None => match different_files.first() {
                Some(file) => file.to_string(),
                None => self.main_file()?,
            },
        };
        let file = self.find(&file).with_context(|| {
            format!(
                "its program {file} is not among its files. Toolbay runs no script of a package, so if it must be \
                 built, build it in a folder yourself, and add that with npm:./FOLDER"
            )
        })?;
        ensure!(
            is_javascript(&self.starts[&file]),
            "its program {file} is not JavaScript, so the sandbox cannot run it"
        );
        Ok(file)
    }

    /// A package may name a folder of programs in place of each one.
    fn bins(&self) -> BTreeMap<String, String> {
        let mut bins = self.package_json.bins();
        if bins.is_empty()
            && let Some(folder) = self.package_json.0["directories"]["bin"].as_str()
        {
            let folder = inside_package(folder) + "/";
            for path in self.starts.keys() {
                if let Some(name) = path.strip_prefix(&folder)
                    && !name.starts_with('.')
                {
                    bins.insert(name.to_owned(), path.clone());
                }
            }
        }
        bins
    }

    fn main_file(&self) -> anyhow::Result<String> {
        let main = self.package_json.text("main");
        if !main.is_empty() {
            return Ok(inside_package(main));
        }
        let no_program = "it has no program: its package.json has no `bin` or `main`. If one of its files starts \
                          the server, name that with --bin";
        self.find("index.js").context(no_program)
    }

    /// The file that Node would load for this path.
    fn find(&self, path: &str) -> Option<String> {
        let mut choices = ["", ".js", "/index.js"].into_iter().map(|ending| inside_package(&format!("{path}{ending}")));
        choices.find(|choice| self.starts.contains_key(choice))
    }
}

/// It is not if it is machine code, or a script for some other interpreter.
fn is_javascript(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let first_line = text.lines().next().unwrap_or_default();
    if first_line.starts_with("#!") {
        return JAVASCRIPT_ENGINES.iter().any(|engine| first_line.contains(engine));
    }
    !start.contains(&0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn program(fields: Value, chosen: Option<&str>) -> String {
        let files = [("a.js", ""), ("lib/index.js", "#!/usr/bin/env node"), ("sh", "#!/bin/sh"), ("elf", "\x7fELF\0")];
        let starts = files.map(|(path, start)| (path.to_owned(), start.as_bytes().to_vec())).into();
        let files = ServerFiles { package_json: PackageJson(fields), starts };
        files.program(chosen).unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn the_program_is_chosen_as_npx_chooses_it() {
        assert_eq!(program(json!({"name": "p", "bin": "./a.js", "main": "lib"}), None), "a.js");
        assert_eq!(program(json!({"name": "p", "bin": {"x": "a.js", "y": "./a.js"}}), None), "a.js");
        assert_eq!(program(json!({"name": "@s/p", "bin": {"a": "a.js", "p": "lib/index.js"}}), None), "lib/index.js");
        assert_eq!(program(json!({"directories": {"bin": "./lib"}}), None), "lib/index.js");
        assert_eq!(program(json!({"main": "./lib"}), None), "lib/index.js");
        assert_eq!(program(json!({"bin": "../../a.js"}), None), "a.js");
    }

    #[test]
    fn a_program_or_a_file_can_be_chosen_and_must_be_javascript() {
        let several = json!({"name": "p", "bin": {"x": "a.js", "y": "sh"}});
        assert!(program(several.clone(), None).ends_with("choose one with --bin: x, y"));
        assert_eq!(program(several.clone(), Some("x")), "a.js");
        assert_eq!(program(several.clone(), Some("./lib/index.js")), "lib/index.js");
        assert!(program(several.clone(), Some("y")).contains("not JavaScript"));
        assert!(program(several.clone(), Some("elf")).contains("not JavaScript"));
        assert!(program(several, Some("z")).ends_with("its programs are x, y"));
    }
}
