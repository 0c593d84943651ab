//! Writes a document's schema as a plain one of bounded size, which accepts whatever the document's does.

use super::choices::{discriminator_hint, flatten_branches};
use super::keywords::Draft;
use super::references::{Document, reference_in, referred_name};
use super::shape::Shape;
use super::text::{add_sentence, is_true, prose, shorten};
use super::types::Types;
use serde_json::{Map, Value, json};

/// How many schemas may stand inside each other, whether as fields, items or choices.
const MAX_NESTING: usize = 16;
const MAX_BRANCHES: usize = 200;
/// About what a schema takes besides its description and its values.
const BYTES_OF_SCHEMA: usize = 24;
const BYTES_OF_KEYWORD: usize = 16;
const WORDS_OF_SENTENCE: usize = 5;
/// Examples are given only while descriptions may be this long.
const ROOM_FOR_EXAMPLES: usize = 500;

/// How much of a schema is written.
#[derive(Clone, Copy)]
pub struct Detail {
    /// How many levels of fields are listed below an argument.
    pub depth: usize,
    pub argument_description_bytes: usize,
    pub field_description_bytes: usize,
    pub enum_bytes: usize,
}

/// The schemas have outgrown their room, and must be written again with less detail.
pub struct TooLarge;

/// What the document says of a value outside its schemas.
#[derive(Clone, Default)]
pub struct Subject<'a> {
    pub schemas: Vec<&'a Value>,
    /// A description that replaces the schemas' own.
    pub description: Option<&'a Value>,
    pub notes: Vec<String>,
    pub is_file: bool,
    /// Whether it is one of several forms of a value.
    pub is_branch: bool,
    /// Those of an object's fields that are files.
    pub file_fields: Vec<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn of(schemas: Vec<&'a Value>) -> Self {
        Self { schemas, ..Self::default() }
    }
}

/// The value of which a choice is being written.
struct Chooser<'s, 'd, 'a> {
    shape: &'s Shape<'d, 'a>,
    types: Types,
}

pub struct SchemaWriter<'d, 'a> {
    document: &'d Document<'a>,
    detail: Detail,
    bytes_left: usize,
    /// The identities of the shapes that are being written, outermost first.
    enclosing: Vec<Vec<*const Value>>,
    depth: usize,
}

impl<'d, 'a> SchemaWriter<'d, 'a> {
    pub fn new(document: &'d Document<'a>, detail: Detail, max_bytes: usize) -> Self {
        Self { document, detail, bytes_left: max_bytes, enclosing: Vec::new(), depth: 0 }
    }

