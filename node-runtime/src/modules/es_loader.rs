//! Answers QuickJS when an ES module imports another, a CommonJS file, JSON or a built-in module.

use super::links::{Format, Mode};
use super::source::is_script;
use super::store::{bytecode_of, export_names_of, links_of, resolve_from_file};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Function, Module, Object, Persistent, Promise, Result, Value};
use std::cell::{Cell, RefCell};
use std::fmt::Write;

/// The name of a module that stands in for one that could not be found starts with this.
const MISSING: &str = "missing:";

thread_local! {
    /// How many modules are being loaded, each for the one before it.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// The first failure among them. If QuickJS saw it at once, it would free modules that others in a cycle
    /// still point to. So it gets a stand-in, and the failure is thrown when the outermost has loaded.
    static FAILURE: RefCell<Option<Persistent<Value<'static>>>> = const { RefCell::new(None) };
}

/// It holds the function that gives the layer's side of loading, `loader/es-modules`.
#[derive(Clone, Copy)]
pub struct EsLoader(pub for<'js> fn(&Ctx<'js>) -> Result<Object<'js>>);

fn put_off_failure(context: &Ctx) {
    let failure = Persistent::save(context, context.catch());
    FAILURE.with_borrow_mut(|first| {
        first.get_or_insert(failure);
    });
}

impl Resolver for EsLoader {
    fn resolve(&mut self, context: &Ctx, file: &str, specifier: &str, _: Option<ImportAttributes>) -> Result<String> {
        match resolve_from_file(context, file, specifier, Mode::Import) {
            Err(Error::Exception) if DEPTH.get() > 0 => {
                put_off_failure(context);
                Ok(format!("{MISSING}{specifier}"))
            }
            resolved => resolved,
        }
    }
}

impl Loader for EsLoader {
    fn load<'js>(&mut self, context: &Ctx<'js>, path: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        if path.starts_with(MISSING) {
            return stand_in(context, path);
        }
        DEPTH.set(DEPTH.get() + 1);
        let loaded = self.load_file(context, path);
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            return match FAILURE.take() {
                Some(failure) => Err(context.throw(failure.restore(context)?)),
                None => loaded,
            };
        }
        if let Err(Error::Exception) = loaded {
            put_off_failure(context);
            return stand_in(context, path);
        }
        loaded
    }
}

fn stand_in<'js>(context: &Ctx<'js>, path: &str) -> Result<Module<'js>> {
    let message = serde_json::Value::from(format!("Cannot load {path}"));
    Module::declare(context.clone(), path, format!("throw new Error({message});"))
}

impl EsLoader {
    fn load_file<'js>(&self, context: &Ctx<'js>, path: &str) -> Result<Module<'js>> {
        let layer = (self.0)(context)?;
        if path.starts_with("node:") {
            let names = match path.split_once('?') {
                Some((_, names)) => names.split_terminator(',').map(str::to_owned).collect(),
                None => layer.get::<_, Function>("namesOfBuiltin")?.call((path,))?,
            };
            return wrap(context, &layer, path, names);
        }
        if !is_script(path) {
            return wrap(context, &layer, path, Vec::new());
        }
        let links = links_of(context, path)?;
        if links.format == Format::CommonJs {
            return wrap(context, &layer, path, export_names_of(path, &links));
        }
        // SAFETY: This runtime wrote the bytecode, and QuickJS copies what it keeps of it.
        let module = unsafe { Module::load(context.clone(), &bytecode_of(context, path)?)? };
        if links.uses_import_meta {
            layer.get::<_, Function>("describeModule")?.call::<_, ()>((module.meta()?, path))?;
        }
        Ok(module)
    }
}

/// The name of a built-in module can be followed by `?` and the only names that its importer needs.
pub fn without_names(target: &str) -> &str {
    match target.split_once('?') {
        Some((builtin, _)) if builtin.starts_with("node:") => builtin,
        _ => target,
    }
}

/// Makes a module that, when its turn comes, requires `path` and exports what that gives.
fn wrap<'js>(context: &Ctx<'js>, layer: &Object<'js>, path: &str, names: Vec<String>) -> Result<Module<'js>> {
    let mut source = String::from("const all = import.meta.require(import.meta.path); export default all;");
    for (position, name) in names.into_iter().enumerate() {
        if name != "default" {
            let name = serde_json::Value::from(name);
            let _ = write!(source, "const v{position} = all?.[{name}]; export {{ v{position} as {name} }};");
        }
    }
    let module = Module::declare(context.clone(), path, source)?;
    let meta = module.meta()?;
    meta.set("require", layer.get::<_, Function>("requireResolved")?)?;
    meta.set("path", without_names(path))?;
    Ok(module)
}

/// Starts an ES module at once, and gives the promise of its end. Its namespace is passed to `receive` when it has run.
pub fn import_now<'js>(context: Ctx<'js>, path: String, receive: Function<'js>) -> Result<Promise<'js>> {
    let quoted = serde_json::Value::from(path.as_str());
    let source = format!("import * as namespace from {quoted}; import.meta.receive(namespace);");
    let module = Module::declare(context.clone(), format!("require:{path}"), source)?;
    module.meta()?.set("receive", receive)?;
    Ok(module.eval()?.1)
}
