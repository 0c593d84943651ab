//! Adds one instance of a core module to the program, as instantiating it would.

use super::program::{DataSegment, Definition, FunctionId, Item, Program, Scope, ScopeId, TypeId, Value};
use anyhow::{Context, bail, ensure};
use std::collections::HashMap;
use wasmparser::{
    ConstExpr, Data, DataKind, Element, ElementItems, ElementKind, KnownCustom, Name, NameSectionReader, Operator,
    Parser, Payload,
};

/// Wasmtime fills no larger table lazily.
const MAX_TABLE_SLOTS: u64 = 1 << 20;

pub type Exports<'a> = HashMap<&'a str, Item>;

/// `module` has been validated, and `arguments` has an instance for each module name that it imports from.
pub fn instantiate<'a>(
    program: &mut Program<'a>,
    module: &'a [u8],
    arguments: &HashMap<&str, &Exports<'a>>,
) -> anyhow::Result<Exports<'a>> {
    let scope_id = program.scopes.len();
    let mut instance = Instance { program, scope: Scope::default(), scope_id, exports: Exports::new() };
    instance.read(module, arguments)?;
    instance.program.scopes.push(instance.scope);
    Ok(instance.exports)
}

struct Instance<'a, 'p> {
    program: &'p mut Program<'a>,
    scope: Scope,
    scope_id: ScopeId,
    exports: Exports<'a>,
}

impl<'a> Instance<'a, '_> {
    fn read(&mut self, module: &'a [u8], arguments: &HashMap<&str, &Exports<'a>>) -> anyhow::Result<()> {
        let first_own_function = self.program.functions.len();
        let mut next_without_code = first_own_function;
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::TypeSection(types) => {
                    for function_type in types.into_iter_err_on_gc_types() {
                        self.scope.types.push(self.program.add_type(&function_type?));
                    }
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let import = import?;
                        self.scope.add(arguments[import.module][import.name]);
                    }
                }
                Payload::FunctionSection(type_indexes) => {
                    for type_index in type_indexes {
                        self.declare_function(self.scope.types[type_index? as usize]);
                    }
                }
                Payload::TableSection(tables) => {
                    for table in tables {
                        self.define_table(table?.ty.initial)?;
                    }
                }
                Payload::MemorySection(memories) => {
                    for memory in memories {
                        ensure!(self.program.memory.is_none(), "it has more than one memory");
                        self.program.memory = Some(memory?);
                    }
                }
                Payload::GlobalSection(globals) => {
                    for global in globals {
                        let value = self.evaluate(&global?.init_expr)?;
                        self.scope.globals.push(self.program.globals.len());
                        self.program.globals.push(value);
                    }
                }
                Payload::ExportSection(exports) => {
                    for export in exports {
                        let export = export?;
                        self.exports.insert(export.name, self.scope.item(&export)?);
                    }
                }
                Payload::StartSection { .. } => bail!("it has a start function, so it is not a snapshot"),
                Payload::ElementSection(elements) => {
                    for element in elements {
                        self.fill_table(element?)?;
                    }
                }
                Payload::CodeSectionEntry(body) => {
                    let definition = Definition::Code { body, scope: self.scope_id };
                    self.program.functions[next_without_code].definition = definition;
                    next_without_code += 1;
                }
                Payload::DataSection(segments) => {
                    for segment in segments {
                        self.fill_memory(segment?)?;
                    }
                }
                Payload::CustomSection(section) => {
                    if let KnownCustom::Name(names) = section.as_known() {
                        self.name_functions(names, first_own_function)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Its code comes in a later section.
    fn declare_function(&mut self, type_id: TypeId) {
        self.scope.functions.push(self.program.add_function(type_id, Definition::Trap));
    }

    fn define_table(&mut self, slots: u64) -> anyhow::Result<()> {
        ensure!(slots <= MAX_TABLE_SLOTS, "it has a table of {slots} slots, and the limit is {MAX_TABLE_SLOTS}");
        self.scope.tables.push(self.program.tables.len());
        self.program.tables.push(vec![None; slots as usize]);
        Ok(())
    }

    fn fill_table(&mut self, element: Element) -> anyhow::Result<()> {
        // Only instructions that `usage` refuses can reach a segment that is not active.
        let ElementKind::Active { table_index, offset_expr } = element.kind else {
            return Ok(());
        };
        let ElementItems::Functions(function_indexes) = element.items else {
            bail!("it fills a table from expressions");
        };
        let first_slot = self.evaluate_offset(&offset_expr)?.cast_unsigned() as usize;
        let table_id = self.scope.tables[table_index.unwrap_or(0) as usize];
        for (position, function_index) in function_indexes.into_iter().enumerate() {
            let slot = self.program.tables[table_id].get_mut(first_slot + position);
            *slot.context("it fills a table past its end")? = Some(self.scope.functions[function_index? as usize]);
        }
        Ok(())
    }

    fn fill_memory(&mut self, segment: Data<'a>) -> anyhow::Result<()> {
        // Only instructions that `usage` refuses can reach a passive segment.
        if let DataKind::Active { offset_expr, .. } = segment.kind {
            let address = self.evaluate_offset(&offset_expr)?;
            self.program.data.push(DataSegment { address, bytes: segment.data });
        }
        Ok(())
    }

    fn name_functions(&mut self, names: NameSectionReader<'a>, first_own_function: FunctionId) -> anyhow::Result<()> {
        for subsection in names {
            let Name::Function(namings) = subsection? else {
                continue;
            };
            for naming in namings {
                let naming = naming?;
                // An imported function has its name from the module that defines it.
                if let Some(&id) = self.scope.functions.get(naming.index as usize)
                    && id >= first_own_function
                {
                    self.program.functions[id].name = Some(naming.name);
                }
            }
        }
        Ok(())
    }

    fn evaluate_offset(&self, expression: &ConstExpr) -> anyhow::Result<i32> {
        let Value::I32(offset) = self.evaluate(expression)? else {
            bail!("it has a segment whose offset is not of 32 bits");
        };
        Ok(offset)
    }

    fn evaluate(&self, expression: &ConstExpr) -> anyhow::Result<Value> {
        let mut stack = Vec::new();
        for operator in expression.get_operators_reader() {
            let value = match operator? {
                Operator::I32Const { value } => Value::I32(value),
                Operator::I64Const { value } => Value::I64(value),
                Operator::F32Const { value } => Value::F32(value),
                Operator::F64Const { value } => Value::F64(value),
                Operator::GlobalGet { global_index } => self.program.globals[self.scope.globals[global_index as usize]],
                Operator::I32Add => match (stack.pop(), stack.pop()) {
                    (Some(Value::I32(right)), Some(Value::I32(left))) => Value::I32(left.wrapping_add(right)),
                    _ => bail!("a constant adds what are not two numbers"),
                },
                Operator::End => break,
                other => bail!("a constant uses the instruction {other:?}"),
            };
            stack.push(value);
        }
        stack.pop().context("a constant has no value")
    }
}
