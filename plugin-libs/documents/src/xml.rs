//! Reads the XML of an Office file a piece at a time, so that a long document is never in memory as a whole.
//!
//! Names are matched without their prefixes, which differ between programs and between versions of the format.

use crate::error::Error;
use crate::limits::{MAX_DEPTH, MAX_PIECE_BYTES};
use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::name::QName;
use std::borrow::Cow;
use std::io::{BufReader, Read, Take};
use std::str::FromStr;

/// An element, with what is inside it once that has been read. Office files never mix text with child elements.
pub struct Element {
    tag: BytesStart<'static>,
    pub children: Vec<Element>,
    pub text: String,
}

impl Element {
    fn new(tag: BytesStart<'_>) -> Self {
        Self { tag: tag.into_owned(), children: Vec::new(), text: String::new() }
    }

    pub fn name(&self) -> &str {
        self.tag.local_name().into_inner()
    }

    pub fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        let mut attributes = self.tag.attributes();
        attributes.with_checks(false);
        let is_wanted = |key: QName<'_>| key.local_name().into_inner() == name && key.as_namespace_binding().is_none();
        let found = attributes.flatten().find(|attribute| is_wanted(attribute.key))?;
        Some(found.normalized_value(XmlVersion::Implicit1_0).unwrap_or(found.value))
    }

    pub fn number<T: FromStr>(&self, attribute: &str) -> Option<T> {
        self.attribute(attribute)?.trim().parse().ok()
    }

    pub fn is_true(&self, attribute: &str) -> bool {
        matches!(self.attribute(attribute).as_deref(), Some("1" | "true" | "on"))
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name() == name)
    }

    pub fn children_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name() == name)
    }

    /// The elements of this name at any depth, but for those inside another of the name.
    pub fn descendants(&self, name: &str) -> Vec<&Element> {
        let mut found = Vec::new();
        for child in &self.children {
            if child.name() == name {
                found.push(child);
            } else {
                found.extend(child.descendants(name));
            }
        }
        found
    }

    /// The `val` of the named child, which is how most properties are written.
    pub fn property(&self, name: &str) -> Option<Cow<'_, str>> {
        self.child(name)?.attribute("val")
    }

    pub fn number_property<T: FromStr>(&self, name: &str) -> Option<T> {
        self.child(name)?.number("val")
    }

    /// Whether the named child switches something on or off. With no `val`, it switches it on.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let child = self.child(name)?;
        Some(child.attribute("val").is_none() || child.is_true("val"))
    }
}

/// A place in an XML file. After `next_child` has given an element, the caller either goes on to its children with
/// `next_child`, or ends it with `complete` or `skip`.
pub struct Reader<'a> {
    parser: quick_xml::Reader<Take<BufReader<Box<dyn Read + 'a>>>>,
    buffer: Vec<u8>,
}

impl<'a> Reader<'a> {
    /// Starts inside the root element, which is returned without its children.
    pub fn new(source: Box<dyn Read + 'a>) -> Result<(Self, Element), Error> {
        let mut parser = quick_xml::Reader::from_reader(BufReader::with_capacity(64 * 1024, source).take(0));
        parser.config_mut().expand_empty_elements = true;
        let mut reader = Self { parser, buffer: Vec::new() };
        let root = reader.next_child()?.ok_or_else(|| Error::damaged("a part of it has no content"))?;
        Ok((reader, root))
    }

    /// The next child of the open element, without its own children, or `None` at the open element's end.
    pub fn next_child(&mut self) -> Result<Option<Element>, Error> {
        loop {
            match self.next_event()? {
                Event::Start(tag) => return Ok(Some(Element::new(tag))),
                Event::End(_) => return Ok(None),
                _ => {}
            }
        }
    }

    /// The next child of the open element, with all that is inside it.
    pub fn next_whole_child(&mut self) -> Result<Option<Element>, Error> {
        self.next_child()?.map(|child| self.complete(child)).transpose()
    }

    /// Reads all that is inside the element that has just been opened.
    pub fn complete(&mut self, mut element: Element) -> Result<Element, Error> {
        let mut parents = Vec::new();
        let mut bytes = 0;
        loop {
            match self.next_event()? {
                Event::Start(tag) => {
                    // A list of children may have twice the room that it uses.
                    bytes += 2 * size_of::<Element>();
                    parents.push(std::mem::replace(&mut element, Element::new(tag)));
                }
                Event::End(_) => {
                    let Some(parent) = parents.pop() else { return Ok(element) };
                    let child = std::mem::replace(&mut element, parent);
                    element.children.push(child);
                }
                Event::Text(text) => element.text.push_str(&text.xml10_content()),
                Event::CData(text) => element.text.push_str(&text.xml10_content()),
                Event::GeneralRef(reference) => push_reference(&mut element.text, &reference)?,
                _ => {}
            }
            bytes += self.buffer.len();
            if bytes > MAX_PIECE_BYTES {
                return Err(Error::PieceTooLarge);
            }
            if parents.len() > MAX_DEPTH {
                return Err(nested_too_deeply());
            }
        }
    }

    /// Passes over all that is inside the element that has just been opened.
    pub fn skip(&mut self) -> Result<(), Error> {
        let mut depth = 1;
        while depth > 0 {
            match self.next_event()? {
                Event::Start(_) if depth == MAX_DEPTH => return Err(nested_too_deeply()),
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads past the root element's end, which is where the archive compares its checksum.
    pub fn finish(self) -> Result<(), Error> {
        let mut rest = self.parser.into_inner().into_inner();
        std::io::copy(&mut rest, &mut std::io::sink()).map_err(Error::damaged)?;
        Ok(())
    }

    fn next_event(&mut self) -> Result<Event<'_>, Error> {
        self.buffer.clear();
        // The parser keeps a whole tag or text in memory, so it is given only so much for each.
        self.parser.get_mut().set_limit(MAX_PIECE_BYTES as u64);
        let event = self.parser.read_event_into(&mut self.buffer);
        if self.parser.get_ref().limit() == 0 {
            return Err(Error::PieceTooLarge);
        }
        match event.map_err(Error::damaged)? {
            Event::Eof => Err(Error::damaged("a part of it ends too soon")),
            event => Ok(event),
        }
    }
}

pub fn nested_too_deeply() -> Error {
    Error::damaged(format!("its content is nested more than {MAX_DEPTH} deep"))
}

fn push_reference(text: &mut String, reference: &BytesRef<'_>) -> Result<(), Error> {
    if let Some(character) = reference.resolve_char_ref().map_err(Error::damaged)? {
        text.push(character);
        return Ok(());
    }
    let name = reference.xml10_content();
    let known = resolve_predefined_entity(&name);
    text.push_str(known.ok_or_else(|| Error::damaged(format!("it uses the unknown entity &{name};")))?);
    Ok(())
}
