//! Lists what is attached to an artifact, such as its signatures.

use super::digest::Digest;
use super::manifest::{Descriptor, Document};
use super::registry::Registry;
use anyhow::{Context, ensure};
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderMap, LINK};

/// What registries answer when they do not have the referrers API.
const NOT_SUPPORTED: [StatusCode; 4] =
    [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_ACCEPTABLE];
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MAX_PAGES: usize = 100;
const MAX_LIST_BYTES: usize = 16 << 20;

pub(super) async fn list(registry: &mut Registry, subject: &Digest) -> anyhow::Result<Vec<Descriptor>> {
    if let Some(referrers) = list_by_api(registry, subject).await? {
        return Ok(referrers);
    }
    // Where there is no such API, signers keep the list under a tag.
    match registry.document(&format!("manifests/sha256-{}", subject.hex())).await? {
        Some(index) => Ok(Document::parse(&index)?.manifests),
        None => Ok(Vec::new()),
    }
}

/// `None` if the registry does not have the API.
async fn list_by_api(registry: &mut Registry, subject: &Digest) -> anyhow::Result<Option<Vec<Descriptor>>> {
    let mut response = registry.get(&format!("referrers/{subject}")).await?;
    // Some registries answer every path that they do not know with a web page.
    let is_other_page = response.status().is_success() && !is_index(response.headers());
    if NOT_SUPPORTED.contains(&response.status()) || is_other_page {
        return Ok(None);
    }

    let mut referrers = Vec::new();
    let mut page_count = 0;
    let mut byte_count = 0;
    loop {
        let next_page = next_link(response.headers()).map(|link| response.url().join(link));
        let page = registry.read_document(response).await?;
        referrers.extend(Document::parse(&page)?.manifests);
        let Some(next_page) = next_page else { return Ok(Some(referrers)) };

        page_count += 1;
        byte_count += page.len();
        ensure!(
            page_count < MAX_PAGES && byte_count < MAX_LIST_BYTES,
            "the registry's list of signatures is longer than the limit of {MAX_PAGES} pages or 16 MiB"
        );
        response =
            registry.get(next_page.context("the registry's link to its next page is not valid")?.as_str()).await?;
    }
}

fn is_index(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    content_type.starts_with(INDEX) || content_type.starts_with("application/json")
}

/// The target in a header such as `Link: </page/2>; rel="next"`.
fn next_link(headers: &HeaderMap) -> Option<&str> {
    for header in headers.get_all(LINK).iter().filter_map(|header| header.to_str().ok()) {
        for (target, parameters) in header.split('<').filter_map(|link| link.split_once('>')) {
            let mut words = parameters.split([';', ',', '=', '"', ' ']);
            if words.any(|word| word.eq_ignore_ascii_case("next")) {
                return Some(target);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_is_found_among_other_links() {
        for (header, expected) in [
            (r#"</a?n=1,2>; rel="next""#, Some("/a?n=1,2")),
            (r#"</next>; rel="prev", </b>;rel=next"#, Some("/b")),
            (r#"</next>; rel="prev""#, None),
        ] {
            let headers = HeaderMap::from_iter([(LINK, header.parse().unwrap())]);
            assert_eq!(next_link(&headers), expected);
        }
    }
}
