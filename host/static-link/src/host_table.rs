//! The table through which the joined module calls those of the host's functions that need its memory.
//!
//! The component can define them only once the module has an instance, so a second module, which has no code, then
//! puts them in the table.

use super::program::{Program, TypeId};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    ConstExpr, ElementSection, Elements, EntityType, Function, ImportSection, Module, RefType, TableType, TypeSection,
};

/// Both modules import everything from an instance of this name, and each function under its number.
pub const IMPORTS: &str = "host";
/// The joined module exports the table under this name, and the other imports it.
pub const NAME: &str = "host-table";

/// A table that cannot grow lets the compiler check a slot's number against a constant.
pub fn fixed_table(slots: usize) -> TableType {
    let size = slots as u64;
    TableType { element_type: RefType::FUNCREF, minimum: size, maximum: Some(size), table64: false, shared: false }
}

/// Each type has its `TypeId` as its index.
pub fn type_section(program: &Program) -> anyhow::Result<TypeSection> {
    let mut types = TypeSection::new();
    for function_type in &program.types {
        types.ty().func_type(&RoundtripReencoder.func_type(function_type.clone())?);
    }
    Ok(types)
}

pub fn import_section(function_types: &[TypeId]) -> ImportSection {
    let mut imports = ImportSection::new();
    for (number, &type_id) in function_types.iter().enumerate() {
        imports.import(IMPORTS, &number.to_string(), EntityType::Function(type_id as u32));
    }
    imports
}

/// A function that passes its arguments to the one in `slot`.
pub fn caller(program: &Program, type_id: TypeId, table_index: u32, slot: usize) -> Function {
    let mut function = Function::new([]);
    for parameter in 0..program.types[type_id].params().len() {
        function.instructions().local_get(parameter as u32);
    }
    function.instructions().i32_const(slot as i32).call_indirect(table_index, type_id as u32).end();
    function
}

/// The module that imports a function for each slot, and fills the table with them.
pub fn filling_module(program: &Program, slot_types: &[TypeId]) -> anyhow::Result<Module> {
    let mut imports = import_section(slot_types);
    imports.import(IMPORTS, NAME, fixed_table(slot_types.len()));
    let function_indexes: Vec<u32> = (0..slot_types.len() as u32).collect();
    let mut elements = ElementSection::new();
    elements.active(None, &ConstExpr::i32_const(0), Elements::Functions(function_indexes.into()));

    let mut module = Module::new();
    module.section(&type_section(program)?);
    module.section(&imports);
    module.section(&elements);
    Ok(module)
}
