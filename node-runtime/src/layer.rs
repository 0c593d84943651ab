//! Loads the layer's files, each when it is first required.

use crate::{modules, native, package};
use rquickjs::function::This;
use rquickjs::{Ctx, Exception, Function, Object, Persistent, Result, Value};
use std::cell::RefCell;
use std::collections::HashMap;

thread_local! {
    /// The `module` object of each file that has begun to run.
    static LOADED: RefCell<HashMap<String, Persistent<Object<'static>>>> = RefCell::default();
}

/// The exports of a file of the layer, by its path there without an ending, such as `modules/fs`.
pub fn load<'js>(context: &Ctx<'js>, name: &str) -> Result<Object<'js>> {
    if let Some(module) = LOADED.with_borrow(|loaded| loaded.get(name).cloned()) {
        return module.restore(context)?.get("exports");
    }
    let Some(bytecode) = package::layer().read(&modules::layer_entry(name)) else {
        return Err(Exception::throw_reference(context, &format!("the layer has no file {name}")));
    };
    let body: Function = modules::evaluate_script(context, &bytecode)?.get()?;
    let exports = Object::new(context.clone())?;
    let module = Object::new(context.clone())?;
    module.set("exports", exports.clone())?;
    LOADED.with_borrow_mut(|loaded| loaded.insert(name.to_owned(), Persistent::save(context, module.clone())));

    let require = Function::new(context.clone(), require)?;
    let load_native = Function::new(context.clone(), native::load)?;
    let ran = body.call::<_, ()>((This(exports.clone()), exports, require, module.clone(), load_native));
    if let Err(error) = ran {
        LOADED.with_borrow_mut(|loaded| loaded.remove(name));
        return Err(error);
    }
    module.get("exports")
}

/// The files belong to one engine, and must be let go before it ends.
pub fn forget_loaded_files() {
    LOADED.take();
}

fn require<'js>(context: Ctx<'js>, name: String) -> Result<Value<'js>> {
    if name.starts_with("node:") {
        return load(&context, "loader/builtins")?.get::<_, Function>("loadBuiltin")?.call((name,));
    }
    Ok(load(&context, &name)?.into_value())
}
