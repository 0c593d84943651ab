//! What one browser keeps between pages. The host keeps nothing for it, so any replica can serve its next request.

use crate::browser_sign_in::PagesAddress;
use crate::random::random_id;
use crate::store::data::Keyring;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use cookie::{Cookie, SameSite};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::time::Duration;

/// The cookie that tells one browser from another. The others open only beside it.
const BROWSER: &str = "browser";
/// Browsers drop a larger cookie in silence.
const MAX_COOKIE: usize = 4000;

pub struct Cookies {
    /// The address of the pages. Hosts that share a name, on other ports or paths, share a browser's cookies too.
    home: String,
    is_https: bool,
    keyring: Keyring,
    received: HashMap<String, String>,
    browser_id: String,
    changes: Vec<Cookie<'static>>,
}

impl Cookies {
    pub fn new(headers: &HeaderMap, address: &PagesAddress, keyring: Keyring) -> Self {
        let mut received = HashMap::new();
        for header in headers.get_all(COOKIE) {
            // Other programs under this name may have cookies that are not ASCII.
            for cookie in Cookie::split_parse(String::from_utf8_lossy(header.as_bytes())).flatten() {
                received.insert(cookie.name().to_owned(), cookie.value().to_owned());
            }
        }
        let mut cookies = Self {
            home: address.home().into(),
            is_https: address.is_https(),
            keyring,
            received,
            browser_id: random_id(),
            changes: Vec::new(),
        };
        match cookies.received.get(&cookies.name_of(BROWSER)) {
            Some(id) => cookies.browser_id = id.clone(),
            None => cookies.changes.push(cookies.cookie(BROWSER, cookies.browser_id.clone())),
        }
        cookies
    }

    /// What each form must send back. Another site can make a browser post a form, and cannot learn this.
    pub fn form_token(&self) -> String {
        hex::encode(Sha256::digest(format!("form\n{}", self.browser_id)))
    }

    /// It is `None` if there is no such cookie, or it has expired, or it is not one that this browser was given.
    pub fn get<T: DeserializeOwned>(&self, topic: &str) -> Option<T> {
        self.open(topic, self.received.get(&self.name_of(topic))?)
    }

    /// The text can be neither read nor changed, and opens only for this topic and this browser.
    pub fn seal(&self, topic: &str, value: &impl Serialize, life: Duration) -> anyhow::Result<String> {
        // A flow that has many scopes would not otherwise fit in a cookie.
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(&serde_json::to_vec(&((Timestamp::now() + life).as_second(), value))?)?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode(self.keyring.seal_file(&self.label_of(topic), &packer.finish()?)?))
    }

    pub fn open<T: DeserializeOwned>(&self, topic: &str, sealed: &str) -> Option<T> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let packed = self.keyring.open_file(&self.label_of(topic), &sealed).ok()??;
        let (expiry, value): (i64, T) =
            serde_json::from_reader(BufReader::new(DeflateDecoder::new(&packed[..]))).ok()?;
        if Timestamp::now().as_second() < expiry { Some(value) } else { None }
    }

    pub fn set(&mut self, topic: &str, value: &impl Serialize, life: Duration) -> anyhow::Result<()> {
        let sealed = self.seal(topic, value, life)?;
        anyhow::ensure!(sealed.len() <= MAX_COOKIE, "what the browser must keep is too large for a cookie");
        let mut cookie = self.cookie(topic, sealed);
        cookie.set_max_age(cookie::time::Duration::try_from(life)?);
        self.changes.push(cookie);
        Ok(())
    }

    pub fn remove(&mut self, topic: &str) {
        let mut cookie = self.cookie(topic, String::new());
        cookie.make_removal();
        self.changes.push(cookie);
    }

    pub fn add_changes_to(self, headers: &mut HeaderMap) {
        for cookie in self.changes {
            headers.append(SET_COOKIE, HeaderValue::try_from(cookie.to_string()).expect("it is ASCII"));
        }
    }

    /// `Lax` lets the cookie come along when a provider sends the browser back.
    fn cookie(&self, topic: &str, value: String) -> Cookie<'static> {
        let cookie = Cookie::build((self.name_of(topic), value));
        cookie.path("/").http_only(true).secure(self.is_https).same_site(SameSite::Lax).build()
    }

    /// `__Host-` keeps the other hosts of a domain from setting the cookie.
    fn name_of(&self, topic: &str) -> String {
        let prefix = if self.is_https { "__Host-" } else { "" };
        let digest = Sha256::digest(format!("{}\n{topic}", self.home));
        format!("{prefix}toolbay-{}", hex::encode(&digest[..8]))
    }

    fn label_of(&self, topic: &str) -> String {
        format!("cookie\n{}\n{topic}\n{}", self.home, self.browser_id)
    }
}
