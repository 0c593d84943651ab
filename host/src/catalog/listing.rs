//! What one plugin offers, checked and named. An entry that is wrong is left out, and its siblings stay.

use super::interner::{Digest, Interner};
use super::json::{object, parse};
use super::lenience;
use super::names;
use super::operations::{OpenTool, ToolOperations, open_tools};
use super::raw_listing::RawListing;
use super::served_skills::ServedSkills;
use crate::config::{Filter, Settings};
use crate::schema::{InputSchema, Schema, SchemaCompiler};
use crate::skills::SkillSet;
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use toolbay_protocol::headers::Mirrors;
use toolbay_protocol::{List, excerpt, shape};
use toolbay_sandbox::{UriTemplate, contract};

const MAX_TEMPLATES: usize = 200;

/// It is shared by every tenant and subject for whom the plugin lists the same.
#[derive(Default)]
pub struct Listing {
    pub digest: Digest,
    /// For each [`List`], every served name or URI and its definition, in the plugin's order.
    entries: [Vec<(String, Arc<Value>)>; List::ALL.len()],
    pub tools: HashMap<String, Arc<Tool>>,
    pub prompts: HashMap<String, Prompt>,
    pub skills: ServedSkills,
    /// What takes the place of the manifest's instructions, unless it is empty.
    pub instructions: String,
    uris: HashSet<String>,
    /// It includes the templates that are not listed, since the filter may open some of their URIs.
    templates: HashMap<String, UriTemplate>,
    filter: Filter,
    pub problems: Vec<String>,
    /// Why each tool that is left out is, by the name that it would have had.
    pub(super) left_out_tools: HashMap<String, String>,
    /// The same for each prompt that a pin withholds.
    pub(super) left_out_prompts: HashMap<String, String>,
    /// Whether the log has been told of its problems.
    pub(super) was_logged: AtomicBool,
}

pub struct Tool {
    /// As the plugin knows it.
    pub name: String,
    pub input: InputSchema,
    pub output: Option<Schema>,
    pub mirrors: Mirrors,
    /// It is there if the tool stands for operations, and is served as far as those are.
    pub operations: Option<ToolOperations>,
}

pub struct Prompt {
    pub name: String,
    pub required: Vec<String>,
}

impl Tool {
    pub fn only_tells_of_operations(&self) -> bool {
        self.operations.as_ref().is_some_and(|operations| !operations.runs_them)
    }

    /// Whether it is served to a caller who may use the names that pass. `served` is its own.
    pub(super) fn is_open(&self, served: &str, passes: impl Fn(&str) -> bool) -> bool {
        match &self.operations {
            Some(operations) => operations.names.values().any(|name| passes(name)),
            None => passes(served),
        }
    }
}

impl Listing {
    pub(super) fn shared(equal: &Interner<Self>, plugin: &str, settings: &Settings, mut raw: RawListing) -> Arc<Self> {
        let filter = &settings.filter;
        // Where there are operations, a tool's own name does not say whether it is open.
        if !raw.has_operations {
            raw.tools.retain(|tool| filter.opens_tool(&tool.name));
        }
        raw.prompts.retain(|prompt| filter.opens_prompt(&prompt.name));
        raw.resources.retain(|resource| {
            if resource.is_template { filter.opens_any(List::Resources) } else { filter.opens_uri(&resource.uri) }
        });
        let listed = serde_json::to_vec(&raw).expect("it holds only text and flags");
        let served_as = format!("{plugin} {} {filter:?} ", settings.prefix);
        let hash = Sha256::new_with_prefix(served_as).chain_update(raw.skills.digest).chain_update(listed);
        let digest = hash.finalize().into();
        let prefix = if settings.prefix { Some(plugin) } else { None };
        equal.get_or_make(digest, || Self::new(digest, plugin, prefix, filter.clone(), raw))
    }

    fn new(digest: Digest, plugin: &str, prefix: Option<&str>, filter: Filter, raw: RawListing) -> Self {
        let instructions = raw.instructions.clone().unwrap_or_default();
        let mut listing = Self { digest, filter, instructions, ..Self::default() };
        listing.note_withheld(plugin, prefix, &raw);
        let mut compiler = SchemaCompiler::default();
        let tools: Vec<OpenTool> = if raw.has_operations {
            open_tools(raw.tools, prefix, &listing.filter)
        } else {
            raw.tools.into_iter().map(|tool| (tool, Ok(None))).collect()
        };
        let claims: HashSet<_> = tools.iter().map(|(tool, _)| names::joined(prefix, &tool.name)).collect();
        for (tool, operations) in tools {
            let served =
                names::served(prefix, &tool.name, |name| claims.contains(name) || listing.tools.contains_key(name));
            let added = match operations {
                _ if tool.name.is_empty() => Err("it has no name".into()),
                Ok(operations) if raw.is_lenient => listing.add_lenient_tool(served.clone(), &tool, operations),
                Ok(operations) => listing.add_tool(served.clone(), &tool, operations, &mut compiler),
                Err(why) => Err(why),
            };
            if let Err(why) = added {
                listing.leave_out_tool(served, &tool.name, why);
            }
        }
        let claims: HashSet<_> = raw.prompts.iter().map(|prompt| names::joined(prefix, &prompt.name)).collect();
        for prompt in raw.prompts {
            let served =
                names::served(prefix, &prompt.name, |name| claims.contains(name) || listing.prompts.contains_key(name));
            let added = listing.add_prompt(served, &prompt);
            listing.note("prompt", &prompt.name, added);
        }
        listing.add_skills(plugin, raw.skills);
        for resource in raw.resources {
            let added = listing.add_resource(&resource);
            listing.note("resource", &resource.uri, added);
        }
        listing
    }

