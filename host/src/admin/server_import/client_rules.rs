//! What a client says about a server outside that server's entry.
//!
//! Such rules go by the server's name, so they would stop applying once its tools came from Toolbay.

use super::restrictions::Restrictions;
use super::server::ClientSettings;
use crate::admin::clients::client::Client;
use crate::admin::clients::files::Files;
use crate::admin::clients::settings_file::SettingsFile;
use anyhow::{Context, bail, ensure};
use regex::Regex;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const ALLOWANCES_ARE_LEFT: &str = "The client's rules that allow its tools do not carry over.";

pub struct ClientRules<'a> {
    pub client: Client,
    pub settings: &'a [ClientSettings],
    pub home: &'a Path,
}

impl ClientRules<'_> {
    /// Fails if the client would not start a server of this name, whatever its entry said.
    pub fn check_is_on(&self, server: &str) -> anyhow::Result<()> {
        if self.client != Client::Gemini {
            return Ok(());
        }
        let id = server.trim().to_lowercase();
        let is_in = |list: &Value| strings_in(list).iter().any(|name| name.trim().to_lowercase() == id);
        for ClientSettings { path, values } in self.settings {
            let allowed = &values["mcp"]["allowed"];
            ensure!(!allowed.is_array() || is_in(allowed), "it is switched off, since `mcp.allowed` lacks it");
            ensure!(!is_in(&values["mcp"]["excluded"]), "it is switched off by `mcp.excluded`");
            let switches = read_rules(&path.with_file_name("mcp-server-enablement.json"))?;
            ensure!(switches[&id]["enabled"] != false, "it is switched off");
        }
        Ok(())
    }

    /// Whether the user's settings for Claude Code have it call all of a server's tools without asking.
    pub fn waive_approval(&self, server: &str) -> bool {
        if self.client != Client::ClaudeCode {
            return false;
        }
        let rules = read_rules(&self.claude_code_users_file()).unwrap_or_default();
        claude_code_tools(&rules["permissions"]["allow"], server).iter().any(|pattern| pattern == "*")
    }

    fn claude_code_users_file(&self) -> PathBuf {
        Files::claude_code_folder(self.home).join("settings.json")
    }

    /// Adds the rules that can carry over to `restrictions`. The error is one that cannot.
    pub fn apply(&self, server: &str, restrictions: &mut Restrictions) -> anyhow::Result<()> {
        for settings in self.settings {
            match self.client {
                Client::ClaudeCode => self.apply_claude_code(settings, server, restrictions)?,
                Client::Gemini => check_gemini(settings, server)?,
                Client::Opencode => apply_opencode(&settings.values, server, restrictions)?,
                Client::ClaudeDesktop | Client::Codex | Client::Cursor | Client::Vscode => {}
            }
        }
        Ok(())
    }

    fn apply_claude_code(
        &self,
        settings: &ClientSettings,
        server: &str,
        restrictions: &mut Restrictions,
    ) -> anyhow::Result<()> {
        let users_file = self.claude_code_users_file();
        let mut files = vec![users_file.clone()];
        for (project, values) in settings.projects() {
            let is_off = strings_in(&values["disabledMcpServers"]).contains(&server);
            ensure!(!is_off, "it is switched off in the project {project}, and a plugin is on in all");
            let is_replaced = values["mcpServers"].get(server).is_some();
            ensure!(!is_replaced, "the project {project} has its own in place of it, and would then get both");
            files.extend(
                ["settings.json", "settings.local.json"].map(|name| Path::new(project).join(".claude").join(name)),
            );
        }

        let mut has_allowances = false;
        for file in files {
            let rules = read_rules(&file)?;
            let permissions = &rules["permissions"];
            let tools_in = |list: &Value| claude_code_tools(list, server);
            has_allowances |= !tools_in(&permissions["allow"]).is_empty();
            let denied = tools_in(&permissions["deny"]);
            let is_hooked = strings_in(&rules["hooks"]).iter().any(|text| may_name_tools_of(server, text));
            let restricting = [strings_in(&permissions["deny"]), strings_in(&permissions["ask"])].concat();
            let has_rule_across_servers = restricting.into_iter().any(names_tools_across_servers);
            let is_denied_in_project = file != users_file && !denied.is_empty();
            if is_hooked || has_rule_across_servers || is_denied_in_project || !tools_in(&permissions["ask"]).is_empty()
            {
                return Err(would_not_follow(&file));
            }
            ensure!(!strings_in(&rules["deniedMcpServers"]).contains(&server), "it is switched off in {file:?}");
            restrictions.excluded_tools.extend(denied);
        }
        if has_allowances {
            restrictions.notes.push(ALLOWANCES_ARE_LEFT.into());
        }
        Ok(())
    }
}

fn claude_code_prefix(server: &str) -> String {
    format!("mcp__{}", as_tool_prefix(server))
}

