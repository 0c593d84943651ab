use super::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn variables(template: &str, uri: &str) -> Value {
    json!(UriTemplate::parse(template).unwrap().variables(uri))
}

#[test]
fn each_kind_of_expression_gives_its_variables() {
    for (template, uri, expected) in [
        ("a://{id}/data", "a://x%20é/data", json!({"id": "x é"})),
        ("a://{id}/data", "a://x/y/data", Value::Null),
        ("a://{id}", "a://", Value::Null),
        ("a://{id}", "a://100%", json!({"id": "100%"})),
        ("a://{id}", "a://%FF", Value::Null),
        ("a://{id}", "a://a+b%2525", json!({"id": "a+b%25"})),
        ("a://{file-name}", "a://x", json!({"file-name": "x"})),
        ("a://{x,y}", "a://1%2C5,2", json!({"x": "1,5", "y": "2"})),
        ("a://{+path}.{kind}", "a://x/y.z.md", json!({"path": "x/y.z", "kind": "md"})),
        ("a://{+path}", "a://x/y?z#w", json!({"path": "x/y?z#w"})),
        ("a://{+path}{?q}{#part}", "a://x/y?q=1?2#w#v", json!({"path": "x/y", "q": "1?2", "part": "w#v"})),
        ("a://{path*}/raw", "a://x/raw/y/raw", json!({"path": "x/raw/y"})),
        ("a://b{/one,two}", "a://b/x", json!({"one": "x"})),
        ("a://b{/one}", "a://b/x/y", Value::Null),
        ("a://b{/folders*}{/file}", "a://b/x/y/z", json!({"folders": "x/y", "file": "z"})),
        ("a://{name}{.kind}", "a://v1.2.json", json!({"name": "v1.2", "kind": "json"})),
        ("a://{name}{.kind}", "a://readme", json!({"name": "readme"})),
        ("a://{name}{.kind*}", "a://b.tar.gz", json!({"name": "b", "kind": "tar.gz"})),
        ("a://b{.kind}", "a://b.tar.gz", json!({"kind": "tar.gz"})),
        ("a://b{;x,y}/c", "a://b;y=2;x/c", json!({"x": "", "y": "2"})),
        ("a://b{?q,page}", "a://b?other=1&q=x&q=a+b%2B", json!({"q": "a b+"})),
        ("a://b{?q}{&page}", "a://b?page=2&q=x", json!({"q": "x", "page": "2"})),
        ("a://b?q={q}{&page}", "a://b?q=x&page=2", json!({"q": "x", "page": "2"})),
        ("a://b{?tag*}", "a://b?tag=x&tag=y,z", json!({"tag": r#"["x","y,z"]"#})),
        ("a://{word:1}/{word}", "a://c/cat", json!({"word": "cat"})),
        ("a://{word:1}/{word}", "a://d/cat", Value::Null),
        ("a://{word:2}", "a://cat", Value::Null),
        ("a://{word}/{word}", "a://c/cat", Value::Null),
        ("a://café menu/{id}", "a://caf%c3%A9%20menu/1", json!({"id": "1"})),
        ("a://café menu/{id}", "a://café menu/1", json!({"id": "1"})),
        ("a://(b.c)/{id}", "a://(bxc)/1", Value::Null),
    ] {
        assert_eq!(variables(template, uri), expected, "{template} and {uri}");
    }
}

#[test]
fn a_malformed_template_is_refused_with_its_reason() {
    for (template, reason) in [
        ("a://{id", "not closed"),
        ("a://{a{b}}", "not closed"),
        ("a://{id}}", "closes nothing"),
        ("a://{}", "no name"),
        ("a://{?a,}", "no name"),
        ("a://{=a}", "no meaning"),
        (&"/{a}".repeat(33), "more than 32"),
        (&"a".repeat(2049), "longer than 2048"),
    ] {
        let error = UriTemplate::parse(template).err().expect(template);
        assert!(error.contains(reason), "{template}: {error}");
    }
}

/// A matcher that backtracks would not finish this.
#[test]
fn the_largest_template_is_matched_against_a_long_uri() {
    let template = format!("{}{}!", " ".repeat(1800), (0..32).map(|n| format!("{{+v{n}}}")).collect::<String>());
    let uri = " ".repeat(1800) + &"a".repeat(500);
    assert_eq!(variables(&template, &uri), Value::Null);
    assert_eq!(variables(&template, &(uri + "!"))["v31"], "a");
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(6570), failure_persistence: None, ..Config::default() })]

    #[test]
    fn expanded_values_come_back(values in prop::array::uniform7("\\PC{1,6}")) {
        let [a, b, c, d, e, f, g] = values.each_ref().map(|value| utf8_percent_encode(value, NON_ALPHANUMERIC));
        let uri = format!("x://{a}/{b}/{c}.{d}?e={e}&f={f}#{g}");
        let names = ["a", "b", "c", "d", "e", "f", "g"].map(String::from);
        let expected: Variables = names.into_iter().zip(values.clone()).collect();
        prop_assert_eq!(variables("x://{a}/{+b}{/c}{.d}{?e}{&f}{#g}", &uri), json!(expected));
    }

    #[test]
    fn any_template_that_is_accepted_can_be_matched(template in r"([a%é (\\]|\{[+#./;?&]?[ab](\*|:2|,c)?\}){0,6}", uri in "[a%é/.;?&#=,2]{0,12}") {
        let found = UriTemplate::parse(&template).unwrap().variables(&uri).unwrap_or_default();
        prop_assert!(found.keys().all(|name| template.contains(name)));
    }
}
