//! Serves the exported functions of a component that knows nothing of the contract as tools.

mod docs;
pub mod schema;
#[cfg(test)]
mod tests;
pub mod value;

use crate::contract::{Content, Stop, Tool, ToolOutput};
use crate::instance::State;
use crate::{Fault, Operation, Output};
pub(crate) use docs::Docs;
use schema::Schemas;
use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Type, Val};

#[derive(Default)]
pub(crate) struct Plain {
    functions: Vec<Function>,
    /// Each function that is no tool, with the reason.
    pub left_out: Vec<String>,
}

struct Function {
    index: ComponentExportIndex,
    parameters: Vec<(String, Type)>,
    /// What it gives when it succeeds, and when it fails.
    result: (Option<Type>, Option<Type>),
    tool: Tool,
}

/// An exported function, and the interface that it is in.
type Export = (Option<String>, String, ComponentFunc, ComponentExportIndex);

impl Plain {
    pub fn new(component: &Component, docs: &Docs) -> Self {
        let (mut plain, exports) = (Self::default(), exports(component));
        let mut uses = std::collections::HashMap::<_, usize>::new();
        exports.iter().flat_map(names).for_each(|name| *uses.entry(name).or_default() += 1);
        for export @ (interface, name, signature, index) in &exports {
            let short = interface.as_deref().map(short_name);
            let served = names(export).into_iter().find(|name| uses[name] == 1).unwrap_or(name.clone());
            match Function::new(served.clone(), docs.of(short, name), signature, *index) {
                Ok(function) => plain.functions.push(function),
                Err(why) => plain.left_out.push(format!("the function {served:?} is left out: {why}")),
            }
        }
        plain
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub async fn run(
        &self,
        operation: &Operation,
        instance: wasmtime::component::Instance,
        store: &mut Store<State>,
    ) -> wasmtime::Result<Output> {
        let called = match operation {
            Operation::ListTools => {
                return Ok(Output::Tools(self.functions.iter().map(|function| function.tool.clone()).collect()));
            }
            Operation::CallTool { name, arguments } => {
                self.functions.iter().find(|function| function.tool.name == *name).zip(Some(arguments))
            }
            _ => None,
        };
        let Some((function, arguments)) = called else { return Ok(Output::Stopped(Stop::NotFound)) };
        // Each byte of a list is a whole `Val` on the host, in either direction, so memory is the bound.
        let memory = store.data().call.terms.limits.memory as usize;
        store.set_hostcall_fuel(memory);
        let fields = function.parameters.iter().map(|(name, ty)| (name.as_str(), ty.clone()));
        let arguments = serde_json::from_str(arguments).map_err(|error| error.to_string());
        let mut reader = value::Reader { values_left: memory / size_of::<Val>() };
        let arguments: Vec<_> = match arguments.and_then(|given| reader.fields(fields, &given)) {
            Ok(fields) => fields.into_iter().map(|(_, value)| value).collect(),
            Err(why) => return Ok(Output::Stopped(Stop::InvalidArguments(why))),
        };
        let meter = &mut store.data_mut().meter;
        meter.insist((memory - reader.values_left * size_of::<Val>()) as u64)?;
        let callee = instance
            .get_func(&mut *store, function.index)
            .ok_or_else(|| wasmtime::format_err!("the export is no function"))?;
        let mut results = vec![Val::Bool(false); callee.ty(&*store).results().len()];
        if let Err(error) = callee.call_async(&mut *store, &arguments, &mut results).await {
            if Fault::is_out_of_fuel(&error) {
                store.data_mut().meter.refusal = Some(Fault::Memory(memory as u64));
            }
            return Err(error);
        }
        Ok(function.output(results.pop()).map_or_else(|failure| Output::Stopped(Stop::Failed(failure)), Output::Tool))
    }
}

/// What a function could be served as, shortest first.
fn names((interface, name, ..): &Export) -> Vec<String> {
    let qualifiers =
        interface.iter().flat_map(|whole| [short_name(whole), whole.split('@').next().unwrap_or(whole), whole]);
    let mut names: Vec<_> =
        [name.clone()].into_iter().chain(qualifiers.map(|interface| format!("{interface}_{name}"))).collect();
    names.dedup();
    names
}

/// `acme:text/case@1.0.0` is `case`.
fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

fn exports(component: &Component) -> Vec<Export> {
    let (engine, mut found) = (component.engine(), Vec::new());
    for (outer, _) in component.component_type().exports(engine) {
        match component.get_export(None, outer) {
            Some((ComponentItem::ComponentFunc(signature), index)) => {
                found.push((None, outer.into(), signature, index))
            }
            // These make it a command or a web server, which is not a thing to call.
            Some((ComponentItem::ComponentInstance(interface), within)) if !outer.starts_with("wasi:") => {
                for (name, _) in interface.exports(engine) {
                    if let Some((ComponentItem::ComponentFunc(signature), index)) =
                        component.get_export(Some(&within), name)
                    {
                        found.push((Some(outer.into()), name.into(), signature, index));
                    }
                }
            }
            _ => {}
        }
    }
    found
}

impl Function {
    fn new(
        name: String,
        description: Option<String>,
        signature: &ComponentFunc,
        index: ComponentExportIndex,
    ) -> Result<Self, String> {
        let parameters: Vec<_> = signature.params().map(|(name, ty)| (name.to_owned(), ty)).collect();
        let is_componentize_py =
            name.ends_with("init") && parameters.first().is_some_and(|(first, _)| first == "app-name");
        if is_componentize_py || name.ends_with("wizer-initialize") {
            return Err("it is the toolchain's own".into());
        }
        let result = match signature.results().next() {
            Some(Type::Result(result)) => (result.ok(), result.err()),
            other => (other, None),
        };
        let mut schemas = Schemas::default();
        let input = schemas.fields(signature.params())?;
        let output = result.0.as_ref().map(|ty| schemas.of(ty)).transpose()?;
        result.1.as_ref().map(|ty| schemas.of(ty)).transpose()?;
        // What may be a string or nothing is given only as text.
        let output = output.filter(|schema| schema["type"].as_str().is_some_and(|kind| kind != "string"));
        let description = description.unwrap_or_else(|| format!("Calls the function {name}."));
        let tool = Tool {
            name,
            description,
            input_schema: input.to_string(),
            output_schema: output.map(|schema| schema.to_string()),
            extra: None,
        };
        Ok(Self { index, parameters, result, tool })
    }

    fn output(&self, returned: Option<Val>) -> Result<ToolOutput, String> {
        let json = |value: Option<Val>, ty: &Option<Type>| {
            value.zip(ty.as_ref()).map(|(value, ty)| value::write(value, ty)).transpose()
        };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let value = match returned {
            Some(Val::Result(Err(error))) => {
                return Err(json(error.map(|error| *error), &self.result.1)?
                    .as_ref()
                    .map_or("the function failed".into(), text));
            }
            Some(Val::Result(Ok(value))) => json(value.map(|value| *value), &self.result.0)?,
            value => json(value, &self.result.0)?,
        };
        let structured = value.as_ref().filter(|_| self.tool.output_schema.is_some()).map(Value::to_string);
        Ok(ToolOutput {
            content: value.iter().map(text).map(Content::Text).collect(),
            structured,
            is_error: false,
            extra: None,
        })
    }
}
