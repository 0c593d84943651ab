//! Calls the export that an operation stands for.

use crate::contract::Stop;
use crate::instance::State;
use crate::linked::Linked;
use crate::operation::{Operation, Output};
use wasmtime::Store;
use wasmtime::component::Instance;

pub(crate) async fn run(
    operation: &Operation,
    code: &Linked,
    instance: Instance,
    store: &mut Store<State>,
) -> wasmtime::Result<Output> {
    start_if_new(code, instance, store).await?;
    match operation {
        Operation::ListAll => Box::pin(list_all(code, instance, store)).await,
        _ => call_export(operation, code, instance, store).await,
    }
}

pub(crate) async fn start_if_new(code: &Linked, instance: Instance, store: &mut Store<State>) -> wasmtime::Result<()> {
    if let Some(start_up) = &code.start_up
        && !store.data().has_started
    {
        store.data_mut().has_started = true;
        start_up.load(&mut *store, &instance)?.call_start(store).await?;
    }
    Ok(())
}

async fn list_all(code: &Linked, instance: Instance, store: &mut Store<State>) -> wasmtime::Result<Output> {
    let mut outputs = Vec::new();
    for operation in Operation::LISTINGS {
        outputs.push(call_export(&operation, code, instance, store).await?);
        if let Some(Output::Stopped(Stop::Failed(_))) = outputs.last() {
            break;
        }
    }
    Ok(Output::All(outputs))
}

/// An interface that the component does not export has nothing in it.
async fn call_export(
    operation: &Operation,
    code: &Linked,
    instance: Instance,
    store: &mut Store<State>,
) -> wasmtime::Result<Output> {
    if let Some(plain) = &code.plain {
        return plain.run(operation, instance, store).await;
    }
    macro_rules! guest {
        ($interface:ident) => {
            match &code.$interface {
                Some(indices) => indices.load(&mut *store, &instance)?,
                None => return Ok(Output::Stopped(Stop::NotFound)),
            }
        };
    }
    let output = match operation {
        Operation::ListTools => guest!(tools).call_list_tools(store).await?.map(Output::Tools).map_err(Stop::Failed),
        Operation::ListPrompts => {
            guest!(prompts).call_list_prompts(store).await?.map(Output::Prompts).map_err(Stop::Failed)
        }
        Operation::ListResources => {
            guest!(resources).call_list_resources(store).await?.map(Output::Resources).map_err(Stop::Failed)
        }
        Operation::GetInstructions => {
            guest!(introduction).call_instructions(store).await?.map(Output::Instructions).map_err(Stop::Failed)
        }
        Operation::ListAll => unreachable!("it is run as its parts"),
        Operation::CallTool { name, arguments } => {
            guest!(tools).call_call_tool(store, name, arguments).await?.map(Output::Tool)
        }
        Operation::GetPrompt { name, arguments } => {
            guest!(prompts).call_get_prompt(store, name, arguments).await?.map(Output::Prompt)
        }
        Operation::ReadResource { uri } => {
            guest!(resources).call_read_resource(store, uri).await?.map(Output::Resource)
        }
        Operation::Complete { target, argument, typed, others } => {
            guest!(completions).call_complete(store, target, argument, typed, others).await?.map(Output::Completions)
        }
    };
    Ok(output.unwrap_or_else(Output::Stopped))
}
