//! Writes the parts of a Word document in order: headers and footers, the body, and then notes and comments.

use super::body::{Aside, Body, is_placeholder};
use super::numbering::Numbering;
use super::styles::Styles;
use crate::error::Error;
use crate::limits::{MAX_DEPTH, MAX_TEXT_BYTES};
use crate::output::Output;
use crate::package::{Package, Relationships};
use crate::xml::{self, Element, Reader};
use std::collections::BTreeSet;

pub fn write(package: &mut Package<'_>, main_part: &str, output: &mut Output) -> Result<(), Error> {
    let parts = package.relationships(main_part)?;
    let mut body = Body::new(read_styles(package, &parts)?, read_numbering(package, &parts)?);

    // Sections often have the same header, which is written once.
    let mut written = BTreeSet::new();
    for (kind, label) in [("header", "Header"), ("footer", "Footer")] {
        for part in parts.targets(kind) {
            body.relationships = package.relationships(part)?;
            let text = body.blocks(&package.read_whole(part)?)?;
            let line = format!("[{label}: {}]", text.trim());
            if !text.is_empty() && written.insert(line.clone()) {
                output.line(&line)?;
            }
        }
    }

    body.relationships = package.relationships(main_part)?;
    let (reader, _) = package.read(main_part)?;
    BodyWriter { reader, body: &mut body, output, is_in_list: false }.write()?;
    if output.has_stopped() {
        return Ok(());
    }

    for (kind, aside) in [("footnotes", Aside::Footnote), ("endnotes", Aside::Endnote), ("comments", Aside::Comment)] {
        for part in parts.targets(kind) {
            write_asides(package, part, aside, &mut body, output)?;
        }
    }
    if output.is_empty() {
        output.line("[This document has no text.]")?;
    }
    Ok(())
}

fn read_styles(package: &mut Package<'_>, parts: &Relationships) -> Result<Styles, Error> {
    let mut styles = Styles::default();
    if let Some(part) = parts.targets("styles").next() {
        package.read_whole(part)?.children.into_iter().for_each(|style| styles.add(style));
    }
    Ok(styles)
}

fn read_numbering(package: &mut Package<'_>, parts: &Relationships) -> Result<Numbering, Error> {
    let mut numbering = Numbering::default();
    if let Some(part) = parts.targets("numbering").next() {
        package.read_whole(part)?.children.into_iter().for_each(|element| numbering.add(element));
    }
    Ok(numbering)
}

/// Writes the body as it is read, with one paragraph or row in memory at a time.
struct BodyWriter<'a, 'b> {
    reader: Reader<'a>,
    body: &'b mut Body,
    output: &'b mut Output,
    is_in_list: bool,
}

impl BodyWriter<'_, '_> {
    fn write(mut self) -> Result<(), Error> {
        self.write_children(0)?;
        if self.output.has_stopped() {
            return Ok(());
        }
        self.reader.finish()
    }

    fn write_children(&mut self, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(xml::nested_too_deeply());
        }
        while let Some(child) = self.reader.next_child()? {
            match child.name() {
                "body" | "sdtContent" | "customXml" => self.write_children(depth + 1)?,
                "sdt" => self.write_control(child, depth + 1)?,
                "tbl" => {
                    self.output.gap()?;
                    self.is_in_list = false;
                    self.write_children(depth + 1)?;
                }
                _ => {
                    let block = self.reader.complete(child)?;
                    self.write_block(&block)?;
                }
            }
            if self.output.has_stopped() {
                break;
            }
        }
        Ok(())
    }

    /// A control may hold a whole chapter, so it is read at once only if it is a placeholder.
    fn write_control(&mut self, mut control: Element, depth: usize) -> Result<(), Error> {
        while let Some(child) = self.reader.next_child()? {
            if child.name() == "sdtContent" && !is_placeholder(&control) {
                self.write_children(depth + 1)?;
            } else {
                control.children.push(self.reader.complete(child)?);
            }
            if self.output.has_stopped() {
                return Ok(());
            }
        }
        self.write_block(&control)
    }

    fn write_block(&mut self, block: &Element) -> Result<(), Error> {
        let (text, is_list_item) = match block.name() {
            "p" => self.body.paragraph(block).map(|paragraph| (paragraph.text, paragraph.is_list_item))?,
            _ => (self.body.block(block)?, false),
        };
        if text.is_empty() || self.output.should_stop() {
            return Ok(());
        }
        let follows_closely = block.name() == "tr" || (is_list_item && self.is_in_list);
        if !follows_closely {
            self.output.gap()?;
        }
        self.is_in_list = is_list_item;
        self.output.line(&text)
    }
}

fn write_asides(
    package: &mut Package<'_>,
    part: &str,
    aside: Aside,
    body: &mut Body,
    output: &mut Output,
) -> Result<(), Error> {
    body.relationships = package.relationships(part)?;
    let mut lines = Vec::new();
    let mut bytes = 0;
    package.for_each_child(part, |element| {
        let number = body.number_of(aside, &element.attribute("id").unwrap_or_default());
        let author = element.attribute("author").map(|author| format!(" by {author}")).unwrap_or_default();
        let text = body.blocks(&element)?;
        let text = text.trim();
        let line = match (aside, number) {
            (Aside::Footnote, Some(number)) => format!("[^{number}]: {text}"),
            (Aside::Endnote, Some(number)) => format!("[^end{number}]: {text}"),
            (Aside::Comment, Some(number)) => format!("[Comment {number}{author}: {text}]"),
            (Aside::Comment, None) => format!("[Comment{author}: {text}]"),
            // Notes that nothing refers to are the rules that Word draws above the others.
            (_, None) => return Ok(()),
        };
        bytes += line.len();
        if bytes > MAX_TEXT_BYTES {
            return Err(Error::TextTooLong);
        }
        lines.push((number.unwrap_or(usize::MAX), line));
        Ok(())
    })?;
    lines.sort();
    if !lines.is_empty() {
        output.gap()?;
    }
    lines.iter().try_for_each(|(_, line)| output.line(line))
}
