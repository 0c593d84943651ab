//! Asks which of a plugin's needs to grant. Enter always means no.

use super::grant::{Purpose, folder_entry};
use super::prompt::{ask, confirm};
use super::review::visible;
use super::terminal::note;
use crate::config::UserFolders;
use crate::config::grant::Grant;
use toolbay_sandbox::Needs;

/// `is_allowed` says why the config would refuse a grant.
pub fn grants(
    plugin: &str,
    needs: &Needs,
    user_folders: &UserFolders,
    tenant: &str,
    is_allowed: impl Fn(&Grant) -> anyhow::Result<()>,
) -> anyhow::Result<Vec<Grant>> {
    let allowed = |grant: anyhow::Result<Grant>| {
        let checked = grant.and_then(|grant| is_allowed(&grant).map(|()| grant));
        checked.inspect_err(|error| note(&format!("error: {error:#}"))).ok()
    };
    let mut grants = Vec::new();
    for (list, verb, need) in [("read", "read", &needs.read), ("write", "read and change", &needs.write)] {
        let question = format!("A folder that {plugin} may {verb}, or Enter for no more:");
        while let Some(answer) = need.as_ref().map(|_| ask(&question)).transpose()?.filter(|answer| !answer.is_empty())
        {
            // A folder that is dragged into a terminal arrives quoted for a shell.
            let unquoted = shlex::split(&answer).filter(|words| cfg!(unix) && words.len() == 1);
            let answer = unquoted.map_or(answer, |words| words.concat());
            grants.extend(allowed(
                folder_entry(&answer, user_folders, Purpose::Grant).map(|path| Grant::Item(list, path)),
            ));
        }
    }
    for name in needs.env.keys() {
        let value = ask(&format!("A value for {}, which is no secret, or Enter for none:", visible(name)))?;
        grants
            .extend((!value.is_empty()).then(|| Grant::Env(name.clone(), value)).and_then(|grant| allowed(Ok(grant))));
    }

    let network = needs.network.iter().map(|host| {
        let whom = if host == "*" { "any public host" } else { host };
        (format!("connect to {whom}"), Grant::Item("network", host.clone()))
    });
    let storage = needs.storage.iter().map(|size| (format!("store up to {size}"), Grant::Storage(size.clone())));
    let client =
        needs.client.iter().map(|topic| (format!("ask your client for {topic}"), Grant::Item("client", topic.clone())));
    let secrets = needs.secrets.iter().map(|(name, need)| {
        let which = if user_folders.secret(tenant, name).exists() { "your stored secret" } else { "the secret" };
        let mut what = match (need.reveal, need.hosts.join(", ")) {
            (true, _) => format!("READ {which} {name}, and so pass it to anyone"),
            (false, hosts) => format!("have {which} {name} sent to {hosts}"),
        };
        if !need.places.is_empty() {
            what += &format!(", in {}", need.places.join(", "));
        }
        (what, Grant::Declared(name.clone(), need.clone()))
    });
    for (what, grant) in network.chain(storage).chain(client).chain(secrets) {
        if let Some(grant) = allowed(Ok(grant))
            && confirm(&format!("Let {plugin} {}?", visible(&what)))?
        {
            grants.push(grant);
        }
    }
    Ok(grants)
}

/// Asks for the value of each granted secret that has none yet.
pub fn secrets(grants: &[Grant], user_folders: &UserFolders, tenant: &str) -> anyhow::Result<()> {
    let secrets: std::collections::BTreeSet<_> = grants.iter().filter_map(Grant::secret).collect();
    for secret in secrets.into_iter().filter(|secret| !user_folders.secret(tenant, secret).exists()) {
        let value = rpassword::prompt_password(format!("Value of {secret}, or Enter to set it later: "))?;
        if !value.trim().is_empty() {
            super::secret::store(user_folders, tenant, secret, &value)?;
        }
    }
    Ok(())
}
