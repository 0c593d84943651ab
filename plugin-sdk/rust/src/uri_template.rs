//! Takes a URI apart by a template with `{name}`, `{+name}` and a final `{?name,other}`.

use crate::Value;
use percent_encoding::percent_decode_str;
use serde_json::Map;

pub(crate) fn variables(template: &str, uri: &str) -> Option<Map<String, Value>> {
    let mut found = Map::new();
    let Some((template, names)) = template.strip_suffix('}').and_then(|rest| rest.rsplit_once("{?")) else {
        return capture(template, uri, &mut found).then_some(found);
    };
    let (uri, query) = uri.split_once('?').unwrap_or((uri, ""));
    let pairs =
        url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| names.split(',').any(|known| known == name));
    found.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    capture(template, uri, &mut found).then_some(found)
}

fn capture(template: &str, uri: &str, found: &mut Map<String, Value>) -> bool {
    let Some((literal, (name, template))) =
        template.split_once('{').and_then(|(literal, rest)| Some((literal, rest.split_once('}')?)))
    else {
        return template == uri;
    };
    let Some(uri) = uri.strip_prefix(literal) else { return false };
    let longest = if name.starts_with('+') { None } else { uri.find(['/', '?', '#']) };
    let mut ends = (1..=longest.unwrap_or(uri.len())).rev().filter(|end| uri.is_char_boundary(*end));
    let Some(end) = ends.find(|end| capture(template, &uri[*end..], found)) else { return false };
    found.insert(name.trim_start_matches('+').into(), percent_decode_str(&uri[..end]).decode_utf8_lossy().into());
    true
}

#[test]
fn templates_give_their_variables() {
    use crate::json;
    for (template, uri, expected) in [
        ("a://b", "a://b", json!({})),
        ("a://b", "a://bc", Value::Null),
        ("a://{id}/data", "a://x%20é/data", json!({"id": "x é"})),
        ("a://{id}/data", "a://x/y/data", Value::Null),
        ("a://{+path}.{kind}", "a://x/y.z.md", json!({"path": "x/y.z", "kind": "md"})),
        ("a://find{?q,page}", "a://find?q=a+b&other=1", json!({"q": "a b"})),
    ] {
        assert_eq!(json!(variables(template, uri)), expected, "{template} and {uri}");
    }
}
