//! Says how the user can grant this plugin more.

/// The host's own words, which name the right tenant and config, around these flags of `toolbay grant`.
pub fn how_to_grant(flags: &[&str]) -> String {
    let flags = shlex::try_join(flags.iter().copied()).unwrap_or_default();
    let advice = std::env::var("TOOLBAY_GRANT").unwrap_or_else(|_| "The user can grant: {}".into());
    advice.replacen("{}", &flags, 1)
}
