//! Makes a request of `wasi:http` from what the layer asks for.

use super::failure::Failure;
use rquickjs::{Ctx, FromJs, Object, Value};
use wasip2::http::types::{Fields, HeaderError, Method, OutgoingRequest, Scheme};

/// `RequestHead` in `layer/http/exchange.ts`.
pub struct RequestHead {
    method: String,
    is_secure: bool,
    authority: String,
    path: String,
    /// Names and values in turn.
    headers: Vec<String>,
    pub has_body: bool,
}

impl<'js> FromJs<'js> for RequestHead {
    fn from_js(context: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let head = Object::from_js(context, value)?;
        Ok(Self {
            method: head.get("method")?,
            is_secure: head.get("isSecure")?,
            authority: head.get("authority")?,
            path: head.get("path")?,
            headers: head.get("headers")?,
            has_body: head.get("hasBody")?,
        })
    }
}

impl RequestHead {
    pub fn to_request(&self) -> Result<OutgoingRequest, Failure> {
        let invalid = |part: &str| Failure::new("EINVAL", format!("the request's {part} is not valid"));
        let scheme = if self.is_secure { Scheme::Https } else { Scheme::Http };
        let request = OutgoingRequest::new(self.fields()?);
        request.set_method(&Method::Other(self.method.clone())).map_err(|()| invalid("method"))?;
        request.set_scheme(Some(&scheme)).map_err(|()| invalid("scheme"))?;
        request.set_authority(Some(&self.authority)).map_err(|()| invalid("host"))?;
        request.set_path_with_query(Some(&escape_path(&self.path))).map_err(|()| invalid("path"))?;
        Ok(request)
    }

    fn fields(&self) -> Result<Fields, Failure> {
        let fields = Fields::new();
        for [name, value] in self.headers.as_chunks::<2>().0 {
            // A header's value is Latin-1, which the layer has checked.
            let bytes: Vec<u8> = value.chars().map(|character| character as u8).collect();
            match fields.append(name, &bytes) {
                // The host owns the connection, and writes the headers that describe it.
                Ok(()) | Err(HeaderError::Forbidden) => {}
                Err(_) => return Err(Failure::new("EINVAL", format!("the header {name} is not valid or too large"))),
            }
        }
        Ok(fields)
    }
}

/// Node sends a few characters as they are that the host takes only when they are escaped.
fn escape_path(path: &str) -> String {
    let mut escaped = String::with_capacity(path.len());
    let mut is_in_query = false;
    for byte in path.bytes() {
        is_in_query |= byte == b'?';
        let is_refused = match byte {
            b'"' | b'<' | b'>' | b'#' => true,
            b'`' => !is_in_query,
            _ => !byte.is_ascii_graphic(),
        };
        if is_refused {
            escaped.push_str(&format!("%{byte:02X}"));
        } else {
            escaped.push(char::from(byte));
        }
    }
    escaped
}
