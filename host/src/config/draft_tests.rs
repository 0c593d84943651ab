//! Tests of edits to the config file, and of grants that come from flags.

use super::config_source::ConfigSource;
use super::draft::Draft;
use super::parse_grant;
use super::user_folders::UserFolders;
use super::values::KeyDigest;
use tempfile::TempDir;
use toolbay_sandbox::{DEFAULT_TENANT, Grant, SecretNeed};

struct ConfigFile {
    source: ConfigSource,
    _home: TempDir,
}

impl ConfigFile {
    fn new(text: &str) -> Self {
        let home = TempDir::new().unwrap();
        let user_folders = UserFolders::below(home.path());
        let file = user_folders.config_file();
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, text).unwrap();
        Self { source: ConfigSource::from_file(user_folders, file), _home: home }
    }

    fn draft(&self) -> Draft<'_> {
        Draft::open(&self.source).unwrap()
    }
}

/// The text that granting to the plugin `p` makes of `before`.
fn granted(before: &str, tenant: Option<&str>, grants: &[Grant]) -> String {
    let file = ConfigFile::new(before);
    let mut draft = file.draft();
    draft.grant("p", tenant, grants).unwrap();
    draft.text()
}

/// The text that revoking from the plugin `p` makes of `before`.
fn revoked(before: &str, tenant: Option<&str>, grants: &[Grant]) -> String {
    let file = ConfigFile::new(before);
    let mut draft = file.draft();
    draft.revoke("p", tenant, grants).unwrap();
    draft.text()
}

fn network(host: &str) -> Grant {
    parse_grant::network(host).unwrap()
}

fn secret(name: &str, host: Option<&str>) -> Grant {
    Grant::Secret(parse_grant::secret(name, host).unwrap())
}

fn one_of_each_kind() -> Vec<Grant> {
    let need = SecretNeed {
        hosts: vec!["a.example".into()],
        places: vec!["query:key".into()],
        reveal: true,
        ..SecretNeed::default()
    };
    vec![
        Grant::Read("~/notes".into()),
        Grant::Write("~/work".into()),
        network("https://A.example"),
        parse_grant::private_network("10.0.0.1").unwrap(),
        parse_grant::client("roots").unwrap(),
        parse_grant::storage("2048KiB").unwrap(),
        Grant::Env { name: "ORG".into(), value: "acme".into() },
        secret("TOKEN", Some("a.example")),
        secret("TOKEN", Some("b.example")),
        parse_grant::declared_secret("KEY", &need).unwrap(),
    ]
}

#[test]
fn each_kind_of_grant_is_written_as_it_was_spelled() {
    let expected = r#"[plugins.p]
read = ["~/notes"]
write = ["~/work"]
network = ["https://A.example"]
private-network = ["10.0.0.1"]
client = ["roots"]
storage = "2048KiB"
env.ORG = "acme"
secrets.TOKEN = { hosts = ["a.example", "b.example"] }
secrets.KEY = { hosts = ["a.example"], in = ["query:key"], reveal = true }
"#;
    assert_eq!(granted("", None, &one_of_each_kind()), expected);
}

#[test]
fn flags_give_the_settings_that_the_same_grants_give_in_a_file() {
    let file = ConfigFile::new(&granted("", None, &one_of_each_kind()));
    let from_file = file.source.load().unwrap();
    let flag_grants = [one_of_each_kind(), one_of_each_kind()].concat();
    let from_flags =
        ConfigSource { flag_grants, ..ConfigSource::empty(file.source.user_folders.clone()) }.load().unwrap();

    let settings = from_flags.settings(DEFAULT_TENANT, "p").unwrap();
    assert_eq!(settings.grants.storage.unwrap().quota, 2 << 20);
    assert_eq!(Some(settings), from_file.settings(DEFAULT_TENANT, "p"));
}

#[test]
fn another_spelling_of_a_grant_is_not_added_again() {
    let before = "[plugins.p]\nnetwork = ['a.example']\nread = [{ path = '~/notes/' }]\nstorage = '1GiB'\n";
    let grants = [network("https://A.example:443"), Grant::Read("~/notes".into()), Grant::Storage(None)];
    assert_eq!(granted(before, None, &grants), before);
}

