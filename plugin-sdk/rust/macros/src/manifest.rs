//! The `toolbay.manifest` section, from the crate's metadata and the options of `#[plugin]`.

use crate::options::{Options, text};
use serde_json::{Map, json};
use syn::Result;

pub fn json(mut options: Options, docs: &str) -> Result<String> {
    let package = |field: &str| std::env::var(format!("CARGO_PKG_{field}")).unwrap_or_default();
    let mut manifest = json!({
        "name": options.text("name")?.unwrap_or_else(|| package("NAME")),
        "version": package("VERSION"),
        "description": if docs.is_empty() { package("DESCRIPTION") } else { docs.into() },
        "instructions": options.text("instructions")?.unwrap_or_default(),
        "temporary": true,
        "needs": needs(options.nested("needs")?)?,
    });
    if options.flag("stateful")? {
        manifest["stateful"] = true.into();
    }
    options.finish()?;
    Ok(manifest.to_string())
}

fn needs(mut options: Options) -> Result<serde_json::Value> {
    let (mut env, mut secrets) = (Map::new(), Map::new());
    for (name, option) in options.nested("env")?.into_named()? {
        env.insert(name, text(&option.require_name_value()?.value)?.into());
    }
    for (name, option) in options.nested("secrets")?.into_named()? {
        let mut secret: Options = option.require_list()?.parse_args()?;
        let need = json!({
            "description": secret.text("description")?.unwrap_or_default(),
            "hosts": secret.texts("hosts")?,
            "in": secret.texts("places")?,
            "reveal": secret.flag("reveal")?,
        });
        secret.finish()?;
        secrets.insert(name, need);
    }
    let needs = json!({
        "read": options.text("read")?,
        "write": options.text("write")?,
        "network": options.texts("network")?,
        "storage": options.text("storage")?,
        "client": options.texts("client")?,
        "env": env,
        "secrets": secrets,
    });
    options.finish()?;
    Ok(needs)
}
