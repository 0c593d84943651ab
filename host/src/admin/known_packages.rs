//! What Toolbay knows of npm packages that have no recipe: those that cannot work in the sandbox, and those that a
//! standard plugin replaces.

use crate::source::npm::PackageSet;

/// A package with one of these in its name starts or steers a browser.
const BROWSER_WORDS: [&str; 5] = ["playwright", "puppeteer", "chrome-devtools", "selenium", "browsermcp"];
const BROWSER_LIBRARIES: [&str; 3] = ["playwright-core", "puppeteer-core", "selenium-webdriver"];
const STARTS_PROGRAMS: [&str; 6] = [
    "@wonderwhy-er/desktop-commander",
    "@cyanheads/git-mcp-server",
    "@azure/mcp",
    "mcp-server-commands",
    "mcp-server-kubernetes",
    "xcodebuildmcp",
];
/// These reach a database by a raw connection or a native add-on.
const DATABASE_SERVERS: [&str; 6] = [
    "@modelcontextprotocol/server-postgres",
    "@modelcontextprotocol/server-redis",
    "@benborla29/mcp-server-mysql",
    "@bytebase/dbhub",
    "mongodb-mcp-server",
    "mcp-sqlite",
];

/// Why the server in this package cannot do its job as a plugin, if its name tells.
pub fn why_it_cannot_work(package: &str) -> Option<&'static str> {
    if BROWSER_WORDS.iter().any(|word| package.contains(word)) {
        Some("it needs a browser, and Toolbay starts no other program")
    } else if STARTS_PROGRAMS.contains(&package) {
        Some("it needs to start other programs, and a plugin cannot")
    } else if DATABASE_SERVERS.contains(&package) {
        Some("it needs a database's driver, which cannot run in the sandbox")
    } else {
        None
    }
}

/// Names the standard plugin that does part of the job of a server which cannot move. The package may be PyPI's.
fn alternative_to(package: &str) -> Option<&'static str> {
    match package {
        "mcp-server-git" | "@cyanheads/git-mcp-server" => {
            Some("To read a repository in the sandbox, run: toolbay add git --read DIR")
        }
        "mcp-server-sqlite" | "mcp-sqlite" => Some("To query SQLite in the sandbox, run: toolbay add sql --read DIR"),
        "@modelcontextprotocol/server-postgres" | "postgres-mcp" => Some(
            "To query PostgreSQL in the sandbox, run: toolbay add sql --network tcp://HOST:5432 --secret DATABASE_URL --reveal",
        ),
        _ => None,
    }
}

/// Adds the alternative to a server, if it has one, on a line of its own.
pub fn with_alternative(text: &str, package: &str) -> String {
    match alternative_to(package) {
        Some(advice) => format!("{text}\n{advice}"),
        None => text.into(),
    }
}

/// What a person should know before they add these packages. Listing the server's tools would not show it.
pub fn caution_about(packages: &PackageSet) -> Option<String> {
    let server = packages.server()?.name.as_str();
    if let Some(why) = why_it_cannot_work(server) {
        let warning = format!("warning: {why}. No grant changes that, so keep this server in your client.");
        return Some(with_alternative(&warning, server));
    }
    let mut dependencies = packages.dependencies().iter();
    if let Some(library) = dependencies.find(|package| BROWSER_LIBRARIES.contains(&package.name.as_str())) {
        let name = &library.name;
        return Some(format!("warning: it depends on {name}. A tool that needs a browser fails, whatever is granted."));
    }
    let words = match server {
        "@modelcontextprotocol/server-filesystem" => "files --write DIR",
        "@modelcontextprotocol/server-memory" => "memory --storage",
        _ => return None,
    };
    Some(format!("A standard plugin has this server's tools. To use that instead, run: toolbay add {words}"))
}
