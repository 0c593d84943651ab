//! Looks over a component's core modules, to learn whether its memory can be taken out and whether it can be copied.

use super::layout::{Global, NumberKind};
use anyhow::{bail, ensure};
use std::ops::Range;
use wasmtime::wasmparser::{
    ComponentAlias, ComponentOuterAliasKind, DataKind, Instance, MemoryType, Parser, Payload, TypeRef, ValType,
};

/// Each is read by a call of its own, when an instance is copied.
const MAX_GLOBALS: usize = 10_000;

/// What one of the component's core modules holds.
#[derive(Default)]
pub(super) struct ModuleFacts {
    /// Where it is in the component.
    pub range: Range<usize>,
    /// The index of each core instance that is made of it.
    pub instances: Vec<u32>,
    pub memories: Vec<MemoryType>,
    pub imported_memories: Vec<MemoryType>,
    /// Where its data section's contents are in the component.
    pub data: Option<Range<usize>>,
    pub has_active_data: bool,
    pub has_passive_data: bool,
    has_start: bool,
    imported_globals: u32,
    /// The index and type of each global that it defines and that can change.
    mutable_globals: Vec<(u32, ValType)>,
}

pub(super) struct Survey {
    pub modules: Vec<ModuleFacts>,
    /// The position in `modules` of the one that defines the memory.
    pub owner: usize,
}

impl Survey {
    /// The error says why the memory cannot be taken out.
    pub fn of(component: &[u8]) -> anyhow::Result<Self> {
        let modules = read_modules(component)?;
        let Some(owner) = modules.iter().position(|module| !module.memories.is_empty()) else {
            bail!("it has no memory");
        };
        let memory_count: usize = modules.iter().map(|module| module.memories.len() * module.instances.len()).sum();
        let owners = &modules[owner];
        ensure!(
            memory_count == 1 && owners.instances.len() == 1 && owners.imported_memories.is_empty(),
            "it does not have exactly one memory"
        );
        let memory = owners.memories[0];
        ensure!(!memory.memory64 && !memory.shared && memory.page_size_log2.is_none(), "its memory is not a usual one");
        ensure!(!owners.has_passive_data, "its code refers to its data segments");
        Ok(Self { modules, owner })
    }

    /// The least size that the other modules ask of the memory. Unlike its first size, it is not the plugin's own.
    pub fn pages_needed_by_code(&self) -> u64 {
        let imported = self.modules.iter().flat_map(|module| &module.imported_memories);
        imported.map(|memory| memory.initial).max().unwrap_or_default()
    }

    /// The globals that a copy needs beside the memory. The error says why there can be no copy.
    pub fn globals_to_copy(&self) -> anyhow::Result<Vec<Global>> {
        let mut globals = Vec::new();
        for (position, module) in self.modules.iter().enumerate() {
            if module.instances.is_empty() {
                continue;
            }
            ensure!(module.instances.len() == 1, "one of its modules is instantiated twice");
            ensure!(!module.has_start, "one of its modules has a start function");
            ensure!(position == self.owner || !module.has_active_data, "more than one of its modules has data");
            for (index, value_type) in &module.mutable_globals {
                let kind = match value_type {
                    ValType::I32 => NumberKind::I32,
                    ValType::I64 => NumberKind::I64,
                    ValType::F32 => NumberKind::F32,
                    ValType::F64 => NumberKind::F64,
                    ValType::V128 | ValType::Ref(_) => bail!("one of its globals is not a number"),
                };
                globals.push(Global { module: position, index: *index, kind });
            }
        }
        ensure!(globals.len() <= MAX_GLOBALS, "it has more than {MAX_GLOBALS} globals that can change");
        Ok(globals)
    }
}

/// It accepts only a component whose core modules are all defined and instantiated at its top level.
fn read_modules(component: &[u8]) -> anyhow::Result<Vec<ModuleFacts>> {
    const UNUSUAL: &str = "its core modules are not all at its top level";
    let mut modules: Vec<ModuleFacts> = Vec::new();
    let mut instance_count = 0;
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ModuleSection { unchecked_range, .. } => {
                ensure!(depth == 1, UNUSUAL);
                modules.push(ModuleFacts { range: unchecked_range, ..Default::default() });
            }
            Payload::InstanceSection(instances) => {
                ensure!(depth == 1, UNUSUAL);
                for instance in instances {
                    if let Instance::Instantiate { module_index, .. } = instance? {
                        let Some(module) = modules.get_mut(module_index as usize) else { bail!(UNUSUAL) };
                        module.instances.push(instance_count);
                    }
                    instance_count += 1;
                }
            }
            // A module that is imported needs a core type.
            Payload::CoreTypeSection(_) => bail!(UNUSUAL),
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    let is_module =
                        matches!(alias?, ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, .. });
                    ensure!(!is_module, UNUSUAL);
                }
            }
            Payload::ComponentStartSection { .. } => bail!("it has a start function of its own"),
            other => {
                if let Some(module) = modules.last_mut() {
                    module.note(other)?;
                }
            }
        }
    }
    Ok(modules)
}

impl ModuleFacts {
    fn note(&mut self, section: Payload) -> anyhow::Result<()> {
        match section {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    match import?.ty {
                        TypeRef::Memory(memory) => self.imported_memories.push(memory),
                        TypeRef::Global(_) => self.imported_globals += 1,
                        _ => {}
                    }
                }
            }
            Payload::MemorySection(memories) => self.memories = memories.into_iter().collect::<Result<_, _>>()?,
            Payload::GlobalSection(globals) => {
                for (index, global) in (self.imported_globals..).zip(globals) {
                    let global_type = global?.ty;
                    if global_type.mutable {
                        self.mutable_globals.push((index, global_type.content_type));
                    }
                }
            }
            Payload::StartSection { .. } => self.has_start = true,
            Payload::DataSection(segments) => {
                self.data = Some(segments.range());
                for segment in segments {
                    match segment?.kind {
                        DataKind::Passive => self.has_passive_data = true,
                        DataKind::Active { .. } => self.has_active_data = true,
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
