//! Where a file of a tarball goes, and whether it is kept.

/// Types and source maps are most of what many packages weigh.
const NEVER_READ: [&str; 9] =
    [".d.ts", ".d.mts", ".d.cts", ".js.map", ".mjs.map", ".cjs.map", ".ts.map", ".mts.map", ".cts.map"];
/// A server may read such a file of its own, as a template or a help text, and never a dependency's.
const NEVER_READ_OF_A_DEPENDENCY: [&str; 8] =
    [".ts", ".tsx", ".mts", ".cts", ".flow", "/readme.md", "/changelog.md", "/history.md"];
/// These are kept as empty files, so that the error on using one is that it cannot run, and not that it is missing.
const CANNOT_RUN: [&str; 5] = [".node", ".exe", ".dll", ".dylib", ".so"];

#[derive(Debug, PartialEq)]
pub enum Kept {
    Whole,
    Empty,
    Not,
}

/// Joins two paths, unless the second leaves the first.
pub fn below(folder: &str, relative: &str) -> Option<String> {
    let mut path = folder.to_owned();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => return None,
            name => path = format!("{path}/{name}"),
        }
    }
    Some(path)
}

/// npm, too, drops the folder that all of a tarball's files are in, and passes over a file that would leave it.
pub fn place_of_entry(package_folder: &str, entry: &str) -> Option<String> {
    let (_, rest) = entry.split_once('/')?;
    below(package_folder, rest).filter(|path| path != package_folder)
}

pub fn how_kept(path: &str, is_dependency: bool) -> Kept {
    let lower_case = path.to_lowercase();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| lower_case.ends_with(ending));
    if ends_with_any(&NEVER_READ) || (is_dependency && ends_with_any(&NEVER_READ_OF_A_DEPENDENCY)) {
        return Kept::Not;
    }
    if ends_with_any(&CANNOT_RUN) { Kept::Empty } else { Kept::Whole }
}
