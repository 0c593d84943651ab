//! Runs a content search over files, and keeps count of those that it could not search in full.

use super::matcher::LineMatcher;
use super::query::{Mode, Query};
use super::report::Report;
use crate::disk::{self, At, Kind, OpenFile};
use crate::page::Page;
use crate::read::encodings::{EXAMPLES, Utf8Check};
use crate::read::{Text, signatures};
use crate::reply::{Reply, counted};
use crate::walk::{Found, Sample, Scope, Walker};
use documents::Enough;
use grep_matcher::LineTerminator;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;
use std::path::Path;
use toolbay_sdk::{Error, Result};

/// A line and its context must be in memory together.
const MAX_BUFFER_BYTES: usize = 64 << 20;

pub fn grep_file(path: &Path, query: &Query, page: Page) -> Result<Reply> {
    let matcher = query.matcher()?;
    let mut search = Search::new(query, &matcher, page);
    let name = || path.to_string_lossy().into_owned();
    let file = OpenFile::open(path).at(path)?;
    match search.search(file, &name, &name) {
        Ok(()) => Ok(search.finish()),
        Err(error) => Err(Error::new(format!("Cannot search {}: {}", path.display(), disk::cause_of(&error)))),
    }
}

/// Converting a document takes far longer than searching it, so that is done only if the call has a glob.
pub fn grep_folder(scope: &Scope, has_glob: bool, query: &Query, page: Page) -> Result<Reply> {
    let matcher = query.matcher()?;
    let mut search = Search::new(query, &matcher, page);
    let mut walker = Walker::new(scope)?;
    let mut has_met_file = false;
    walker.visit_matches(|found| {
        has_met_file |= found.entry.kind != Kind::Folder;
        if let Err(error) = search.visit(&found, has_glob) {
            search.unreadable.add(format!("{} ({})", found.relative_path(), disk::cause_of(&error)));
        }
        if search.report.page.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;

    let mut extent = None;
    if !search.report.page.has_had_items() {
        let files = counted(search.files_searched, "file", "files");
        extent = Some(format!("The search covered {files} in {}.", scope.start.display()));
    }
    let mut glob_hint = None;
    if has_glob && !has_met_file {
        glob_hint =
            Some("The glob matched no file. One for several kinds of file is written as *.{ts,tsx}.".to_owned());
    }
    Ok(search.finish().with_notes(extent).with_notes(glob_hint).with_notes(walker.skipped.notes()))
}

struct Search<'a> {
    query: &'a Query<'a>,
    matcher: &'a LineMatcher,
    searcher: Searcher,
    report: Report<'a>,
    files_searched: usize,
    binary: Sample,
    documents: Sample,
    not_utf8: Sample,
    iso_2022_jp: Sample,
    unreadable: Sample,
}

impl<'a> Search<'a> {
    fn new(query: &'a Query<'a>, matcher: &'a LineMatcher, page: Page) -> Self {
        let shows_lines = query.mode == Mode::Lines;
        let context = if shows_lines { query.context } else { 0 };
        let mut builder = SearcherBuilder::new();
        builder.line_terminator(LineTerminator::crlf()).line_number(shows_lines);
        builder.before_context(context).after_context(context);
        // The text that it gets is decoded already.
        builder.bom_sniffing(false).heap_limit(Some(MAX_BUFFER_BYTES));
        if !query.declared.allows_escapes() {
            builder.binary_detection(BinaryDetection::quit(0));
        }
        Self {
            query,
            matcher,
            searcher: builder.build(),
            report: Report::new(query, matcher, page),
            files_searched: 0,
            binary: Sample::default(),
            documents: Sample::default(),
            not_utf8: Sample::default(),
            iso_2022_jp: Sample::default(),
            unreadable: Sample::default(),
        }
    }

    fn visit(&mut self, found: &Found, searches_documents: bool) -> io::Result<()> {
        let mut file = match found.entry.kind {
            Kind::Folder => return Ok(()),
            Kind::File | Kind::Special => found.folder.open_file(&found.entry.name)?,
            Kind::Symlink => match OpenFile::open(Path::new(&found.path())) {
                // The walk has made a note of a linked folder.
                Err(error) if error.kind() == io::ErrorKind::IsADirectory => return Ok(()),
                opened => opened?,
            },
        };
        let start = file.fill_buf()?;
        if documents::Kind::of(start).is_some() {
            if !signatures::is_document(start, Path::new(&found.entry.name)) {
                self.binary.add(found.relative_path());
                return Ok(());
            }
            if !searches_documents {
                self.documents.add(found.relative_path());
                return Ok(());
            }
        }
        self.search(file, &|| found.path(), &|| found.relative_path())
    }

    /// The result names the file by `path`, and a note by `short_path`.
    fn search(&mut self, file: OpenFile, path: &dyn Fn() -> String, short_path: &dyn Fn() -> String) -> io::Result<()> {
        let mut text = Text::of(file, self.query.declared, Enough::Everything)?;
        // A pattern in ASCII finds its matches in such a file too, so most searches need not look.
        if !self.query.pattern.is_ascii()
            && let Text::Plain { file, .. } = &mut text
            && signatures::seems_iso_2022_jp(file.fill_buf()?)
        {
            self.iso_2022_jp.add(short_path());
        }
        let mut checked = Checked { stream: text.stream(), check: Utf8Check::default() };
        let mut file_report = self.report.for_file(path);
        let outcome = self.searcher.search_reader(self.matcher, &mut checked, &mut file_report);
        file_report.add_summary();
        outcome?;
        if file_report.is_binary {
            self.binary.add(short_path());
            return Ok(());
        }
        self.files_searched += 1;
        if checked.check.has_failed() {
            self.not_utf8.add(short_path());
        }
        Ok(())
    }

    fn finish(self) -> Reply {
        let notes = [
            self.binary.note(
                "Skipped as binary",
                "Unless they are archives, encoding=utf-8 searches their bytes, and utf-16le reads them as such text.",
            ),
            self.documents
                .note("Documents were not searched", "To search them, pass a glob such as *.{pdf,docx,xlsx}."),
            self.not_utf8.note(
                "These are not UTF-8, so a match may be missed, and bytes are shown as \\xE9",
                &format!("Name their encoding in the `encoding` argument, such as {EXAMPLES}."),
            ),
            self.iso_2022_jp.note(
                "These have the escape codes of ISO-2022-JP, so a match may be missed",
                "Search them with encoding=iso-2022-jp.",
            ),
            self.unreadable.note("Could not be searched", ""),
        ];
        self.report.finish().with_notes(notes.into_iter().flatten())
    }
}

/// Passes a stream on, and notices if it is not UTF-8.
struct Checked<'a> {
    stream: &'a mut dyn BufRead,
    check: Utf8Check,
}

impl Read for Checked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.stream.read(buffer)?;
        self.check.feed(&buffer[..amount]);
        Ok(amount)
    }
}
