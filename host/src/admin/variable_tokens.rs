//! Refuses a token that is given to an npm server as a plain variable, which is how the server's own README gives it.

use super::arguments::has_token;
use crate::source::Source;
use anyhow::bail;
use toolbay_sandbox::{Grant, quote};

/// The error holds no value. Other plugins declare their secrets, so nothing leads their users to this mistake.
pub fn check_variables(source: &Source, grants: &[Grant]) -> anyhow::Result<()> {
    if source.npm().is_none() {
        return Ok(());
    }
    for grant in grants {
        let Grant::Env { name, value } = grant else { continue };
        if has_token(&format!("{name}={value}")) {
            bail!(
                "the value of {name} seems to be a token, which would go in the config and be shown to the plugin. \
                 Store it with `toolbay secret set {}`, and replace that --env with: --secret {} --network HOST\n\
                 If a token is only part of the value, store it under another name, and write '${{NAME}}' in its \
                 place. If it is no token, write `env` in the config yourself",
                quote(name),
                quote(&format!("{name}@HOST"))
            );
        }
    }
    Ok(())
}
