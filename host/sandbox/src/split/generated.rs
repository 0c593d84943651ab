//! Writes the core modules that a shell imports.

use super::layout::{Global, MEMORY, MEMORY_MODULE, NumberKind, PAGE_SIZE_LOG2, READ_GLOBAL, READ_MEMORY, memory_type};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, DataSection, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    Ieee32, Ieee64, ImportSection, MemArg, MemorySection, MemoryType, Module, ModuleType, Section, StartSection,
    TypeSection, ValType,
};

/// The indices of the functions in a module of globals, and of their types.
const READ_GLOBAL_INDEX: u32 = 0;
const READ_MEMORY_INDEX: u32 = 1;
const RESTORE_INDEX: u32 = 2;

pub(super) fn memory_module_type(memory: MemoryType) -> ModuleType {
    let mut module = ModuleType::new();
    module.export(MEMORY, EntityType::Memory(memory));
    module
}

/// A module of this type need not have all of these imports.
pub(super) fn globals_module_type(globals: &[Global]) -> ModuleType {
    let mut module = ModuleType::new();
    module.ty().function([ValType::I32], [ValType::I64]);
    module.ty().function([], [ValType::I32]);
    module.import(MEMORY_MODULE, MEMORY, memory_type(0, None).into());
    for global in globals {
        module.import(&global.instance_name(), &global.export_name(), global.global_type().into());
    }
    module.export(READ_GLOBAL, EntityType::Function(READ_GLOBAL_INDEX));
    module.export(READ_MEMORY, EntityType::Function(READ_MEMORY_INDEX));
    module
}

pub(super) fn module_with_memory(memory: MemoryType, data: &impl Section) -> Vec<u8> {
    let mut module = Module::new();
    module.section(MemorySection::new().memory(memory));
    module.section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0));
    module.section(data);
    module.finish()
}

/// A module whose memory begins as `contents`.
pub(crate) fn memory_module(contents: &[u8], maximum_pages: Option<u64>) -> Vec<u8> {
    const ZEROS: [u8; 4096] = [0; 4096];
    let zero_blocks = contents.rchunks_exact(ZEROS.len()).take_while(|block| *block == ZEROS).count();
    let used = &contents[..contents.len() - zero_blocks * ZEROS.len()];

    // Wasmtime maps a single segment copy-on-write, however much of it is zero.
    let mut segment = vec![0];
    wasm_encoder::Encode::encode(&ConstExpr::i32_const(0), &mut segment);
    wasm_encoder::Encode::encode(used, &mut segment);
    let pages = contents.len() as u64 >> PAGE_SIZE_LOG2;
    module_with_memory(memory_type(pages, maximum_pages), DataSection::new().raw(&segment))
}

/// The module of globals for an instance that may be copied. It sets nothing, and lets the host read everything.
pub(super) fn reader_module(globals: &[Global]) -> Vec<u8> {
    let mut imports = import_all(globals.iter());
    imports.import(MEMORY_MODULE, MEMORY, memory_type(0, None));
    globals_module(&imports, [read_global(globals), read_memory()], None)
}

/// The module of globals for a copy, which gives each of these globals the bits that are beside it.
pub(crate) fn restorer_module(changed: &[(Global, u64)]) -> Vec<u8> {
    let imports = import_all(changed.iter().map(|(global, _)| global));
    let mut restore = Function::new([]);
    let mut code = restore.instructions();
    for (index, (global, bits)) in (0..).zip(changed) {
        match global.kind {
            NumberKind::I32 => code.i32_const(*bits as i32),
            NumberKind::I64 => code.i64_const(*bits as i64),
            NumberKind::F32 => code.f32_const(Ieee32::new(*bits as u32)),
            NumberKind::F64 => code.f64_const(Ieee64::new(*bits)),
        };
        code.global_set(index);
    }
    code.end();

    // Nothing reads a copy.
    let mut unused = Function::new([]);
    unused.instructions().unreachable().end();
    let start = if changed.is_empty() { None } else { Some(restore) };
    globals_module(&imports, [unused.clone(), unused], start)
}

fn import_all<'a>(globals: impl Iterator<Item = &'a Global>) -> ImportSection {
    let mut imports = ImportSection::new();
    for global in globals {
        imports.import(&global.instance_name(), &global.export_name(), global.global_type());
    }
    imports
}

fn globals_module(imports: &ImportSection, readers: [Function; 2], start: Option<Function>) -> Vec<u8> {
    let mut types = TypeSection::new();
    types.ty().function([ValType::I32], [ValType::I64]);
    types.ty().function([], [ValType::I32]);
    types.ty().function([], []);
    let mut exports = ExportSection::new();
    exports.export(READ_GLOBAL, ExportKind::Func, READ_GLOBAL_INDEX);
    exports.export(READ_MEMORY, ExportKind::Func, READ_MEMORY_INDEX);
    let mut functions = FunctionSection::new();
    let mut bodies = CodeSection::new();
    for (type_index, body) in (0..).zip(readers.iter().chain(&start)) {
        functions.function(type_index);
        bodies.function(body);
    }

    let mut module = Module::new();
    module.section(&types).section(imports).section(&functions).section(&exports);
    if start.is_some() {
        module.section(&StartSection { function_index: RESTORE_INDEX });
    }
    module.section(&bodies);
    module.finish()
}

/// It takes a global's position, and gives its bits.
fn read_global(globals: &[Global]) -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    for (index, global) in (0..).zip(globals) {
        code.local_get(0).i32_const(index as i32).i32_eq().if_(BlockType::Empty);
        code.global_get(index);
        match global.kind {
            NumberKind::I32 => code.i64_extend_i32_u(),
            NumberKind::I64 => &mut code,
            NumberKind::F32 => code.i32_reinterpret_f32().i64_extend_i32_u(),
            NumberKind::F64 => code.i64_reinterpret_f64(),
        };
        code.return_().end();
    }
    code.unreachable().end();
    function
}

/// It gives the memory as a `list<u8>`. A list's address and length are returned in memory, so it adds a page for them.
fn read_memory() -> Function {
    const OLD_SIZE: u32 = 0;
    let length_field = MemArg { offset: 4, align: 2, memory_index: 0 };
    let mut function = Function::new([(1, ValType::I32)]);
    let mut code = function.instructions();
    code.i32_const(1).memory_grow(0).local_tee(OLD_SIZE);
    code.i32_const(-1).i32_eq().if_(BlockType::Empty).unreachable().end();
    code.local_get(OLD_SIZE).i32_const(PAGE_SIZE_LOG2 as i32).i32_shl().local_set(OLD_SIZE);
    // The new page is zero, which is already the list's address.
    code.local_get(OLD_SIZE).local_get(OLD_SIZE).i32_store(length_field);
    code.local_get(OLD_SIZE).end();
    function
}
