//! Links a component's file in place. `make` uses it for the `python` plugin, which is built before the host.

use anyhow::Context;
use std::path::PathBuf;

fn main() -> anyhow::Result<()> {
    let path = PathBuf::from(std::env::args_os().nth(1).context("usage: toolbay-static-link COMPONENT")?);
    let component = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let linked = toolbay_static_link::link(&component)?;
    std::fs::write(&path, linked).with_context(|| format!("cannot write {}", path.display()))
}
