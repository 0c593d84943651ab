//! Whether a hosted Toolbay should ask a user to sign in before their call runs.

use super::account::Account;
use super::record::SignIn;

/// Where a user stands with one secret.
pub struct Standing {
    pub must_sign_in: bool,
    /// The id of the stored sign-in, if there is one that can be read.
    pub sign_in: Option<String>,
    pub(super) has_token: bool,
}

impl Standing {
    /// Whether the user has signed in since they had the sign-in with this id, or had none.
    pub fn is_newer_than(&self, old_sign_in: Option<&str>) -> bool {
        self.has_token && self.sign_in.as_deref() != old_sign_in
    }
}

/// Notes that a service has refused this token for good, so that the user's next call asks for a new sign-in.
pub(super) async fn ask_for_new_sign_in(account: &Account, token: &str) {
    set_should_be_replaced(account, true, |sign_in| sign_in.has_token(token)).await;
}

/// Takes that back for a user who will not sign in anew, since their token may still serve other requests.
pub async fn keep_old_sign_in(account: &Account) {
    set_should_be_replaced(account, false, |_| true).await;
}

/// A failure is only logged. It costs the user one question too many or too few.
async fn set_should_be_replaced(account: &Account, wanted: bool, applies_to: impl Fn(&SignIn) -> bool) {
    let change = async {
        if let Some(sign_in) = SignIn::read(account).await?
            && sign_in.should_be_replaced != wanted
            && applies_to(&sign_in)
        {
            SignIn::change(account, &sign_in.id, |stored| stored.should_be_replaced = wanted).await?;
        }
        anyhow::Ok(())
    };
    if let Err(error) = change.await {
        tracing::warn!(plugin = account.plugin, cause = format!("{error:#}"), "cannot change a sign-in");
    }
}
