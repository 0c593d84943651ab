//! Finds the functions, tables and globals that a call of the component's exports can use.

use super::program::{Definition, Function, FunctionId, GlobalId, Program, Scope, TableId};
use anyhow::{Context, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use wasmparser::{BlockType, FunctionBody, Operator};

/// Its sets are sorted, so that the same program is always written in the same order.
#[derive(Default)]
pub struct Usage<'a> {
    /// For each function of the program, the one to call in its place. That is itself, unless it only forwards.
    pub callees: Vec<FunctionId>,
    /// The functions that can run, each with the references in its code.
    pub functions: BTreeMap<FunctionId, Vec<Reference<'a>>>,
    pub tables: BTreeSet<TableId>,
    /// Every other global is a constant.
    pub changing_globals: BTreeSet<GlobalId>,
}

/// An instruction that holds an index of its module, and so must be written anew.
pub struct Reference<'a> {
    pub operator: Operator<'a>,
    /// Where it is in the bytes of its function.
    pub range: Range<usize>,
}

pub fn find<'a>(program: &Program<'a>, lifted_functions: &[FunctionId]) -> anyhow::Result<Usage<'a>> {
    let mut usage = Usage::default();
    for id in 0..program.functions.len() {
        usage.callees.push(final_callee(program, id)?);
    }

    let mut waiting = lifted_functions.to_vec();
    while let Some(called) = waiting.pop() {
        let id = usage.callees[called];
        if usage.functions.contains_key(&id) {
            continue;
        }
        let function = &program.functions[id];
        let mut references = Vec::new();
        match &function.definition {
            Definition::Code { body, scope } => {
                references = references_in(body)
                    .with_context(|| format!("in the function `{}`", function.name.unwrap_or("without a name")))?;
                for reference in &references {
                    usage.follow(&reference.operator, program, &program.scopes[*scope], &mut waiting);
                }
            }
            Definition::Host(canonical) => waiting.extend(canonical.functions.iter().map(|(_, id)| id)),
            Definition::Trap => {}
        }
        usage.functions.insert(id, references);
    }
    Ok(usage)
}

impl Usage<'_> {
    /// Records what `operator` uses, and adds the functions that it may call to `waiting`.
    fn follow(&mut self, operator: &Operator, program: &Program, scope: &Scope, waiting: &mut Vec<FunctionId>) {
        match *operator {
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                waiting.push(scope.functions[function_index as usize]);
            }
            Operator::CallIndirect { table_index, .. } | Operator::ReturnCallIndirect { table_index, .. } => {
                let table_id = scope.tables[table_index as usize];
                let is_first_use = self.tables.insert(table_id);
                if is_first_use {
                    waiting.extend(program.tables[table_id].iter().flatten());
                }
            }
            Operator::GlobalSet { global_index } => {
                self.changing_globals.insert(scope.globals[global_index as usize]);
            }
            _ => {}
        }
    }
}

fn references_in<'a>(body: &FunctionBody<'a>) -> anyhow::Result<Vec<Reference<'a>>> {
    let body_start = body.range().start;
    let mut references = Vec::new();
    let mut reader = body.get_operators_reader()?;
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        match operator {
            Operator::Call { .. }
            | Operator::ReturnCall { .. }
            | Operator::CallIndirect { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::GlobalGet { .. }
            | Operator::GlobalSet { .. }
            | Operator::Block { blockty: BlockType::FuncType(_) }
            | Operator::Loop { blockty: BlockType::FuncType(_) }
            | Operator::If { blockty: BlockType::FuncType(_) } => {
                let end = reader.original_position();
                references
                    .push(Reference { operator, range: (start - body_start) as usize..(end - body_start) as usize });
            }
            // A snapshot does not record what these change, and a call becomes direct only because no table changes.
            Operator::RefFunc { .. }
            | Operator::TableGet { .. }
            | Operator::TableSet { .. }
            | Operator::TableSize { .. }
            | Operator::TableGrow { .. }
            | Operator::TableFill { .. }
            | Operator::TableCopy { .. }
            | Operator::TableInit { .. }
            | Operator::ElemDrop { .. }
            | Operator::MemoryInit { .. }
            | Operator::DataDrop { .. } => bail!("it uses the instruction {operator:?}"),
            _ => {}
        }
    }
    Ok(references)
}

/// Follows a chain of forwarding functions to its end.
fn final_callee(program: &Program, first: FunctionId) -> anyhow::Result<FunctionId> {
    let mut chain = vec![first];
    let mut current = first;
    while let Some(next) = forwards_to(program, &program.functions[current])? {
        if chain.contains(&next) {
            return Ok(first);
        }
        chain.push(next);
        current = next;
    }
    Ok(current)
}

/// A module calls a function of a later instance through one that only passes its arguments to a slot of a table.
/// If `function` is such a one, this gives the function in that slot.
fn forwards_to(program: &Program, function: &Function) -> anyhow::Result<Option<FunctionId>> {
    let Definition::Code { body, scope } = &function.definition else {
        return Ok(None);
    };
    let mut reader = body.get_operators_reader()?;
    for parameter in 0..program.types[function.type_id].params().len() as u32 {
        if reader.read()? != (Operator::LocalGet { local_index: parameter }) {
            return Ok(None);
        }
    }
    let Operator::I32Const { value: slot } = reader.read()? else {
        return Ok(None);
    };
    let Operator::CallIndirect { type_index, table_index } = reader.read()? else {
        return Ok(None);
    };
    let scope = &program.scopes[*scope];
    if !reader.is_end_then_eof() || scope.types[type_index as usize] != function.type_id {
        return Ok(None);
    }
    // A call of an empty slot, or of a function of another type, must still trap.
    let table = &program.tables[scope.tables[table_index as usize]];
    let callee = table.get(slot.cast_unsigned() as usize).copied().flatten();
    Ok(callee.filter(|&id| program.functions[id].type_id == function.type_id))
}
