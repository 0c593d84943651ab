//! What the host needs to know of a resource's URI, which is otherwise its plugin's business.

use percent_encoding::percent_decode_str;
use wildmatch::WildMatch;

/// Whether a pattern with `*` and `?` opens a name or a URI.
///
/// A plugin may take `docs://public/../private` for a path, so only `*` by itself opens a URI that has `..` as a part.
pub fn pattern_opens(pattern: &WildMatch, name: &str) -> bool {
    pattern.matches(name) && (pattern.pattern_chars() == ['*'] || !climbs(name))
}

/// Whether `..` is a part of the URI's path, in any spelling.
pub fn climbs(uri: &str) -> bool {
    percent_decode_str(uri).decode_utf8_lossy().split(['/', '\\', '?', '#']).any(|part| part == "..")
}
