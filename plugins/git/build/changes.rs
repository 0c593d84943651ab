//! Every way in which the plugin's libgit2 differs from the release.

/// In each file, the first text, which it must hold exactly once, becomes the second.
const CHANGES: &[(&str, &str, &str)] = &[
    // With no memory maps, libgit2 would read the whole index of a pack, which can be larger than the instance's
    // memory. It reads only the header, and `c/packs.h` has the search.
    (
        "src/libgit2/pack.c",
        "git_futils_mmap_ro(&p->index_map, fd, 0, idx_size)",
        "git_futils_mmap_ro(&p->index_map, fd, 0, 8 + 4 * 256)",
    ),
    (
        "src/libgit2/pack.c",
        "idx_checksum = ((unsigned char *)p->index_map.data) +\n\t               p->index_map.len - (p->oid_size * 2);",
        "idx_checksum = checksum;",
    ),
    (
        "src/libgit2/pack.c",
        "static int pack_entry_find_offset(\n\toff64_t",
        "#include \"packs.h\"\nstatic int unused_find_offset(\n\toff64_t",
    ),
    // For the same reason, the files that merely speed up a search across packs or commits are not used.
    ("src/libgit2/odb_pack.c", "if (refresh_multi_pack_index(backend) < 0)", "if (0)"),
    ("src/libgit2/commit_list.c", "git_odb__get_commit_graph_file(&cgraph_file, walk->odb);", ""),
    // All packs share one limit on the delta bases that they keep, and larger bases are worth keeping.
    (
        "src/libgit2/pack.c",
        "while (cache->memory_used + base->len > cache->memory_limit)\n\t\t\t\tfree_lowest_entry(cache);",
        "void plugin_make_room(git_pack_cache *, size_t);\nplugin_make_room(cache, base->len);",
    ),
    ("src/libgit2/pack.c", "base->len > GIT_PACK_CACHE_SIZE_LIMIT", "base->len > (8 << 20)"),
    // Git does not check the index's checksum when it reads, and that would take longer than the reading.
    (
        "src/libgit2/index.c",
        "git_hash_buf(checksum, buffer, buffer_size - checksum_size,\n\t\tgit_oid_algorithm(index->oid_type));",
        "memcpy(checksum, buffer + buffer_size - checksum_size, checksum_size);",
    ),
    // Nor does it refuse the index for a name that another system could not check out.
    ("src/libgit2/index.c", "if (!git_path_is_valid(repo, path, mode, path_valid_flags))", "if (0)"),
    // Few entries are ever looked up by path, so a search of the sorted list is cheaper than filling a table.
    ("src/libgit2/index.c", "git_index_entrymap_resize(&index->entries_map, header.entry_count)", "0"),
    (
        "src/libgit2/index.c",
        "git_index_entrymap_put(&index->entries_map, entry)) < 0) {\n\t\t\tindex_entry_free(entry);\n\t\t\tgoto done;",
        "0) < 0) {",
    ),
    (
        "src/libgit2/index.c",
        "if (git_index_entrymap_get(&value, &index->entries_map, &key) != 0) {",
        "size_t position;\n\
        if (index_find(&position, index, path, 0, stage) == 0) value = git_vector_get(&index->entries, position);\n\
        else {",
    ),
    // A call reads each config file once, and does not look at the disk again for each setting.
    ("src/libgit2/config_file.c", "if (cfg->readonly)\n\t\treturn 0;", "return 0;"),
    // A plugin cannot see the home folder itself. libgit2 would take it for missing, and then stop reading a config
    // file at the first include that starts with `~/`.
    ("src/libgit2/sysdir.c", "if (git_fs_path_exists(path->ptr))", "if (!name || git_fs_path_exists(path->ptr))"),
    // A plain read goes through a stream, for which the host changes threads.
    ("src/util/posix.c", "r = read(fd, b, cnt);", "r = read_in_place(fd, b, cnt);"),
    // Whether an id's first digits are ambiguous is often asked of one that is not stored, and needs no second look.
    (
        "src/libgit2/odb.c",
        "error = odb_exists_prefix_1(out, db, &key, len, false);",
        "return odb_exists_prefix_1(out, db, &key, len, false);",
    ),
    // Only the attributes of files are asked for, so no look at the disk need tell whether a path is a folder.
    ("src/libgit2/attr_file.c", "(int)git_fs_path_isdir(info->full.ptr)", "0"),
    // In Git, case does not count in a mailmap.
    ("src/libgit2/mailmap.c", "git__strcmp(a->replace_email", "git__strcasecmp(a->replace_email"),
    ("src/libgit2/mailmap.c", "git__strcmp(a->replace_name", "git__strcasecmp(a->replace_name"),
    ("src/libgit2/mailmap.c", "git__strcmp(entry->replace_email", "git__strcasecmp(entry->replace_email"),
    ("src/libgit2/mailmap.c", "git__strcmp(entry->replace_name", "git__strcasecmp(entry->replace_name"),
    // The patterns for words are never used, and not all of them compile with the C library's `regcomp`.
    ("src/libgit2/diff_driver.c", "if (ddef->words &&", "if (0 &&"),
];

pub fn apply(file: &str, original: &str) -> String {
    let mut text = original.to_owned();
    for (_, old, new) in CHANGES.iter().filter(|(name, _, _)| *name == file) {
        assert_eq!(text.matches(old).count(), 1, "{file} must hold this exactly once: {old}");
        text = text.replace(old, new);
    }
    text
}
