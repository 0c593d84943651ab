//! Splits a `postgres://` URL into libpq's parameters.
//!
//! It is no ordinary URL, since it may have several hosts or none, and the client library's parser refuses most
//! parameters about TLS. No error here repeats any part of the URL, which may hold a password.

use anyhow::{Context, ensure};
use percent_encoding::percent_decode_str;

/// Each name and value in the order of the URL. A later value of a name takes the place of an earlier one.
pub(super) fn parse(url: &str) -> anyhow::Result<Vec<(String, String)>> {
    let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
    let (login, rest) = split_login(rest.context("it must begin with postgres://")?);
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    ensure!(!servers.contains('@'), "it has more than one `@`; in a user's name or a password, write that as %40");

    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for server in servers.split(',') {
        let (host, port) = split_port(server)?;
        hosts.push(host);
        ports.push(port);
    }
    let hosts = hosts.join(",");
    let ports = ports.join(",");

    let mut encoded =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        encoded.push(pair.split_once('=').context("a parameter in it has no `=`; in a value, write `&` as %26")?);
    }
    let mut parameters = Vec::new();
    for (name, value) in encoded {
        parameters.push((decode(name)?, decode(value)?));
    }
    Ok(parameters)
}

/// A password may have a `/` or a `?` in it, and an `@` in the query belongs to a parameter.
fn split_login(text: &str) -> (&str, &str) {
    let Some((login, rest)) = text.split_once('@') else { return ("", text) };
    let is_in_query = match login.split_once('?') {
        Some((before, query)) => query.contains('=') && (before.contains('/') || !before.contains(':')),
        None => false,
    };
    if is_in_query { ("", text) } else { (login, rest) }
}

fn split_port(server: &str) -> anyhow::Result<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else {
        return Ok(server.split_once(':').unwrap_or((server, "")));
    };
    let (address, rest) = bracketed.split_once(']').context("an IPv6 address in it has no `]`")?;
    Ok((address, rest.strip_prefix(':').unwrap_or(rest)))
}

fn decode(text: &str) -> anyhow::Result<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok();
    Ok(decoded.context("a part of it is not UTF-8; in a password, write `%` as %25")?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(url: &str) -> String {
        let parameters = parse(url).unwrap().into_iter().filter(|(_, value)| !value.is_empty());
        parameters.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_form_of_url_gives_its_parameters() {
        for (url, expected) in [
            ("postgresql://", ""),
            ("postgres://a%40b:p%3A+@h:1/d%20b", "user=a@b password=p:+ host=h port=1 dbname=d b"),
            ("postgres://u:a/b?c@h", "user=u password=a/b?c host=h"),
            ("postgres://u:a?b=c@h", "user=u password=a?b=c host=h"),
            ("postgres://[::1]:1,h,%2Frun:2/d", "host=::1,h,/run port=1,,2 dbname=d"),
            ("postgres:///d?host=/cloudsql/a:b:c&user=a@b.iam", "dbname=d host=/cloudsql/a:b:c user=a@b.iam"),
            (
                "postgres://u:sslmode=verify-ca@h?options=-c%20a=b",
                "user=u password=sslmode=verify-ca host=h options=-c a=b",
            ),
        ] {
            assert_eq!(parsed(url), expected);
        }
    }
}
