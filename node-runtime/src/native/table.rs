//! Finds an area by the name that the layer gives.

use rquickjs::{Ctx, Exception, Object, Result};

pub fn load<'js>(context: Ctx<'js>, area: String) -> Result<Object<'js>> {
    let exports = Object::new(context.clone())?;
    match area.as_str() {
        "loading" => super::loading::define(&context, &exports)?,
        "process" => super::process::define(&context, &exports)?,
        "text" => super::text::define(&context, &exports)?,
        _ => return Err(Exception::throw_reference(&context, &format!("the runtime has no area {area}"))),
    }
    Ok(exports)
}
