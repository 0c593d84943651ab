//! Finds the login that Docker would use for a registry.
//!
//! The `docker_credential` crate decodes logins and runs credential programs. It differs from Docker in where it
//! looks first, and takes an empty value for a login, so it is shown only the part of the config that applies.

use anyhow::{Context, anyhow, bail};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential, get_credential_from_reader};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const LOGINS_VARIABLE: &str = "DOCKER_AUTH_CONFIG";

/// This blocks, since it may run a credential program.
pub(super) fn find(host: &str) -> anyhow::Result<Option<DockerCredential>> {
    let server = if matches!(host, "docker.io" | "index.docker.io") { "https://index.docker.io/v1/" } else { host };
    if let Some(login) = find_in_environment(server) {
        return Ok(Some(login));
    }
    let Some(file) = config_file() else { return Ok(None) };
    let config = read_config(&file)?;
    // A program's name that is empty sends Docker to the logins in the file.
    let program = config["credHelpers"].get(server).unwrap_or(&config["credsStore"]);
    match program.as_str() {
        Some(program) if !program.is_empty() => ask_program(program, server),
        _ => find_in_auths(config, server).with_context(|| format!("cannot read the login for {host} in {file:?}")),
    }
}

/// Like Docker, this goes on to the config file if the variable is not valid.
fn find_in_environment(server: &str) -> Option<DockerCredential> {
    let text = std::env::var(LOGINS_VARIABLE).ok()?;
    if text.trim().is_empty() {
        return None;
    }
    let config = serde_json::from_str(&text).map_err(anyhow::Error::from);
    match config.and_then(|config| find_in_auths(config, server)) {
        Ok(login) => login,
        Err(_) => {
            tracing::warn!("{LOGINS_VARIABLE} is ignored, since it is not JSON in the form that Docker reads");
            None
        }
    }
}

fn config_file() -> Option<PathBuf> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => std::env::home_dir()?.join(".docker"),
    };
    Some(folder.join("config.json"))
}

/// A file that is missing or empty has no logins.
fn read_config(file: &Path) -> anyhow::Result<Value> {
    let text = match std::fs::read_to_string(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(text).map_err(|_| anyhow!("{} is not JSON in the form that Docker writes", file.display()))
}

fn find_in_auths(mut config: Value, server: &str) -> anyhow::Result<Option<DockerCredential>> {
    let Some(auths) = config.get_mut("auths").and_then(Value::as_object_mut) else { return Ok(None) };
    auths.retain(|_, entry| !entry.is_null());
    for entry in auths.values_mut().filter_map(Value::as_object_mut) {
        entry.retain(|_, value| value != "");
    }
    match get_credential_from_reader(json!({"auths": auths}).to_string().as_bytes(), server) {
        Ok(login) => Ok(unless_empty(login)),
        Err(Failure::NoCredentialConfigured) => Ok(None),
        Err(_) => bail!("it is not in the form that Docker writes; log in again"),
    }
}

/// What a program prints may hold a password, so no message repeats it.
fn ask_program(name: &str, server: &str) -> anyhow::Result<Option<DockerCredential>> {
    let program = format!("docker-credential-{name}");
    match get_credential_from_reader(json!({"credsStore": name}).to_string().as_bytes(), server) {
        Ok(login) => Ok(unless_empty(login)),
        Err(Failure::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => Ok(None),
        Err(Failure::MalformedHelperResponse) => {
            tracing::warn!(program, "Docker's credential program printed no login, so none is used");
            Ok(None)
        }
        Err(Failure::HelperCommunicationError) => bail!(
            "cannot run {program:?}; install it, or take it out of `credsStore` or `credHelpers` in Docker's \
             config.json"
        ),
        Err(_) => bail!("Docker's credential program {program:?} failed; `docker login` may say why"),
    }
}

fn unless_empty(login: DockerCredential) -> Option<DockerCredential> {
    let is_empty = match &login {
        DockerCredential::IdentityToken(token) => token.is_empty(),
        DockerCredential::UsernamePassword(user, password) => user.is_empty() && password.is_empty(),
    };
    if is_empty { None } else { Some(login) }
}