/// A hook's matcher is a regular expression, which may name several servers, as `mcp__(mail|notes)__.*` does.
fn may_name_tools_of(server: &str, text: &str) -> bool {
    let Some((_, rest)) = text.split_once("mcp__") else { return false };
    rest.contains(&as_tool_prefix(server)) || names_tools_across_servers(text)
}

/// A pattern such as `mcp__.*__write.*` stops matching once a tool's name begins with its plugin's.
fn names_tools_across_servers(pattern: &str) -> bool {
    static ACROSS_SERVERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"mcp__\(?(?:\.|\\w|\[[^\]]*\])?[*+]\??\)?__[\w(]").expect("the pattern is valid"));
    ACROSS_SERVERS.is_match(pattern)
}

/// The patterns of the server's tools that a list of Claude Code's rules is about.
fn claude_code_tools(rules: &Value, server: &str) -> Vec<String> {
    let prefix = claude_code_prefix(server);
    let mut patterns = Vec::new();
    for rule in strings_in(rules) {
        if rule == prefix || covers_prefix(rule, "mcp__", &format!("{prefix}__")) {
            patterns.push("*".into());
        } else if let Some(tool) = rule.strip_prefix(&format!("{prefix}__")) {
            patterns.extend(tool.split('(').next().map(String::from));
        }
    }
    patterns
}

/// Whether a pattern such as `git*` takes in every name with this prefix, and says more than `common` does.
fn covers_prefix(pattern: &str, common: &str, prefix: &str) -> bool {
    pattern.split_once('*').is_some_and(|(start, _)| start.len() > common.len() && prefix.starts_with(start))
}

fn check_gemini(settings: &ClientSettings, server: &str) -> anyhow::Result<()> {
    let prefixes = [format!("mcp_{server}_"), format!("{server}__")];
    let names_a_tool = |rules: &Value| {
        strings_in(rules).iter().any(|rule| prefixes.iter().any(|prefix| rule.contains(prefix.as_str())))
    };
    if names_a_tool(&settings.values["tools"]["exclude"]) || names_a_tool(&settings.values["hooks"]) {
        return Err(would_not_follow(&settings.path));
    }
    let policies = std::fs::read_dir(settings.path.with_file_name("policies")).into_iter().flatten().flatten();
    let files: Vec<PathBuf> = policies.map(|policy| policy.path()).collect();
    for file in files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "toml")) {
        for rule in read_rules(file)?["rule"].as_array().into_iter().flatten() {
            if rule["decision"] != "allow" && (rule["mcpName"] == server || names_a_tool(&rule["toolName"])) {
                return Err(would_not_follow(file));
            }
        }
    }
    Ok(())
}

fn apply_opencode(values: &Value, server: &str, restrictions: &mut Restrictions) -> anyhow::Result<()> {
    let prefix = format!("{}_", as_tool_prefix(server));
    let is_allowance = |decision: &Value| *decision == true || decision == "allow";
    let is_denial = |decision: &Value| *decision == false || decision == "deny";
    for (agent, values) in values["agent"].as_object().into_iter().flatten() {
        ensure!(
            opencode_rules(values, &prefix).is_empty(),
            "the agent {agent} has rules for its tools, which would not follow them"
        );
    }
    for (pattern, decision) in opencode_rules(values, &prefix) {
        match pattern.strip_prefix(&prefix) {
            Some(tools) if is_denial(decision) => restrictions.excluded_tools.push(tools.into()),
            // An allowance is there to make an exception to some other rule, which would then apply.
            _ if is_allowance(decision) => bail!("the rule {pattern:?} allows its tools, and would not follow them"),
            _ => bail!("the rule {pattern:?} restricts its tools, and would not follow them"),
        }
    }
    Ok(())
}

/// The patterns in `tools` and `permission` that are about tools with this prefix, each with its decision.
fn opencode_rules<'a>(values: &'a Value, prefix: &str) -> Vec<(&'a String, &'a Value)> {
    let rules = ["tools", "permission"].into_iter().filter_map(|key| values[key].as_object()).flatten();
    rules.filter(|(pattern, _)| pattern.starts_with(prefix) || covers_prefix(pattern, "", prefix)).collect()
}

/// A server's name as it is spelled within the names of its tools.
fn as_tool_prefix(server: &str) -> String {
    server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn would_not_follow(file: &Path) -> anyhow::Error {
    anyhow::anyhow!("{file:?} has a rule for its tools, which would not follow them")
}

/// A file that is missing has no rules.
fn read_rules(path: &Path) -> anyhow::Result<Value> {
    if !path.is_file() {
        return Ok(Value::Null);
    }
    let file =
        SettingsFile::read(path).ok().with_context(|| format!("{path:?} may restrict it, and cannot be read"))?;
    Ok(file.document.get(&[]).unwrap_or_default())
}

/// Every string in a value, at any depth.
fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(members) => members.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}