#[test]
fn a_new_quota_keeps_the_scope_of_the_storage() {
    let before = "[plugins.p]\nstorage = { size = \"1MiB\", per = \"tenant\" } # shared\n";
    assert_eq!(granted(before, None, &[parse_grant::storage("2MiB").unwrap()]), before.replace("1MiB", "2MiB"));
}

#[test]
fn comments_stay_with_their_items() {
    let before = "[plugins.p]\nnetwork = [\n  \"a.example\", # first\n  \"b.example\" # second\n]\n";
    assert_eq!(
        granted(before, None, &[network("c.example")]),
        "[plugins.p]\nnetwork = [\n  \"a.example\", # first\n  \"b.example\", # second\n  \"c.example\",\n]\n"
    );
    assert_eq!(
        revoked(before, None, &[network("a.example")]),
        "[plugins.p]\nnetwork = [\n  \"b.example\", # second\n]\n"
    );
}

#[test]
fn the_comments_of_a_revoked_key_move_to_the_top_of_its_table() {
    let before = "[plugins.p]\nprefix = false\n# for the index\nstorage = \"1MiB\" # small\n";
    assert_eq!(
        revoked(before, None, &[Grant::Storage(None)]),
        "[plugins.p]\n# for the index\n# small\nprefix = false\n"
    );
}

#[test]
fn a_byte_order_mark_and_line_endings_stay() {
    let before = "\u{feff}# mine\r\n[plugins.p]\r\n";
    assert_eq!(granted(before, None, &[Grant::Storage(None)]), format!("{before}storage = \"64MiB\"\r\n"));
}

#[test]
fn a_secret_goes_with_its_last_host_unless_a_tenant_would_inherit_it_again() {
    let own = "[plugins.p]\nsecrets.T = { hosts = [\"a.example\"] }\n";
    let grants = [secret("T", Some("a.example"))];
    assert_eq!(revoked(own, None, &grants), "[plugins.p]\n");

    let with_tenant = format!("{own}[tenants.a.plugins.p]\n");
    assert_eq!(revoked(&with_tenant, Some("a"), &grants).trim_end(), format!("{with_tenant}secrets.T.hosts = []"));
}

#[test]
fn a_secret_cannot_be_granted_without_a_host() {
    let file = ConfigFile::new("");
    let error = file.draft().grant("p", None, &[secret("T", None)]).unwrap_err();
    assert_eq!(error.to_string(), "cannot grant secret T: say where it may be sent, as in --secret T@api.example.com");
}

