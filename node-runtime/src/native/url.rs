//! Parses and changes URLs and their queries, for `layer/web/url.ts` and `layer/web/url-search-params.ts`.

use rquickjs::{Ctx, Function, Object};
use url::{Url, form_urlencoded, quirks};

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> rquickjs::Result<()> {
    exports.set("parse", Function::new(context.clone(), parse)?)?;
    exports.set("change", Function::new(context.clone(), change)?)?;
    exports.set("parseQuery", Function::new(context.clone(), parse_query)?)?;
    exports.set("formatQuery", Function::new(context.clone(), format_query)?)?;
    exports.set("domainToASCII", Function::new(context.clone(), |name: String| quirks::domain_to_ascii(&name))?)?;
    exports.set("domainToUnicode", Function::new(context.clone(), |name: String| quirks::domain_to_unicode(&name))?)
}

/// Gives the URL's parts, or nothing if it is not valid.
fn parse(input: String, base: Option<String>) -> Option<Vec<String>> {
    let parsed = match base {
        Some(base) => Url::parse(&base).ok()?.join(&input),
        None => Url::parse(&input),
    };
    Some(parts(&parsed.ok()?))
}

/// Gives the URL's parts after one is set. As the standard says, a value that does not fit changes nothing.
fn change(href: String, part: String, value: String) -> Option<Vec<String>> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(parts(&url))
}

/// The order is that of `UrlParts` in `layer/web/url-parser.ts`.
fn parts(url: &Url) -> Vec<String> {
    let origin = quirks::origin(url);
    let parts = [
        quirks::href(url),
        &origin,
        quirks::protocol(url),
        quirks::username(url),
        quirks::password(url),
        quirks::host(url),
        quirks::hostname(url),
        quirks::port(url),
        quirks::pathname(url),
        quirks::search(url),
        quirks::hash(url),
    ];
    parts.into_iter().map(String::from).collect()
}

/// Gives each name with its value.
fn parse_query(query: String) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.as_bytes()).map(|(name, value)| vec![name.into_owned(), value.into_owned()]).collect()
}

fn format_query(pairs: Vec<Vec<String>>) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for pair in &pairs {
        if let [name, value] = pair.as_slice() {
            query.append_pair(name, value);
        }
    }
    query.finish()
}
