use std::path::{Component, Path};
use toolbay::config::{ConfigSource, UserFolders};
use toolbay_sandbox::folders::Template;
use toolbay_sandbox::network::{Destination, Rule};

/// The text is tried as a host rule, an address, a tenant's name, a folder and a plugin's table.
pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(rule) = text.parse::<Rule>() {
        assert_eq!(rule.to_string().parse().as_ref(), Ok(&rule));
        assert!(rule.overlaps(&rule));
    }
    // The grant that a denial suggests allows that address, and no other host.
    if let Some(destination) = text.parse::<http::Uri>().ok().as_ref().and_then(Destination::of) {
        let suggested: Rule = destination.rule().to_string().parse().unwrap();
        assert!(suggested.matches(&destination) && suggested.is_exact());
    }

    let (tenant, subject) = text.split_once('\n').unwrap_or((text, "s"));
    if !tenant.is_empty() && !subject.is_empty() {
        let path = Template::new("/srv/{tenant}/{subject}".into()).unwrap().expand(tenant, Some(subject));
        let parts: Vec<_> = path.strip_prefix("/srv").unwrap().components().collect();
        assert!(matches!(parts[..], [Component::Normal(_), Component::Normal(_)]), "{path:?}");
        assert_eq!(
            Template::escape(tenant).to_lowercase() == Template::escape(subject).to_lowercase(),
            tenant == subject
        );
    }
    if let Ok(template) = Template::new(Path::new("/").join(text)) {
        assert!(template.expand("t", Some("s")).starts_with(template.fixed_part()));
    }

    let config_source = ConfigSource::empty(UserFolders::of_user().unwrap());
    if let Ok(config) = config_source.interpret(&format!("[plugins.p]\n{text}")) {
        assert!(config.named().contains("p"));
    }
}
