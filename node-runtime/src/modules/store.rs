//! Gives a running server each file's code and links: those that were packed, or else ones made now.

use super::compiler::Compiler;
use super::links::{Links, Mode, links_entry};
use super::resolver::{folder_of, resolve};
use super::source::read_source;
use crate::notes::{self, Shown};
use crate::package;
use oxc_resolver::ResolveError;
use rquickjs::function::Constructor;
use rquickjs::{Ctx, Error, Exception, Object, Result};
use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

thread_local! {
    static LINKS: RefCell<HashMap<String, Rc<Links>>> = RefCell::default();
    /// Code that was compiled to learn its links, and has yet to be loaded.
    static UNLOADED: RefCell<HashMap<String, Vec<u8>>> = RefCell::default();
    static COMPILER: LazyCell<Compiler> = LazyCell::new(|| Compiler::new().expect("there is memory for an engine"));
}

fn known_links(path: &str) -> Option<Rc<Links>> {
    if let Some(links) = LINKS.with_borrow(|known| known.get(path).cloned()) {
        return Some(links);
    }
    let links: Rc<Links> = Rc::new(serde_json::from_slice(&package::code().read(&links_entry(path))?).ok()?);
    LINKS.with_borrow_mut(|known| known.insert(path.to_owned(), links.clone()));
    Some(links)
}

fn compile(context: &Ctx, path: &str) -> Result<(Links, Vec<u8>)> {
    let source = read_source(path).map_err(|error| Exception::throw_message(context, &format!("{path}: {error}")))?;
    match COMPILER.with(|compiler| compiler.file(path, &source)) {
        Ok(compiled) => Ok((compiled.links, compiled.bytecode)),
        Err(why) => Err(Exception::throw_syntax(context, why.trim().trim_start_matches("Error: "))),
    }
}

pub fn links_of(context: &Ctx, path: &str) -> Result<Rc<Links>> {
    if let Some(links) = known_links(path) {
        return Ok(links);
    }
    let (links, bytecode) = compile(context, path)?;
    let links = Rc::new(links);
    LINKS.with_borrow_mut(|known| known.insert(path.to_owned(), links.clone()));
    UNLOADED.with_borrow_mut(|unloaded| unloaded.insert(path.to_owned(), bytecode));
    Ok(links)
}

pub fn bytecode_of(context: &Ctx, path: &str) -> Result<Vec<u8>> {
    match package::code().read(path).or_else(|| UNLOADED.with_borrow_mut(|unloaded| unloaded.remove(path))) {
        Some(bytecode) => Ok(bytecode),
        None => Ok(compile(context, path)?.1),
    }
}

pub fn export_names_of(path: &str, links: &Links) -> Vec<String> {
    links.export_names.clone().unwrap_or_else(|| COMPILER.with(|compiler| compiler.export_names(path)))
}

/// The error has the code that Node's would have, by which packages tell that an optional one is missing.
pub fn resolve_from_file(context: &Ctx, file: &str, specifier: &str, mode: Mode) -> Result<String> {
    if let Some(links) = known_links(file) {
        let targets = if mode == Mode::Import { &links.imports } else { &links.requires };
        if let Some(target) = targets.get(specifier) {
            return Ok(target.clone());
        }
    }
    if specifier.starts_with("node:") {
        return Ok(specifier.to_owned());
    }
    let error = match resolve(folder_of(file), specifier, mode) {
        Ok(target) => return Ok(target),
        Err(error) => error,
    };
    if ["-linux-", "/linux-"].iter().any(|mark| specifier.contains(mark)) {
        let text = format!("The sandbox cannot run native code, so it has no package for one platform ({specifier}).");
        notes::add(text, Shown::OnFailure);
    }
    let not_found = format!("Cannot find module '{specifier}' from {file}");
    Err(match error {
        ResolveError::PackagePathNotExported { .. } => {
            throw_with_code(context, &error.to_string(), "ERR_PACKAGE_PATH_NOT_EXPORTED")
        }
        _ if mode == Mode::Import => throw_with_code(context, &not_found, "ERR_MODULE_NOT_FOUND"),
        _ => throw_with_code(context, &not_found, "MODULE_NOT_FOUND"),
    })
}

fn throw_with_code(context: &Ctx, message: &str, code: &str) -> Error {
    let make = || {
        let error: Object = context.globals().get::<_, Constructor>("Error")?.construct((message,))?;
        error.set("code", code)?;
        Ok(error)
    };
    match make() {
        Ok(error) => context.throw(error.into_value()),
        Err(failure) => failure,
    }
}
