//! One repository of an OCI registry, reached with Docker's credentials.
//!
//! The `oci-client` crate reads manifests and tokens with no bound on their size, so it is not used.

use super::digest::Digest;
use super::docker_login;
use super::progress::{DownloadProgress, Unwatched};
use super::web;
use anyhow::{Context, anyhow, bail, ensure};
use bytes::Bytes;
use docker_credential::DockerCredential;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{Method, StatusCode};
use oci_spec::distribution::Reference;
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

pub(super) const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub(super) const MAX_DOCUMENT: u64 = 4 << 20;
const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
                         application/vnd.docker.distribution.manifest.v2+json, \
                         application/vnd.docker.distribution.manifest.list.v2+json";

pub(super) struct Registry {
    client: Client,
    /// Ends in `/v2/REPOSITORY/`.
    base: Url,
    host: String,
    scope: String,
    login: Option<Login>,
}

enum Login {
    Basic(String, String),
    Bearer(String),
}

impl Registry {
    pub fn new(reference: &Reference) -> anyhow::Result<Self> {
        Self::open(reference, false)
    }

    pub fn open(reference: &Reference, pushes: bool) -> anyhow::Result<Self> {
        let host = reference.resolve_registry();
        let repository = reference.repository();
        let host = if host == "index.docker.io" { "registry-1.docker.io" } else { host };
        let plain = Url::parse(&format!("http://{host}/v2/{repository}/"))?;
        let base = if web::is_local(&plain) { plain } else { format!("https://{host}/v2/{repository}/").parse()? };
        Ok(Self {
            client: web::client(&base, pushes)?,
            base,
            host: reference.registry().into(),
            scope: format!("repository:{repository}:{}", if pushes { "pull,push" } else { "pull" }),
            login: None,
        })
    }

    /// A manifest or an index. `None` if there is none at `path`.
    pub async fn document(&mut self, path: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let response = self.get(path).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        self.read_document(response).await.map(Some)
    }

    /// `path` starts at the repository, unless it is a whole URL of this registry. The answer may be an error.
    pub async fn get(&mut self, path: &str) -> anyhow::Result<Response> {
        let url = self.base.join(path)?;
        let origin = url.origin();
        ensure!(origin == self.base.origin(), "it links to {}, which is another server", origin.ascii_serialization());
        self.send(Method::GET, url, None).await
    }

    pub async fn read_document(&self, response: Response) -> anyhow::Result<Vec<u8>> {
        web::read(self.accept(response).await?, MAX_DOCUMENT, &Unwatched).await
    }

    pub async fn blob(
        &mut self,
        digest: &Digest,
        limit: u64,
        progress: &dyn DownloadProgress,
    ) -> anyhow::Result<Vec<u8>> {
        let response = self.get(&format!("blobs/{digest}")).await?;
        let bytes = web::read(self.accept(response).await?, limit, progress).await?;
        digest.check(&bytes).context("the registry sent something other than what was asked for")?;
        Ok(bytes)
    }

    pub async fn put_blob(&mut self, bytes: Bytes) -> anyhow::Result<()> {
        let begin = self.base.join("blobs/uploads/")?;
        let begun = self.send(Method::POST, begin.clone(), None).await?;
        let begun = self.accept(begun).await?;
        let location = begun.headers().get(LOCATION).context("the registry did not say where to upload")?;
        let mut url = begin.join(location.to_str()?)?;
        web::check_referral(&self.base, &url)?;
        url.query_pairs_mut().append_pair("digest", &Digest::of(&bytes).to_string());
        let response = self.send(Method::PUT, url, Some(("application/octet-stream", bytes))).await?;
        self.accept(response).await.map(drop)
    }

    pub async fn put_manifest(&mut self, tag: &str, manifest: Bytes) -> anyhow::Result<()> {
        let url = self.base.join(&format!("manifests/{tag}"))?;
        let response = self.send(Method::PUT, url, Some((MANIFEST, manifest))).await?;
        self.accept(response).await.map(drop)
    }

