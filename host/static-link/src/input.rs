//! Reads a component. Its core definitions become a `Program`, and all else is kept to be written again.

use super::instance::{self, Exports};
use super::program::{Canonical, Definition, FunctionId, Item, Program, Scope};
use anyhow::{Context, bail, ensure};
use std::collections::HashMap;
use std::ops::Range;
use wasm_encoder::RawSection;
use wasmparser::types::Types;
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentAlias, ComponentExternalKind, ComponentInstance,
    ComponentOuterAliasKind, ComponentType, ComponentTypeRef, Instance, Parser, Payload, Validator, WasmFeatures,
};

/// With these, the only instructions that hold an index are those that `usage` knows.
const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::COMPONENT_MODEL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::WIDE_ARITHMETIC);

/// componentize-py calls this before it takes the snapshot, and leaves it there. It cannot run a second time.
const SNAPSHOT_FUNCTION: &str = "exports#init";
/// This section names core definitions by their indexes, which all change.
const NAMES_SECTION: &str = "component-name";

#[derive(Default)]
pub struct Input<'a> {
    pub program: Program<'a>,
    /// The component's other definitions, in their order, so that they keep their indexes.
    pub parts: Vec<Part<'a>>,
}

pub enum Part<'a> {
    Section(RawSection<'a>),
    Alias(ComponentAlias<'a>),
    /// A core function that the component offers as one of its own.
    Lift(Canonical),
}

impl Input<'_> {
    /// The core functions that the component's exports need.
    pub fn lifted_functions(&self) -> Vec<FunctionId> {
        let mut functions = Vec::new();
        for part in &self.parts {
            if let Part::Lift(lift) = part {
                functions.extend(lift.functions.iter().map(|(_, id)| id));
            }
        }
        functions
    }
}

pub fn read(component: &[u8]) -> anyhow::Result<Input<'_>> {
    ensure!(Parser::is_component(component), "it is not a WebAssembly component");
    // After this, every index and every name of an import is known to be there.
    let validated = Validator::new_with_features(FEATURES).validate_all(component);
    let types = validated.context("it is damaged, or uses a feature of WebAssembly that cannot be linked")?;
    let mut reader = Reader {
        component,
        types,
        input: Input::default(),
        modules: Vec::new(),
        instances: Vec::new(),
        scope: Scope::default(),
        has_lifted: false,
    };

    let mut depth = 0;
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload?;
        refuse_outside_use_of_core(&payload)?;
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            section if depth == 1 => reader.read_section(section)?,
            _ => {}
        }
    }
    ensure!(reader.has_lifted, "it exports no function");
    Ok(reader.input)
}

struct Reader<'a> {
    component: &'a [u8],
    types: Types,
    input: Input<'a>,
    modules: Vec<&'a [u8]>,
    instances: Vec<Exports<'a>>,
    /// What the component's own core indexes refer to.
    scope: Scope,
    has_lifted: bool,
}

impl<'a> Reader<'a> {
    fn read_section(&mut self, section: Payload<'a>) -> anyhow::Result<()> {
        match section {
            Payload::ModuleSection { unchecked_range, .. } => self.modules.push(self.bytes_in(unchecked_range)),
            Payload::InstanceSection(instances) => {
                for instance in instances {
                    let exports = self.read_instance(instance?)?;
                    self.instances.push(exports);
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    self.read_alias(alias?);
                }
            }
            Payload::ComponentCanonicalSection(definitions) => {
                for definition in definitions {
                    self.read_canonical(definition?)?;
                }
            }
            Payload::CustomSection(custom) if custom.name() == NAMES_SECTION => {}
            other => {
                let (id, range) = other.as_section().context("it has a section of an unknown kind")?;
                self.input.parts.push(Part::Section(RawSection { id, data: self.bytes_in(range) }));
            }
        }
        Ok(())
    }

