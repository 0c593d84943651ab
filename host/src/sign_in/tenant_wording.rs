//! What a user with a key or a token is told of a sign-in. The usual words have the operator's commands and paths.

use toolbay_sandbox::secrets::Token;
use toolbay_sandbox::tokens::{Advice, TokenUser};

const CALL_AGAIN: &str = "The next call will ask the user to sign in.";
const NO_TOKEN: &str =
    "Toolbay cannot get the token now; try again later, or ask the operator, whose log has the cause";

pub(super) fn token_for(user: TokenUser, token: Token) -> Token {
    if user.subject.is_none() || token.value.is_ok() {
        return token;
    }
    let is_missing = token.reason_to_sign_in.is_some();
    let text = if is_missing { format!("the user is not signed in\n{CALL_AGAIN}") } else { NO_TOKEN.into() };
    Token { value: Err(text), ..token }
}

pub(super) fn advice_for(user: TokenUser, advice: Advice) -> Advice {
    if user.subject.is_none() {
        return advice;
    }
    let text = match (&advice.reason_to_sign_in, advice.text.split_once('\n')) {
        (Some(reason), _) => format!("{reason}\n{CALL_AGAIN}"),
        // What follows the first line is the command that would mend it.
        (None, Some((problem, _))) => format!("{problem}\nOnly the operator can change that."),
        (None, None) => advice.text,
    };
    Advice { text, ..advice }
}
