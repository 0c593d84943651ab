//! Tests of grants, keys and secrets.

use super::fixtures::Home;
use crate::admin::grants::{self, Grantee};
use crate::admin::keys::{self, EarlierKey, KeyRequest};
use crate::admin::needs;
use crate::admin::secrets::{self, StoredSecret};
use crate::config::values::KeyDigest;
use crate::config::{DEFAULT_TENANT, Sharing, parse_grant};
use jiff::Timestamp;
use std::time::Duration;
use toolbay_sandbox::{Grant, Needs, Remedy};

/// Revokes from the plugin `p`, and describes what remains as "TENANT: GRANT".
fn remaining_after_revoking(home: &Home, grant: Grant) -> Vec<String> {
    let revoked = grants::revoke(&home.config_source, "p", None, &[grant]).unwrap();
    revoked.grants[0].warnings.iter().map(|warning| format!("{}: {}", warning.tenant, warning.remaining)).collect()
}

#[test]
fn granting_to_an_unused_name_suggests_a_similar_one() {
    let home = Home::with_config("");
    home.write("data/plugins/echo.wasm", b"");
    let grant_to =
        |plugin| grants::grant(&home.config_source, plugin, None, &[Grant::Storage(None)], Sharing::Private).unwrap();
    assert_eq!(grant_to("echo"), Grantee::ExistingPlugin);
    assert_eq!(grant_to("ecko"), Grantee::UnusedName { similar_plugin: Some("echo".into()) });
    assert_eq!(home.config_text(), "[plugins.echo]\nstorage = \"64MiB\"\n\n[plugins.ecko]\nstorage = \"64MiB\"\n");
}

#[test]
fn revoking_a_host_warns_of_a_wildcard_and_of_a_tenants_copy() {
    let home = Home::with_config(
        "[plugins.p]\nnetwork = ['a.example', '*.example', 'b.test']\n[tenants.t.plugins.p]\nnetwork = ['a.example']\n",
    );
    assert_eq!(
        remaining_after_revoking(&home, parse_grant::network("a.example").unwrap()),
        ["default: network *.example", "t: network a.example"]
    );
}

#[test]
fn a_folder_that_can_be_written_can_still_be_read_but_not_the_other_way() {
    let config = "[plugins.p]\nread = ['~/work/notes']\nwrite = ['~/work']\n";
    let home = Home::with_config(config);
    let still_writable = format!("default: write {}", home.path("work").display());
    assert_eq!(remaining_after_revoking(&home, Grant::Read("~/work/notes".into())), [still_writable]);

    let home = Home::with_config(config);
    assert_eq!(remaining_after_revoking(&home, Grant::Write("~/work".into())), Vec::<String>::new());
}

#[test]
fn one_grant_that_is_not_there_stops_the_whole_revocation() {
    let config = "[plugins.p]\nstorage = '1MiB'\n";
    let home = Home::with_config(config);
    let both = [Grant::Storage(None), parse_grant::client("roots").unwrap()];
    let error = grants::revoke(&home.config_source, "p", None, &both).unwrap_err();
    assert!(error.to_string().starts_with("p has no grant of client roots in "), "{error}");
    assert_eq!(home.config_text(), config);
}

#[test]
fn only_a_folder_that_exists_can_be_granted() {
    let home = Home::with_config("");
    let user_folders = &home.config_source.user_folders;
    home.write("notes/a.txt", b"");
    let typed = home.path("notes").display().to_string();
    assert_eq!(grants::existing_folder_spelling(&typed, user_folders).unwrap(), "~/notes");
    assert_eq!(grants::folder_spelling("~/absent", user_folders).unwrap(), "~/absent");
    assert_eq!(
        grants::existing_folder_spelling("~/absent", user_folders).unwrap_err().to_string(),
        format!("{:?} is not a folder; if the name is right, create it first", home.path("absent"))
    );
}

