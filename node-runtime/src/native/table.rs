//! Finds an area by the name that the layer gives.

use rquickjs::{Ctx, Exception, Object, Result};

pub fn load<'js>(context: Ctx<'js>, area: String) -> Result<Object<'js>> {
    let exports = Object::new(context.clone())?;
    match area.as_str() {
        "call_context" => super::call_context::define(&context, &exports)?,
        "compression" => super::compression::define(&context, &exports)?,
        "crypto" => super::crypto::define(&context, &exports)?,
        "disk" => super::disk::define(&context, &exports)?,
        "fresh_values" => super::fresh_values::define(&context, &exports)?,
        "http" => super::http::define(&context, &exports)?,
        "loading" => super::loading::define(&context, &exports)?,
        "package_files" => super::package_files::define(&context, &exports)?,
        "process" => super::process::define(&context, &exports)?,
        "segments" => super::segments::define(&context, &exports)?,
        "storage" => super::storage::define(&context, &exports)?,
        "text" => super::text::define(&context, &exports)?,
        "time_zones" => super::time_zones::define(&context, &exports)?,
        "url" => super::url::define(&context, &exports)?,
        _ => return Err(Exception::throw_reference(&context, &format!("the runtime has no area {area}"))),
    }
    Ok(exports)
}
