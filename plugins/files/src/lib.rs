//! The tools of `@modelcontextprotocol/server-filesystem` and a few more, on the granted folders.

mod disk;
mod grep;
mod page;
mod read;
mod reply;
mod walk;
mod write;

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin(
    instructions = "A path can be absolute, begin with ~, or be relative to a granted folder. list_allowed_directories names those folders.",
    needs(read = "the files to read and search", write = "the files to edit")
)]
mod files {
    use crate::disk::{self, At, Kind, paths};
    use crate::grep::{Mode, Query, grep_file, grep_folder};
    use crate::page::Page;
    use crate::read::{self, Declared, Selection, encodings};
    use crate::reply::Reply;
    use crate::walk::{self, Order, Pattern, Reach, Scope};
    use crate::write::{self, Edit};
    use result_budget::Budget;
    use std::path::Path;
    use std::time::SystemTime;
    use toolbay_sdk::{Output, Result, folders};

    fn page_from(offset: Option<usize>) -> Result<Page> {
        Ok(Page::new(offset.unwrap_or(0), Budget::for_result()?))
    }

    /// Read a file as text. This is the older name of read_text_file, which can do more.
    #[tool(read_only, open_world = false)]
    fn read_file(path: &str, tail: Option<u64>, head: Option<u64>) -> Result<Output> {
        read_text_file(path, tail, head, None, None, None, None)
    }

    /// Read a file as text, also a PDF, .docx or .xlsx: all of it, or some lines. A long result is cut, and says how to read on.
    #[tool(read_only, open_world = false)]
    fn read_text_file(
        path: &str,
        /// Return only this many lines from the end.
        tail: Option<u64>,
        /// Return only this many lines from the start.
        head: Option<u64>,
        /// The first line to return, from 1. Below 0 it counts from the end.
        #[arg(name = "startLine")]
        start_line: Option<i64>,
        /// The last line to return.
        #[arg(name = "endLine")]
        end_line: Option<i64>,
        /// The byte of startLine to begin at, from 1, for a very long line.
        #[arg(name = "startColumn")]
        start_column: Option<u64>,
        /// For a file that is not UTF-8, such as windows-1252 or shift_jis.
        encoding: Option<String>,
    ) -> Result<Output> {
        let selection = Selection::from_arguments(head, tail, start_line, end_line, start_column)?;
        let declared = encodings::named(encoding.as_deref())?.map_or(Declared::Nothing, Declared::Exactly);
        let file = paths::readable(path)?;
        let part = read::read_part(&file.path, selection, declared, Budget::for_result()?)?;
        Ok(part.reply.with_notes(file.note()).into())
    }

    /// Read an image (PNG, JPEG, GIF or WebP), a sound, or a small binary file.
    #[tool(read_only, open_world = false)]
    fn read_media_file(path: &str) -> Result<Output> {
        read::read_media(&paths::readable(path)?.path, Budget::for_result()?)
    }

    /// Read several files as text. One that fails does not stop the rest.
    #[tool(read_only, open_world = false)]
    fn read_multiple_files(
        #[schemars(length(min = 1))] paths: &[String],
        /// For those that are not UTF-8, such as windows-1252.
        encoding: Option<String>,
    ) -> Result<Output> {
        let declared = encodings::named(encoding.as_deref())?.map_or(Declared::Nothing, Declared::UnlessUtf8);
        Ok(read::read_several(paths, declared, Budget::for_result()?).into())
    }

    /// Create a text file, or replace all of its contents.
    #[tool(read_only = false, idempotent, destructive, open_world = false)]
    fn write_file(path: &str, content: &str) -> Result<Output> {
        Ok(write::write_file(path, content)?.into())
    }

