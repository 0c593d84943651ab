//! Reads the operator's settings, and says what is missing from them.

use super::password::Password;
use postgres_session::Settings;
use toolbay_sdk::bindings::toolbay::plugin::grants;

const URL: &str = "DATABASE_URL";
const PASSWORD: &str = "PGPASSWORD";
const ALLOW_WRITES: &str = "POSTGRES_ALLOW_WRITES";

pub const HOW_TO_CONFIGURE: &str = "For PostgreSQL, the user can store its URL with `toolbay secret set DATABASE_URL`, \
    and then run `toolbay grant sql --secret DATABASE_URL --reveal --network tcp://HOST:PORT`.";

pub fn is_configured() -> bool {
    variable(URL).is_some()
}

pub fn allows_writes() -> bool {
    is_configured() && variable(ALLOW_WRITES).is_some_and(|value| value == "true")
}

pub fn read() -> Result<(Settings, Password), String> {
    let url = variable(URL).ok_or(HOW_TO_CONFIGURE)?;
    let secrets = grants::secrets();
    let mut revealed = Vec::new();
    for secret in &secrets {
        let value = variable(&secret.name).unwrap_or_default();
        if value != secret.placeholder {
            revealed.push(value);
        } else if url.contains(&secret.placeholder) || secret.name.starts_with("PG") {
            return Err(format!(
                "This plugin has only a placeholder for the secret {}, and needs its value to reach PostgreSQL.\n{}",
                secret.name,
                how_to_grant(&format!("--secret {} --reveal", secret.name))
            ));
        }
    }
    if variable(ALLOW_WRITES).is_some_and(|value| value != "true" && value != "false") {
        return Err(format!("This plugin's {ALLOW_WRITES} must be true or false."));
    }

    let settings = Settings::new(&url, variable).map_err(|error| error.to_string())?;
    if let Some(written) = settings.password_in_url.as_ref().or(settings.password.as_ref())
        && !revealed.iter().any(|secret| secret.contains(written))
    {
        let name = if settings.password_in_url.is_some() { URL } else { PASSWORD };
        return Err(format!(
            "The password is in the plain variable {name}, which anyone who reads the config can see, so it was not \
             used. To make it a secret, the user first runs `toolbay revoke {} --env {name}`, and stores the value \
             with `toolbay secret set {name}`.\n{}",
            std::env::args().next().unwrap_or("sql".into()),
            how_to_grant(&format!("--secret {name} --reveal"))
        ));
    }
    let password = Password::of(&settings, &revealed);
    Ok((settings, password))
}

pub fn how_to_give_password() -> String {
    format!(
        "If {URL} is a secret, the user can store it again with the password in it. Or else the user stores the \
         password with `toolbay secret set {PASSWORD}`.\n{}",
        how_to_grant(&format!("--secret {PASSWORD} --reveal"))
    )
}

pub fn how_to_write() -> String {
    if allows_writes() {
        return "To change something, use the tool execute.".into();
    }
    format!("Writing to PostgreSQL is not allowed.\n{}", how_to_grant(&format!("--env {ALLOW_WRITES}=true")))
}

/// The host's own words, which name the right plugin, tenant and config, around these flags of `toolbay grant`.
fn how_to_grant(flags: &str) -> String {
    variable("TOOLBAY_GRANT").unwrap_or("toolbay grant sql {}".into()).replacen("{}", flags, 1)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
