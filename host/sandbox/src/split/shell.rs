//! Rewrites a component as a shell, which imports its memory.

use super::core_module;
use super::generated::{globals_module_type, memory_module_type, module_with_memory, reader_module};
use super::layout::{GLOBALS_MODULE, Global, Layout, MEMORY, MEMORY_MODULE, READ_GLOBAL, READ_MEMORY, memory_type};
use super::survey::Survey;
use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::convert::Infallible;
use wasm_encoder::reencode::{Reencode, ReencodeComponent};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, Component, ComponentAliasSection, ComponentExportKind,
    ComponentExportSection, ComponentImportSection, ComponentTypeRef, ComponentTypeSection, ComponentValType,
    CoreTypeSection, ExportKind, InstanceSection, MemoryType, ModuleArg, ModuleSection, ModuleType, PrimitiveValType,
    RawSection, SectionId,
};
use wasmtime::wasmparser::types::Types;
use wasmtime::wasmparser::{Instance, Parser, Payload, ValidPayload, Validator, WasmFeatures};

/// Less data than this is a program's own, and not the heap of an interpreter that other plugins have too.
const WORTH_SHARING: usize = 4 << 20;
/// The memory's module has this index, and so have its type and its instance.
const FIRST: u32 = 0;

/// The binaries that stand for one component.
pub(crate) struct Split {
    pub layout: Layout,
    pub shell: Vec<u8>,
    /// The module that has the component's memory and data.
    pub memory: Vec<u8>,
    /// The module of globals with which it starts, if it can be copied.
    pub reader: Option<Vec<u8>>,
}

/// The error says why the component is to be compiled whole.
pub(crate) fn split(component: &[u8], wants_copies: bool) -> anyhow::Result<Split> {
    ensure!(wants_copies || component.len() > WORTH_SHARING, "it is small");
    let types = validate_outside_functions(component)?;
    let survey = Survey::of(component)?;
    // An export or an alias gives a module a second index, which the survey would take for the next module's.
    ensure!(types.as_ref().module_count() as usize == survey.modules.len(), "it passes a core module on");
    let owner = &survey.modules[survey.owner];
    let data = owner.data.clone().map_or(&[0][..], |range| &component[range]);
    ensure!(wants_copies || data.len() > WORTH_SHARING, "it has little data");

    let mut globals = None;
    if wants_copies {
        match survey.globals_to_copy() {
            Ok(found) => globals = Some(found),
            Err(why) => tracing::info!(cause = %why, "a plugin cannot be copied, so it will start in each call"),
        }
    }
    let maximum_pages = owner.memories[0].maximum;
    let imported_memory = memory_type(survey.pages_needed_by_code(), maximum_pages);
    let mut shell = write_shell(component, &survey, imported_memory, globals.as_deref().unwrap_or_default())?;
    if let Some(globals) = &globals {
        add_globals_module(&mut shell, &survey, &types, globals);
    }
    let shell = shell.finish();

    let own_memory = memory_type(owner.memories[0].initial, maximum_pages);
    Ok(Split {
        memory: module_with_memory(own_memory, &RawSection { id: SectionId::Data as u8, data }),
        reader: globals.as_deref().map(reader_module),
        layout: Layout { shell_digest: hex::encode(Sha256::digest(&shell)), maximum_pages, globals },
        shell,
    })
}

/// The compiler checks the functions. This shows that the rest can be trusted, and counts what the component defines.
fn validate_outside_functions(component: &[u8]) -> anyhow::Result<Types> {
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let mut outermost = None;
    for payload in Parser::new(0).parse_all(component) {
        if let ValidPayload::End(types) = validator.payload(&payload?)? {
            outermost = Some(types);
        }
    }
    outermost.context("it has no end")
}

/// Moves each core module and core instance up by one, since those of the memory come first.
struct AfterMemory;

impl Reencode for AfterMemory {
    type Error = Infallible;
}

impl ReencodeComponent for AfterMemory {
    fn module_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn instance_index(&mut self, index: u32) -> u32 {
        index + 1
    }
}