    /// Logs in if the registry asks. The login goes to the registry's own origin and no other.
    async fn send(&mut self, method: Method, url: Url, body: Option<(&str, Bytes)>) -> anyhow::Result<Response> {
        let is_own = |url: &Url, this: &Self| url.origin() == this.base.origin();
        let request = |this: &Self| {
            let request = this.client.request(method.clone(), url.clone()).header(ACCEPT, MANIFESTS);
            let request = match &body {
                Some((kind, bytes)) => request.header(CONTENT_TYPE, *kind).body(bytes.clone()),
                None if method == Method::POST => request.header(http::header::CONTENT_LENGTH, 0),
                None => request,
            };
            if !is_own(&url, this) {
                return request;
            }
            match &this.login {
                Some(Login::Basic(user, password)) => request.basic_auth(user, Some(password)),
                Some(Login::Bearer(token)) => request.bearer_auth(token),
                None => request,
            }
        };
        let response = go(request(self)).await?;
        let is_asked = response.status() == StatusCode::UNAUTHORIZED && is_own(response.url(), self);
        if !is_asked {
            return Ok(response);
        }
        let Some(challenge) = response.headers().get(WWW_AUTHENTICATE) else {
            return Ok(response);
        };
        self.login = self.log_in(challenge.to_str()?).await?;
        Ok(go(request(self)).await?)
    }

    async fn log_in(&self, challenges: &str) -> anyhow::Result<Option<Login>> {
        let host = self.host.clone();
        let credential = tokio::task::spawn_blocking(move || docker_login::find(&host)).await??;
        let challenges = http_auth::parse_challenges(challenges).map_err(|error| anyhow!("{error}"))?;
        let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(match credential {
                Some(DockerCredential::UsernamePassword(user, password)) => Some(Login::Basic(user, password)),
                _ => None,
            });
        };
        let parameter = |wanted: &str| {
            bearer
                .params
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
                .map(|(_, value)| value.to_unescaped())
        };
        let mut realm: Url = parameter("realm").context("the registry does not say where to log in")?.parse()?;
        web::check_referral(&self.base, &realm)?;
        let mut fields = vec![("scope", self.scope.clone())];
        fields.extend(parameter("service").map(|service| ("service", service)));
        let request = if let Some(DockerCredential::IdentityToken(token)) = credential {
            let grant = [("grant_type", "refresh_token"), ("client_id", "toolbay"), ("refresh_token", &token)];
            let mut form = url::form_urlencoded::Serializer::new(String::new());
            let form = form.extend_pairs(fields).extend_pairs(grant).finish();
            self.client.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            match credential {
                Some(DockerCredential::UsernamePassword(user, password)) => {
                    self.client.get(realm).basic_auth(user, Some(password))
                }
                _ => self.client.get(realm),
            }
        };
        let answer = self.read_document(go(request).await?).await?;
        let answer: Value = serde_json::from_slice(&answer).context("the registry's login gave no JSON")?;
        let token =
            ["token", "access_token"].iter().filter_map(|key| answer[key].as_str()).find(|token| !token.is_empty());
        Ok(Some(Login::Bearer(token.context("the registry's login gave no token")?.into())))
    }

    async fn accept(&self, response: Response) -> anyhow::Result<Response> {
        let status = response.status();
        let host = &self.host;
        if status.is_success() {
            return Ok(response);
        }
        ensure!(
            !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN),
            "the registry refused access ({status}); check the name, and that Docker's config.json has a login for \
             {host}, which `docker login {host}` or `oras login {host}` makes"
        );
        let body = web::read(response, MAX_DOCUMENT, &Unwatched).await.unwrap_or_default();
        let report: Value = serde_json::from_slice(&body).unwrap_or_default();
        let detail = report["errors"][0]["message"].as_str().map(toolbay_protocol::excerpt);
        bail!("the registry answered {status}{}", detail.map(|detail| format!(": {detail:?}")).unwrap_or_default())
    }
}

/// An error leaves out the URL, whose query may hold a token.
async fn go(request: RequestBuilder) -> reqwest::Result<Response> {
    request.send().await.map_err(reqwest::Error::without_url)
}
