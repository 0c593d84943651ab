//! Refuses a config in which two owners would have a folder or a secret in common that is not marked `shared`.
//!
//! Comparing every claim with every other would be too slow for thousands of tenants. Claims therefore go into a few
//! groups by their [`Shape`], and two groups are joined through a hash table.

use super::claims::{Claim, Owner, all_claims};
use super::config_source::ConfigSource;
use super::file::{Plugin, Tenant};
use super::values::{Keyed, Name, PluginName};
use anyhow::bail;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fmt;
use toolbay_sandbox::DEFAULT_TENANT;
use toolbay_sandbox::folders::{Part, Template};

/// The error for two owners that would have something in common.
#[derive(Debug)]
pub(super) struct Overlap(String);

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Overlap {}

/// What the claims of one group have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    is_tenants: bool,
    is_shared: bool,
    /// For each part of the path, whether it is a name and not a placeholder.
    is_name: Vec<bool>,
}

pub(super) fn check_overlaps(
    plugins: &Keyed<PluginName, Plugin>,
    tenants: &Keyed<Name, Tenant>,
    config_source: &ConfigSource,
) -> anyhow::Result<()> {
    let claims = all_claims(plugins, tenants, config_source);
    let mut groups = BTreeMap::<Shape, Vec<&Claim>>::new();
    for claim in &claims {
        groups.entry(Shape::of(claim)).or_default().push(claim);
    }
    let names = tenants.0.iter().map(|(Name(name), _)| name.as_str()).chain([DEFAULT_TENANT]);
    let taken_names = names.map(|name| Template::escape(name).into()).collect();

    for (index, (first_shape, first_group)) in groups.iter().enumerate() {
        for (second_shape, second_group) in groups.iter().skip(index) {
            if first_shape.may_overlap(second_shape) {
                continue;
            }
            let compared = first_shape.positions_named_in_both(second_shape);
            if let Some((first, second)) = find_overlap(first_group, second_group, &compared, &taken_names) {
                bail!(Overlap(explain(first, second)));
            }
        }
    }
    Ok(())
}

impl Shape {
    fn of(claim: &Claim) -> Self {
        Self {
            is_tenants: claim.owner != Owner::Operator,
            is_shared: claim.is_shared,
            is_name: claim.place.iter().map(|part| matches!(part, Part::Name(_))).collect(),
        }
    }

    /// Whether the marks allow an overlap. `later` sorts after `self`, so the operator's side is always `self`.
    fn may_overlap(&self, later: &Self) -> bool {
        if self.is_tenants {
            return self.is_shared && later.is_shared;
        }
        // The operator writes the tenant's mark too. It gives away that folder, and no other that lies within it.
        let is_given_away = later.is_shared && later.is_name.len() >= self.is_name.len();
        self.is_shared || is_given_away
    }

    /// One path is inside another if they agree as far as the shorter goes, and a placeholder agrees with anything.
    fn positions_named_in_both(&self, other: &Self) -> Vec<usize> {
        let length = self.is_name.len().min(other.is_name.len());
        (0..length).filter(|&position| self.is_name[position] && other.is_name[position]).collect()
    }
}

/// A claim from each group, which agree at the `compared` positions and belong to different owners.
fn find_overlap<'a>(
    first_group: &[&'a Claim<'a>],
    second_group: &[&'a Claim<'a>],
    compared: &[usize],
    taken_names: &HashSet<OsString>,
) -> Option<(&'a Claim<'a>, &'a Claim<'a>)> {
    let names_of = |claim: &'a Claim| Vec::from_iter(compared.iter().map(|&position| &claim.place[position]));
    let mut by_names = HashMap::<_, Vec<_>>::new();
    for &second in second_group {
        by_names.entry(names_of(second)).or_default().push(second);
    }
    for &first in first_group {
        for &second in by_names.get(&names_of(first)).into_iter().flatten() {
            if can_be_different_owners(first, second, taken_names) {
                return Some((first, second));
            }
        }
    }
    None
}