#[test]
fn text_that_is_no_grant_says_what_was_wanted_and_why_not() {
    let error = parse_grant::client("camera").unwrap_err().cannot_grant();
    assert_eq!(error.to_string(), r#"cannot grant client camera: expected "sampling" or "roots""#);
    assert_eq!(parse_grant::secret("T", Some("a.example/path")).unwrap_err().wanted, "secret T for a.example/path");
}

#[test]
fn a_tenants_list_starts_as_a_copy_of_the_plugins_without_other_tenants_folders() {
    let before = "[plugins.p]\nnetwork = [\"a.example\"]\nread = [\"/srv/{tenant}\", \"/srv/first\"]\n";
    let after = granted(before, Some("b"), &[network("b.example"), Grant::Read("/srv/second".into())]);
    let table = "[tenants.b.plugins.p]\nnetwork = [\"a.example\", \"b.example\"]\n\
                 read = [\"/srv/{tenant}\", \"/srv/second\"]\n";
    assert_eq!(after, format!("{before}\n{table}"));
}

#[test]
fn a_tenant_that_comes_with_a_folder_to_write_gets_none_of_the_operators_to_read() {
    let before = "[plugins.p]\nread = [\"/mine\"]\n";
    let after = granted(before, Some("b"), &[Grant::Write("/srv/b".into())]);
    assert_eq!(after, format!("{before}\n[tenants.b.plugins.p]\nread = []\nwrite = [\"/srv/b\"]\n"));
}

#[test]
fn marking_a_folder_as_shared_keeps_its_comment_and_its_place() {
    let file = ConfigFile::new("[plugins.p]\nread = [\n  '/a', # first\n  { path = '/b', at = '/c' },\n  '/d',\n]\n");
    let mut draft = file.draft();
    draft.mark_shared("p", None, &[Grant::Read("/a".into()), Grant::Read("/b".into())]).unwrap();
    let list = "  { path = '/a', shared = true }, # first\n  { path = '/b', at = '/c', shared = true },\n  '/d',\n";
    assert_eq!(draft.text(), format!("[plugins.p]\nread = [\n{list}]\n"));
}

#[test]
fn a_tenant_that_follows_the_template_copies_only_the_plugin_that_it_changes() {
    let before = "[tenants.'*'.plugins]\np.storage = '1MiB'\nq = {}\n";
    let own = "[tenants.a]\ntemplate = true\n\n[tenants.a.plugins.p]\nstorage = '1MiB'\nnetwork = [\"a.example\"]\n";
    assert_eq!(granted(before, Some("a"), &[network("a.example")]), format!("{before}\n{own}"));
}

#[test]
fn a_plugin_of_the_templates_can_be_taken_from_one_tenant_and_given_back() {
    let before = "[tenants.'*'.plugins.p]\n[tenants.a]\ntemplate = true\n";
    let without = revoked(before, Some("a"), &[]);
    assert_eq!(without, format!("{before}without = [\"p\"]\n"));
    assert_eq!(granted(&without, Some("a"), &[]), format!("{before}without = []\n"));
}

#[test]
fn a_tenant_stays_when_its_last_plugin_goes() {
    assert_eq!(revoked("[tenants.a.plugins.p]\n", Some("a"), &[]), "[tenants.a]\n");
}

#[test]
fn a_new_tenant_keeps_what_the_template_gave_it() {
    let file = ConfigFile::new("[tenants.\"*\"]\nquota.calls = 3\nplugins.p = {}\n");
    let mut draft = file.draft();
    draft
        .set_keys("a", "ann", vec![super::Key { digest: KeyDigest::of("key"), created: None, expires: None }])
        .unwrap();
    draft.save().unwrap();

    let config = file.source.load().unwrap();
    let roster = config.roster("a").unwrap();
    assert!(!roster.is_template);
    assert_eq!(roster.quota.unwrap().calls, 3);
    assert_eq!(Vec::from_iter(roster.plugins.keys()), ["p"]);
}

#[test]
fn removing_a_plugin_leaves_its_comment_above_the_next_table() {
    let file = ConfigFile::new("# mine\n[plugins.p]\nprefix = false\n[plugins.q]\n");
    let mut draft = file.draft();
    assert!(draft.remove_plugin("p").unwrap());
    assert!(!draft.remove_plugin("absent").unwrap());
    assert_eq!(draft.text(), "# mine\n[plugins.q]\n");
}

#[test]
fn a_grant_that_makes_the_config_invalid_is_not_saved() {
    let file = ConfigFile::new("");
    let mut draft = file.draft();
    draft.grant("p", None, &[Grant::Read("~/config".into())]).unwrap();
    let error = draft.save().unwrap_err();
    assert!(format!("{error:#}").contains("Toolbay's config"), "{error:#}");
    assert_eq!(file.source.read().unwrap(), "");
}

#[test]
fn a_removal_is_saved_even_if_the_config_stays_invalid() {
    let file = ConfigFile::new("unknown = 1\n[plugins.p]\nstorage = \"1MiB\"\n");
    let mut draft = file.draft();
    draft.revoke("p", None, &[Grant::Storage(None)]).unwrap();
    assert_eq!(
        draft.save_removal().unwrap_err().to_string(),
        "the change is saved, but a running Toolbay ignores it until the config is valid"
    );
    assert_eq!(file.source.read().unwrap(), "unknown = 1\n[plugins.p]\n");
}