fn write_shell(component: &[u8], survey: &Survey, memory: MemoryType, globals: &[Global]) -> anyhow::Result<Component> {
    let mut shell = Component::new();
    import_module(&mut shell, MEMORY_MODULE, FIRST, &memory_module_type(memory));
    shell.section(InstanceSection::new().instantiate(FIRST, Vec::<(&str, ModuleArg)>::new()));

    let mut modules = survey.modules.iter().enumerate();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            _ if depth > 1 => {}
            Payload::ModuleSection { .. } => {
                let (position, facts) = modules.next().context("the survey has missed a module")?;
                let imported_memory = if position == survey.owner { Some(memory) } else { None };
                let own_globals = globals.iter().filter(|global| global.module == position);
                let module = core_module::rewrite(&component[facts.range.clone()], imported_memory, own_globals)?;
                shell.section(&ModuleSection(&module));
            }
            Payload::InstanceSection(instances) => {
                let mut section = InstanceSection::new();
                for instance in instances {
                    add_instance(&mut section, instance?, survey.owner)?;
                }
                shell.section(&section);
            }
            // The names in these would be for the old indices.
            Payload::CustomSection(_) => {}
            Payload::ComponentSection { unchecked_range, .. } => {
                let id = wasm_encoder::ComponentSectionId::Component as u8;
                shell.section(&RawSection { id, data: &component[unchecked_range] });
            }
            other => AfterMemory.parse_component_payload(&mut shell, other, component)?,
        }
    }
    Ok(shell)
}

fn import_module(shell: &mut Component, name: &str, type_index: u32, module_type: &ModuleType) {
    let mut types = CoreTypeSection::new();
    types.ty().module(module_type);
    shell.section(&types);
    shell.section(ComponentImportSection::new().import(name, ComponentTypeRef::Module(type_index)));
}

fn add_instance(section: &mut InstanceSection, instance: Instance, owner: usize) -> anyhow::Result<()> {
    match instance {
        Instance::Instantiate { module_index, args } if module_index as usize == owner => {
            let mut arguments = vec![(MEMORY_MODULE, ModuleArg::Instance(FIRST))];
            for argument in args {
                arguments.push((argument.name, ModuleArg::Instance(AfterMemory.instance_index(argument.index))));
            }
            section.instantiate(AfterMemory.module_index(module_index), arguments);
        }
        other => AfterMemory.parse_instance(section, other)?,
    }
    Ok(())
}

/// Imports the module of globals, instantiates it last, and exports its two functions.
fn add_globals_module(shell: &mut Component, survey: &Survey, types: &Types, globals: &[Global]) {
    let counts = types.as_ref();
    import_module(shell, GLOBALS_MODULE, FIRST + 1, &globals_module_type(globals));
    let mut arguments = BTreeMap::from([(MEMORY_MODULE.to_owned(), ModuleArg::Instance(FIRST))]);
    for global in globals {
        let instance = AfterMemory.instance_index(survey.modules[global.module].instances[0]);
        arguments.insert(global.instance_name(), ModuleArg::Instance(instance));
    }
    shell.section(InstanceSection::new().instantiate(AfterMemory.module_index(counts.module_count()), arguments));

    let instance = AfterMemory.instance_index(counts.core_instance_count());
    let mut aliases = ComponentAliasSection::new();
    aliases.alias(Alias::CoreInstanceExport { instance, kind: ExportKind::Func, name: READ_GLOBAL });
    aliases.alias(Alias::CoreInstanceExport { instance, kind: ExportKind::Func, name: READ_MEMORY });
    aliases.alias(Alias::CoreInstanceExport { instance: FIRST, kind: ExportKind::Memory, name: MEMORY });
    shell.section(&aliases);

    let list_type = counts.component_type_count();
    let mut new_types = ComponentTypeSection::new();
    new_types.defined_type().list(PrimitiveValType::U8);
    new_types.function().params([("position", PrimitiveValType::U32)]).result(Some(PrimitiveValType::U64.into()));
    let no_parameters: [(&str, ComponentValType); 0] = [];
    new_types.function().params(no_parameters).result(Some(ComponentValType::Type(list_type)));
    shell.section(&new_types);

    let mut lifts = CanonicalFunctionSection::new();
    lifts.lift(counts.function_count(), list_type + 1, []);
    lifts.lift(counts.function_count() + 1, list_type + 2, [CanonicalOption::Memory(counts.memory_count())]);
    shell.section(&lifts);

    let mut exports = ComponentExportSection::new();
    exports.export(READ_GLOBAL, ComponentExportKind::Func, counts.component_function_count(), None);
    exports.export(READ_MEMORY, ComponentExportKind::Func, counts.component_function_count() + 1, None);
    shell.section(&exports);
}
