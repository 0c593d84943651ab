//! Tests of adding, updating and removing plugins.

use super::fixtures::{Home, NoProgress, Site, component};
use crate::admin::add::{AddRequest, PendingAdd};
use crate::admin::candidate::ToolsWithGrants;
use crate::admin::remove::{Removal, remove_plugin};
use crate::admin::update::{PendingUpdate, Updated};
use crate::config::{Lock, parse_grant};
use crate::source::{Digest, Source};
use toolbay_sandbox::{Grant, Needs};

fn request(source: Source) -> AddRequest {
    let name = "p".to_owned();
    AddRequest {
        args: None,
        name,
        source,
        tenant: None,
        grants: Vec::new(),
        sharing: crate::config::Sharing::Private,
        signed_by: None,
        dynamic: false,
        replace: false,
    }
}

fn local_file(home: &Home, needs: Needs) -> Source {
    home.write("p.wasm", &component("count", needs));
    Source::Path("~/p.wasm".into())
}

async fn add(home: &Home, source: &Source) {
    let pending = PendingAdd::prepare(&home.config_source, request(source.clone()), &NoProgress).await.unwrap();
    let offer = pending.review.offer.clone();
    pending.install(offer).await.unwrap();
}

async fn prepare_update(home: &Home) -> PendingUpdate {
    let config = home.config_source.load().unwrap();
    PendingUpdate::prepare(&home.config_source, "p", &config.pinned["p"], &NoProgress).await.unwrap()
}

fn pinned_digests(home: &Home) -> Vec<Digest> {
    let lock = Lock::read(&home.config_source.lock_file()).unwrap();
    lock.plugins.iter().map(|pin| pin.digest.clone()).collect()
}

fn is_in_store(home: &Home, digest: &Digest) -> bool {
    home.config_source.user_folders.store().has(digest)
}

#[tokio::test]
async fn adding_grants_only_what_was_chosen_and_reports_the_rest() {
    let home = Home::with_config("");
    let needs = Needs { network: vec!["a.example".into()], storage: Some("1MiB".into()), ..Needs::default() };
    let request = request(local_file(&home, needs.clone()));
    let mut pending = PendingAdd::prepare(&home.config_source, request, &NoProgress).await.unwrap();
    assert_eq!(Vec::from_iter(pending.review.offer.tools.keys()), ["count"]);
    assert_eq!(pending.missing_needs().unwrap(), needs);
    assert!(pending.check_grant(&Grant::Read("~/data".into())).is_err());

    pending.add_grants(vec![parse_grant::network("a.example").unwrap()]);
    let listing = pending.list_with_grants(&NoProgress).await.unwrap();
    assert_eq!(listing.tools, ToolsWithGrants::AsReviewed);
    assert_eq!(listing.left_out.len(), 1);
    assert!(listing.left_out[0].starts_with("the function \"open\" is left out"), "{listing:?}");
    assert_eq!(home.config_text(), "");

    let offer = pending.review.offer.clone();
    let added = pending.install(offer).await.unwrap();
    assert_eq!(home.config_text(), "[plugins.p]\nsource = \"~/p.wasm\"\nnetwork = [\"a.example\"]\n");
    assert_eq!(added.pinned_to, None);
    assert_eq!(
        added.unmet,
        ["p asks for storage 1MiB, and has no such grant\nTo allow it, run: toolbay grant p --storage 1MiB"]
    );
}

#[tokio::test]
async fn a_different_plugin_takes_over_a_name_only_when_asked_to() {
    let home = Home::with_config("[plugins.p]\nnetwork = [\"*\"]\n");
    let source = local_file(&home, Needs::default());
    let refusal = PendingAdd::prepare(&home.config_source, request(source.clone()), &NoProgress).await.err().unwrap();
    assert!(refusal.to_string().starts_with("the config has a plugin named p;"), "{refusal}");

    let replacing = AddRequest { replace: true, ..request(source) };
    let pending = PendingAdd::prepare(&home.config_source, replacing, &NoProgress).await.unwrap();
    assert!(pending.review.takes_over_name);
}

#[tokio::test]
async fn a_download_that_is_not_accepted_leaves_nothing() {
    let home = Home::with_config("");
    let bytes = component("count", Needs::default());
    let digest = Digest::of(&bytes);
    let site = Site::serving(bytes).await;
    let pending = PendingAdd::prepare(&home.config_source, request(site.source), &NoProgress).await.unwrap();
    assert!(is_in_store(&home, &digest));

    drop(pending);
    assert!(!is_in_store(&home, &digest));
    assert_eq!(pinned_digests(&home), []);
    assert_eq!(home.config_text(), "");
}

#[tokio::test]
async fn an_update_moves_the_pin_only_once_it_is_installed() {
    let home = Home::with_config("");
    let old_bytes = component("count", Needs::default());
    let new_bytes = component("total", Needs::default());
    let old_digest = Digest::of(&old_bytes);
    let new_digest = Digest::of(&new_bytes);
    let site = Site::serving(old_bytes).await;
    add(&home, &site.source).await;

    let unchanged = prepare_update(&home).await;
    assert!(!unchanged.review.has_new_code());
    let offer = unchanged.review.offer.clone();
    assert_eq!(unchanged.install(offer).unwrap(), Updated::AlreadyUpToDate);

    *site.body.lock() = new_bytes;
    let pending = prepare_update(&home).await;
    assert!(pending.review.has_new_code());
    assert_eq!(Vec::from_iter(pending.review.offer.tools.keys()), ["total"]);
    assert_eq!(pending.list_with_grants(None, &NoProgress).await.unwrap().left_out.len(), 1);
    assert_eq!(pinned_digests(&home), std::slice::from_ref(&old_digest));

    let offer = pending.review.offer.clone();
    assert_eq!(pending.install(offer).unwrap(), Updated::PinnedTo(new_digest.clone()));
    assert!(is_in_store(&home, &new_digest));
    assert!(is_in_store(&home, &old_digest));
    assert_eq!(pinned_digests(&home), [new_digest]);
}

#[tokio::test]
async fn removing_a_remote_plugin_takes_its_table_its_pin_and_its_file() {
    let home = Home::with_config("");
    let bytes = component("count", Needs::default());
    let digest = Digest::of(&bytes);
    let site = Site::serving(bytes).await;
    add(&home, &site.source).await;

    assert_eq!(remove_plugin(&home.config_source, "p").unwrap(), Removal::Removed { file_moved_to: None });
    assert_eq!(home.config_text(), "");
    assert_eq!(pinned_digests(&home), []);
    assert!(!is_in_store(&home, &digest));
    assert_eq!(remove_plugin(&home.config_source, "p").unwrap(), Removal::NoSuchPlugin);
}

#[test]
fn a_file_in_the_plugin_folder_is_moved_aside_and_overwrites_nothing() {
    let home = Home::with_config("");
    home.write("data/plugins/p.wasm", b"new");
    home.write("data/plugins/p.wasm.removed", b"old");
    let aside = home.path("data/plugins/p.wasm.removed-2");

    let removal = remove_plugin(&home.config_source, "p").unwrap();
    assert_eq!(removal, Removal::Removed { file_moved_to: Some(aside.clone()) });
    assert_eq!(std::fs::read(aside).unwrap(), b"new");
    assert_eq!(std::fs::read(home.path("data/plugins/p.wasm.removed")).unwrap(), b"old");
}
