//! What can be told of a response without a host.

use toolbay_sdk::http::{Redirect, Response};

fn response(status: u16, location: &str, body: &str) -> Response {
    let url = "https://api.example/a?key=private".parse().unwrap();
    Response { url, status, headers: vec![("location".into(), location.into())], body: body.into() }
}

#[test]
fn a_failure_says_how_much_of_its_body_is_left_out() {
    let error = |body: &str| response(500, "", body).ok().unwrap_err().to_string();
    assert_eq!(error(""), "https://api.example/a answered 500");
    assert_eq!(error("no"), "https://api.example/a answered 500: no");
    let start = "€".repeat(666);
    assert_eq!(error(&"€".repeat(1000)), format!("https://api.example/a answered 500: {start} [and 1002 more bytes]"));
}

#[test]
fn a_redirect_keeps_only_the_headers_that_still_apply() {
    let kept = |status, location| {
        let redirect = Redirect::after("POST", &response(status, location, "")).unwrap();
        ["Authorization", "Content-Type", "Content-Length", "Accept"].map(|name| redirect.keeps_header(name))
    };
    assert_eq!(kept(307, "/b"), [true, true, true, true]);
    assert_eq!(kept(302, "/b"), [true, false, false, true]);
    assert_eq!(kept(307, "http://api.example/b"), [false, true, false, true]);
}
