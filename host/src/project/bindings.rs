//! For Go and C, which compile to core modules: their bindings, and the step to a component.

use super::language::Language;
use super::write::write_if_changed;
use std::path::Path;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::{ComponentEncoder, StringEncoding};

const GO_PACKAGE: &str = "toolbay/internal/bindings";
/// The world for which bindings are generated.
pub const GENERATED_WORLD: &str = "tool-plugin";

/// A world in the SDK's `world.wit`, and the contract that it includes.
fn world(kit: &Path, name: &str) -> anyhow::Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::default();
    resolve.push_dir(kit.join("wit"))?;
    let package = resolve.push_file(kit.join("sdk/world.wit"))?;
    let world = resolve.select_world(&[package], Some(name))?;
    Ok((resolve, world))
}

pub fn generate(language: Language, kit: &Path) -> anyhow::Result<()> {
    let (mut generator, folder) = match language {
        Language::C => (wit_bindgen_c::Opts { no_object_file: true, ..Default::default() }.build(), "sdk/bindings"),
        Language::Go => {
            let options = wit_bindgen_go::Opts {
                format: wit_bindgen_go::Format::False,
                pkg_name: Some(GO_PACKAGE.into()),
                ..Default::default()
            };
            (options.build(), "sdk/internal/bindings")
        }
        _ => return Ok(()),
    };
    let (mut resolve, world) = world(kit, GENERATED_WORLD)?;
    let mut files = Files::default();
    generator.generate(&mut resolve, world, &mut files)?;
    files.iter().filter(|(name, _)| *name != "go.mod").try_for_each(|(name, contents)| {
        // The SDK has the little that the bindings need at run time, so a project has no dependency.
        let text =
            String::from_utf8_lossy(contents).replace("go.bytecodealliance.org/pkg/wit/", "toolbay/internal/abi/");
        write_if_changed(&kit.join(folder).join(name), text.as_bytes())
    })
}

pub fn componentize(kit: &Path, world_name: &str, mut module: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let (resolve, world) = world(kit, world_name)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    // The host validates the code as it compiles it.
    let mut encoder = ComponentEncoder::default();
    encoder
        .validate(false)
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}
