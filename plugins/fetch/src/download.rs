//! Gets a URL, following redirects and each site's robots.txt.

use flate2::bufread::GzDecoder;
use std::io::Read;
use texting_robots::Robot;
use toolbay_sdk::http::{self, Request, Response};
use toolbay_sdk::{Error, Result};
use url::Url;

const MAX_REDIRECTS: usize = 10;
const MAX_PAGE: u64 = 10 << 20;
/// The name that sites use in robots.txt for MCP's reference server.
const ROBOT: &str = "ModelContextProtocol";

/// robots.txt binds the model, and not a person who asks for a page.
#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    Model,
    Person,
}

fn request(url: &Url, asker: Asker) -> Request {
    let default =
        || format!("{ROBOT}/1.0 ({}; Toolbay)", if asker == Asker::Model { "Autonomous" } else { "User-Specified" });
    http::get(url.as_str())
        .header("user-agent", &std::env::var("USER_AGENT").unwrap_or_else(|_| default()))
        .limit(MAX_PAGE)
}

pub fn get(given: &str, asker: Asker) -> Result<Response> {
    let web = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = web.ok_or_else(|| {
        Error::invalid_arguments(format!("{given:?} is not a URL that begins with https:// or http://"))
    })?;
    let obeys =
        asker == Asker::Model && !std::env::var("IGNORE_ROBOTS_TXT").is_ok_and(|value| value == "true" || value == "1");
    let mut rules: Option<(Url, Option<Robot>)> = None;
    for _ in 0..=MAX_REDIRECTS {
        let robots = url.join("/robots.txt")?;
        if obeys && rules.as_ref().is_none_or(|(known, _)| *known != robots) {
            rules = Some((robots.clone(), read_rules(&robots)?));
        }
        if rules.as_ref().and_then(|(_, rules)| rules.as_ref()).is_some_and(|rules| !rules.allowed(url.as_str())) {
            return Err(refusal(format!("{robots} does not allow a model to fetch {url}")));
        }
        let response = request(&url, asker).no_redirects().send()?;
        match response.redirect() {
            Some(next) => url = next,
            None if response.status >= 400 => {
                return Err(Error::new(format!("Failed to fetch {url} - status code {}", response.status)));
            }
            None => return uncompressed(response),
        }
    }
    Err(Error::new(format!("Failed to fetch {given} - more than {MAX_REDIRECTS} redirects")))
}

/// `None` where the site has no rules.
fn read_rules(robots: &Url) -> Result<Option<Robot>> {
    let response = request(robots, Asker::Model).send()?;
    match response.status {
        401 | 403 | 500.. => {
            Err(refusal(format!("{robots} answered {}, so a model may not fetch from this site", response.status)))
        }
        400.. => Ok(None),
        _ => {
            // One rule that is too complex to compile must not void the others.
            let text = uncompressed(response)?.body;
            let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| Robot::new(ROBOT, line).is_ok());
            let rules = Robot::new(ROBOT, &text).or_else(|_| Robot::new(ROBOT, &lines.collect::<Vec<_>>().concat()));
            rules.map(Some).map_err(|error| refusal(format!("{robots} cannot be read: {error}")))
        }
    }
}

/// Some servers compress without being asked, and some name a charset in this header.
fn uncompressed(mut response: Response) -> Result<Response> {
    let failed = |why: &dyn std::fmt::Display| Error::new(format!("Failed to fetch {} - {why}", response.url));
    match response.header("content-encoding").unwrap_or_default().to_lowercase().as_str() {
        "gzip" | "x-gzip" if !response.body.is_empty() => {
            let mut body = Vec::new();
            let mut rest = &response.body[..];
            // There may be several members, and stray bytes after the last.
            while rest.len() == response.body.len() || (rest.starts_with(b"\x1f\x8b") && body.len() as u64 <= MAX_PAGE)
            {
                let room = MAX_PAGE + 1 - body.len() as u64;
                GzDecoder::new(&mut rest).take(room).read_to_end(&mut body).map_err(|error| failed(&error))?;
            }
            if body.len() as u64 > MAX_PAGE {
                return Err(failed(&"it is larger than 10 MiB"));
            }
            response.body = body;
        }
        coding @ ("br" | "deflate" | "zstd") => return Err(failed(&format!("it is compressed with {coding}"))),
        _ => {}
    }
    Ok(response)
}

fn refusal(why: String) -> Error {
    Error::new(format!("{why}. Tell the user, who can get the page with the fetch prompt."))
}
