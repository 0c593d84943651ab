//! What `require` is made of.

use crate::modules::{self, Format, Mode};
use crate::package;
use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Exception, Function, Object, Result, Value};

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("resolve", Function::new(context.clone(), resolve)?)?;
    exports.set("isEsModule", Function::new(context.clone(), is_es_module)?)?;
    exports.set("commonJsBody", Function::new(context.clone(), common_js_body)?)?;
    exports.set("importNow", Function::new(context.clone(), modules::import_now)?)?;
    exports.set("readSource", Function::new(context.clone(), read_source)?)?;
    exports.set("hasLayerFile", Function::new(context.clone(), has_layer_file)?)?;
    exports.set("evaluate", Function::new(context.clone(), evaluate)?)
}

fn resolve(context: Ctx, file: String, specifier: String, is_import: bool) -> Result<String> {
    let mode = if is_import { Mode::Import } else { Mode::Require };
    let target = modules::resolve_from_file(&context, &file, &specifier, mode)?;
    Ok(modules::without_names(&target).to_owned())
}

fn is_es_module(context: Ctx, path: String) -> Result<bool> {
    Ok(modules::links_of(&context, &path)?.format == Format::EsModule)
}

fn common_js_body<'js>(context: Ctx<'js>, path: String) -> Result<Value<'js>> {
    modules::evaluate_script(&context, &modules::bytecode_of(&context, &path)?)
}

fn read_source(context: Ctx, path: String) -> Result<String> {
    modules::read_source(&path).map_err(|error| Exception::throw_message(&context, &format!("{path}: {error}")))
}

fn has_layer_file(name: String) -> bool {
    package::layer().size(&modules::layer_entry(&name)).is_some()
}

fn evaluate<'js>(context: Ctx<'js>, source: String, file_name: String) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(file_name);
    context.eval_with_options(source, options)
}
