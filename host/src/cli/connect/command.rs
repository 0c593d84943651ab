//! Writes Toolbay's entry into a client's settings.

use super::client::{self, Client, FOLDER_VARIABLES, Target};
use super::document::Document;
use crate::cli::options::{ForTenant, Global};
use crate::cli::terminal::{emit, note};
use crate::config::values::{Variable, WebAddress};
use anyhow::{Context, bail, ensure};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Connect {
    client: Client,
    /// Show the entry and where it goes, and write nothing
    #[arg(long)]
    print: bool,
    /// The address of a hosted Toolbay, in place of one that the client starts
    #[arg(long, conflicts_with_all = ["tenant", "config"])]
    url: Option<WebAddress>,
    /// The environment variable from which the client takes its bearer key [default: it signs in with OAuth]
    #[arg(long, value_name = "NAME", requires = "url")]
    key_env: Option<Variable>,
    /// The entry's name in the client
    #[arg(long, default_value = "toolbay")]
    name: String,
    /// Discard all that an entry of that name holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    tenant: ForTenant,
}

impl Connect {
    pub fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let client = self.client;
        let name = &self.name;
        let path = client.file(&global.config_file()?.user_folders.home);
        let entry = client.entry(self.target(global)?)?;
        let keys = [client.section(), name];
        if self.print {
            let mut document = Document::parse(&path, "")?;
            document.merge(&keys, &entry)?;
            note(&format!("For {}:", path.display()));
            emit(&document.text())?;
            return Ok(ExitCode::SUCCESS);
        }
        let edit = || {
            let old = if path.try_exists()? { std::fs::read_to_string(&path)? } else { String::new() };
            let mut document = Document::parse(&path, &old)?;
            if let Some(found) = document.get(&keys) {
                if self.replace {
                    // Another server's entry may hold its token, which must not be sent to this one.
                    for (key, _) in found.as_object().into_iter().flatten() {
                        document.remove(&keys, key);
                    }
                } else if let Some(why) = client::conflict(&found, &entry) {
                    bail!("its entry {name:?} {why}; add --replace, or choose a --name");
                }
            }
            document.merge(&keys, &entry)?;
            anyhow::Ok((document.text() != old).then(|| document.text()))
        };
        match edit().with_context(|| format!("{} is unchanged", path.display()))? {
            Some(text) => {
                std::fs::create_dir_all(path.parent().context("the file has no folder")?)?;
                toolbay_sandbox::private::replace(&path, text.as_bytes())?;
                note(&format!("Wrote the entry {name:?} to {}. Restart the client to use it.", path.display()));
            }
            None => note(&format!("{} already has the entry {name:?}.", path.display())),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn target(&self, global: &Global) -> anyhow::Result<Target> {
        if let Some(WebAddress(url)) = &self.url {
            ensure!(
                crate::source::is_secure(url),
                "over plain http, anyone on the way could read the client's key; use https"
            );
            let url = if url.path() == "/" { url.join("mcp")? } else { url.clone() };
            return Ok(Target::Hosted { url, key: self.key_env.as_ref().map(|name| name.0.clone()) });
        }
        let text = |path: std::path::PathBuf| path.into_os_string().into_string().ok().context("a path is not UTF-8");
        let mut args = vec!["serve".to_owned()];
        let config_source = global.config_file()?;
        let config = config_source.load()?;
        if global.config.is_some()
            && let Some(file) = config_source.file
        {
            args.extend(["--config".into(), text(file)?]);
        }
        if let Some(tenant) = self.tenant.given() {
            ensure!(config.roster(tenant).is_some(), "the config has no tenant named {tenant}");
            args.extend(["--tenant".into(), tenant.into()]);
        }
        let env = FOLDER_VARIABLES
            .into_iter()
            .filter_map(|name| Some((name.into(), std::env::var(name).ok()?.into())))
            .collect();
        Ok(Target::Local { command: text(std::env::current_exe()?)?, args, env })
    }
}
