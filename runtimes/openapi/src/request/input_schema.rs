//! The arguments that a caller must be told of.

use super::credentials::Credentials;
use super::server::Server;
use crate::api::{API_KEY, Api};
use crate::archive::Archive;
use crate::operation::Operation;
use serde_json::Value;

/// The operation's `documented` schema, without the parameters that a secret or a `--header` supplies.
///
/// Many documents describe their key as an ordinary parameter, which a model could only make up.
pub fn input_schema(archive: &Archive, operation: &Operation, mut documented: Value) -> Value {
    let api: Api = archive.get(API_KEY).unwrap_or_default();
    // A call reports what is wrong with the settings.
    let Ok(server) = Server::of(&api, operation.server.as_deref()) else { return documented };
    let Ok(credentials) = Credentials::for_listing(&api, operation, &server) else { return documented };
    for parameter in operation.parameters.iter().filter(|parameter| credentials.supplies(parameter)) {
        if let Some(Value::Object(properties)) = documented.get_mut("properties") {
            properties.shift_remove(&parameter.argument);
        }
        if let Some(Value::Array(required)) = documented.get_mut("required") {
            required.retain(|name| *name != parameter.argument);
        }
    }
    documented
}
