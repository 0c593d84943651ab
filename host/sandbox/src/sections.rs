//! What one pass over a component's sections shows.

use wasmtime::wasmparser::{Parser, Payload};

#[derive(Clone, Copy)]
pub(crate) struct Sections {
    /// Whether making an instance runs the guest's code, which could then ask about its call.
    pub has_start: bool,
    /// Toolchains end a component with custom sections.
    pub end_with_custom: bool,
}

/// The JSON in which a component says which tools it will list, so that they can be shown before it has compiled.
pub(crate) fn declared_tools(component: &[u8]) -> Option<&[u8]> {
    Parser::new(0).parse_all(component).find_map(|payload| match payload {
        Ok(Payload::CustomSection(section)) if section.name() == "toolbay.tools" => Some(section.data()),
        _ => None,
    })
}

impl Sections {
    pub fn read(component: &[u8]) -> Self {
        let mut has_start = false;
        let mut previous_is_custom = false;
        let mut last_is_custom = false;
        for payload in Parser::new(0).parse_all(component) {
            has_start |=
                matches!(payload, Err(_) | Ok(Payload::StartSection { .. } | Payload::ComponentStartSection { .. }));
            previous_is_custom = last_is_custom;
            last_is_custom = matches!(payload, Ok(Payload::CustomSection(_)));
        }
        // The last payload only marks the end.
        Self { has_start, end_with_custom: previous_is_custom }
    }
}