    fn note_withheld(&mut self, plugin: &str, prefix: Option<&str>, raw: &RawListing) {
        let served_name = |name: &str| names::served(prefix, name, |_| false);
        let review = format!("with `toolbay update {plugin}`");
        let not_as_recorded = format!("not as the lock file records it; review it {review}, or set `dynamic = true`");
        for name in &raw.withheld_prompts {
            let why = format!("it is {not_as_recorded}");
            self.note("prompt", name, Err(why.clone()));
            self.left_out_prompts.insert(served_name(name), why);
        }
        if raw.awaits_first_review {
            self.problems.push(format!("its tools are left out: none has been reviewed yet; review them {review}"));
            for name in &raw.withheld {
                self.left_out_tools.insert(served_name(name), format!("it is new; review it {review}"));
            }
            return;
        }
        if raw.withholds_instructions {
            self.problems.push(format!("its instructions are left out: their text is {not_as_recorded}"));
        }
        for name in &raw.withheld {
            self.leave_out_tool(served_name(name), name, format!("it is {not_as_recorded}"));
        }
    }

    /// Whether a caller who may use the names and URIs that pass would be served anything of it.
    pub(super) fn has_any(&self, passes: impl Fn(&str) -> bool) -> bool {
        let mut keys = self.entries.iter().flatten().map(|(key, _)| key);
        keys.any(|key| match self.tools.get(key) {
            Some(tool) => tool.is_open(key, &passes),
            None => passes(key),
        })
    }

    /// The served name of each tool that stands for operations, with those, in the plugin's order.
    pub fn tools_with_operations(&self) -> impl Iterator<Item = (&str, &ToolOperations)> {
        let names = self.entries(List::Tools).iter().map(|(name, _)| name.as_str());
        names.filter_map(|name| Some((name, self.tools[name].operations.as_ref()?)))
    }

    fn leave_out_tool(&mut self, served: String, name: &str, why: String) {
        self.note("tool", name, Err(why.clone()));
        self.left_out_tools.insert(served, why);
    }

    fn note(&mut self, kind: &str, name: &str, added: Result<(), String>) {
        self.problems.extend(added.err().map(|why| format!("the {kind} {:?} is left out: {why}", excerpt(name))));
    }

    fn add(&mut self, list: List, key: &str, mut definition: Value) -> Result<Arc<Value>, String> {
        let shape = [shape::TOOL, shape::PROMPT, shape::RESOURCE, shape::TEMPLATE, shape::SKILL][list as usize];
        shape.check(&mut definition).map_err(|mismatch| mismatch.to_string())?;
        if self.offers(list, key) {
            return Err("it is listed twice".into());
        }
        let definition = Arc::new(definition);
        self.entries[list as usize].push((key.into(), definition.clone()));
        Ok(definition)
    }

    fn add_tool(
        &mut self,
        served: String,
        tool: &contract::Tool,
        operations: Option<ToolOperations>,
        compiler: &mut SchemaCompiler,
    ) -> Result<(), String> {
        let definition = tool_definition(&served, tool)?;
        let input = compiler.compile(&definition["inputSchema"]).map_err(|why| format!("its input schema {why}"))?;
        let mut output = None;
        if let Some(schema) = definition.get("outputSchema") {
            output = Some(compiler.compile(schema).map_err(|why| format!("its output schema {why}"))?);
        }
        let mirrors = Mirrors::of(&definition["inputSchema"])?;
        self.add(List::Tools, &served, definition)?;
        let input = InputSchema::Exact(input);
        self.tools.insert(served, Arc::new(Tool { name: tool.name.clone(), input, output, mirrors, operations }));
        Ok(())
    }

    /// Its results are not checked, and so reach the client as they would with no host in between.
    fn add_lenient_tool(
        &mut self,
        served: String,
        tool: &contract::Tool,
        operations: Option<ToolOperations>,
    ) -> Result<(), String> {
        let mut definition = tool_definition(&served, tool)?;
        for fault in lenience::mend_tool(&mut definition) {
            self.problems.push(format!("the tool {:?} {fault}", excerpt(&tool.name)));
        }
        let mirrors = Mirrors::of(&definition["inputSchema"])?;
        let input = InputSchema::lenient(self.add(List::Tools, &served, definition)?);
        self.tools.insert(served, Arc::new(Tool { name: tool.name.clone(), input, output: None, mirrors, operations }));
        Ok(())
    }

