//! Finds out what a server's command line starts, behind whichever shell and package runner.

use super::container::Container;
use super::options::{CommandOption, Words, take_word};
use super::tokens::has_token_shape;
use crate::admin::known_packages;
use anyhow::{Context, bail, ensure};
use regex::Regex;
use std::sync::LazyLock;

/// These options of a package runner change only what it asks, prints or caches.
const QUIET_OPTIONS: [&str; 14] = [
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "-s",
    "--silent",
    "--prefer-online",
    "--prefer-offline",
    "--ignore-scripts",
    "--no-update-notifier",
    "--bun",
    "--refresh",
    "--no-cache",
    "--native-tls",
];
const OPTIONS_WITH_PLAIN_VALUES: [&str; 3] = ["--loglevel", "--node-options", "--python"];
const PYTHON_STAYS: &str = "it is a Python program, and only npm servers run in the sandbox";

#[derive(Debug, PartialEq)]
pub struct Launch {
    pub program: Program,
    /// The server's own arguments.
    pub arguments: Vec<String>,
    /// The variables that `env` sets in front of the command.
    pub assignments: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
pub enum Program {
    Npm(NpmPackage),
    /// A package of PyPI or a module, with hyphens in its name.
    Python(String),
    Container(Container),
    /// A program on this machine, by its name.
    Installed(String),
}

#[derive(Debug, PartialEq)]
pub struct NpmPackage {
    pub name: String,
    /// A version, a range or a tag. It is `None` for the latest.
    pub version: Option<String>,
    /// Which of the package's programs is started, if the command line says.
    pub program: Option<String>,
    /// Whether the runner is npm's own, which keeps the package in npm's cache.
    pub is_run_by_npm: bool,
}

impl Launch {
    /// The error is the reason why the server stays.
    pub fn parse(words: Vec<String>) -> anyhow::Result<Self> {
        let mut words = Words::from(words);
        let mut assignments = Vec::new();
        let program = loop {
            let command = words.pop_front().unwrap_or_default();
            ensure!(!command.trim().is_empty(), "its command is empty");
            // Cursor takes a whole command line in place of a program.
            if is_command_line(&command) {
                words = split_command_line(&command)?.into_iter().chain(words).collect();
                continue;
            }
            match program_name(&command).as_str() {
                "cmd" => while ["/d", "/s", "/q", "/c"].iter().any(|switch| take_word(&mut words, switch)) {},
                "sh" | "bash" | "zsh" if words.len() == 2 && take_word(&mut words, "-c") => {
                    words = split_command_line(&words[0])?.into();
                }
                "env" => take_assignments(&mut words, &mut assignments),
                name => break parse_program(name, &mut words)?,
            }
        };
        let has_operator = words.iter().any(|word| ["&&", "||", "|", "&", ">", "2>"].contains(&word.as_str()));
        ensure!(!has_operator, "it is started by a shell script");
        Ok(Self { program, arguments: words.into(), assignments })
    }
}

impl Program {
    /// The reason why a program stays, if it is neither a reference server nor an npm package.
    pub fn why_it_stays(&self) -> String {
        match self {
            Self::Python(name) => known_packages::with_alternative(PYTHON_STAYS, name),
            Self::Installed(name) if name == "node" => {
                "it starts node on this machine with a file, so no recipe says what it needs\n\
                 To move it by hand, give the folder that has its package.json to: toolbay add npm:./FOLDER"
                    .into()
            }
            Self::Installed(name) if is_plain_name(name) => {
                format!("it starts {name} on this machine, and Toolbay starts no other program")
            }
            _ => "it starts a program on this machine, and Toolbay starts no other program".into(),
        }
    }
}

fn is_plain_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && !has_token_shape(name)
}

/// The name without its folder and ending, in the spelling of any system.
fn program_name(command: &str) -> String {
    let file = command.rsplit(['/', '\\']).next().unwrap_or(command).to_lowercase();
    let without_ending = [".exe", ".cmd", ".bat", ".ps1"].iter().find_map(|ending| file.strip_suffix(ending));
    without_ending.unwrap_or(&file).into()
}

/// A path with a space in it, such as `C:\Program Files\nodejs\npx.cmd`, is not one.
fn is_command_line(command: &str) -> bool {
    let Some((first, _)) = command.trim().split_once(' ') else { return false };
    let runners = ["npx", "npm", "pnpm", "pnpx", "bunx", "bun", "yarn", "uvx", "uv", "docker", "env", "cmd"];
    !first.contains(['/', '\\']) || runners.contains(&program_name(first).as_str())
}

fn split_command_line(line: &str) -> anyhow::Result<Vec<String>> {
    let is_script = line.contains(['$', '`', ';', '&', '|', '<', '>', '(', '*', '\\', '\n', '%']);
    ensure!(!is_script, "it is started by a shell script");
    let words = shlex::split(line).context("its command has a quote that is not closed")?;
    // A quoted program is one word, and splitting that again would never end.
    ensure!(words.len() > 1, "it is started by a shell script");
    Ok(words)
}

