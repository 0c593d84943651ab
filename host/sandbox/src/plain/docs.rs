//! Doc comments from a component's `package-docs` section: a version byte, then JSON.

use serde_json::Value;
use wasmtime::wasmparser::{Parser, Payload};

#[derive(Default)]
pub(crate) struct Docs(Vec<Value>);

impl Docs {
    pub fn read(component: &[u8]) -> Self {
        let section = |payload| match payload {
            Payload::CustomSection(section) if section.name() == "package-docs" => {
                serde_json::from_slice(section.data().get(1..)?).ok()
            }
            _ => None,
        };
        Self(Parser::new(0).parse_all(component).map_while(Result::ok).filter_map(section).collect())
    }

    pub fn of(&self, interface: Option<&str>, function: &str) -> Option<String> {
        let worlds =
            self.0.iter().filter_map(|package| package["worlds"].as_object()).flat_map(|worlds| worlds.values());
        let tables: Vec<_> = match interface {
            None => worlds.flat_map(|world| [&world["func_exports"], &world["funcs"]]).collect(),
            Some(name) => {
                let inline = worlds.flat_map(|world| [&world["interface_exports"], &world["interfaces"]]);
                inline
                    .chain(self.0.iter().map(|package| &package["interfaces"]))
                    .map(|all| &all[name]["funcs"])
                    .collect()
            }
        };
        tables
            .into_iter()
            .find_map(|table| table[function].as_str().or(table[function]["docs"].as_str()))
            .map(String::from)
    }
}
