//! Names of tables and columns in messages.

use result_budget::excerpt;

const MAX_LIST_BYTES: usize = 1500;

/// The names that exist, for an error about one that does not. The nearest come first, and a long list is cut.
pub fn choices(wanted: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let wanted = excerpt(wanted).to_lowercase();
    let mut ranked = Vec::new();
    for name in names {
        let name = excerpt(name.as_ref()).into_owned();
        let likeness = strsim::jaro_winkler(&wanted, &name.trim_matches('"').to_lowercase());
        ranked.push((likeness, name));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names: Vec<String> = ranked.into_iter().map(|(_, name)| name).collect();
    short_list(&names)
}

/// Such as `a, b and 12 more`.
pub fn short_list(names: &[String]) -> String {
    if names.is_empty() {
        return "none".into();
    }
    let mut bytes = 0;
    let mut shown = Vec::new();
    for name in names {
        bytes += name.len() + ", ".len();
        if bytes > MAX_LIST_BYTES && !shown.is_empty() {
            return format!("{} and {} more", shown.join(", "), names.len() - shown.len());
        }
        shown.push(name.as_str());
    }
    shown.join(", ")
}
