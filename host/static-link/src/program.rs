//! Everything that a component's core instances hold once they are made, with each import resolved.

use anyhow::bail;
use wasmparser::{CanonicalFunction, CanonicalOption, Export, ExternalKind, FuncType, FunctionBody, MemoryType};

/// Each of these is a position in the matching list of the `Program`.
pub type TypeId = usize;
pub type FunctionId = usize;
pub type GlobalId = usize;
pub type TableId = usize;
pub type ScopeId = usize;

#[derive(Default)]
pub struct Program<'a> {
    /// No two are equal.
    pub types: Vec<FuncType>,
    pub functions: Vec<Function<'a>>,
    /// The value that each global starts with.
    pub globals: Vec<Value>,
    /// The function in each slot of each table.
    pub tables: Vec<Vec<Option<FunctionId>>>,
    pub memory: Option<MemoryType>,
    pub data: Vec<DataSegment<'a>>,
    pub scopes: Vec<Scope>,
}

/// What each index in the code of one instance refers to.
#[derive(Default)]
pub struct Scope {
    pub types: Vec<TypeId>,
    pub functions: Vec<FunctionId>,
    pub globals: Vec<GlobalId>,
    pub tables: Vec<TableId>,
}

/// Something that a core instance imports or exports.
#[derive(Clone, Copy)]
pub enum Item {
    Function(FunctionId),
    Global(GlobalId),
    Table(TableId),
    Memory,
}

pub struct Function<'a> {
    pub type_id: TypeId,
    pub name: Option<&'a str>,
    pub definition: Definition<'a>,
}

pub enum Definition<'a> {
    Code {
        body: FunctionBody<'a>,
        scope: ScopeId,
    },
    /// A function that the component makes from one of its imports.
    Host(Canonical),
    /// A function whose code has been dropped.
    Trap,
}

/// A `canon` definition, which passes a function between the component and its core instances.
pub struct Canonical {
    pub definition: CanonicalFunction,
    /// The core functions that it names, each with the index that it has there.
    pub functions: Vec<(u32, FunctionId)>,
}

#[derive(Clone, Copy)]
pub enum Value {
    I32(i32),
    I64(i64),
    F32(wasmparser::Ieee32),
    F64(wasmparser::Ieee64),
}

pub struct DataSegment<'a> {
    pub address: i32,
    pub bytes: &'a [u8],
}

impl<'a> Program<'a> {
    pub fn add_type(&mut self, function_type: &FuncType) -> TypeId {
        if let Some(id) = self.types.iter().position(|known| known == function_type) {
            return id;
        }
        self.types.push(function_type.clone());
        self.types.len() - 1
    }

    pub fn add_function(&mut self, type_id: TypeId, definition: Definition<'a>) -> FunctionId {
        self.functions.push(Function { type_id, name: None, definition });
        self.functions.len() - 1
    }
}

impl Scope {
    /// Gives `item` the next index of its kind. There is one memory, so every index of a memory means that one.
    pub fn add(&mut self, item: Item) {
        match item {
            Item::Function(id) => self.functions.push(id),
            Item::Global(id) => self.globals.push(id),
            Item::Table(id) => self.tables.push(id),
            Item::Memory => {}
        }
    }

    pub fn item(&self, export: &Export) -> anyhow::Result<Item> {
        let index = export.index as usize;
        match export.kind {
            ExternalKind::Func => Ok(Item::Function(self.functions[index])),
            ExternalKind::Global => Ok(Item::Global(self.globals[index])),
            ExternalKind::Table => Ok(Item::Table(self.tables[index])),
            ExternalKind::Memory => Ok(Item::Memory),
            other => bail!("its core export `{}` is a {other:?}", export.name),
        }
    }
}

impl Canonical {
    /// Such a function can be defined only after the instance that has the memory, which therefore cannot import it.
    pub fn needs_instance(&self) -> bool {
        let CanonicalFunction::Lower { options, .. } = &self.definition else {
            return false;
        };
        options.iter().any(|option| matches!(option, CanonicalOption::Memory(_) | CanonicalOption::Realloc(_)))
    }
}