/// `taken_names` are the folder names of the tenants that the template does not stand for.
fn can_be_different_owners(first: &Claim, second: &Claim, taken_names: &HashSet<OsString>) -> bool {
    if first.owner != Owner::Template && first.owner.tenant() == second.owner.tenant() {
        return false;
    }
    // Only the template's paths still have `{tenant}` in them.
    let keeps_them_apart = |parts: (&Part, &Part)| match parts {
        (Part::Tenant, Part::Tenant) => true,
        (Part::Tenant, Part::Name(name)) | (Part::Name(name), Part::Tenant) => taken_names.contains(name),
        _ => false,
    };
    !first.place.iter().zip(&second.place).any(keeps_them_apart)
}

fn explain(first: &Claim, second: &Claim) -> String {
    let is_one_claim = std::ptr::eq(first, second);
    let owners = if is_one_claim { first.to_string() } else { format!("{first} and {second}") };
    let marked = if is_one_claim || first.owner == Owner::Operator { "it" } else { "both" };
    if first.is_folder || second.is_folder {
        format!(
            "{owners} would have a folder in common\n\
             Give each a folder of its own, as in --write '/srv/data/{{tenant}}'. If they are to share it, mark {marked} \
             `shared = true`, or grant {marked} with --shared"
        )
    } else {
        format!(
            "{owners} would have a secret in common\n\
             Give each a value of its own, with `toolbay secret set --tenant` in place of `env` or `file`, or with \
             {{tenant}} in the file's path. If they are to share it, mark {marked} `shared = true`"
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::config::{ConfigSource, UserFolders};

    fn error_of(text: &str) -> Option<String> {
        let home = tempfile::TempDir::new().unwrap();
        let user_folders = UserFolders::below(home.path());
        let file = user_folders.config_file();
        let outcome = ConfigSource::from_file(user_folders, file).interpret(text);
        outcome.err().map(|error| format!("{error:#}"))
    }

    /// Each grant is an owner and a folder to read. The owner "" is the operator, and a `!` marks a folder as shared.
    fn overlaps(grants: &[(&str, &str)]) -> bool {
        let mut text = "[tenants.idle]\n".to_owned();
        for (index, (owner, folder)) in grants.iter().enumerate() {
            let tenant = if owner.is_empty() { String::new() } else { format!("tenants.{owner:?}.") };
            let path = folder.trim_end_matches('!');
            let shared = folder.ends_with('!');
            text += &format!("[{tenant}plugins.p{index}]\nread = [{{ path = {path:?}, shared = {shared} }}]\n");
        }
        let error = error_of(&text);
        assert!(error.as_ref().is_none_or(|error| error.contains("in common")), "{error:?}");
        error.is_some()
    }

    #[test]
    fn paths_that_can_meet_overlap_in_either_order() {
        for (first, second) in [
            ("/x", "/x"),
            ("/x", "/x/inner/most"),
            ("/x/a/../b", "/x/b"),
            ("/x/{subject}", "/x/{subject}"),
            ("/x/{subject}", "/x/{tenant}"),
            ("/x/{subject}/notes", "/x/ann"),
            ("/x/{tenant}", "/x"),
            ("/x/{tenant}/{subject}", "/x/{subject}/{tenant}"),
        ] {
            assert!(overlaps(&[("a", first), ("b", second)]), "{first} {second}");
            assert!(overlaps(&[("a", second), ("b", first)]), "{second} {first}");
            assert!(overlaps(&[("*", first), ("b", second)]), "{first} {second}");
        }
        assert!(overlaps(&[("a", "/x/{tenant}"), ("b", "/x/a")]));
    }

    #[test]
    fn paths_that_cannot_meet_do_not_overlap() {
        for (first, second) in [
            ("/x/a", "/x/ab"),
            ("/x/{tenant}", "/x/{tenant}"),
            ("/x/{tenant}", "/x/b"),
            ("/x/{tenant}/{subject}", "/x/{tenant}"),
            ("/x/{subject}/{tenant}", "/x/{subject}/{tenant}"),
            ("/x/{subject}/in", "/x/{subject}/out"),
        ] {
            assert!(!overlaps(&[("a", first), ("b", second)]), "{first} {second}");
        }
        assert!(!overlaps(&[("a", "/x"), ("a", "/x/inner")]));
    }

    #[test]
    fn the_template_stands_for_every_name_that_has_no_table() {
        assert!(overlaps(&[("*", "/x")]));
        assert!(overlaps(&[("*", "/x/{subject}")]));
        assert!(overlaps(&[("*", "/x/{tenant}"), ("*", "/x/all/{tenant}")]));
        assert!(overlaps(&[("*", "/x/{tenant}"), ("a", "/x/manuals")]));
        assert!(overlaps(&[("*", "/x/{tenant}"), ("", "/x/mine")]));
        assert!(!overlaps(&[("*", "/x/{tenant}"), ("*", "/x/{tenant}/{subject}")]));
        assert!(!overlaps(&[("*", "/x/{tenant}"), ("A b", "/x/{tenant}"), ("", "/x/{tenant}")]));
    }

    #[test]
    fn between_tenants_both_must_be_marked() {
        assert!(!overlaps(&[("a", "/x!"), ("b", "/x/inner!"), ("*", "/x!")]));
        assert!(overlaps(&[("a", "/x!"), ("b", "/x")]));
        assert!(overlaps(&[("a", "/x!"), ("b", "/x/inner")]));
        assert!(overlaps(&[("a", "/x"), ("b", "/x/inner!")]));
    }

    #[test]
    fn a_tenants_mark_gives_away_no_other_folder_of_the_operators() {
        assert!(overlaps(&[("", "/x"), ("a", "/x/inner")]));
        assert!(overlaps(&[("", "/x/inner"), ("a", "/x!")]));
        assert!(!overlaps(&[("", "/x"), ("a", "/x!")]));
        assert!(!overlaps(&[("", "/x"), ("a", "/x/inner!")]));
        assert!(!overlaps(&[("", "/x!"), ("a", "/x/{tenant}")]));
        assert!(!overlaps(&[("", "/x"), ("default", "/x")]));
    }

    #[test]
    fn a_secret_overlaps_by_its_source_and_not_by_its_name() {
        let with_secrets = |first: &str, second: &str| {
            error_of(&format!("[tenants.a.plugins.p]\nsecrets.{first}\n[tenants.b.plugins.q]\nsecrets.{second}\n"))
        };
        let error = with_secrets("A = { env = 'T', reveal = true }", "B = { env = 'T', reveal = true }").unwrap();
        assert!(error.contains(r#""a" (A from the variable T for p) and the tenant "b" (B from"#), "{error}");
        assert_eq!(with_secrets("A = { env = 'T', reveal = true }", "A = { env = 'U', reveal = true }"), None);
        assert_eq!(with_secrets("A = { env = 'T', reveal = true }", "A = { env = 'T', hosts = [] }"), None);
    }

    /// Comparing these in pairs would take minutes.
    #[test]
    fn one_overlap_is_found_among_ten_thousand_tenants() {
        let mut text =
            "[plugins.p]\nread = ['/x/{tenant}', '/y/{subject}/{tenant}', { path = '/z', shared = true }]\n".to_owned();
        for number in 0..10_000 {
            text += &format!("[tenants.t{number}.plugins.p]\n");
        }
        text += "[tenants.'*'.plugins.p]\n";
        assert_eq!(error_of(&text), None);
        let error = error_of(&format!("{text}[tenants.late.plugins.q]\nread = ['/y/ann/t7777/notes']\n")).unwrap();
        assert!(error.contains(r#"the tenant "t7777""#) && error.contains(r#"the tenant "late""#), "{error}");
    }
}
