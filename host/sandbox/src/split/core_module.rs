//! Changes what one core module imports and exports. No index moves, so its code is copied as it is.

use super::layout::{Global, MEMORY, MEMORY_MODULE};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{ExportKind, ExportSection, ImportSection, MemoryType, Module, RawSection, SectionId};
use wasmtime::wasmparser::{Parser, Payload};

/// The sections that follow the exports in a module.
const AFTER_EXPORTS: [SectionId; 5] =
    [SectionId::Start, SectionId::Element, SectionId::DataCount, SectionId::Code, SectionId::Data];
const BEFORE_IMPORTS: [SectionId; 2] = [SectionId::Custom, SectionId::Type];
const REWRITTEN: [SectionId; 2] = [SectionId::Import, SectionId::Export];
const OF_THE_MEMORY: [SectionId; 3] = [SectionId::Memory, SectionId::DataCount, SectionId::Data];

/// With `imported_memory`, the module imports that in place of its own memory, and loses its data.
pub(super) fn rewrite<'a>(
    bytes: &[u8],
    imported_memory: Option<MemoryType>,
    exported_globals: impl Iterator<Item = &'a Global>,
) -> anyhow::Result<Module> {
    let mut imports = ImportSection::new();
    let mut exports = ExportSection::new();
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload?;
        if let Some((id, range)) = payload.as_section() {
            let data = bytes.get(range).ok_or_else(|| anyhow::anyhow!("a section ends after its module"))?;
            sections.push(RawSection { id, data });
        }
        match payload {
            Payload::ImportSection(section) => RoundtripReencoder.parse_import_section(&mut imports, section)?,
            Payload::ExportSection(section) => RoundtripReencoder.parse_export_section(&mut exports, section)?,
            _ => {}
        }
    }
    if let Some(memory) = imported_memory {
        imports.import(MEMORY_MODULE, MEMORY, memory);
        sections.retain(|section| !is_among(section, &OF_THE_MEMORY));
    }
    for global in exported_globals {
        exports.export(&global.export_name(), ExportKind::Global, global.index);
    }
    sections.retain(|section| !is_among(section, &REWRITTEN));

    let mut module = Module::new();
    let mut remaining = sections.iter().peekable();
    while let Some(section) = remaining.next_if(|section| is_among(section, &BEFORE_IMPORTS)) {
        module.section(section);
    }
    module.section(&imports);
    while let Some(section) = remaining.next_if(|section| !is_among(section, &AFTER_EXPORTS)) {
        module.section(section);
    }
    module.section(&exports);
    for section in remaining {
        module.section(section);
    }
    Ok(module)
}

fn is_among(section: &RawSection, ids: &[SectionId]) -> bool {
    ids.iter().any(|id| *id as u8 == section.id)
}