#[test]
fn unmet_needs_leave_out_what_a_wider_grant_meets_and_include_grants_that_cannot_be_used() {
    let home = Home::with_config("[plugins.p]\nnetwork = ['*.example']\nsecrets.T = { hosts = ['c.test'] }\n");
    let config = home.config_source.load().unwrap();
    let settings = config.settings(DEFAULT_TENANT, "p").unwrap();
    let declared = Needs { network: vec!["a.example".into(), "b.test".into()], ..Needs::default() };

    let unmet = needs::unmet("p", &declared, settings, &Remedy::Flags);
    let first_lines: Vec<_> = unmet.iter().filter_map(|problem| problem.lines().next()).collect();
    assert_eq!(first_lines, ["p has the secret T for c.test, and may not connect there"]);
    assert_eq!(
        needs::narrowed("p", &declared, settings),
        ["p also asks for network b.test, so a call that needs it is refused"]
    );
}

async fn add_key(home: &Home, earlier_key: EarlierKey) -> anyhow::Result<KeyDigest> {
    let request = KeyRequest { tenant: "acme", subject: "ci", expires: None, earlier_key, keeps_data: false };
    let mut digest = None;
    let deliver = |key: &str| {
        digest = Some(KeyDigest::of(key));
        Ok(())
    };
    keys::add(&home.config_source, request, deliver).await?;
    Ok(digest.unwrap())
}

fn digests(home: &Home) -> Vec<KeyDigest> {
    keys::list(&home.config_source, None).unwrap().iter().map(|holder| holder.key.digest).collect()
}

#[tokio::test]
async fn the_config_keeps_only_the_digest_of_a_key_and_its_date() {
    let home = Home::with_config("");
    let digest = add_key(&home, EarlierKey::Unexpected).await.unwrap();
    let created = keys::list(&home.config_source, Some("acme")).unwrap()[0].key.created.unwrap();
    assert_eq!(
        home.config_text(),
        format!("[tenants.acme]\nkeys.ci = {{ digest = \"{digest}\", created = {created} }}\n")
    );
    assert_eq!(keys::list(&home.config_source, Some("other")).unwrap(), []);
}

#[tokio::test]
async fn a_key_is_replaced_only_when_asked() {
    let home = Home::with_config("");
    add_key(&home, EarlierKey::Unexpected).await.unwrap();
    let refusal = add_key(&home, EarlierKey::Unexpected).await.err().unwrap().to_string();
    assert!(refusal.starts_with("ci has a key in acme; to revoke that for a new one, add --replace"), "{refusal}");
    let second = add_key(&home, EarlierKey::Replace).await.unwrap();
    assert_eq!(digests(&home), [second]);

    keys::revoke(&home.config_source, "acme", "ci", None).await.unwrap();
    assert_eq!(home.config_text(), "[tenants.acme]\n");
}

#[tokio::test]
async fn an_overlap_never_lengthens_the_life_of_an_old_key() {
    let home = Home::with_config("");
    let in_hours = |hours: u64| Timestamp::now().checked_add(Duration::from_secs(hours * 3600)).unwrap();
    add_key(&home, EarlierKey::Unexpected).await.unwrap();
    add_key(&home, EarlierKey::OverlapUntil(in_hours(1))).await.unwrap();
    add_key(&home, EarlierKey::OverlapUntil(in_hours(3))).await.unwrap();
    let mut ends: Vec<_> = keys::list(&home.config_source, None).unwrap().iter().map(|each| each.key.expires).collect();
    ends.sort();
    let ends_within_two_hours: Vec<_> = ends.iter().map(|end| end.map(|end| end < in_hours(2))).collect();
    assert_eq!(ends_within_two_hours, [None, Some(true), Some(false)]);
}

#[tokio::test]
async fn a_secret_is_stored_for_one_tenant_until_it_is_removed() {
    let home = Home::with_config("");
    let secret = StoredSecret::new(&home.config_source, "acme", None, "TOKEN").unwrap();
    secret.set("value").await.unwrap();
    assert_eq!(secret.set(" \n").await.unwrap_err().to_string(), "the value is empty");
    assert!(secrets::is_stored(&home.config_source, "acme", "TOKEN").await);
    assert!(!secrets::is_stored(&home.config_source, "other", "TOKEN").await);

    secret.remove().await.unwrap();
    assert!(!secrets::is_stored(&home.config_source, "acme", "TOKEN").await);
}

#[test]
fn a_secrets_name_cannot_be_a_path() {
    let home = Home::with_config("");
    let error = StoredSecret::new(&home.config_source, "acme", None, "../other/TOKEN").err().unwrap();
    assert_eq!(error.to_string(), "expected a variable's name: letters, digits and underscores");
}
