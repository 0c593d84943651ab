//! Keeps a plugin from passing its own link off as one to the sign-in pages, where users type their keys.

use crate::config::Credential;
use crate::tenant::Access;
use toolbay_protocol::question::Question;
use url::Url;

/// It leaves a question that is no link as it is.
pub(super) fn warn_holder_of_key(question: &mut Question, access: &Access) {
    let Some(link) = question.link() else { return };
    if !matches!(access.credential(), Credential::Key(..)) {
        return;
    }
    // This is the host that a browser goes to, whatever the link has before an `@` or writes in look-alike letters.
    let link = Url::parse(link).ok();
    let host = link.as_ref().and_then(Url::host_str).unwrap_or("an unknown site");
    question.add_warning(&format!(
        "This link is the plugin's own, and leads to {host}. Never enter your Toolbay key there."
    ));
}
