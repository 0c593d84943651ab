//! Shows which npm packages a plugin is made of, or how those have changed.

use super::review_text::{difference, visible};
use super::terminal::show;
use crate::source::npm::{Location, Package, PackageSet};
use std::collections::BTreeSet;
use std::io;

/// It shows nothing for a plugin that is not an npm package.
pub fn show_packages(old: Option<&PackageSet>, new: Option<&PackageSet>) -> io::Result<()> {
    let Some(new) = new else { return Ok(()) };
    let Some(old) = old else { return show(&visible(&summary(new))) };
    let is_changed_in_place = |package: &Package| {
        let alike = |other: &&Package| other.name == package.name && other.version == package.version;
        let mut before = old.packages.iter().filter(alike).peekable();
        before.peek().is_some() && before.all(|other| other.integrity != package.integrity)
    };
    let lines = |packages: &[Package]| {
        let mut lines = BTreeSet::new();
        for package in packages {
            let mut line = visible(&format!("{} {}", package.name, package.version));
            // The plugin's own folder is recorded as ".", which would read as the working directory.
            if let Some(from) = &package.from
                && *from != Location::Path(".".into())
            {
                line += &visible(&format!(" from {from}"));
            }
            if is_changed_in_place(package) {
                line += ", with other contents";
            }
            lines.insert(line + "\n");
        }
        lines.into_iter().collect::<String>()
    };
    let server = |set: &PackageSet| lines(set.server().map(std::slice::from_ref).unwrap_or_default());
    let program = |set: &PackageSet| format!("runs {}\n", visible(&set.program));
    difference("Its package", &(server(old) + &program(old)), &(server(new) + &program(new)))?;
    difference("Its dependencies", &lines(old.dependencies()), &lines(new.dependencies()))
}

fn summary(packages: &PackageSet) -> String {
    let server = packages.server().map(Package::to_string).unwrap_or_default();
    let dependencies = match packages.dependencies().len() {
        0 => "no dependencies".into(),
        1 => "1 dependency".into(),
        count => format!("{count} dependencies"),
    };
    format!("The npm package {server} has {dependencies}, and runs {}", packages.program)
}
