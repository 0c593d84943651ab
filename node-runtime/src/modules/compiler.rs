//! Compiles files in an engine of its own, where compiling a module does not load what it imports.

use super::bytecode;
use super::links::{Format, Links, Mode, layer_entry};
use super::resolver::{declared_format, folder_of, resolve};
use super::source::{is_script, layer_sources, read_source};
use crate::package::{self, Contents};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{CatchResultExt, Context, Ctx, Function, Module, Object, Persistent, Runtime, qjs};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

/// The layer's file that finds the names which a CommonJS file exports.
const EXPORT_FINDER: &str = "loader/export-finder";

pub struct Compiler {
    export_finder: OnceCell<(Persistent<Function<'static>>, Context)>,
    recorder: ImportRecorder,
    runtime: Runtime,
}

pub struct Compiled {
    pub bytecode: Vec<u8>,
    /// They have no targets yet.
    pub links: Links,
    /// The specifiers of its `import` and `export` statements.
    pub imports: Vec<String>,
}

impl Compiler {
    pub fn new() -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        let recorder = ImportRecorder::default();
        runtime.set_loader(recorder.clone(), recorder.clone());
        Ok(Self { export_finder: OnceCell::new(), recorder, runtime })
    }

    /// A context keeps each module that it has compiled, so each file gets a new one.
    fn compile(&self, name: &str, source: &str, kind: u32) -> Result<Vec<u8>, String> {
        let context = Context::custom::<CompilerIntrinsics>(&self.runtime).map_err(|error| error.to_string())?;
        context.with(|context| {
            bytecode::compile(&context, name, source, kind).catch(&context).map_err(|error| error.to_string())
        })
    }

    pub fn layer_file(&self, name: &str, source: &str) -> Result<Vec<u8>, String> {
        let wrapped = format!("(function (exports, require, module, loadNative) {{{source}\n}})");
        self.compile(name, &wrapped, qjs::JS_EVAL_TYPE_GLOBAL)
    }

    /// The bundle keeps the numbers of its lines, by which the SDK finds their places in the project.
    pub fn bundle(&self, name: &str, source: &str) -> Result<Vec<u8>, String> {
        let wrapped = format!("(function (require, TOOLBAY_RUNTIME) {{\"use strict\";{source}\n}})");
        self.compile(name, &wrapped, qjs::JS_EVAL_TYPE_GLOBAL)
    }

    /// A file of no declared format is CommonJS, unless it compiles only as a module.
    pub fn file(&self, path: &str, source: &str) -> Result<Compiled, String> {
        match declared_format(path) {
            Some(format) => self.file_as(path, source, format),
            None => self
                .file_as(path, source, Format::CommonJs)
                .or_else(|error| self.file_as(path, source, Format::EsModule).map_err(|_| error)),
        }
    }

    fn file_as(&self, path: &str, source: &str, format: Format) -> Result<Compiled, String> {
        let bytecode = match format {
            Format::EsModule => self.compile(path, source, qjs::JS_EVAL_TYPE_MODULE),
            Format::CommonJs => {
                let comment = if source.starts_with("#!") { "//" } else { "" };
                let parameters = "exports, require, module, __filename, __dirname";
                let wrapped = format!("(function ({parameters}) {{{comment}{source}\n}})");
                self.compile(path, &wrapped, qjs::JS_EVAL_TYPE_GLOBAL)
            }
        };
        let imports = self.recorder.0.take();
        let links = Links { format, uses_import_meta: source.contains("import.meta"), ..Links::default() };
        Ok(Compiled { bytecode: bytecode?, links, imports })
    }

    /// The names that Node lets an ES module import from a CommonJS file, which it finds without running the file.
    pub fn export_names(&self, path: &str) -> Vec<String> {
        let mut names = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut waiting = vec![path.to_owned()];
        while let Some(path) = waiting.pop() {
            if !is_script(&path) || !seen.insert(path.clone()) {
                continue;
            }
            let Ok(source) = read_source(&path) else { continue };
            // Node, too, takes a file that its lexer cannot read for one with no named exports.
            let Ok((own_names, reexports)) = self.find_exports(&source) else { continue };
            names.extend(own_names);
            for specifier in reexports {
                waiting.extend(resolve(folder_of(&path), &specifier, Mode::Require));
            }
        }
        names.into_iter().collect()
    }

    fn find_exports(&self, source: &str) -> rquickjs::Result<(Vec<String>, Vec<String>)> {
        let (finder, context) =
            self.export_finder.get_or_init(|| self.load_export_finder().expect("the layer has a working lexer"));
        context.with(|context| {
            let found: Object = finder.clone().restore(&context)?.call((source,))?;
            Ok((found.get("exports")?, found.get("reexports")?))
        })
    }

    fn load_export_finder(&self) -> rquickjs::Result<(Persistent<Function<'static>>, Context)> {
        let context = Context::full(&self.runtime)?;
        // A project's plugin does not carry the layer's source.
        let bytecode = match package::contents() {
            Contents::Nothing => self.layer_file(EXPORT_FINDER, &layer_sources()[EXPORT_FINDER]).ok(),
            Contents::Server | Contents::Project => package::layer().read(&layer_entry(EXPORT_FINDER)),
        };
        let bytecode = bytecode.expect("the layer has a lexer");
        let finder = context.with(|context| {
            let body: Function = bytecode::evaluate_script(&context, &bytecode)?.get()?;
            let module = Object::new(context.clone())?;
            body.call::<_, ()>(((), (), module.clone()))?;
            let finder: Function = module.get::<_, Object>("exports")?.get("default")?;
            rquickjs::Result::Ok(Persistent::save(&context, finder))
        })?;
        Ok((finder, context))
    }
}

type CompilerIntrinsics = (rquickjs::context::intrinsic::Eval, rquickjs::context::intrinsic::RegExpCompiler);

/// Notes each specifier that a module imports, and answers all of them with one empty module.
#[derive(Clone, Default)]
struct ImportRecorder(Rc<RefCell<Vec<String>>>);

impl Resolver for ImportRecorder {
    fn resolve(&mut self, _: &Ctx, _: &str, specifier: &str, _: Option<ImportAttributes>) -> rquickjs::Result<String> {
        self.0.borrow_mut().push(specifier.to_owned());
        Ok("empty".into())
    }
}

impl Loader for ImportRecorder {
    fn load<'js>(
        &mut self,
        context: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        Module::declare(context.clone(), name, "")
    }
}
