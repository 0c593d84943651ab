//! Writes the joined core module.

use super::host_table;
use super::numbering::Numbering;
use super::program::{Definition, FunctionId, Program, Scope, Value};
use super::usage::{Reference, Usage};
use anyhow::Context;
use std::convert::Infallible;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, Encode, ExportKind, ExportSection, Function,
    FunctionSection, GlobalSection, GlobalType, Instruction, MemorySection, Module, NameMap, NameSection, TableSection,
    ValType,
};
use wasmparser::Operator;

pub const MEMORY_EXPORT: &str = "memory";

pub fn function_export(id: FunctionId) -> String {
    format!("function-{id}")
}

pub fn write(program: &Program, usage: &Usage, numbering: &Numbering) -> anyhow::Result<Module> {
    let import_types: Vec<_> = numbering.imported.iter().map(|(id, _)| program.functions[*id].type_id).collect();
    let mut functions = FunctionSection::new();
    for &id in &numbering.defined {
        functions.function(program.functions[id].type_id as u32);
    }
    let mut memories = MemorySection::new();
    memories.memory(RoundtripReencoder.memory_type(program.memory.context("it has no memory")?)?);

    let mut module = Module::new();
    module.section(&host_table::type_section(program)?);
    module.section(&host_table::import_section(&import_types));
    module.section(&functions);
    module.section(&table_section(program, numbering));
    module.section(&memories);
    module.section(&global_section(program, numbering));
    module.section(&export_section(numbering));
    module.section(&element_section(program, numbering));
    module.section(&code_section(program, usage, numbering)?);
    module.section(&data_section(program));
    module.section(&name_section(program, numbering));
    Ok(module)
}

fn table_section(program: &Program, numbering: &Numbering) -> TableSection {
    let mut tables = TableSection::new();
    for &id in numbering.tables.keys() {
        tables.table(host_table::fixed_table(program.tables[id].len()));
    }
    tables.table(host_table::fixed_table(numbering.in_host_table.len()));
    tables
}

fn global_section(program: &Program, numbering: &Numbering) -> GlobalSection {
    let mut globals = GlobalSection::new();
    for &id in numbering.globals.keys() {
        let (val_type, instruction) = constant(program.globals[id]);
        globals.global(GlobalType { val_type, mutable: true, shared: false }, &ConstExpr::extended([instruction]));
    }
    globals
}

fn constant(value: Value) -> (ValType, Instruction<'static>) {
    match value {
        Value::I32(number) => (ValType::I32, Instruction::I32Const(number)),
        Value::I64(number) => (ValType::I64, Instruction::I64Const(number)),
        Value::F32(number) => (ValType::F32, Instruction::F32Const(number.into())),
        Value::F64(number) => (ValType::F64, Instruction::F64Const(number.into())),
    }
}

fn export_section(numbering: &Numbering) -> ExportSection {
    let mut exports = ExportSection::new();
    exports.export(MEMORY_EXPORT, ExportKind::Memory, 0);
    exports.export(host_table::NAME, ExportKind::Table, numbering.host_table_index());
    for &id in &numbering.exported {
        exports.export(&function_export(id), ExportKind::Func, numbering.function_index(id));
    }
    exports
}

/// Wasmtime fills a table lazily only from lists of functions at constant offsets, so each run of full slots is one.
fn element_section(program: &Program, numbering: &Numbering) -> ElementSection {
    let mut elements = ElementSection::new();
    for (&table_id, &table_index) in &numbering.tables {
        let mut first_slot = 0;
        for run in program.tables[table_id].split(Option::is_none) {
            if !run.is_empty() {
                let indexes = run.iter().flatten().map(|&id| numbering.function_index(id)).collect();
                let offset = ConstExpr::i32_const(first_slot as i32);
                elements.active(Some(table_index), &offset, Elements::Functions(indexes));
            }
            first_slot += run.len() + 1;
        }
    }
    elements
}

fn code_section(program: &Program, usage: &Usage, numbering: &Numbering) -> anyhow::Result<CodeSection> {
    let mut code = CodeSection::new();
    let mut next_host_slot = 0;
    for id in &numbering.defined {
        let function = &program.functions[*id];
        match &function.definition {
            Definition::Code { body, scope } => {
                let mut renumberer = Renumberer { program, scope: &program.scopes[*scope], numbering };
                code.raw(&renumberer.rewrite(body.as_bytes(), &usage.functions[id])?);
            }
            Definition::Host(_) => {
                let table_index = numbering.host_table_index();
                code.function(&host_table::caller(program, function.type_id, table_index, next_host_slot));
                next_host_slot += 1;
            }
            Definition::Trap => {
                let mut trap = Function::new([]);
                trap.instructions().unreachable().end();
                code.function(&trap);
            }
        }
    }
    Ok(code)
}

fn data_section(program: &Program) -> DataSection {
    let mut data = DataSection::new();
    for segment in &program.data {
        data.active(0, &ConstExpr::i32_const(segment.address), segment.bytes.iter().copied());
    }
    data
}

fn name_section(program: &Program, numbering: &Numbering) -> NameSection {
    let mut function_names = NameMap::new();
    for &id in &numbering.defined {
        if let Some(name) = program.functions[id].name {
            function_names.append(numbering.function_index(id), name);
        }
    }
    let mut names = NameSection::new();
    names.functions(&function_names);
    names
}

/// Turns the indexes in one instance's code into those of the joined module.
struct Renumberer<'r> {
    program: &'r Program<'r>,
    scope: &'r Scope,
    numbering: &'r Numbering<'r>,
}

impl Renumberer<'_> {
    /// Copies the bytes between the references, which is much quicker than encoding every instruction again.
    fn rewrite(&mut self, body: &[u8], references: &[Reference]) -> anyhow::Result<Vec<u8>> {
        let mut rewritten = Vec::with_capacity(body.len());
        let mut copied_up_to = 0;
        for reference in references {
            rewritten.extend_from_slice(&body[copied_up_to..reference.range.start]);
            self.replacement(&reference.operator)?.encode(&mut rewritten);
            copied_up_to = reference.range.end;
        }
        rewritten.extend_from_slice(&body[copied_up_to..]);
        Ok(rewritten)
    }

    fn replacement<'a>(&mut self, operator: &Operator<'a>) -> anyhow::Result<Instruction<'a>> {
        if let Operator::GlobalGet { global_index } = *operator {
            let id = self.scope.globals[global_index as usize];
            if !self.numbering.globals.contains_key(&id) {
                let (_, instruction) = constant(self.program.globals[id]);
                return Ok(instruction);
            }
        }
        Ok(self.instruction(operator.clone())?)
    }
}

impl Reencode for Renumberer<'_> {
    type Error = Infallible;

    fn type_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.scope.types[index as usize] as u32)
    }

    fn function_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.numbering.function_index(self.scope.functions[index as usize]))
    }

    fn global_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.numbering.globals[&self.scope.globals[index as usize]])
    }

    fn table_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.numbering.tables[&self.scope.tables[index as usize]])
    }
}
