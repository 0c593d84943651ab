//! What one pass over a component's sections shows.

use std::collections::BTreeSet;
use wasmtime::wasmparser::{Parser, Payload};

pub(crate) const TOOLS_SECTION: &str = "toolbay.tools";

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Sections {
    /// Whether making an instance runs the guest's code, which could then ask about its call.
    pub has_start: bool,
    /// Toolchains end a component with custom sections.
    pub end_with_custom: bool,
    pub has_introduction: bool,
    pub has_start_up: bool,
}

/// An interface of the contract that the component's own code implements, and that the component does not export.
///
/// Each export is a section of its own, so a copy that ends between two of them is still valid.
pub(crate) fn lost_export(component: &[u8]) -> Option<&str> {
    let mut implemented = BTreeSet::new();
    let mut exported = BTreeSet::new();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(component) {
        match payload.ok()? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ExportSection(functions) if depth == 2 => {
                let names = functions.into_iter().flatten().filter_map(|function| function.name.split_once('#'));
                implemented.extend(names.map(|(interface, _)| interface));
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                exported.extend(exports.into_iter().flatten().map(|export| export.name.name));
            }
            _ => {}
        }
    }
    implemented.difference(&exported).find(|interface| interface.starts_with("toolbay:plugin/")).copied()
}

/// The JSON in which a component says which tools it will list, so that they can be shown before it has compiled.
pub(crate) fn declared_tools(component: &[u8]) -> Option<&[u8]> {
    Parser::new(0).parse_all(component).find_map(|payload| match payload {
        Ok(Payload::CustomSection(section)) if section.name() == TOOLS_SECTION => Some(section.data()),
        _ => None,
    })
}

impl Sections {
    pub fn read(component: &[u8]) -> Self {
        let mut has_start = false;
        let mut has_introduction = false;
        let mut has_start_up = false;
        let mut previous_is_custom = false;
        let mut last_is_custom = false;
        for payload in Parser::new(0).parse_all(component) {
            has_start |=
                matches!(payload, Err(_) | Ok(Payload::StartSection { .. } | Payload::ComponentStartSection { .. }));
            previous_is_custom = last_is_custom;
            last_is_custom = matches!(payload, Ok(Payload::CustomSection(_)));
            if let Ok(Payload::ComponentExportSection(exports)) = payload {
                for export in exports.into_iter().flatten() {
                    has_introduction |= export.name.name.starts_with("toolbay:plugin/introduction@");
                    has_start_up |= export.name.name.starts_with("toolbay:plugin/start-up@");
                }
            }
        }
        // The last payload only marks the end.
        Self { has_start, end_with_custom: previous_is_custom, has_introduction, has_start_up }
    }
}
