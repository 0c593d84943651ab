//! Serves the contract's interfaces from the table that `#[plugin]` writes.

use crate::bindings::exports::toolbay::plugin::{completions, prompts, resources, tools};
use crate::bindings::toolbay::plugin::types::{self, Stop};
use crate::bindings::toolbay::plugin::uri_templates;
use crate::{Context, Document, Message, Output, Result, Value};
use std::marker::PhantomData;

/// A tool, prompt or resource.
pub struct Item<T> {
    /// For a resource, its URI or template.
    pub name: &'static str,
    pub listed: fn(&Context) -> Result<bool>,
    /// Its definition in MCP's JSON.
    pub describe: fn() -> Value,
    /// Takes the name that was asked for, and the arguments.
    pub run: fn(&Context, &str, &str) -> Result<T>,
}

/// Everything of one kind: what the macro saw, and what the plugin works out as it runs.
#[expect(clippy::type_complexity)]
pub struct Kind<T: 'static> {
    pub items: &'static [Item<T>],
    pub list: Option<fn(&Context) -> Result<Vec<Value>>>,
    pub fallback: Option<fn(&Context, &str, &str) -> Result<T>>,
}

pub struct Completer {
    /// A prompt's name or a resource's template.
    pub target: &'static str,
    pub argument: &'static str,
    /// Takes what was typed, and the other arguments.
    pub run: fn(&Context, &str, &str) -> Result<Vec<String>>,
}

pub trait Definition {
    const TOOLS: Kind<Output>;
    const PROMPTS: Kind<Vec<Message>>;
    const RESOURCES: Kind<Vec<Document>>;
    const COMPLETERS: &'static [Completer];
}

pub struct Exports<D>(PhantomData<D>);

/// The fields of a definition that the contract types are taken out, and the rest is `extra`.
struct Fields(serde_json::Map<String, Value>);

impl Fields {
    fn of(definition: Value) -> Self {
        Self(if let Value::Object(fields) = definition { fields } else { Default::default() })
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(name).filter(|value| !value.is_null())
    }

    fn text(&mut self, name: &str) -> Option<String> {
        self.take(name)?.as_str().filter(|text| !text.is_empty()).map(String::from)
    }

    fn extra(self) -> Option<String> {
        (!self.0.is_empty()).then(|| Value::from(self.0).to_string())
    }
}

impl<T> Kind<T> {
    fn list<L>(&self, entry: impl Fn(Fields) -> L) -> Result<Vec<L>, String> {
        let context = Context::default();
        let all = || -> Result<Vec<Value>> {
            let mut definitions = Vec::new();
            for item in self.items {
                definitions.extend((item.listed)(&context)?.then(item.describe));
            }
            definitions.extend(self.list.map_or(Ok(Vec::new()), |list| list(&context))?);
            Ok(definitions)
        };
        Ok(all().map_err(|error| error.to_string())?.into_iter().map(Fields::of).map(entry).collect())
    }

    fn run(&self, item: Option<&Item<T>>, name: &str, arguments: &str) -> Result<T, Stop> {
        let context = Context::default();
        let run = item.map(|item| item.run).or(self.fallback).ok_or(Stop::NotFound)?;
        run(&context, name, arguments).map_err(|error| context.stop(error))
    }

    fn run_named(&self, name: &str, arguments: &str) -> Result<T, Stop> {
        self.run(self.items.iter().find(|item| item.name == name), name, arguments)
    }
}

impl<D: Definition> tools::Guest for Exports<D> {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        D::TOOLS.list(|mut fields| tools::Tool {
            name: fields.text("name").unwrap_or_default(),
            description: fields.text("description").unwrap_or_default(),
            input_schema: fields.take("inputSchema").unwrap_or_default().to_string(),
            output_schema: fields.take("outputSchema").map(|schema| schema.to_string()),
            extra: fields.extra(),
        })
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        D::TOOLS.run_named(&name, &arguments).map(|output| output.0)
    }
}

impl<D: Definition> prompts::Guest for Exports<D> {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        let parameter = |mut fields: Fields| prompts::Parameter {
            name: fields.text("name").unwrap_or_default(),
            description: fields.text("description"),
            required: fields.take("required").is_some_and(|required| required == true),
            extra: fields.extra(),
        };
        D::PROMPTS.list(|mut fields| prompts::Prompt {
            name: fields.text("name").unwrap_or_default(),
            description: fields.text("description"),
            parameters: fields
                .take("arguments")
                .iter()
                .flat_map(Value::as_array)
                .flatten()
                .cloned()
                .map(Fields::of)
                .map(parameter)
                .collect(),
            extra: fields.extra(),
        })
    }

    fn get_prompt(name: String, arguments: String) -> Result<prompts::Conversation, Stop> {
        let messages = D::PROMPTS.run_named(&name, &arguments)?;
        Ok(prompts::Conversation { messages: messages.into_iter().map(|message| message.0).collect(), extra: None })
    }
}

impl<D: Definition> resources::Guest for Exports<D> {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        D::RESOURCES.list(|mut fields| resources::Listing {
            is_template: fields.0.contains_key("uriTemplate"),
            uri: fields.text("uriTemplate").or_else(|| fields.text("uri")).unwrap_or_default(),
            name: fields.text("name").unwrap_or_default(),
            description: fields.text("description"),
            mime_type: fields.text("mimeType"),
            extra: fields.extra(),
        })
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        let mut item = None;
        let mut variables = String::from("{}");
        // A plugin without resources then does not import the matcher.
        if !D::RESOURCES.items.is_empty() {
            let entries: Vec<String> = D::RESOURCES.items.iter().map(|item| item.name.to_owned()).collect();
            if let Some(found) = uri_templates::find(&entries, &uri) {
                item = Some(&D::RESOURCES.items[found.index as usize]);
                variables = found.variables;
            }
        }
        let documents = D::RESOURCES.run(item, &uri, &variables)?;
        let declared = item.and_then(|item| Fields::of((item.describe)()).text("mimeType"));
        let with_type = |document: types::Document| types::Document {
            mime_type: document.mime_type.or(declared.clone()),
            ..document
        };
        Ok(resources::Reading {
            documents: documents.into_iter().map(Into::into).map(with_type).collect(),
            extra: None,
        })
    }
}

impl<D: Definition> completions::Guest for Exports<D> {
    fn complete(
        target: completions::Target,
        argument: String,
        typed: String,
        others: String,
    ) -> Result<Vec<String>, Stop> {
        let (completions::Target::Prompt(target) | completions::Target::Template(target)) = target;
        let completer =
            D::COMPLETERS.iter().find(|completer| completer.target == target && completer.argument == argument);
        completer.map_or(Ok(Vec::new()), |completer| {
            (completer.run)(&Context::default(), &typed, &others).map_err(|error| error.0)
        })
    }
}
