//! Says which schemes each operation takes, and which of its parameters they supply.

use super::references::Document;
use super::schemes::TOKEN_SECRET;
use crate::api::{Scheme, SchemeKind};
use crate::operation::Location;
use indexmap::IndexSet;
use serde_json::Value;
use std::collections::HashMap;

const MAX_CHOICES: usize = 100;

/// The schemes of an API, and what its operations have asked of them so far.
pub struct Security {
    schemes: Vec<Scheme>,
    scopes: HashMap<String, IndexSet<String>>,
}

impl Security {
    pub fn new(schemes: Vec<Scheme>) -> Self {
        Self { schemes, scopes: HashMap::new() }
    }

    /// The choices of an operation. One that needs a scheme that is unknown or cannot be used is not among them.
    pub fn choices(&mut self, document: &Document, operation: &Value) -> Vec<Vec<String>> {
        let Some(listed) = [operation, document.root].iter().map(|it| &it["security"]).find(|it| it.is_array()) else {
            if self.schemes.is_empty() {
                return Vec::new();
            }
            // Many documents define their schemes, and never say where those apply.
            let each = self.schemes.iter().map(|scheme| vec![scheme.name.clone()]);
            return each.chain([Vec::new()]).collect();
        };
        if listed[0].is_null() {
            return vec![Vec::new()];
        }
        let mut choices = Vec::new();
        for choice in document.allowance.items(listed).take(MAX_CHOICES) {
            let members: Vec<(&str, &Value)> = document.allowance.members(choice).collect();
            if !choice.is_object() || !members.iter().all(|(name, _)| self.scheme(name).is_some()) {
                continue;
            }
            for (name, scopes) in &members {
                let asked = self.scopes.entry((*name).into()).or_default();
                asked.extend(document.allowance.texts(scopes).map(String::from));
            }
            choices.push(members.into_iter().map(|(name, _)| name.into()).collect());
        }
        choices
    }

    fn scheme(&self, name: &str) -> Option<&Scheme> {
        self.schemes.iter().find(|scheme| scheme.name == name)
    }

    /// Whether a parameter is the place of a scheme's credential. A query's `key` may be anything, so that counts only
    /// if the operation takes the scheme.
    pub fn supplies(&self, location: Location, parameter: &str, choices: &[Vec<String>]) -> bool {
        self.schemes.iter().any(|scheme| match (&scheme.kind, location) {
            (SchemeKind::Header { name, .. }, Location::Header) => name.eq_ignore_ascii_case(parameter),
            (SchemeKind::Cookie { name }, Location::Cookie) => name == parameter,
            (SchemeKind::Query { name }, Location::Query) => {
                name == parameter && choices.iter().any(|choice| choice.contains(&scheme.name))
            }
            _ => false,
        })
    }

    /// Gives an operation that has `Authorization` as a parameter a scheme that fills it.
    pub fn add_authorization(&mut self, choices: &mut Vec<Vec<String>>) {
        let is_chosen = |scheme: &Scheme| choices.iter().any(|choice| choice.contains(&scheme.name));
        if self.schemes.iter().any(|scheme| fills_authorization(scheme) && is_chosen(scheme)) {
            return;
        }
        if !self.schemes.iter().any(fills_authorization) {
            self.schemes.push(Scheme {
                name: "Authorization header".into(),
                secret: TOKEN_SECRET.into(),
                description: String::new(),
                kind: SchemeKind::Bearer,
            });
        }
        let Some(scheme) = self.schemes.iter().find(|scheme| fills_authorization(scheme)) else { return };
        if choices.is_empty() {
            choices.push(Vec::new());
        }
        let with_scheme = choices.iter().map(|choice| [choice.clone(), vec![scheme.name.clone()]].concat());
        *choices = with_scheme.chain(choices.iter().cloned()).collect();
    }

    pub fn into_schemes(mut self) -> Vec<Scheme> {
        for scheme in &mut self.schemes {
            if let SchemeKind::Oauth(endpoints) = &mut scheme.kind {
                endpoints.scopes = self.scopes.remove(&scheme.name).into_iter().flatten().collect();
            }
        }
        self.schemes
    }
}

fn fills_authorization(scheme: &Scheme) -> bool {
    match &scheme.kind {
        SchemeKind::Bearer | SchemeKind::Basic | SchemeKind::Oauth(_) => true,
        SchemeKind::Header { name, .. } => name.eq_ignore_ascii_case("authorization"),
        SchemeKind::Query { .. } | SchemeKind::Cookie { .. } => false,
    }
}
