//! Builds a project into `NAME.wasm`.

use super::folder::Project;
use super::{kit, toolchain};

/// Writes `NAME.wasm` in one step, so a failed build leaves the last good one.
pub fn build(project: &Project) -> anyhow::Result<()> {
    let kit_folder = project.kit();
    std::fs::create_dir_all(&kit_folder)?;
    let lock = std::fs::File::create(kit_folder.join("lock"))?;
    lock.lock()?;
    kit::write_sdk(project.language, &kit_folder)?;
    let mut component = toolchain::build(project)?;
    if let Some(manifest) = &project.manifest {
        manifest.append_to(&mut component)?;
    }
    let draft = kit_folder.join("draft");
    std::fs::write(&draft, component)?;
    Ok(std::fs::rename(draft, project.output())?)
}
