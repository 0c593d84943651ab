//! Gives everything that is used its index in the joined module.

use super::program::{Canonical, Definition, FunctionId, GlobalId, Program, TableId};
use super::usage::Usage;
use std::collections::BTreeMap;

pub struct Numbering<'p> {
    /// The host's functions that the module imports. They have the first indexes.
    pub imported: Vec<(FunctionId, &'p Canonical)>,
    /// The functions that it defines, which have the rest.
    pub defined: Vec<FunctionId>,
    /// The host's functions that it cannot import, by their slots in the host table. Each is among the defined ones
    /// too, as a function that calls its slot.
    pub in_host_table: Vec<(FunctionId, &'p Canonical)>,
    /// The functions that the component's `canon` definitions name.
    pub exported: Vec<FunctionId>,
    pub tables: BTreeMap<TableId, u32>,
    pub globals: BTreeMap<GlobalId, u32>,
    /// A function that only forwards has the index of its callee, and one that cannot run has none.
    function_indexes: Vec<Option<u32>>,
}

impl<'p> Numbering<'p> {
    pub fn new(program: &'p Program, usage: &Usage, lifted_functions: Vec<FunctionId>) -> Self {
        let mut imported = Vec::new();
        let mut defined = Vec::new();
        let mut in_host_table = Vec::new();
        let mut exported = lifted_functions;
        for &id in usage.functions.keys() {
            match &program.functions[id].definition {
                Definition::Host(canonical) if canonical.needs_instance() => {
                    defined.push(id);
                    in_host_table.push((id, canonical));
                    exported.extend(canonical.functions.iter().map(|(_, id)| id));
                }
                Definition::Host(canonical) => imported.push((id, canonical)),
                Definition::Code { .. } | Definition::Trap => defined.push(id),
            }
        }
        exported.sort_unstable();
        exported.dedup();

        let in_order = imported.iter().map(|(id, _)| *id).chain(defined.iter().copied());
        let own_indexes: BTreeMap<FunctionId, u32> = in_order.zip(0..).collect();
        Self {
            function_indexes: usage.callees.iter().map(|callee| own_indexes.get(callee).copied()).collect(),
            tables: usage.tables.iter().copied().zip(0..).collect(),
            globals: usage.changing_globals.iter().copied().zip(0..).collect(),
            imported,
            defined,
            in_host_table,
            exported,
        }
    }

    pub fn function_index(&self, id: FunctionId) -> u32 {
        self.function_indexes[id].expect("whatever a used function refers to is used")
    }

    /// The host table comes after the program's own.
    pub fn host_table_index(&self) -> u32 {
        self.tables.len() as u32
    }
}