    pub fn write(&mut self, subject: &Subject<'a>) -> Result<Value, TooLarge> {
        self.write_shape(subject, &Shape::of(self.document, &subject.schemas), None)
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), TooLarge> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(TooLarge)?;
        if self.document.allowance.pay(bytes) { Ok(()) } else { Err(TooLarge) }
    }

    fn write_shape(
        &mut self,
        subject: &Subject<'a>,
        shape: &Shape<'d, 'a>,
        chooser: Option<&Chooser<'_, 'd, 'a>>,
    ) -> Result<Value, TooLarge> {
        let mut draft = Draft { notes: subject.notes.clone(), ..Draft::default() };
        if subject.is_file {
            write_file(shape, &mut draft);
            return self.finish(subject, shape, draft);
        }
        let mut types = shape.types();
        if let Some(chooser) = chooser
            && types == Types::ANY
        {
            types = chooser.types;
        }
        if shape.allowed_values().iter().any(|value| value.is_null()) {
            types = types.with(Types::NULL);
        }
        draft.set("type", types.to_keyword());
        draft.add_allowed_values(shape, types, self.detail.enum_bytes);
        draft.add_bounds(shape, types);
        draft.add_default(shape, types);
        if types.has(Types::STRING) {
            draft.add_text_format(shape);
        }
        if self.description_bytes() >= ROOM_FOR_EXAMPLES {
            draft.add_example(shape, types);
        }
        if let Some(gap) = &shape.gap {
            draft.notes.push(format!("Its schema is not known in full, since {gap}."));
        }
        self.add_structure(subject, shape, types, chooser, &mut draft)?;
        self.finish(subject, shape, draft)
    }

    /// Adds the fields, the items and the choices.
    fn add_structure(
        &mut self,
        subject: &Subject<'a>,
        shape: &Shape<'d, 'a>,
        types: Types,
        chooser: Option<&Chooser<'_, 'd, 'a>>,
        draft: &mut Draft,
    ) -> Result<(), TooLarge> {
        let identity = shape.identity();
        let is_cycle = !identity.is_empty() && self.enclosing.contains(&identity);
        let is_too_deep = !identity.is_empty() && self.enclosing.len() >= MAX_NESTING;
        if is_cycle || is_too_deep {
            draft.notes.push(if is_cycle {
                describe_cycle(subject)
            } else {
                "Its schema is left out for size.".into()
            });
            allow_any_contents(types, draft);
            return Ok(());
        }
        self.enclosing.push(identity);
        if types.has(Types::OBJECT) {
            self.add_fields(subject, shape, chooser, draft)?;
        }
        let items = shape.items();
        if types.has(Types::ARRAY) && !items.is_empty() {
            draft.set("items", self.write(&Subject::of(items))?);
        }
        if let Some(choice) = shape.choices.first() {
            self.add_choice(subject, choice, &Chooser { shape, types }, draft)?;
        }
        if shape.choices.len() > 1 {
            draft.notes.push("It must also fit other choices, which are left out.".into());
        }
        self.enclosing.pop();
        match draft.keywords.get("type") {
            Some(only) if only == "object" => allow_any_contents(Types::OBJECT, draft),
            Some(_) => allow_any_contents(types, draft),
            None => {}
        }
        Ok(())
    }

    fn add_fields(
        &mut self,
        subject: &Subject<'a>,
        shape: &Shape<'d, 'a>,
        chooser: Option<&Chooser<'_, 'd, 'a>>,
        draft: &mut Draft,
    ) -> Result<(), TooLarge> {
        let properties = shape.properties();
        let others: Vec<&Value> = shape.all("additionalProperties").filter(|other| other.is_object()).collect();
        if self.depth >= self.detail.depth {
            if !properties.is_empty() {
                let names: Vec<&str> = properties.keys().copied().collect();
                let names = shorten(&names.join(", "), self.detail.argument_description_bytes);
                draft.notes.push(format!("The schemas of its fields are left out for size: {names}"));
            }
            return Ok(());
        }
        self.depth += 1;
        let mut required = shape.required();
        if let Some(chooser) = chooser {
            let outer = chooser.shape.properties();
            required.retain(|name| !outer.get(name).is_some_and(|it| Shape::of(self.document, it).is_read_only()));
        }
        let mut fields = Map::new();
        for (name, schemas) in properties {
            let field_shape = Shape::of(self.document, &schemas);
            if field_shape.is_read_only() {
                required.shift_remove(name);
                continue;
            }
            self.spend(name.len())?;
            let field = Subject { is_file: subject.file_fields.contains(&name), ..Subject::of(schemas) };
            fields.insert(name.into(), self.write_shape(&field, &field_shape, None)?);
        }
        if !fields.is_empty() {
            draft.set("properties", fields);
        }
        if !required.is_empty() {
            self.spend(required.iter().map(|name| name.len() + 3).sum())?;
            draft.set("required", required.into_iter().collect::<Value>());
        }
        let says_nothing = |other: &&Value| other.as_object().is_some_and(Map::is_empty);
        if !others.iter().all(says_nothing) && !shape.has("patternProperties") {
            draft.set("additionalProperties", self.write(&Subject::of(others))?);
        } else if shape.has_unlisted_fields() {
            draft.set("additionalProperties", true);
        }
        self.depth -= 1;
        Ok(())
    }

    /// Branches that have lost detail may overlap, so `oneOf` becomes `anyOf`.
    fn add_choice(
        &mut self,
        subject: &Subject<'a>,
        choice: &[&'a Value],
        chooser: &Chooser<'_, 'd, 'a>,
        draft: &mut Draft,
    ) -> Result<(), TooLarge> {
        if self.detail.depth == 0 || choice.len() > MAX_BRANCHES {
            draft.notes.push(format!("It has {} forms, which are left out for size.", choice.len()));
            return Ok(());
        }
        let mut branches = Vec::new();
        for branch in choice {
            let hint = discriminator_hint(self.document, chooser.shape.get("discriminator"), branch);
            let file_fields = subject.file_fields.clone();
            let branch = Subject { notes: vec![hint], is_branch: true, file_fields, ..Subject::of(vec![branch]) };
            branches.push(self.write_shape(&branch, &Shape::of(self.document, &branch.schemas), Some(chooser))?);
        }
        if chooser.shape.is_nullable() {
            branches.push(json!({"type": "null"}));
        }
        let branches = flatten_branches(branches);
        // Documents often say `type: object` beside branches of other types, and it is the branches that they mean.
        if !draft.keywords.contains_key("properties") && !draft.keywords.contains_key("items") {
            let all_are_objects = branches.iter().all(|branch| branch["type"] == "object");
            if all_are_objects {
                draft.set("type", "object");
            } else {
                draft.keywords.shift_remove("type");
            }
        }
        draft.set("anyOf", branches);
        Ok(())
    }

    fn description_bytes(&self) -> usize {
        if self.depth == 0 { self.detail.argument_description_bytes } else { self.detail.field_description_bytes }
    }

    fn finish(&mut self, subject: &Subject<'a>, shape: &Shape<'d, 'a>, mut draft: Draft) -> Result<Value, TooLarge> {
        // Most titles only repeat the name of their field. Some generators write a description there.
        let is_sentence = prose(shape.get("title"), self.description_bytes()).split(' ').count() >= WORDS_OF_SENTENCE;
        let title = if is_sentence || subject.is_branch { shape.get("title") } else { &Value::Null };
        let candidates = subject.description.into_iter().chain(shape.all("description")).chain([title]);
        let mut texts = candidates.map(|text| prose(text, self.description_bytes()));
        let mut description = texts.find(|text| !text.is_empty()).unwrap_or_default();
        if is_true(shape.get("deprecated")) {
            add_sentence(&mut description, "Deprecated.");
        }
        for note in &draft.notes {
            add_sentence(&mut description, note);
        }
        let values = ["enum", "default"].into_iter().filter_map(|keyword| draft.keywords.get(keyword));
        let value_bytes: usize = values.map(|value| value.to_string().len()).sum();
        self.spend(BYTES_OF_SCHEMA + BYTES_OF_KEYWORD * draft.keywords.len() + description.len() + value_bytes)?;
        if !description.is_empty() {
            draft.set("description", description);
        }
        Ok(draft.keywords.into())
    }
}

/// Clients want `properties` in every object's schema, and `items` in every array's.
fn allow_any_contents(types: Types, draft: &mut Draft) {
    if types.has(Types::OBJECT) && !draft.keywords.contains_key("properties") {
        draft.set("properties", Map::new());
        draft.keywords.entry("additionalProperties").or_insert(true.into());
    }
    if types.has(Types::ARRAY) {
        draft.keywords.entry("items").or_insert(json!({}));
    }
}

fn describe_cycle(subject: &Subject) -> String {
    match subject.schemas.iter().find(|schema| reference_in(schema).is_some()) {
        Some(reference) => format!("Another {}, like the one that it is in.", referred_name(reference)),
        None => "It has the same schema as a value that it is in.".into(),
    }
}

fn write_file(shape: &Shape, draft: &mut Draft) {
    let Value::Object(mut file) = web_api::file_schema() else { return };
    if shape.types().is_only(Types::ARRAY) {
        draft.set("type", "array");
        draft.set("items", file);
    } else {
        draft.notes.extend(file.shift_remove("description").and_then(|text| text.as_str().map(String::from)));
        draft.keywords = file;
    }
}