    /// Replace pieces of a text file, and get the diff. Either every edit is made or none is.
    #[tool(read_only = false, idempotent = false, destructive, open_world = false)]
    fn edit_file(
        path: &str,
        /// Applied in order.
        edits: &[Edit],
        /// Only show the diff.
        #[arg(name = "dryRun", default = false)]
        dry_run: bool,
        /// For a file that is not UTF-8, such as windows-1252. It stays in that encoding.
        encoding: Option<String>,
    ) -> Result<Output> {
        let encoding = encodings::named(encoding.as_deref())?;
        Ok(write::edit_file(path, edits, encoding, dry_run, Budget::for_result()?)?.into())
    }

    /// Create a folder, and any that are missing above it.
    #[tool(read_only = false, idempotent, destructive = false, open_world = false)]
    fn create_directory(path: &str) -> Result<Output> {
        Ok(write::create_folder(path)?.into())
    }

    /// List what is in a folder.
    #[tool(read_only, open_world = false)]
    fn list_directory(
        path: &str,
        /// How many entries to pass over.
        offset: Option<usize>,
    ) -> Result<Output> {
        let folder = paths::readable_folder(path)?;
        Ok(walk::list(&folder.path, page_from(offset)?)?.with_notes(folder.note()).into())
    }

    /// List what is in a folder, with each file's size.
    #[tool(read_only, open_world = false)]
    fn list_directory_with_sizes(
        path: &str,
        #[arg(name = "sortBy", default = Order::Name)] order: Order,
        /// How many entries to pass over.
        offset: Option<usize>,
    ) -> Result<Output> {
        let folder = paths::readable_folder(path)?;
        Ok(walk::list_with_sizes(&folder.path, order, page_from(offset)?)?.with_notes(folder.note()).into())
    }

    /// Get what is under a folder, as a JSON tree. A large tree has only its upper levels.
    #[tool(read_only, open_world = false)]
    fn directory_tree(
        path: &str,
        /// Globs of relative paths to leave out. One without `/` matches at any depth.
        #[arg(name = "excludePatterns", default = Vec::new())]
        excluded: Vec<String>,
        /// Include .git, and what .gitignore names.
        #[arg(name = "includeIgnored", default = false)]
        includes_ignored: bool,
        /// How many levels to show.
        #[arg(name = "maxDepth")]
        #[schemars(range(min = 1))]
        max_depth: Option<usize>,
        /// How many top-level entries to pass over.
        offset: Option<usize>,
    ) -> Result<Output> {
        let start = paths::readable_folder(path)?.path;
        let excluded = Pattern::of_exclusions(&excluded, &start, Reach::AnyDepthWithoutStarOrSlash)?;
        let scope = Scope { start, wanted: Pattern::everything(), excluded, includes_ignored };
        Ok(walk::tree(&scope, max_depth, offset.unwrap_or(0), Budget::for_result()?)?.into())
    }

    /// Move or rename a file or a folder. It fails if the destination exists.
    #[tool(read_only = false, idempotent = false, destructive, open_world = false)]
    fn move_file(source: &str, destination: &str) -> Result<Output> {
        Ok(write::move_entry(source, destination)?.into())
    }

    /// Delete one file or one empty folder, for good.
    #[tool(read_only = false, idempotent, destructive, open_world = false)]
    fn delete_file(path: &str) -> Result<Output> {
        Ok(write::delete(path)?.into())
    }

    /// Find files and folders by a glob of their path, and get their full paths. To search their text, use grep.
    #[tool(read_only, open_world = false)]
    fn search_files(
        /// The folder to search.
        path: &str,
        /// Relative to that folder: `*.md` matches directly in it, and `**/*.md` at any depth.
        pattern: String,
        /// Globs of relative paths to leave out. One without `/` matches at any depth.
        #[arg(name = "excludePatterns", default = Vec::new())]
        excluded: Vec<String>,
        /// Include .git, and what .gitignore names.
        #[arg(name = "includeIgnored", default = false)]
        includes_ignored: bool,
        /// How many matches to pass over.
        offset: Option<usize>,
    ) -> Result<Output> {
        let start = paths::readable_folder(path)?.path;
        let wanted = Pattern::new(&[pattern], &start, Reach::FromStart)?;
        let excluded = Pattern::of_exclusions(&excluded, &start, Reach::AnyDepthWithoutSlash)?;
        Ok(walk::search(&Scope { start, wanted, excluded, includes_ignored }, page_from(offset)?)?.into())
    }

