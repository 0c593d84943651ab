//! What a user with a key or a token is told of a sign-in. The usual words have the operator's commands and paths.

use super::refusals::Advice;
use super::stored_token::UsersToken;
use toolbay_sandbox::secrets::Token;
use toolbay_sandbox::tokens::TokenUser;

const CALL_AGAIN: &str = "The next call will ask the user to sign in.";
const NO_TOKEN: &str =
    "Toolbay cannot get the token now; try again later, or ask the operator, whose log has the cause";

pub(super) fn token_for(user: TokenUser, found: UsersToken) -> Token {
    let UsersToken { token, must_sign_in } = found;
    if user.subject.is_none() || token.value.is_ok() {
        return token;
    }
    let text = if must_sign_in { format!("the user is not signed in\n{CALL_AGAIN}") } else { NO_TOKEN.into() };
    Token { value: Err(text), ..token }
}

pub(super) fn advice_for(user: TokenUser, advice: Advice) -> String {
    if user.subject.is_none() {
        return advice.text;
    }
    match (&advice.reason_to_sign_in, advice.text.split_once('\n')) {
        (Some(reason), _) => format!("{reason}\n{CALL_AGAIN}"),
        // What follows the first line is the command that would mend it.
        (None, Some((problem, _))) => format!("{problem}\nOnly the operator can change that."),
        (None, None) => advice.text,
    }
}
