//! Where each client keeps the settings for all of a user's projects.

use super::client::Client;
use std::path::{Path, PathBuf};

/// What decides where a client looks.
pub struct Machine<'a> {
    /// As in `std::env::consts::OS`.
    pub os: &'a str,
    pub home: &'a Path,
    /// The folder that an environment variable names, if it is set.
    pub folder_in: &'a dyn Fn(&str) -> Option<PathBuf>,
}

/// The files that a client may read.
pub struct Files {
    /// Of those that exist, the first counts most.
    pub candidates: Vec<PathBuf>,
    /// The one to make if none exists.
    pub new: PathBuf,
}

impl Files {
    pub fn of(client: Client, home: &Path) -> Self {
        Machine::this(home).files(client)
    }

    /// The folder of Claude Code's `settings.json`.
    pub fn claude_code_folder(home: &Path) -> PathBuf {
        Machine::this(home).folder("CLAUDE_CONFIG_DIR", &[".claude"])
    }

    /// `candidates` has at least one file.
    fn first_of(candidates: Vec<PathBuf>) -> Self {
        Self { new: candidates[0].clone(), candidates }
    }

    pub fn existing(&self) -> impl Iterator<Item = &PathBuf> {
        self.candidates.iter().filter(|path| path.exists())
    }

    /// The files that the client reads. Only opencode reads more than one.
    pub fn in_force(&self, client: Client) -> impl Iterator<Item = &PathBuf> {
        self.existing().take(if client == Client::Opencode { usize::MAX } else { 1 })
    }

    /// The file that counts most.
    pub fn main(&self) -> &PathBuf {
        self.existing().next().unwrap_or(&self.new)
    }
}

impl<'a> Machine<'a> {
    fn this(home: &'a Path) -> Self {
        Self { os: std::env::consts::OS, home, folder_in: &folder_in_variable }
    }

    fn files(&self, client: Client) -> Files {
        let only = |file| Files::first_of(vec![file]);
        match client {
            Client::ClaudeDesktop => self.claude_desktop(),
            Client::ClaudeCode => self.claude_code(),
            Client::Cursor => only(self.home.join(".cursor").join("mcp.json")),
            Client::Vscode => only(self.vscode_data().join("User").join("mcp.json")),
            Client::Codex => only(self.folder("CODEX_HOME", &[".codex"]).join("config.toml")),
            Client::Gemini => only(self.folder("GEMINI_CLI_HOME", &[]).join(".gemini").join("settings.json")),
            Client::Opencode => self.opencode(),
        }
    }

    /// The folder that a variable names, or else its usual place in the home folder.
    fn folder(&self, variable: &str, usual: &[&str]) -> PathBuf {
        (self.folder_in)(variable).unwrap_or_else(|| usual.iter().fold(self.home.into(), |path, name| path.join(name)))
    }

    fn applications(&self) -> PathBuf {
        match self.os {
            "macos" => self.home.join("Library").join("Application Support"),
            "windows" => self.folder("APPDATA", &["AppData", "Roaming"]),
            _ => self.folder("XDG_CONFIG_HOME", &[".config"]),
        }
    }

    /// Windows gives a program from an MSIX package its own copy of the applications' folder. The program sees a file
    /// of the real one only while its own has none of that name.
    fn claude_desktop(&self) -> Files {
        let mut folders = Vec::new();
        if self.os == "windows" {
            let packages = self.folder("LOCALAPPDATA", &["AppData", "Local"]).join("Packages");
            for package in std::fs::read_dir(packages).into_iter().flatten().flatten() {
                if package.file_name().to_string_lossy().starts_with("Claude_") {
                    folders.push(package.path().join("LocalCache").join("Roaming"));
                }
            }
            folders.sort();
        }
        folders.push(self.applications());
        Files::first_of(folders.iter().map(|folder| folder.join("Claude").join("claude_desktop_config.json")).collect())
    }

    /// Its early releases made another file, which it still prefers.
    fn claude_code(&self) -> Files {
        let early = self.folder("CLAUDE_CONFIG_DIR", &[".claude"]).join(".config.json");
        let usual = self.folder("CLAUDE_CONFIG_DIR", &[]).join(".claude.json");
        Files { candidates: vec![early, usual.clone()], new: usual }
    }

    fn vscode_data(&self) -> PathBuf {
        if let Some(portable) = (self.folder_in)("VSCODE_PORTABLE") {
            return portable.join("user-data");
        }
        (self.folder_in)("VSCODE_APPDATA").unwrap_or_else(|| self.applications()).join("Code")
    }

    /// It uses the XDG folders on every system, and merges all of these files.
    fn opencode(&self) -> Files {
        let mut candidates = Vec::new();
        if let Some(folder) = (self.folder_in)("OPENCODE_CONFIG_DIR") {
            candidates.extend(["opencode.jsonc", "opencode.json"].map(|name| folder.join(name)));
        }
        let usual = self.folder("XDG_CONFIG_HOME", &[".config"]).join("opencode");
        candidates.extend(["opencode.jsonc", "opencode.json", "config.json"].map(|name| usual.join(name)));
        Files::first_of(candidates)
    }
}

fn folder_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create(file: &Path) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "{}").unwrap();
    }

    #[test]
    fn claude_desktop_on_windows_gets_the_file_that_it_reads() {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine { os: "windows", home: home.path(), folder_in: &|_| None };
        let chosen = || machine.files(Client::ClaudeDesktop).main().clone();
        let packages = home.path().join("AppData/Local/Packages");
        let packaged = packages.join("Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json");
        let plain = home.path().join("AppData/Roaming/Claude/claude_desktop_config.json");

        std::fs::create_dir_all(packages.join("Claudette_abc")).unwrap();
        assert_eq!(chosen(), plain);
        std::fs::create_dir(packages.join("Claude_abc")).unwrap();
        assert_eq!(chosen(), packaged);
        // A new file in the package would hide the settings in this one.
        create(&plain);
        assert_eq!(chosen(), plain);
        create(&packaged);
        assert_eq!(chosen(), packaged);
    }

    #[test]
    fn on_macos_only_opencode_keeps_to_the_xdg_folders() {
        let home = Path::new("/absent/ann");
        let machine = Machine { os: "macos", home, folder_in: &|_| None };
        assert_eq!(machine.files(Client::Opencode).new, home.join(".config/opencode/opencode.jsonc"));
        assert_eq!(machine.files(Client::Vscode).new, home.join("Library/Application Support/Code/User/mcp.json"));
    }
}