    fn add_prompt(&mut self, served: String, prompt: &contract::Prompt) -> Result<(), String> {
        let parameter = |given: &contract::Parameter| {
            let typed = [
                ("name", Some(given.name.as_str().into())),
                ("description", text(&given.description)),
                ("required", Some(given.required.into())),
            ];
            object(typed, given.extra.as_deref())
        };
        let parameters = prompt.parameters.iter().map(parameter).collect::<Result<Value, _>>()?;
        let typed = [
            ("name", Some(served.as_str().into())),
            ("description", text(&prompt.description)),
            ("arguments", Some(parameters)),
        ];
        self.add(List::Prompts, &served, object(typed, prompt.extra.as_deref())?)?;
        let required =
            prompt.parameters.iter().filter(|given| given.required).map(|given| given.name.clone()).collect();
        self.prompts.insert(served, Prompt { name: prompt.name.clone(), required });
        Ok(())
    }

    /// Each `SKILL.md` is listed as a resource too, which is how a client without the extension finds it.
    fn add_skills(&mut self, plugin: &str, set: Arc<SkillSet>) {
        self.skills = ServedSkills::new(plugin, set, &self.filter, &mut self.problems);
        for (uri, entry, resource) in self.skills.definitions() {
            self.entries[List::Skills as usize].push((uri.clone(), Arc::new(entry)));
            self.entries[List::Resources as usize].push((uri, Arc::new(resource)));
        }
    }

    fn add_resource(&mut self, resource: &contract::Listing) -> Result<(), String> {
        if !resource.is_template && self.skills.reserves(&resource.uri) {
            return Err("it is in the folder of one of the plugin's skills".into());
        }
        let address = Some(Value::from(resource.uri.as_str()));
        let typed = [
            ("uri", if resource.is_template { None } else { address.clone() }),
            ("uriTemplate", if resource.is_template { address } else { None }),
            ("name", Some(resource.name.as_str().into())),
            ("description", text(&resource.description)),
            ("mimeType", text(&resource.mime_type)),
        ];
        let definition = object(typed, resource.extra.as_deref())?;
        if !resource.is_template {
            self.add(List::Resources, &resource.uri, definition)?;
            self.uris.insert(resource.uri.clone());
        } else if self.templates.len() < MAX_TEMPLATES {
            let template =
                UriTemplate::parse(&resource.uri).map_err(|why| format!("it is not an RFC 6570 template: {why}"))?;
            if self.filter.opens_template(&resource.uri) {
                self.add(List::Templates, &resource.uri, definition)?;
            }
            self.templates.insert(resource.uri.clone(), template.compiled());
        } else {
            return Err(format!("a plugin can have at most {MAX_TEMPLATES} templates"));
        }
        Ok(())
    }

    pub fn entries(&self, list: List) -> &[(String, Arc<Value>)] {
        &self.entries[list as usize]
    }

    /// How many entries all of its lists have. Each file of a skill counts as one.
    pub fn count(&self) -> usize {
        self.entries.iter().map(Vec::len).sum::<usize>() + self.skills.file_count()
    }

    /// Whether it has anything that a change notice for `list` covers.
    pub fn has(&self, list: List) -> bool {
        !self.entries(list).is_empty() || (list == List::Resources && !self.entries(List::Templates).is_empty())
    }

    /// Whether it may answer for URIs that it does not list.
    pub(super) fn has_templates(&self) -> bool {
        !self.templates.is_empty()
    }

    /// Whether it lists exactly this name, URI or template.
    pub fn offers(&self, list: List, key: &str) -> bool {
        match list {
            List::Tools => self.tools.contains_key(key),
            List::Prompts => self.prompts.contains_key(key),
            List::Resources => self.uris.contains(key),
            List::Templates => self.templates.contains_key(key) && self.filter.opens_template(key),
            List::Skills => self.entries(list).iter().any(|(uri, _)| uri == key),
        }
    }

    /// Like `offers`, but a template also answers for each URI that it matches and the filter opens.
    pub fn answers(&self, list: List, key: &str) -> bool {
        if self.offers(list, key) {
            return true;
        }
        list == List::Resources
            && self.templates.values().any(|template| template.matches(key))
            && self.filter.opens_uri(key)
    }
}

fn tool_definition(served: &str, tool: &contract::Tool) -> Result<Value, String> {
    let typed = [
        ("name", Some(served.into())),
        ("description", Some(tool.description.as_str().into())),
        ("inputSchema", Some(parse("its input schema", &tool.input_schema)?)),
        ("outputSchema", tool.output_schema.as_deref().map(|text| parse("its output schema", text)).transpose()?),
    ];
    object(typed, tool.extra.as_deref())
}

fn text(given: &Option<String>) -> Option<Value> {
    given.as_deref().map(Value::from)
}
