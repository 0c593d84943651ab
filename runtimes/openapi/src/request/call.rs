//! One call of an operation, from its arguments to its result.

use super::arguments::Arguments;
use super::credentials::Credentials;
use super::headers::Headers;
use super::server::Server;
use super::{body, media_type, overrides, target};
use crate::api::{API_KEY, Api};
use crate::archive::Archive;
use crate::operation::{Operation, documentation_key};
use crate::served;
use toolbay_sdk::{Error, Output, Result};
use url::{Position, Url};
use web_api::Request;
use web_api::answer::Narrowing;

/// `arguments` is a JSON object, which need not have been checked.
///
/// It reads only the API's record and the operation's own, so its cost does not grow with the document.
pub fn call(archive: &Archive, operation: &Operation, arguments: &str) -> Result<Output> {
    let heading = &operation.heading;
    served::check_read_only(heading)?;
    let api: Api = archive.get(API_KEY).unwrap_or_default();
    let server = Server::of(&api, operation.server.as_deref())?;
    let credentials = Credentials::for_call(&api, operation, &server)?;

    let documentation = archive.get_bytes(&documentation_key(&heading.name)).expect("each operation is documented");
    let mut arguments =
        Arguments::read(arguments, operation, &documentation, &credentials).map_err(Error::invalid_arguments)?;
    let narrowing = Narrowing::take_from(&heading.method, &mut arguments.narrowing)?;
    let request = build(operation, &server, &arguments, &credentials)?;
    if heading.is_read_only() {
        overrides::refuse(&request).map_err(Error::invalid_arguments)?;
    }

    let url = request.url.clone();
    let mut answer = request.send_as_it_is()?;
    let status = answer.response.status;
    if matches!(status, 401 | 403) && answer.response.url.origin() == url.origin() {
        answer.notes.extend(credentials.advice(status));
    }
    // A base URL with a wrong path shows in no other way. The query is left out, since it may hold a secret.
    if matches!(status, 404 | 405) {
        answer.notes.push(format!("The request was {} {}", heading.method, &url[..Position::AfterPath]));
    }
    Ok(answer.present(&narrowing))
}

fn build(operation: &Operation, server: &Server, arguments: &Arguments, credentials: &Credentials) -> Result<Request> {
    let heading = &operation.heading;
    let mut target = target::path_and_query(&heading.path, &arguments.parameters).map_err(Error::invalid_arguments)?;
    if let Some(secrets) = credentials.query() {
        target += if target.contains('?') { "&" } else { "?" };
        target += secrets;
    }
    let url = Url::parse(&format!("{}{target}", server.address))?;
    let mut request = Request::new(&heading.method, url);

    let mut headers = Headers::default();
    headers.set("accept", media_type::accept(&operation.answer_types));
    if let (Some(described), Some(value)) = (&operation.body, &arguments.body) {
        let written = body::write(described, value)?;
        headers.set("content-type", written.content_type);
        request.body = written.bytes;
    }
    headers.set_parameters(&arguments.parameters).map_err(Error::invalid_arguments)?;
    for (name, value) in &credentials.headers {
        headers.set(name, value.clone());
    }
    request.headers = headers.into_list();
    Ok(request)
}
