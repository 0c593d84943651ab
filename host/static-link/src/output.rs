//! Writes the component again, with the joined module in place of all its core definitions.

use super::input::{Input, Part};
use super::numbering::Numbering;
use super::program::{Canonical, FunctionId, Program};
use super::usage::Usage;
use super::{host_table, module};
use std::collections::BTreeMap;
use std::convert::Infallible;
use wasm_encoder::reencode::{self, Reencode, ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, Component, ComponentAliasSection, ExportKind, InstanceSection, ModuleArg,
    ModuleSection,
};

/// The indexes of the two core modules.
const JOINED_MODULE: u32 = 0;
const FILLING_MODULE: u32 = 1;
/// Each module's instance comes just after the instance that holds its imports.
const JOINED_INSTANCE: u32 = 1;

pub fn write(input: &Input, usage: &Usage) -> anyhow::Result<Vec<u8>> {
    let mut writer = Writer::default();
    let mut has_instance = false;
    for part in &input.parts {
        match part {
            Part::Section(section) => {
                writer.component.section(section);
            }
            Part::Alias(alias) => {
                let mut aliases = ComponentAliasSection::new();
                aliases.alias(RoundtripReencoder.component_alias(alias.clone())?);
                writer.component.section(&aliases);
            }
            Part::Lift(lift) => {
                if !has_instance {
                    let numbering = Numbering::new(&input.program, usage, input.lifted_functions());
                    writer.write_core(&input.program, usage, &numbering)?;
                    has_instance = true;
                }
                writer.write_canonical(lift)?;
            }
        }
    }
    Ok(writer.component.finish())
}

#[derive(Default)]
struct Writer {
    component: Component,
    core_function_count: u32,
    core_instance_count: u32,
    /// The component's index for each function that the joined module exports.
    exported_functions: BTreeMap<FunctionId, u32>,
}

impl Writer {
    fn write_core(&mut self, program: &Program, usage: &Usage, numbering: &Numbering) -> anyhow::Result<()> {
        let slot_types: Vec<_> = numbering.in_host_table.iter().map(|(id, _)| program.functions[*id].type_id).collect();
        self.component.section(&ModuleSection(&module::write(program, usage, numbering)?));
        self.component.section(&ModuleSection(&host_table::filling_module(program, &slot_types)?));

        let imports = self.write_host_functions(&numbering.imported)?;
        self.instantiate(JOINED_MODULE, imports);
        self.alias_exports(numbering);

        let mut imports = self.write_host_functions(&numbering.in_host_table)?;
        imports.push((host_table::NAME.to_owned(), ExportKind::Table, 0));
        self.instantiate(FILLING_MODULE, imports);
        Ok(())
    }

    /// Gives the name, the kind and the index under which a module imports each.
    fn write_host_functions(
        &mut self,
        functions: &[(FunctionId, &Canonical)],
    ) -> anyhow::Result<Vec<(String, ExportKind, u32)>> {
        let mut imports = Vec::new();
        for (number, (_, canonical)) in functions.iter().enumerate() {
            self.write_canonical(canonical)?;
            imports.push((number.to_string(), ExportKind::Func, self.core_function_count));
            self.core_function_count += 1;
        }
        Ok(imports)
    }

    fn instantiate(&mut self, module_index: u32, imports: Vec<(String, ExportKind, u32)>) {
        let mut instances = InstanceSection::new();
        instances.export_items(imports);
        instances.instantiate(module_index, [(host_table::IMPORTS, ModuleArg::Instance(self.core_instance_count))]);
        self.core_instance_count += instances.len();
        self.component.section(&instances);
    }

    /// The memory and the host table each become the component's first of their kind.
    fn alias_exports(&mut self, numbering: &Numbering) {
        let mut aliases = ComponentAliasSection::new();
        let mut add_alias = |kind, name: &str| {
            aliases.alias(Alias::CoreInstanceExport { instance: JOINED_INSTANCE, kind, name });
        };
        add_alias(ExportKind::Memory, module::MEMORY_EXPORT);
        add_alias(ExportKind::Table, host_table::NAME);
        for &id in &numbering.exported {
            add_alias(ExportKind::Func, &module::function_export(id));
            self.exported_functions.insert(id, self.core_function_count);
            self.core_function_count += 1;
        }
        self.component.section(&aliases);
    }

    fn write_canonical(&mut self, canonical: &Canonical) -> anyhow::Result<()> {
        let new_indexes = canonical.functions.iter().map(|(index, id)| (*index, self.exported_functions[id])).collect();
        let mut section = CanonicalFunctionSection::new();
        CanonicalRenumberer { new_indexes }.parse_component_canonical(&mut section, canonical.definition.clone())?;
        self.component.section(&section);
        Ok(())
    }
}

/// Turns the core indexes in one `canon` definition into those of the new component.
struct CanonicalRenumberer {
    new_indexes: BTreeMap<u32, u32>,
}

impl Reencode for CanonicalRenumberer {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.new_indexes[&index])
    }

    fn memory_index(&mut self, _: u32) -> Result<u32, reencode::Error> {
        Ok(0)
    }
}

impl ReencodeComponent for CanonicalRenumberer {}
