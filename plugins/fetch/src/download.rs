//! Gets a URL, following redirects and each site's robots.txt.

use crate::cookies::Cookies;
use crate::status;
use response_body::compression::{self, MAX_BODY_BYTES};
use result_budget::excerpt;
use std::collections::HashMap;
use texting_robots::Robot;
use toolbay_sdk::http::{self, Response};
use toolbay_sdk::{Error, Result};
use url::{Position, Url};

const MAX_REDIRECTS: usize = 10;
/// The name that sites use in robots.txt for MCP's reference server.
const ROBOT: &str = "ModelContextProtocol";

/// robots.txt binds the model, and not a person who asks for a page.
#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    Model,
    Person,
}

#[derive(Clone, Copy, PartialEq)]
enum Robots {
    Obey,
    Ignore,
}

/// The response at the end of the redirects, whatever its status, with its body unpacked.
pub fn get(given: &str, asker: Asker) -> Result<Response> {
    let web_url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = web_url.ok_or_else(|| {
        Error::invalid_arguments(format!("{:?} is not a URL that begins with https:// or http://", excerpt(given)))
    })?;
    let is_ignored = std::env::var("IGNORE_ROBOTS_TXT").is_ok_and(|value| value == "true" || value == "1");
    let robots = if asker == Asker::Person || is_ignored { Robots::Ignore } else { Robots::Obey };
    let purpose = if asker == Asker::Model { "Autonomous" } else { "User-Specified" };
    let user_agent = std::env::var("USER_AGENT").unwrap_or_else(|_| format!("{ROBOT}/1.0 ({purpose}; Toolbay)"));
    Visit { asked_for: url.clone(), user_agent, cookies: Cookies::default(), rules: HashMap::new() }
        .follow(&url, robots)
}

/// What the requests of one call share.
struct Visit {
    asked_for: Url,
    user_agent: String,
    cookies: Cookies,
    /// Each robots.txt that has been read, with `None` where the site has no rules.
    rules: HashMap<Url, Option<Robot>>,
}

impl Visit {
    fn follow(&mut self, first: &Url, robots: Robots) -> Result<Response> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            refuse_a_login(&url)?;
            if robots == Robots::Obey {
                self.check_rules(&url)?;
            }
            let response = self.send(&url)?;
            let Some(next) = response.redirect() else { return unpacked(response) };
            self.cookies.keep_those_of(&response);
            url = next;
        }
        Err(failure(first, &format!("more than {MAX_REDIRECTS} redirects")))
    }

    fn send(&self, url: &Url) -> Result<Response> {
        let mut request = http::get(url.as_str()).header("user-agent", &self.user_agent).header("accept", "*/*");
        if let Some(cookies) = self.cookies.header_for(url) {
            request = request.header("cookie", &cookies);
        }
        request.limit(MAX_BODY_BYTES).no_redirects().send().map_err(|error| self.explain(url, &error.to_string()))
    }

    /// The request that failed may be for a robots.txt or a redirect's target, so this names what was asked for.
    fn explain(&self, url: &Url, error: &str) -> Error {
        let origin = url.origin().ascii_serialization();
        let cause = error.strip_prefix(&format!("GET {origin}{}: ", url.path())).unwrap_or(error);
        let why = if cause == "not allowed" && url.origin() == self.asked_for.origin() {
            format!("connecting to {} is not allowed", excerpt(&origin))
        } else if cause == "not allowed" {
            format!("a redirect leads to {}, and connecting to that is not allowed", excerpt(&origin))
        } else if *url == self.asked_for {
            cause.to_owned()
        } else {
            format!("{cause}, at {}", excerpt(url.as_str()))
        };
        failure(&self.asked_for, &why)
    }

    fn check_rules(&mut self, url: &Url) -> Result {
        let file = url.join("/robots.txt")?;
        if !self.rules.contains_key(&file) {
            let rules = self.read_rules(&file)?;
            self.rules.insert(file.clone(), rules);
        }
        if self.rules[&file].as_ref().is_some_and(|rules| !rules.allowed(url.as_str())) {
            return Err(refusal(format!("{file} does not allow a model to fetch {}", excerpt(url.as_str()))));
        }
        Ok(())
    }

    fn read_rules(&mut self, file: &Url) -> Result<Option<Robot>> {
        let response = self.follow(file, Robots::Ignore)?;
        match response.status {
            401 | 403 | 500.. => {
                let status = status::describe(&response);
                Err(refusal(format!("{file} answered {status}, so a model may not fetch from this site")))
            }
            400.. => Ok(None),
            _ => {
                // One rule that is too complex to compile must not void the others.
                let text = response.body;
                let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| Robot::new(ROBOT, line).is_ok());
                let rules =
                    Robot::new(ROBOT, &text).or_else(|_| Robot::new(ROBOT, &lines.collect::<Vec<_>>().concat()));
                rules
                    .map(Some)
                    .map_err(|error| refusal(format!("{file} cannot be read: {}", excerpt(&error.to_string()))))
            }
        }
    }
}

/// The error leaves the login out, since it may be a secret.
fn refuse_a_login(url: &Url) -> Result {
    if url.username().is_empty() && url.password().is_none() {
        return Ok(());
    }
    let without_login = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..]);
    Err(Error::new(format!(
        "A URL cannot hold a login, and this tool cannot sign in. If the page is public, fetch {}. Otherwise ask the \
         user for its content.",
        excerpt(&without_login)
    )))
}

fn unpacked(mut response: Response) -> Result<Response> {
    match compression::unpack(&mut response) {
        Ok(()) => {}
        // An error's status matters more than its body.
        Err(_) if response.status >= 400 => response.body.clear(),
        Err(why) => return Err(failure(&response.url, &why)),
    }
    Ok(response)
}

fn failure(url: &Url, why: &str) -> Error {
    Error::new(format!("Failed to fetch {} - {why}", excerpt(url.as_str())))
}

fn refusal(why: String) -> Error {
    Error::new(format!("{why}. Tell the user, who can get the page with the fetch prompt."))
}
