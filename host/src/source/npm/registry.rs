//! Downloads tarballs, from this machine's registries or from a URL.

use super::integrity;
use super::npmrc::Npmrc;
use super::packages::Package;
use crate::source::progress::Unwatched;
use crate::source::web;
use anyhow::{Context, bail, ensure};
use reqwest::header::{ACCEPT, AUTHORIZATION};
use reqwest::{Certificate, Client, NoProxy, Proxy, StatusCode};
use serde_json::Value;
use std::path::Path;
use std::time::Duration;
use toolbay_sandbox::MAX_COMPONENT;
use url::Url;

/// Among hundreds of downloads one may well fail by chance. It is tried again after each of these waits.
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
/// Asks for the short form of a package's list of versions.
const VERSION_LIST: &str = "application/vnd.npm.install-v1+json, application/json";

pub(super) struct Downloader {
    npmrc: Npmrc,
    client: Client,
    /// For loopback, which no proxy can reach.
    direct_client: Client,
}

/// Why one attempt at a download failed.
enum Failure {
    MayPass(anyhow::Error),
    Final(anyhow::Error),
}

impl Downloader {
    pub fn new(home: &Path) -> anyhow::Result<Self> {
        let npmrc = Npmrc::load(home)?;
        let mut pem = npmrc.all("ca").collect::<Vec<_>>().join("\n").replace("\\n", "\n").into_bytes();
        let extra_file = std::env::var_os("NODE_EXTRA_CA_CERTS").map(Into::into);
        for file in npmrc.path("cafile").into_iter().chain(extra_file) {
            // npm goes on without a file that it cannot read.
            pem.push(b'\n');
            pem.extend(std::fs::read(file).unwrap_or_default());
        }
        let authorities = Certificate::from_pem_bundle(&pem).context("npm's `ca` or `cafile` is not valid")?;

        let mut builder = web::client_builder(false).tls_certs_merge(authorities.clone());
        if let Some(address) = npmrc.get("https-proxy").or(npmrc.get("proxy")) {
            let proxy = Proxy::all(address).map_err(|_| anyhow::anyhow!("npm's setting of a proxy is not a URL"))?;
            let exceptions = NoProxy::from_string(&npmrc.all("noproxy").collect::<Vec<_>>().join(","));
            builder = builder.proxy(proxy.no_proxy(npmrc.get("noproxy").and(exceptions).or_else(NoProxy::from_env)));
        }
        let direct_client = web::client_builder(false).tls_certs_merge(authorities).no_proxy().build()?;
        Ok(Self { npmrc, client: builder.build()?, direct_client })
    }

    /// Whoever has run the server with npx has its tarballs in npm's cache, where each is named by its hash.
    pub async fn of_npm_cache(&self, expected: &str) -> Option<Vec<u8>> {
        let hex = integrity::in_hex(expected)?;
        let name = format!("_cacache/content-v2/sha512/{}/{}/{}", hex.get(..2)?, hex.get(2..4)?, hex.get(4..)?);
        let file = self.npmrc.cache_folder().join(name);
        let expected = expected.to_owned();
        let read = move || std::fs::read(file).ok().filter(|bytes| integrity::check(bytes, &expected).is_ok());
        tokio::task::spawn_blocking(read).await.ok()?
    }

    pub async fn of_url(&self, url: &Url) -> anyhow::Result<Vec<u8>> {
        let found = self.get(url, self.npmrc.authorization_for(url), "*/*").await?;
        found.with_context(|| format!("there is nothing at {url}"))
    }

    /// Nearly every registry keeps a tarball at the usual path, which saves asking it where.
    pub async fn of_registry(&self, package: &Package) -> anyhow::Result<Vec<u8>> {
        let Package { name, version, .. } = package;
        let registry = self.npmrc.registry_of(name)?;
        let authorization = self.npmrc.authorization_for(&registry);
        let unscoped = name.rsplit('/').next().unwrap_or(name);
        let usual = registry.join(&format!("./{name}/-/{unscoped}-{version}.tgz"))?;
        let attempt = self.get(&usual, authorization.clone(), "*/*").await;
        match attempt {
            Ok(Some(tarball)) => return Ok(tarball),
            Err(error) if error.is::<reqwest::Error>() => return Err(error),
            // Registries differ in how they refuse a path that they do not have.
            Ok(None) | Err(_) => {}
        }

        let list_url = registry.join(&format!("./{}", name.replace('/', "%2f")))?;
        let list = self.get(&list_url, authorization.clone(), VERSION_LIST).await?;
        let list: Value = serde_json::from_slice(&list.unwrap_or_default()).unwrap_or_default();
        let host = registry.origin().ascii_serialization();
        let Some(Ok(url)) = list["versions"][version]["dist"]["tarball"].as_str().map(Url::parse) else {
            bail!("the registry {host} does not have it; check `registry` and its token in ~/.npmrc");
        };
        let mut own_authorization = self.npmrc.authorization_for(&url);
        if url.origin() == registry.origin() {
            own_authorization = own_authorization.or(authorization);
        } else {
            web::check_referral(&registry, &url)?;
        }
        self.get(&url, own_authorization, "*/*").await?.with_context(|| format!("{host} lists it, and has lost it"))
    }

    /// It gives `None` if nothing is there. A redirect to another host goes without `authorization`.
    async fn get(&self, url: &Url, authorization: Option<String>, accept: &str) -> anyhow::Result<Option<Vec<u8>>> {
        ensure!(self.npmrc.get("offline").is_none(), "it is not in npm's cache, and npm's setting `offline` is on");
        let mut waits = RETRY_WAITS.into_iter();
        loop {
            match (self.attempt(url, authorization.as_deref(), accept).await, waits.next()) {
                (Ok(found), _) => return Ok(found),
                (Err(Failure::MayPass(_)), Some(wait)) => tokio::time::sleep(wait).await,
                (Err(Failure::MayPass(error) | Failure::Final(error)), _) => {
                    return Err(error.context(format!("cannot download from {}", url.origin().ascii_serialization())));
                }
            }
        }
    }

    async fn attempt(&self, url: &Url, authorization: Option<&str>, accept: &str) -> Result<Option<Vec<u8>>, Failure> {
        let client = if web::is_local(url) { &self.direct_client } else { &self.client };
        let mut request = client.get(url.clone()).header(ACCEPT, accept);
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = request.send().await.map_err(|error| Failure::MayPass(error.without_url().into()))?;
        let status = response.status();
        let refusal = anyhow::anyhow!("it answered {status}");
        match status {
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(Failure::Final(anyhow::anyhow!("{refusal}; put a token for it in ~/.npmrc, as `npm login` does")))
            }
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => Err(Failure::MayPass(refusal)),
            _ if !status.is_success() => Err(Failure::Final(refusal)),
            _ => match web::read(response, MAX_COMPONENT, &Unwatched).await {
                Ok(body) => Ok(Some(body)),
                Err(error) if error.is::<reqwest::Error>() => Err(Failure::MayPass(error)),
                Err(error) => Err(Failure::Final(error)),
            },
        }
    }
}
