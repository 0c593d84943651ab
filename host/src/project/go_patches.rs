//! Adds the SDK's files to packages of Go's standard library, as `plugin-sdk/go/_standard/README.md` describes.
//!
//! `go build -toolexec` starts each of its tools through this binary, which gives the compiler the further file.

use anyhow::{Context, bail, ensure};
use sha2::{Digest, Sha256};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const PACKAGES: [&str; 8] =
    ["crypto/tls", "hash/maphash", "math/rand", "math/rand/v2", "net/http", "runtime", "syscall", "time"];
const FILE: &str = "toolbay.go";
const REPLACE: &str = "//toolbay:replace ";
/// Names the folder of the additions, and tells this binary that `go build` has started it.
const FOLDER_VARIABLE: &str = "TOOLBAY_GO_PATCHES";
/// A flag for the compiler, which never gets it. Its value is the addition's digest, so Go's cache tells versions apart.
const FLAG: &str = "-toolbay-patch=";
const UNKNOWN_VERSION: &str = "this version of Go has changed what Toolbay's SDK relies on. It is tested with Go 1.25 \
    and 1.26, so update Toolbay, or choose one of those, as with GOTOOLCHAIN=go1.26.0";

/// Makes a `go build` use the additions.
pub(super) fn apply_to(go_build: &mut tokio::process::Command, sdk: &Path) -> anyhow::Result<()> {
    let folder = sdk.join("_standard");
    for package in PACKAGES {
        let digest = Sha256::digest(std::fs::read(folder.join(package).join(FILE))?);
        go_build.arg(format!("-gcflags={package}={FLAG}{}", hex::encode(digest)));
    }
    let this_binary = std::env::current_exe()?.display().to_string();
    // Go splits the value at spaces outside quotes, and has no escapes.
    let quote = if this_binary.contains('"') { '\'' } else { '"' };
    go_build.arg(format!("-toolexec={quote}{this_binary}{quote}")).env(FOLDER_VARIABLE, folder);
    Ok(())
}

/// If `go build` has started this process, runs the tool that its arguments name.
pub fn run_as_go_tool() -> Option<anyhow::Result<ExitCode>> {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
    let mut arguments = std::env::args_os().skip(1);
    let tool = arguments.next()?;
    Some(run_tool(&tool, arguments.collect(), &folder))
}

fn run_tool(tool: &OsStr, mut arguments: Vec<OsString>, folder: &Path) -> anyhow::Result<ExitCode> {
    let flag = arguments.iter().position(|argument| argument.to_string_lossy().starts_with(FLAG));
    if let Some(index) = flag {
        arguments.remove(index);
        add_to_package(&mut arguments, folder)?;
    }
    if std::process::Command::new(tool).args(arguments).status()?.success() {
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(flag.is_none(), UNKNOWN_VERSION);
    Ok(ExitCode::FAILURE)
}

/// Changes the compiler's arguments. A file with a declaration to rename gives way to a copy in Go's work folder.
fn add_to_package(arguments: &mut Vec<OsString>, folder: &Path) -> anyhow::Result<()> {
    let package = value_of("-p", arguments)?;
    let output = value_of("-o", arguments)?;
    let addition = std::fs::read_to_string(folder.join(&package).join(FILE))?;
    let mut missing: Vec<&str> = addition.lines().filter_map(|line| line.strip_prefix(REPLACE)).collect();
    for argument in arguments.iter_mut() {
        let file = PathBuf::from(&argument);
        let Some(name) = file.file_name().filter(|name| name.to_string_lossy().ends_with(".go")) else { continue };
        if let Some(renamed) = rename_declarations(&std::fs::read_to_string(&file)?, &mut missing) {
            let copy = output.with_file_name(name);
            std::fs::write(&copy, renamed)?;
            *argument = copy.into();
        }
    }
    if let Some(declaration) = missing.first() {
        bail!("{} has no `{declaration}`: {UNKNOWN_VERSION}", package.display());
    }
    // The compiler leaves the work folder's path out of what it writes, so the result does not depend on the project.
    let added = output.with_file_name(FILE);
    std::fs::write(&added, &addition)?;
    arguments.push(added.into());
    Ok(())
}

fn value_of(flag: &str, arguments: &[OsString]) -> anyhow::Result<PathBuf> {
    let pair = arguments.windows(2).find(|pair| pair[0] == flag).context(UNKNOWN_VERSION)?;
    Ok(PathBuf::from(&pair[1]))
}

/// Renames those of `missing` that the source declares, and removes them from there. `None` means that it has none.
fn rename_declarations(source: &str, missing: &mut Vec<&str>) -> Option<String> {
    let mut renamed: Option<String> = None;
    missing.retain(|declaration| {
        let text = renamed.as_deref().unwrap_or(source);
        let old = format!("\n{declaration}");
        if !text.contains(&old) {
            return true;
        }
        let new = format!("{}Original(", old.trim_end_matches('('));
        renamed = Some(text.replacen(&old, &new, 1));
        false
    });
    renamed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_declaration_is_renamed() {
        let source = "package p\n// func Now() is old.\nfunc NowUTC() {}\nfunc Now() {}\nfunc (t *T) do(a int) {}\n";
        let mut missing = vec!["func Now(", "func Then(", "func (t *T) do("];
        let expected = "package p\n// func Now() is old.\nfunc NowUTC() {}\nfunc NowOriginal() {}\nfunc (t *T) doOriginal(a int) {}\n";
        assert_eq!(rename_declarations(source, &mut missing).as_deref(), Some(expected));
        assert_eq!(missing, ["func Then("]);
        assert_eq!(rename_declarations(source, &mut missing), None);
    }

    #[test]
    fn a_go_that_lacks_a_declaration_is_named_as_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("time.go");
        std::fs::write(&source, "package time\nfunc Later() {}\n").unwrap();
        std::fs::create_dir(folder.path().join("time")).unwrap();
        std::fs::write(folder.path().join("time").join(FILE), "//toolbay:replace func Now(\n").unwrap();
        let mut arguments =
            vec!["-o".into(), folder.path().join("a").into(), "-p".into(), "time".into(), source.into()];
        let error = add_to_package(&mut arguments, folder.path()).unwrap_err().to_string();
        assert!(error.starts_with("time has no `func Now(`: this version of Go has changed"), "{error}");
    }
}