    fn bytes_in(&self, range: Range<u64>) -> &'a [u8] {
        &self.component[range.start as usize..range.end as usize]
    }

    fn read_instance(&mut self, instance: Instance<'a>) -> anyhow::Result<Exports<'a>> {
        match instance {
            Instance::Instantiate { module_index, args } => {
                let arguments: HashMap<_, _> =
                    args.iter().map(|argument| (argument.name, &self.instances[argument.index as usize])).collect();
                instance::instantiate(&mut self.input.program, self.modules[module_index as usize], &arguments)
                    .with_context(|| format!("in its core module {module_index}"))
            }
            Instance::FromExports(exports) => {
                exports.iter().map(|export| Ok((export.name, self.scope.item(export)?))).collect()
            }
        }
    }

    fn read_alias(&mut self, alias: ComponentAlias<'a>) {
        let ComponentAlias::CoreInstanceExport { instance_index, name, .. } = alias else {
            self.input.parts.push(Part::Alias(alias));
            return;
        };
        let item = self.instances[instance_index as usize][name];
        if let Item::Function(id) = item
            && name == SNAPSHOT_FUNCTION
        {
            self.input.program.functions[id].definition = Definition::Trap;
        }
        self.scope.add(item);
    }

    fn read_canonical(&mut self, definition: CanonicalFunction) -> anyhow::Result<()> {
        let indexes = core_function_indexes(&definition)?;
        let functions = indexes.into_iter().map(|index| (index, self.scope.functions[index as usize])).collect();
        let canonical = Canonical { definition, functions };
        if matches!(canonical.definition, CanonicalFunction::Lift { .. }) {
            self.has_lifted = true;
            self.input.parts.push(Part::Lift(canonical));
            return Ok(());
        }

        // The one instance is made just before the first lift, and all that it imports must be there by then.
        ensure!(!self.has_lifted, "it lowers a function after it has lifted one");
        let core_type = self.types.as_ref().core_function_at(self.scope.functions.len() as u32);
        let type_id = self.input.program.add_type(self.types[core_type].unwrap_func());
        let id = self.input.program.add_function(type_id, Definition::Host(canonical));
        self.scope.add(Item::Function(id));
        Ok(())
    }
}

fn core_function_indexes(definition: &CanonicalFunction) -> anyhow::Result<Vec<u32>> {
    let mut indexes = Vec::new();
    let options: &[CanonicalOption] = match definition {
        CanonicalFunction::Lift { core_func_index, options, .. } => {
            indexes.push(*core_func_index);
            options
        }
        CanonicalFunction::Lower { options, .. } => options,
        CanonicalFunction::ResourceDrop { .. } => &[],
        other => bail!("it uses the built-in function {other:?}"),
    };
    for option in options {
        if let CanonicalOption::Realloc(index) | CanonicalOption::PostReturn(index) = option {
            indexes.push(*index);
        }
    }
    Ok(indexes)
}

/// The sections that are kept as they are must not refer to a core module or function, since those are replaced.
fn refuse_outside_use_of_core(payload: &Payload) -> anyhow::Result<()> {
    let mut passes_module = false;
    match payload {
        Payload::ComponentTypeSection(types) => {
            for component_type in types.clone() {
                ensure!(!matches!(component_type?, ComponentType::Resource { .. }), "it defines a resource");
            }
        }
        Payload::ComponentImportSection(imports) => {
            for import in imports.clone() {
                passes_module |= matches!(import?.ty, ComponentTypeRef::Module(_));
            }
        }
        Payload::ComponentExportSection(exports) => {
            for export in exports.clone() {
                passes_module |= export?.kind == ComponentExternalKind::Module;
            }
        }
        Payload::ComponentAliasSection(aliases) => {
            for alias in aliases.clone() {
                passes_module |= matches!(
                    alias?,
                    ComponentAlias::InstanceExport { kind: ComponentExternalKind::Module, .. }
                        | ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, .. }
                );
            }
        }
        Payload::ComponentInstanceSection(instances) => {
            for instance in instances.clone() {
                let kinds: Vec<_> = match instance? {
                    ComponentInstance::Instantiate { args, .. } => args.iter().map(|argument| argument.kind).collect(),
                    ComponentInstance::FromExports(exports) => exports.iter().map(|export| export.kind).collect(),
                };
                passes_module |= kinds.contains(&ComponentExternalKind::Module);
            }
        }
        _ => {}
    }
    ensure!(!passes_module, "it imports, exports or passes on a core module");
    Ok(())
}
