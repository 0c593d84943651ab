//! The flags that stand for the keys of a secret's `oauth` table.

use crate::config::values::Scope;
use crate::config::{ClientSecret, OAuthAddress};
use anyhow::Context;
use std::num::NonZeroU16;
use toml_edit::{Array, InlineTable};

#[derive(clap::Args)]
#[command(next_help_heading = "Options for signing in, which are saved in the config")]
pub struct OAuthFlags {
    /// The id of your OAuth application [default: one that Toolbay registers, where it can]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The name of the stored secret that holds the application's secret. Never its value
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    client_secret: Option<String>,
    /// Get tokens with the application's id and secret alone, so that nobody signs in
    #[arg(long)]
    client_credentials: bool,
    /// The address of a client ID metadata document that you host
    #[arg(long, value_name = "URL")]
    client_metadata_url: Option<OAuthAddress>,
    /// A scope to ask for. These replace the scopes in the config
    #[arg(long, value_name = "SCOPE")]
    scope: Vec<String>,
    /// The authorization server [default: the one that the service names]
    #[arg(long, value_name = "URL")]
    issuer: Option<OAuthAddress>,
    /// The page for signing in, for an issuer that publishes no metadata
    #[arg(long, value_name = "URL")]
    authorization_url: Option<OAuthAddress>,
    /// The token endpoint of such an issuer
    #[arg(long, value_name = "URL")]
    token_url: Option<OAuthAddress>,
    /// The device authorization endpoint of such an issuer
    #[arg(long, value_name = "URL")]
    device_url: Option<OAuthAddress>,
    /// What the token is for, as the `resource` parameter names it
    #[arg(long, value_name = "URI")]
    resource: Option<String>,
    /// A further parameter for the issuer, such as audience=API or access_type=offline
    #[arg(long, value_name = "KEY=VALUE")]
    param: Vec<String>,
    /// The port in the redirect URL http://127.0.0.1:PORT/callback [default: any free one]
    #[arg(long, value_name = "PORT")]
    redirect_port: Option<NonZeroU16>,
    /// Another redirect URL on this machine, as the application has it
    #[arg(long, value_name = "URL")]
    redirect_url: Option<OAuthAddress>,
}

impl OAuthFlags {
    /// The keys that were given.
    pub fn keys(&self) -> anyhow::Result<InlineTable> {
        // The parser of flags would repeat a value that was given here by mistake.
        if let Some(name) = &self.client_secret {
            name.parse::<ClientSecret>().map_err(anyhow::Error::msg)?;
        }
        let text_of = |address: &Option<OAuthAddress>| address.as_ref().map(|address| address.text.clone());
        let texts = [
            ("flow", self.client_credentials.then(|| "client-credentials".into())),
            ("client-id", self.client_id.clone()),
            ("client-secret", self.client_secret.clone()),
            ("client-metadata-url", text_of(&self.client_metadata_url)),
            ("issuer", text_of(&self.issuer)),
            ("authorization-url", text_of(&self.authorization_url)),
            ("token-url", text_of(&self.token_url)),
            ("device-url", text_of(&self.device_url)),
            ("resource", self.resource.clone()),
            ("redirect-url", text_of(&self.redirect_url)),
        ];
        let mut keys = InlineTable::from_iter(texts.into_iter().filter_map(|(key, text)| Some((key, text?))));
        if !self.scope.is_empty() {
            keys.insert("scopes", self.scopes()?.into());
        }
        if !self.param.is_empty() {
            let pairs: Option<InlineTable> = self.param.iter().map(|pair| pair.split_once('=')).collect();
            keys.insert("params", pairs.context("--param takes KEY=VALUE")?.into());
        }
        if let Some(port) = self.redirect_port {
            keys.insert("redirect-port", i64::from(port.get()).into());
        }
        Ok(keys)
    }

    /// Documentation often gives several scopes as one text.
    fn scopes(&self) -> anyhow::Result<Array> {
        let mut scopes = Array::new();
        for word in self.scope.iter().flat_map(|text| text.split_whitespace()) {
            let Scope(scope) = word.parse().map_err(anyhow::Error::msg).context("--scope")?;
            scopes.push(scope);
        }
        Ok(scopes)
    }
}
