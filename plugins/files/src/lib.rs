//! The tools of `@modelcontextprotocol/server-filesystem`, on the granted folders.

mod browse;
mod diff;
mod disk;
mod edit;
mod indent;
mod paths;

#[toolbay_sdk::plugin(
    instructions = "A path can be absolute, begin with ~, or be relative to a granted folder. list_allowed_directories names those folders.",
    needs(read = "the files to read and search", write = "the files to edit")
)]
mod files {
    use crate::disk::{self, At, Lock};
    use crate::paths::{readable, target, writable};
    use crate::{browse, edit};
    use std::fs;
    use toolbay_sdk::folders;
    use toolbay_sdk::{Content, Document, Error, Output, Result, Value};

    #[toolbay_sdk::data]
    struct Text {
        content: String,
    }

    #[toolbay_sdk::data]
    struct Media {
        /// MCP content blocks.
        content: Vec<serde_json::Map<String, Value>>,
    }

    #[toolbay_sdk::data]
    #[derive(PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Order {
        Name,
        Size,
    }

    fn as_folder(path: &str) -> String {
        format!("{}/", if path.is_empty() { "." } else { path })
    }

    fn text(content: String) -> Result<Output> {
        Output::text(content.clone()).structured(&Text { content })
    }

    /// Read a file as text. This is the older name of read_text_file.
    #[tool(output = Text, read_only, open_world = false)]
    fn read_file(path: &str, tail: Option<usize>, head: Option<usize>) -> Result<Output> {
        read_text_file(path, tail, head)
    }

    /// Read a file as text: all of it, or its first or last lines.
    #[tool(output = Text, read_only, open_world = false)]
    fn read_text_file(
        path: &str,
        /// Return only this many lines from the end.
        tail: Option<usize>,
        /// Return only this many lines from the start.
        head: Option<usize>,
    ) -> Result<Output> {
        let path = readable(path)?;
        let bytes = match (head.unwrap_or(0), tail.unwrap_or(0)) {
            (0, 0) => disk::read_text(&path)?,
            (lines, 0) => disk::head(disk::open_text(&path)?, lines).at(&path)?,
            (0, lines) => disk::tail(disk::open_text(&path)?, lines).at(&path)?,
            _ => return Err(Error::new("Cannot specify both head and tail parameters simultaneously")),
        };
        text(String::from_utf8_lossy(&bytes).into())
    }

    /// Read an image, a sound or any other binary file.
    #[tool(output = Media, read_only, open_world = false)]
    fn read_media_file(path: &str) -> Result<Output> {
        let path = readable(path)?;
        let (kind, data) = (mime_guess::from_path(&path).first_or_octet_stream(), disk::read(&path)?);
        let block = match kind.type_().as_str() {
            "image" => Content::image(kind.as_ref(), data),
            "audio" => Content::audio(kind.as_ref(), data),
            _ => {
                let uri = url::Url::from_file_path(&path).map_err(|()| "the path is not absolute")?;
                Content::embedded(Document::blob(uri, data).mime_type("application/octet-stream"))
            }
        };
        let content = vec![serde_json::from_value(block.to_json())?];
        Output::new([block]).structured(&Media { content })
    }

    /// Read several files as text. One that fails does not stop the rest.
    #[tool(output = Text, read_only, open_world = false)]
    fn read_multiple_files(#[schemars(length(min = 1))] paths: &[String]) -> Result<Output> {
        let section = |path: &String| match readable(path).and_then(|path| disk::read_text(&path)) {
            Ok(bytes) => format!("{path}:\n{}\n", String::from_utf8_lossy(&bytes)),
            Err(error) => format!("{path}: Error - {error}"),
        };
        text(paths.iter().map(section).collect::<Vec<_>>().join("\n---\n"))
    }

    /// Create a file, or replace all of its contents.
    #[tool(output = Text, read_only = false, idempotent, destructive, open_world = false)]
    fn write_file(path: &str, content: &str) -> Result<Output> {
        Lock::take(&target(path)?)?.replace(content.as_bytes())?;
        text(format!("Successfully wrote to {path}"))
    }

    /// Replace pieces of a text file, and get the diff. Either every edit is made or none is.
    #[tool(output = Text, read_only = false, idempotent = false, destructive, open_world = false)]
    fn edit_file(
        path: &str,
        /// Applied in order.
        edits: &[edit::Edit],
        /// Only show the diff.
        #[arg(name = "dryRun", default = false)]
        dry_run: bool,
    ) -> Result<Output> {
        let path = if dry_run { readable(path) } else { target(path) }?;
        let lock = (!dry_run).then(|| Lock::take(&path)).transpose()?;
        let old = String::from_utf8(disk::read(&path)?)
            .map_err(|_| format!("{} is not UTF-8, so an edit would damage it", path.display()))?;
        let (new, diff) = edit::apply(&path.to_string_lossy(), &old, edits)?;
        lock.filter(|_| new != old).map_or(Ok(()), |lock| lock.replace(new.as_bytes()))?;
        text(diff)
    }

    /// Create a folder, and any that are missing above it.
    #[tool(output = Text, read_only = false, idempotent, destructive = false, open_world = false)]
    fn create_directory(path: &str) -> Result<Output> {
        let folder = writable(as_folder(path))?;
        fs::create_dir_all(&folder).at(&folder)?;
        text(format!("Successfully created directory {path}"))
    }

    /// List what is in a folder.
    #[tool(output = Text, read_only, open_world = false)]
    fn list_directory(path: &str) -> Result<Output> {
        let lines: Vec<_> = browse::entries(&readable(as_folder(path))?)?
            .iter()
            .map(|entry| format!("{} {}", entry.label(), entry.name))
            .collect();
        text(lines.join("\n"))
    }

    /// List what is in a folder, with each file's size.
    #[tool(output = Text, read_only, open_world = false)]
    fn list_directory_with_sizes(
        path: &str,
        #[arg(name = "sortBy", default = Order::Name)] order: Order,
    ) -> Result<Output> {
        text(browse::with_sizes(&readable(as_folder(path))?, order == Order::Size)?)
    }

    /// Get everything under a folder, as a JSON tree.
    #[tool(output = Text, read_only, open_world = false)]
    fn directory_tree(
        path: &str,
        /// Globs of relative paths to leave out. One without `*` matches at any depth.
        #[arg(name = "excludePatterns", default = Vec::new())]
        excluded: Vec<String>,
    ) -> Result<Output> {
        let root = readable(as_folder(path))?;
        let excluded = browse::globs(
            excluded.into_iter().map(|glob| if glob.contains('*') { glob } else { format!("**/{glob}") }),
        )?;
        text(format!("{:#}", browse::tree(&root, &root, &excluded)?))
    }

    /// Move or rename a file or a folder. It fails if the destination exists.
    #[tool(output = Text, read_only = false, idempotent = false, destructive, open_world = false)]
    fn move_file(source: &str, destination: &str) -> Result<Output> {
        let from = writable(source)?;
        // Two relative paths are meant in the same granted folder.
        let beside = folders::granted().into_iter().find(|folder| {
            folder.path.join(source) == from && !source.starts_with('/') && !destination.starts_with('~')
        });
        let destination_path = beside.map_or(destination.into(), |folder| folder.path.join(destination));
        // A name may be moved to its other spelling.
        let to = Some(writable(&destination_path)?).filter(|to| *to != from);
        let to = to.map_or_else(|| folders::writable(destination_path), Ok)?;
        if from.symlink_metadata().at(&from)?.is_symlink() {
            return Err(Error::new(format!("{} is a symlink, which a plugin cannot move", from.display())));
        }
        // In one order, so that two moves cannot wait for each other. A granted folder itself has no place for a lock.
        let _locks = std::collections::BTreeSet::from([&from, &to])
            .into_iter()
            .filter(|path| !path.is_dir())
            .map(|path| Lock::take(path))
            .collect::<Result<Vec<_>>>()?;
        if to.symlink_metadata().is_ok() {
            return Err(Error::new(format!("Destination already exists: {}", to.display())));
        }
        fs::rename(&from, &to)
            .map_err(|error| format!("cannot move {} to {}: {error}", from.display(), to.display()))?;
        text(format!("Successfully moved {source} to {destination}"))
    }

    /// Find files and folders by a glob of their path, and get their full paths.
    #[tool(output = Text, read_only, open_world = false)]
    fn search_files(
        /// The folder to search.
        path: &str,
        /// Relative to that folder: `*.md` matches directly in it, and `**/*.md` at any depth.
        pattern: String,
        /// Globs of relative paths to leave out.
        #[arg(name = "excludePatterns", default = Vec::new())]
        excluded: Vec<String>,
    ) -> Result<Output> {
        let (root, mut found) = (readable(as_folder(path))?, Vec::new());
        browse::search(&root, &root, &browse::globs([pattern])?, &browse::globs(excluded)?, &mut found)?;
        text(if found.is_empty() { "No matches found".into() } else { found.join("\n") })
    }

    /// Get the size, times and kind of a file or a folder.
    #[tool(output = Text, read_only, open_world = false)]
    fn get_file_info(path: &str) -> Result<Output> {
        let path = readable(path)?;
        let found = path.metadata().at(&path)?;
        let date = |time| {
            jiff::Timestamp::try_from(time)
                .map(|time| time.strftime("%a %b %d %Y %T GMT+0000 (Coordinated Universal Time)").to_string())
        };
        let (modified, accessed) = (date(found.modified()?)?, date(found.accessed()?)?);
        text(format!(
            "size: {}\nmodified: {modified}\naccessed: {accessed}\nisDirectory: {}\nisFile: {}",
            found.len(),
            found.is_dir(),
            found.is_file()
        ))
    }

    /// List the folders that these tools can reach.
    #[tool(output = Text, read_only, open_world = false)]
    fn list_allowed_directories() -> Result<Output> {
        let lines = folders::granted()
            .into_iter()
            .map(|folder| format!("\n{}{}", folder.path.display(), if folder.writable { "" } else { " (read only)" }));
        text(format!("Allowed directories:{}", lines.collect::<String>()))
    }
}
