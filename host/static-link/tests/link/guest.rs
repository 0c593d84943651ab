//! Runs a component in Wasmtime, with the host's functions that `libraries.wat` imports.

use wasmtime::component::{Component, ComponentNamedList, Instance, Lift, Linker, Lower};
use wasmtime::{Engine, Store, Trap};

pub struct Guest {
    store: Store<()>,
    instance: Instance,
}

impl Guest {
    pub fn new(component: &[u8]) -> Self {
        let engine = Engine::default();
        let mut linker = Linker::new(&engine);
        linker.root().func_wrap("double", |_, (number,): (u32,)| Ok((number * 2,))).unwrap();
        linker.root().func_wrap("shout", |_, (text,): (String,)| Ok((text.to_uppercase(),))).unwrap();
        let mut store = Store::new(&engine, ());
        let instance = linker.instantiate(&mut store, &Component::new(&engine, component).unwrap()).unwrap();
        Self { store, instance }
    }

    pub fn call<Output>(&mut self, name: &str, arguments: impl ComponentNamedList + Lower) -> Result<Output, Trap>
    where
        (Output,): ComponentNamedList + Lift,
    {
        let function = self.instance.get_typed_func::<_, (Output,)>(&mut self.store, name).unwrap();
        match function.call(&mut self.store, arguments) {
            Ok((output,)) => Ok(output),
            Err(error) => Err(*error.downcast_ref::<Trap>().unwrap()),
        }
    }
}
