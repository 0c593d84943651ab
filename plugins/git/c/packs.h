// This becomes part of libgit2's pack.c. See build/changes.rs.

#define MAX_BYTES_OF_DELTA_BASES (48 << 20)

// This is in src/libgit2/callbacks.rs. It gives how many objects match, up to two, or -1 if the index is unreadable.
int plugin_search_pack_index(const char *pack, const git_oid *start, size_t digits, unsigned char *id, off64_t *offset);

static int pack_entry_find_offset(off64_t *offset, git_oid *found, struct git_pack_file *pack, const git_oid *start,
                                  size_t digits) {
    unsigned char id[GIT_OID_MAX_SIZE];
    int error = pack_index_open_locked(pack);
    if (error < 0) return error;

    switch (plugin_search_pack_index(pack->pack_name, start, digits, id, offset)) {
    case 0:
        return GIT_ENOTFOUND;
    case 1:
        return git_oid_from_raw(found, id, pack->oid_type);
    case 2:
        return git_odb__error_ambiguous("several objects start with these digits");
    default:
        return packfile_error("its index cannot be read");
    }
}

// Empties the caches of all packs once they hold too much together.
void plugin_make_room(git_pack_cache *cache, size_t bytes) {
    static git_vector caches = GIT_VECTOR_INIT;
    static size_t total;
    git_pack_cache *each;
    size_t position;

    if (cache->memory_used == 0 && git_vector_search(NULL, &caches, cache) < 0) git_vector_insert(&caches, cache);
    total += bytes;
    if (total <= MAX_BYTES_OF_DELTA_BASES) return;

    git_vector_foreach(&caches, position, each) { free_lowest_entry(each); }
    total = bytes;
}
