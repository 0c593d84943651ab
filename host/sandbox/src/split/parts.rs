//! A component that has been split, once its parts are compiled.

use super::layout::{GLOBALS_MODULE, Layout, MEMORY_MODULE};
use std::sync::Arc;
use wasmtime::Module;
use wasmtime::component::{Component, InstancePre, Linker};

/// The code that all plugins with the same interpreter share.
pub(crate) struct Shell {
    pub layout: Layout,
    pub component: Component,
    /// The module of globals for an instance that is not a copy. It is there if the layout has globals.
    pub reader: Option<Module>,
}

#[derive(Clone)]
pub(crate) struct Parts {
    pub shell: Arc<Shell>,
    pub memory: Module,
    pub globals: Option<Module>,
}

impl Parts {
    /// The parts of a plugin as its file has it.
    pub fn new(shell: Arc<Shell>, memory: Module) -> Self {
        Self { globals: shell.reader.clone(), shell, memory }
    }

    /// `linker` has the plugin's own imports.
    pub fn link<T>(&self, mut linker: Linker<T>) -> wasmtime::Result<InstancePre<T>> {
        linker.root().module(MEMORY_MODULE, &self.memory)?;
        if let Some(globals) = &self.globals {
            linker.root().module(GLOBALS_MODULE, globals)?;
        }
        linker.instantiate_pre(&self.shell.component)
    }
}
