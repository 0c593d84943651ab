//! The functions of the contract, as values.

use crate::contract::{
    Body, Content, Conversation, Document, Listing, Prompt, Reading, Stop, Target, Tool, ToolOutput,
};

/// Each `arguments` and `others` is a JSON object.
#[derive(Debug)]
pub enum Operation {
    ListTools,
    ListPrompts,
    ListResources,
    GetInstructions,
    /// Each of [`Operation::LISTINGS`] in turn, in one instance.
    ListAll,
    CallTool {
        name: String,
        arguments: String,
    },
    GetPrompt {
        name: String,
        arguments: String,
    },
    ReadResource {
        uri: String,
    },
    Complete {
        target: Target,
        argument: String,
        typed: String,
        others: String,
    },
}

impl Operation {
    /// The operations that together say what a plugin offers.
    pub const LISTINGS: [Self; 4] = [Self::ListTools, Self::ListPrompts, Self::ListResources, Self::GetInstructions];

    pub(crate) fn is_listing(&self) -> bool {
        matches!(
            self,
            Self::ListTools | Self::ListPrompts | Self::ListResources | Self::GetInstructions | Self::ListAll
        )
    }
}

#[derive(Debug)]
pub enum Output {
    Tools(Vec<Tool>),
    Prompts(Vec<Prompt>),
    Resources(Vec<Listing>),
    Instructions(String),
    /// It ends at the first that has failed.
    All(Vec<Output>),
    Tool(ToolOutput),
    Prompt(Conversation),
    Resource(Reading),
    Completions(Vec<String>),
    Stopped(Stop),
}

/// A piece of an output that the guest filled.
pub(crate) enum Part<'a> {
    Text(&'a mut String),
    Binary(&'a mut Vec<u8>),
}

type Visit<'v> = &'v mut dyn FnMut(Part);

fn texts<'a>(visit: Visit, texts: impl IntoIterator<Item = &'a mut String>) {
    texts.into_iter().for_each(|text| visit(Part::Text(text)));
}

fn document(visit: Visit, Document { uri, mime_type, body, extra }: &mut Document) {
    texts(visit, [uri].into_iter().chain(mime_type).chain(extra));
    visit(match body {
        Body::Text(text) => Part::Text(text),
        Body::Blob(blob) => Part::Binary(blob),
    });
}

fn content(visit: Visit, content: &mut Content) {
    match content {
        Content::Text(text) | Content::Other(text) => visit(Part::Text(text)),
        Content::Image(media) | Content::Audio(media) => {
            visit(Part::Text(&mut media.mime_type));
            visit(Part::Binary(&mut media.data));
        }
        Content::Embedded(embedded) => document(visit, embedded),
    }
}

impl Output {
    /// Visits everything that the guest wrote, to measure it and to take secrets out of it.
    pub(crate) fn visit(&mut self, visit: Visit) {
        match self {
            Self::Tools(tools) => {
                for Tool { name, description, input_schema, output_schema, extra } in tools {
                    texts(visit, [name, description, input_schema].into_iter().chain(output_schema).chain(extra));
                }
            }
            Self::Prompts(prompts) => {
                for Prompt { name, description, parameters, extra } in prompts {
                    texts(visit, [name].into_iter().chain(description).chain(extra));
                    for parameter in parameters {
                        texts(
                            visit,
                            [&mut parameter.name]
                                .into_iter()
                                .chain(&mut parameter.description)
                                .chain(&mut parameter.extra),
                        );
                    }
                }
            }
            Self::Resources(listings) => {
                for Listing { uri, name, description, mime_type, extra, is_template: _ } in listings {
                    texts(visit, [uri, name].into_iter().chain(description).chain(mime_type).chain(extra));
                }
            }
            Self::Instructions(text) => visit(Part::Text(text)),
            Self::All(outputs) => outputs.iter_mut().for_each(|output| output.visit(visit)),
            Self::Tool(output) => {
                output.content.iter_mut().for_each(|block| content(visit, block));
                texts(visit, output.structured.iter_mut().chain(&mut output.extra));
            }
            Self::Prompt(Conversation { messages, extra }) => {
                messages.iter_mut().for_each(|message| content(visit, &mut message.content));
                texts(visit, extra);
            }
            Self::Resource(Reading { documents, extra }) => {
                documents.iter_mut().for_each(|each| document(visit, each));
                texts(visit, extra);
            }
            Self::Completions(values) => texts(visit, values),
            Self::Stopped(Stop::Failed(text) | Stop::InvalidArguments(text) | Stop::Other(text)) => {
                visit(Part::Text(text))
            }
            // The saved state goes only back to the plugin, and the host bounds it apart.
            Self::Stopped(Stop::NeedsInput(pause)) => {
                texts(
                    visit,
                    pause
                        .questions
                        .iter_mut()
                        .flat_map(|question| [&mut question.key, &mut question.method, &mut question.params]),
                );
            }
            Self::Stopped(Stop::NotFound | Stop::NeedsTask(_)) => {}
        }
    }
}