fn take_assignments(words: &mut Words, assignments: &mut Vec<(String, String)>) {
    while let Some((name, value)) = words.front().and_then(|word| word.split_once('=')) {
        assignments.push((name.into(), value.into()));
        words.pop_front();
    }
}

fn parse_program(name: &str, words: &mut Words) -> anyhow::Result<Program> {
    let is_python = name == "py" || name.starts_with("python");
    match name {
        "npx" => parse_npm_runner(words, Runner::Npx),
        "npm" if take_word(words, "exec") || take_word(words, "x") => parse_npm_runner(words, Runner::NpmExec),
        "bunx" | "pnpx" => parse_npm_runner(words, Runner::Other),
        "bun" if take_word(words, "x") => parse_npm_runner(words, Runner::Other),
        "pnpm" | "yarn" => {
            while take_word(words, "--silent") || take_word(words, "-s") {}
            if take_word(words, "dlx") {
                parse_npm_runner(words, Runner::Other)
            } else {
                Ok(Program::Installed(name.into()))
            }
        }
        "uvx" => parse_python_runner(words),
        "uv" if take_word(words, "tool") && take_word(words, "run") => parse_python_runner(words),
        "pipx" if take_word(words, "run") => parse_python_runner(words),
        _ if is_python && take_word(words, "-m") => Ok(python_package(&words.pop_front().unwrap_or_default())),
        _ if is_python || name == "uv" => bail!(PYTHON_STAYS),
        "docker" | "podman" => Ok(Program::Container(Container::parse(words)?)),
        _ => Ok(Program::Installed(name.into())),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Npx,
    NpmExec,
    Other,
}

fn parse_npm_runner(words: &mut Words, runner: Runner) -> anyhow::Result<Program> {
    let mut packages = Vec::new();
    while let Some(option) = CommandOption::take(words) {
        match option.name.as_str() {
            "-p" | "--package" => packages.push(option.value(words)?),
            _ => skip_plain_option(&option, words)?,
        }
    }
    let has_ended_options = take_word(words, "--");
    let first = words.pop_front().context("its command names no package")?;
    if runner == Runner::NpmExec && !has_ended_options {
        take_options_of_npm_exec(words)?;
    }
    let (written, program) = match packages.as_slice() {
        [] => (first, None),
        [package] => (package.clone(), Some(first)),
        _ => bail!("it runs with several packages, and a plugin is made of one"),
    };

    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?<name>(?:@[\w.-]+/)?\w[\w.-]*)(?:@(?<version>[\w.^~<>=*+| -]+))?$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    // The words are not repeated, since a URL may hold a token.
    let found = PACKAGE.captures(&written).context(
        "its package comes from a folder, a URL or git, so no recipe says what it needs\n\
         To move it by hand, give that source to: toolbay add npm:SOURCE",
    )?;
    let version =
        found.name("version").map(|version| version.as_str().to_owned()).filter(|version| version != "latest");
    Ok(Program::Npm(NpmPackage {
        name: found["name"].into(),
        version,
        program,
        is_run_by_npm: runner != Runner::Other,
    }))
}

/// Unlike npx, `npm exec` keeps for itself each option before `--`, even after the package's name.
fn take_options_of_npm_exec(words: &mut Words) -> anyhow::Result<()> {
    let mut arguments = Words::new();
    while !words.is_empty() && !take_word(words, "--") {
        match CommandOption::take(words) {
            Some(option) => skip_plain_option(&option, words)?,
            None => arguments.extend(words.pop_front()),
        }
    }
    arguments.append(words);
    *words = arguments;
    Ok(())
}

fn parse_python_runner(words: &mut Words) -> anyhow::Result<Program> {
    let mut package = None;
    while let Some(option) = CommandOption::take(words) {
        match option.name.as_str() {
            "--from" | "--spec" => package = Some(option.value(words)?),
            "--with" | "-p" => drop(option.value(words)?),
            _ => skip_plain_option(&option, words).ok().context(PYTHON_STAYS)?,
        }
    }
    let program = words.pop_front().unwrap_or_default();
    Ok(python_package(&package.unwrap_or(program)))
}

fn python_package(written: &str) -> Program {
    // What follows the name may be a URL, and then the code is not the package's of that name.
    let name = if written.contains('/') {
        written
    } else {
        written.split(['@', '=', '<', '>', '~']).next().unwrap_or(written)
    };
    Program::Python(name.to_lowercase().replace('_', "-"))
}

fn skip_plain_option(option: &CommandOption, words: &mut Words) -> anyhow::Result<()> {
    if OPTIONS_WITH_PLAIN_VALUES.contains(&option.name.as_str()) {
        option.value(words)?;
    } else if !QUIET_OPTIONS.contains(&option.name.as_str()) {
        return Err(option.not_carried_over());
    }
    Ok(())
}
