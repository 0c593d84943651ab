//! Tests of the parts that only read text. `tests/e2e/test_import_*.py` drive the whole command.

use super::launch::{Launch, Program};
use super::tokens::may_be_token;
use super::{env_file, line_merge};

fn launch(line: &str) -> anyhow::Result<Launch> {
    Launch::parse(shlex::split(line).unwrap())
}

/// The package, its version, its program and its arguments, with `-` for what is not given.
fn npm_parts(line: &str) -> String {
    let Launch { program: Program::Npm(package), arguments, .. } = launch(line).unwrap() else { panic!("{line}") };
    let or_dash = |part: Option<String>| part.unwrap_or("-".into());
    format!("{} {} {} {arguments:?}", package.name, or_dash(package.version), or_dash(package.program))
}

#[test]
fn every_runner_gives_the_same_package_and_arguments() {
    let lines = [
        "npx -y @a/b -p 1",
        "npx --yes --loglevel silent @a/b@latest -p 1",
        "/home/ann/.nvm/versions/node/v22/bin/npx @a/b -p 1",
        r"'C:\Program Files\nodejs\npx.cmd' -y @a/b -p 1",
        "cmd /c npx -y @a/b -p 1",
        "CMD.EXE /d /s /C 'npx -y @a/b -p 1'",
        "'npx -y @a/b' -p 1",
        "bash -c 'npx @a/b -p 1'",
        "env A=1 npx @a/b -p 1",
        "npm exec --yes -- @a/b -p 1",
        "npm x @a/b -y -- -p 1",
        "bunx --bun @a/b -p 1",
        "bun x @a/b -p 1",
        "pnpm --silent dlx @a/b -p 1",
        "yarn dlx -q @a/b -p 1",
    ];
    for line in lines {
        assert_eq!(npm_parts(line), r#"@a/b - - ["-p", "1"]"#, "{line}");
    }
    assert_eq!(npm_parts("npx -y -p a@^1.2 serve start"), r#"a ^1.2 serve ["start"]"#);
    assert_eq!(npm_parts("npx --package=@a/b@next b"), "@a/b next b []");
}

#[test]
fn a_command_that_could_run_other_code_is_not_taken_for_the_package() {
    let lines = [
        "npx --registry=https://npm.example.com a",
        "npx -p a -p b a",
        "npx -c 'a | b'",
        "npx a@npm:b",
        "npx owner/a",
        "npx ./a",
        "npx",
        "npm exec a --read-only",
        "cmd /c npx a && b",
        "sh -c 'source .env; npx a'",
        "sh -c \"'a b'\"",
    ];
    for line in lines {
        assert!(launch(line).is_err(), "{line}");
    }
}

#[test]
fn a_python_package_has_one_name_however_it_is_started() {
    let lines = [
        "uvx mcp-server-time@latest",
        "uvx --python 3.12 mcp-server-time==0.6.2",
        "uv tool run --from mcp-server-time mcp-server-time",
        "pipx run mcp-server-time",
        "/usr/bin/python3.12 -m mcp_server_time",
    ];
    for line in lines {
        assert_eq!(launch(line).unwrap().program, Program::Python("mcp-server-time".into()), "{line}");
    }
}

#[test]
fn a_token_is_told_by_its_name_or_its_shape() {
    let tokens = [
        ("DB_PASSWORD", "x"),
        ("--apiKey", "x"),
        ("GITHUB_PAT", "x"),
        ("A", "0123456789abcdef"),
        ("A", "postgres://ann:x@db"),
        ("A", "https://example.com/?api_key=x"),
        ("A", r#"{"token": "x"}"#),
        ("A", "Bearer x"),
    ];
    let others = [("USE_AUTH", "true"), ("MAX_TOKENS", "4096"), ("PATHS", "a"), ("A", "https://example.com/api/v4")];
    assert_eq!(tokens.map(|(name, value)| may_be_token(name, value)), [true; 8]);
    assert_eq!(others.map(|(name, value)| may_be_token(name, value)), [false; 4]);
}

#[test]
fn an_env_file_gives_each_value_as_it_is_written() {
    let text = "\u{feff}# Mine.\r\nA=a$b\\c \r\n\r\nexport B = \"b # c\" # Why.\nC='$x'\nD=\nE=a=b # Why.\n";
    let variables = env_file::parse(text).unwrap();
    let pairs: Vec<_> = variables.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    assert_eq!(pairs, [("A", "a$b\\c"), ("B", "b # c"), ("C", "$x"), ("D", ""), ("E", "a=b")]);
    let error = env_file::parse("A=1\nB=\"private\nrest\"").unwrap_err();
    assert_eq!(error.to_string(), "line 2 is not a plain NAME=VALUE");
}

#[test]
fn an_edit_is_taken_back_unless_its_lines_have_changed_since() {
    let without_edit = |now| line_merge::without_edit("a\nb\nc\nd\n", "a\nc\nD\n", now);
    assert_eq!(without_edit("a\nc\nD\n").unwrap(), "a\nb\nc\nd\n");
    assert_eq!(without_edit("0\nA\nc\nD\ne").unwrap(), "0\nA\nb\nc\nd\ne");
    assert_eq!(without_edit("a\nc\nE\n"), None);
}
