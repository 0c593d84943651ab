//! What a shell expects of the modules that it imports, and the names by which they meet.

use serde::{Deserialize, Serialize};
use wasm_encoder::{GlobalType, MemoryType, ValType};

/// The shell's import of the module that defines its memory. That module is instantiated first.
pub(super) const MEMORY_MODULE: &str = "toolbay-memory";
/// The shell's import of a module that reads or sets its globals. That module is instantiated last.
pub(super) const GLOBALS_MODULE: &str = "toolbay-globals";
/// The shell's export that gives the bits of the global at some position in [`Layout::globals`].
pub(crate) const READ_GLOBAL: &str = "toolbay-read-global";
/// The shell's export that gives the whole memory.
pub(crate) const READ_MEMORY: &str = "toolbay-read-memory";
/// The name of the memory in the module that defines it.
pub(super) const MEMORY: &str = "memory";
pub(super) const PAGE_SIZE_LOG2: u32 = 16;

/// Whether the host gave the shell this import or export, so that it is not the plugin's own.
pub(crate) fn is_added_name(name: &str) -> bool {
    [MEMORY_MODULE, GLOBALS_MODULE, READ_GLOBAL, READ_MEMORY].contains(&name)
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The SHA-256 of the shell, in hex.
    pub shell_digest: String,
    /// The most pages that the memory may grow to.
    pub maximum_pages: Option<u64>,
    /// Every global that can change. It is `None` if a started instance cannot be copied.
    pub globals: Option<Vec<Global>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Global {
    /// The position, among the component's core modules, of the one that defines it.
    pub module: usize,
    /// Its index in that module.
    pub index: u32,
    pub kind: NumberKind,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum NumberKind {
    I32,
    I64,
    F32,
    F64,
}

pub(super) fn memory_type(minimum: u64, maximum: Option<u64>) -> MemoryType {
    MemoryType { minimum, maximum, memory64: false, shared: false, page_size_log2: None }
}

impl Global {
    /// The name under which the module of globals gets the instance that has it.
    pub(super) fn instance_name(&self) -> String {
        format!("module-{}", self.module)
    }

    pub(super) fn export_name(&self) -> String {
        format!("toolbay-global-{}", self.index)
    }

    pub(super) fn global_type(&self) -> GlobalType {
        let val_type = match self.kind {
            NumberKind::I32 => ValType::I32,
            NumberKind::I64 => ValType::I64,
            NumberKind::F32 => ValType::F32,
            NumberKind::F64 => ValType::F64,
        };
        GlobalType { val_type, mutable: true, shared: false }
    }
}