    /// Search the text of files, and get the matching lines with their numbers.
    #[tool(read_only, open_world = false)]
    #[expect(clippy::too_many_arguments, reason = "each is an argument of the tool")]
    fn grep(
        /// The folder or file to search.
        path: &str,
        /// A regular expression as ripgrep takes it, matched within one line.
        pattern: &str,
        /// Search only the files that match, such as `*.{ts,tsx}`. Without a `/` it matches at any depth.
        glob: Option<String>,
        /// Globs of that kind to leave out.
        #[arg(name = "excludePatterns", default = Vec::new())]
        excluded: Vec<String>,
        /// Take the pattern as plain text.
        #[arg(default = false)]
        literal: bool,
        #[arg(name = "ignoreCase", default = false)] ignores_case: bool,
        /// How many lines to show before and after each match.
        #[arg(default = 0)]
        #[schemars(range(max = 1000))]
        context: usize,
        #[arg(default = Mode::Lines)] output: Mode,
        /// Include .git, and what .gitignore names.
        #[arg(name = "includeIgnored", default = false)]
        includes_ignored: bool,
        /// For the files that are not UTF-8, such as windows-1252.
        encoding: Option<String>,
        /// How many matches to pass over, or files if the output is not lines.
        offset: Option<usize>,
    ) -> Result<Output> {
        let declared = encodings::named(encoding.as_deref())?.map_or(Declared::Nothing, Declared::UnlessUtf8);
        let query = Query { pattern, is_literal: literal, ignores_case, context, mode: output, declared };
        // This decides only which folder a denial offers to grant.
        let seems_file = Path::new(path).extension().is_some();
        let start = if seems_file { paths::readable(path)?.path } else { paths::readable_folder(path)?.path };
        if disk::stat(&start).at(&start)?.kind != Kind::Folder {
            return Ok(grep_file(&start, &query, page_from(offset)?)?.into());
        }
        let wanted = match &glob {
            Some(glob) => Pattern::new(&[glob], &start, Reach::AnyDepthWithoutSlash)?.with_contents_of_folders(),
            None => Pattern::everything(),
        };
        let excluded = Pattern::of_exclusions(&excluded, &start, Reach::AnyDepthWithoutSlash)?;
        let scope = Scope { start, wanted, excluded, includes_ignored };
        Ok(grep_folder(&scope, glob.is_some(), &query, page_from(offset)?)?.into())
    }

    /// Get the size, times and kind of a file or a folder.
    #[tool(read_only, open_world = false)]
    fn get_file_info(path: &str) -> Result<Output> {
        let located = paths::readable(path)?;
        let found = located.path.metadata().at(&located.path)?;
        let text = format!(
            "size: {}\nmodified: {}\naccessed: {}\nisDirectory: {}\nisFile: {}",
            found.len(),
            as_date(found.modified()?)?,
            as_date(found.accessed()?)?,
            found.is_dir(),
            found.is_file()
        );
        Ok(Reply::new(text).with_notes(located.note()).into())
    }

    /// A time as the reference server words it in UTC.
    fn as_date(time: SystemTime) -> Result<String> {
        let time = jiff::Timestamp::try_from(time)?;
        Ok(time.strftime("%a %b %d %Y %T GMT+0000 (Coordinated Universal Time)").to_string())
    }

    /// List the folders that these tools can reach.
    #[tool(read_only, open_world = false)]
    fn list_allowed_directories() -> String {
        let mut text = "Allowed directories:".to_owned();
        for folder in folders::granted() {
            text += &format!("\n{}{}", folder.path.display(), if folder.writable { "" } else { " (read only)" });
        }
        text
    }
}
