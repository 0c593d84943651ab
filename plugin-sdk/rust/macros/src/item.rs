//! Collects a module's marked functions into the table that the SDK serves.

use crate::function::{Adapter, Leading, docs};
use crate::options::Options;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, ItemFn, Result};

const MARKS: [&str; 6] = ["tool", "prompt", "resource", "complete", "list", "fallback"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Tool,
    Prompt,
    Resource,
}

#[derive(Default)]
struct Entries {
    names: Vec<String>,
    items: Vec<TokenStream>,
    list: Option<TokenStream>,
    fallback: Option<TokenStream>,
}

#[derive(Default)]
pub struct Table {
    kinds: [Entries; 3],
    completers: Vec<TokenStream>,
    /// What each completer is for.
    targets: Vec<(String, Attribute)>,
}

impl Kind {
    fn named(attribute: &Attribute) -> Result<Self> {
        match attribute.parse_args::<syn::Ident>()?.to_string().as_str() {
            "tools" => Ok(Self::Tool),
            "prompts" => Ok(Self::Prompt),
            "resources" => Ok(Self::Resource),
            _ => Err(Error::new_spanned(attribute, "expected `tools`, `prompts` or `resources`")),
        }
    }

    /// Converts the `Result` of `call` into this kind's.
    fn convert(self, call: &TokenStream) -> TokenStream {
        match self {
            Self::Tool => quote!(__sdk::IntoOutput::into_output(#call?)),
            Self::Prompt => quote!(Ok(__sdk::IntoMessages::into_messages(#call?))),
            Self::Resource => quote!(Ok(__sdk::IntoDocuments::into_documents(#call?, name))),
        }
    }
}

impl Table {
    pub fn add(&mut self, function: &mut ItemFn) -> Result<()> {
        let mark = |attribute: &Attribute| MARKS.into_iter().find(|mark| attribute.path().is_ident(mark));
        let Some(index) = function.attrs.iter().position(|attribute| mark(attribute).is_some()) else { return Ok(()) };
        let attribute = function.attrs.remove(index);
        match mark(&attribute) {
            Some("tool") => self.item(Kind::Tool, &attribute, function),
            Some("prompt") => self.item(Kind::Prompt, &attribute, function),
            Some("resource") => self.item(Kind::Resource, &attribute, function),
            Some("complete") => self.completer(&attribute, function),
            Some("list") => {
                let Adapter { items, call } = Adapter::new(function, Leading::Nothing)?;
                let list = quote!(|context| { #items let arguments = "{}"; #call });
                only(&mut self.kinds[Kind::named(&attribute)? as usize].list, list, &attribute)
            }
            _ => {
                let (kind, Adapter { items, call }) =
                    (Kind::named(&attribute)?, Adapter::new(function, Leading::NameAndArguments)?);
                let run = kind.convert(&call);
                only(
                    &mut self.kinds[kind as usize].fallback,
                    quote!(|context, name, arguments| { #items #run }),
                    &attribute,
                )
            }
        }
    }

    fn item(&mut self, kind: Kind, attribute: &Attribute, function: &mut ItemFn) -> Result<()> {
        let mut options = Options::of(attribute)?;
        let Adapter { items, call } = Adapter::new(function, Leading::Nothing)?;
        let mut name = options.text("name")?.unwrap_or_else(|| function.sig.ident.unraw().to_string());
        let description = docs(&function.attrs);
        let mut fields = vec![quote!(["name"] = #name), quote!(["description"] = #description)];
        fields.extend(options.expression("title")?.map(|title| quote!(["title"] = #title)));
        fields.extend(options.expression("icon")?.map(|icon| quote!(["icons"] = [{"src": #icon}])));
        fields.extend(options.expression("meta")?.map(|meta| quote!(["_meta"] = #meta)));
        let mut prelude = None;
        match kind {
            Kind::Tool => prelude = tool(&mut options, &call, &mut fields)?,
            Kind::Prompt => fields.push(quote!(["arguments"] = __sdk::prompt_arguments::<__Arguments>())),
            Kind::Resource => {
                name = options
                    .text("uri")?
                    .ok_or_else(|| Error::new_spanned(attribute, r#"a resource needs `uri = "..."`"#))?;
                let key = if name.contains('{') { "uriTemplate" } else { "uri" };
                fields.push(quote!([#key] = #name));
                fields.extend(options.expression("mime_type")?.map(|mime_type| quote!(["mimeType"] = #mime_type)));
            }
        }
        let extra = options.expression("extra")?.map(|extra| {
            quote!(for (field, value) in ::toolbay_sdk::Value::as_object(&#extra).into_iter().flatten() { definition[field] = value.clone(); })
        });
        let listed = options.expression("when")?.map_or(quote!(|_| Ok(true)), |when| quote!(#when));
        options.finish()?;

        let entries = &mut self.kinds[kind as usize];
        if entries.names.contains(&name) {
            return Err(Error::new_spanned(attribute, format!("{name:?} is defined twice")));
        }
        let (run, fields) = (kind.convert(&call), fields.into_iter().map(assignment));
        let conditions = conditions(function);
        entries.items.push(quote!(#conditions {
            #items
            __sdk::Item {
                name: #name,
                listed: #listed,
                describe: || { let mut definition = ::toolbay_sdk::json!({}); #(#fields)* #extra definition },
                run: |context, name, arguments| { #prelude #run },
            }
        }));
        entries.names.push(name);
        Ok(())
    }

    fn completer(&mut self, attribute: &Attribute, function: &mut ItemFn) -> Result<()> {
        let mut options = Options::of(attribute)?;
        let (target, argument) = (options.text("prompt")?.xor(options.text("resource")?), options.text("argument")?);
        options.finish()?;
        let expected = || Error::new_spanned(attribute, "expected `prompt` or `resource`, and `argument`");
        let (target, argument) = target.zip(argument).ok_or_else(expected)?;
        let Adapter { items, call } = Adapter::new(function, Leading::Name)?;
        let conditions = conditions(function);
        self.targets.push((target.clone(), attribute.clone()));
        self.completers.push(quote!(#conditions { #items __sdk::Completer { target: #target, argument: #argument, run: |context, name, arguments| #call } }));
        Ok(())
    }

    pub fn definition(self) -> Result<TokenStream> {
        let may_have = |target| self.kinds[1..].iter().any(|kind| kind.list.is_some() || kind.names.contains(target));
        if let Some((target, attribute)) = self.targets.iter().find(|(target, _)| !may_have(target)) {
            return Err(Error::new_spanned(attribute, format!("there is no prompt or resource {target:?}")));
        }
        let optional = |value: Option<TokenStream>| value.map_or(quote!(None), |value| quote!(Some(#value)));
        let [tools, prompts, resources] = self.kinds.map(|Entries { items, list, fallback, .. }| {
            let (list, fallback) = (optional(list), optional(fallback));
            quote!(__sdk::Kind { items: &[#(#items),*], list: #list, fallback: #fallback })
        });
        let completers = self.completers;
        Ok(quote! {
            #[allow(unused_variables, clippy::useless_conversion, clippy::unit_arg)]
            impl __sdk::Definition for ToolbayPlugin {
                const TOOLS: __sdk::Kind<::toolbay_sdk::Output> = #tools;
                const PROMPTS: __sdk::Kind<::std::vec::Vec<::toolbay_sdk::Message>> = #prompts;
                const RESOURCES: __sdk::Kind<::std::vec::Vec<::toolbay_sdk::Document>> = #resources;
                const COMPLETERS: &'static [__sdk::Completer] = &[#(#completers),*];
            }
        })
    }
}

/// A function's `#[cfg]` attributes, which its entry needs too.
fn conditions(function: &ItemFn) -> TokenStream {
    let conditions = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

/// Adds a tool's own fields, and returns what must run before the function.
fn tool(options: &mut Options, call: &TokenStream, fields: &mut Vec<TokenStream>) -> Result<Option<TokenStream>> {
    let input = options
        .expression("input_schema")?
        .map_or(quote!(__sdk::input_schema::<__Arguments>()), |schema| quote!(#schema));
    let output = match options.expression("output")? {
        Some(declared) => quote!(__sdk::schema_of_output::<#declared>()),
        // Only the closure's type is used: it is the way to name what the function returns.
        None => quote!(__sdk::output_schema(|context, arguments| #call)),
    };
    fields.extend([quote!(["inputSchema"] = #input), quote!(["outputSchema"] = #output)]);
    let hints = [
        ("read_only", "readOnlyHint"),
        ("destructive", "destructiveHint"),
        ("idempotent", "idempotentHint"),
        ("open_world", "openWorldHint"),
    ];
    for (option, hint) in hints {
        fields.extend(options.expression(option)?.map(|value| quote!(["annotations"][#hint] = #value)));
    }
    fields.extend(options.expression("ui")?.map(|uri| quote!(["_meta"]["ui"]["resourceUri"] = #uri)));
    let Some(task) = options.expression("task")? else { return Ok(None) };
    let need = match quote!(#task).to_string().as_str() {
        "true" => format_ident!("Preferred"),
        "\"required\"" => format_ident!("Required"),
        _ => return Err(Error::new_spanned(task, r#"expected `task` or `task = "required"`"#)),
    };
    Ok(Some(quote!(context.become_task(::toolbay_sdk::TaskNeed::#need)?;)))
}

/// Turns `["a"]["b"] = value` into a statement on `definition`.
fn assignment(field: TokenStream) -> TokenStream {
    let mut tokens = field.into_iter();
    let path: TokenStream =
        tokens.by_ref().take_while(|token| matches!(token, proc_macro2::TokenTree::Group(_))).collect();
    let value: TokenStream = tokens.collect();
    quote!(definition #path = ::toolbay_sdk::json!(#value);)
}

fn only(slot: &mut Option<TokenStream>, value: TokenStream, attribute: &Attribute) -> Result<()> {
    slot.replace(value)
        .map_or(Ok(()), |_| Err(Error::new_spanned(attribute, "only one function can have this attribute")))
}
