// What the plugin needs of libgit2 beyond its public functions. src/libgit2/ffi.rs declares all of this for Rust.

#include "common.h"

#include "attr_file.h"
#include "cache.h"
#include "diff_driver.h"
#include "filter.h"
#include "git2/sys/config.h"
#include "hash.h"
#include "index.h"
#include "mwindow.h"
#include "odb.h"
#include "pool.h"
#include "repository.h"
#include "runtime.h"
#include "sysdir.h"
#include "xdiff.h"

extern size_t git_mwindow__window_size, git_mwindow__mapped_limit, git_mwindow__file_limit;
int git_reftable_global_init(void);

// This replaces `git_libgit2_init`, which would pull in the code for networks and merges.
int bridge_start(void) {
    static git_runtime_init_fn steps[] = {git_allocator_global_init, git_error_global_init,   git_threads_global_init,
                                          git_oid_global_init,       git_hash_global_init,    git_sysdir_global_init,
                                          git_filter_global_init,    git_mwindow_global_init, git_pool_global_init,
                                          git_reftable_global_init};
    static const char *extensions[] = {"partialclone"};

    // Memory grows by small steps, each of which is a call to the system. This takes one large step in their place.
    void *volatile room = malloc(8 << 20);
    free(room);

    // A window into a pack is a copy here, so windows are small.
    git_mwindow__window_size = 64 << 10;
    git_mwindow__mapped_limit = 16 << 20;
    git_mwindow__file_limit = 64;
    git_cache__enabled = false;
    // Git does not hash what it reads, either.
    git_odb__strict_hash_verification = false;
    // The check of the owner protects against a stranger's hooks and filters, and none is ever run.
    git_repository__validate_ownership = false;

    if (git_runtime_init(steps, ARRAY_SIZE(steps)) < 0) return -1;
    return git_repository__set_extensions(extensions, ARRAY_SIZE(extensions));
}

// Each setting is `name=value`, and overrides the repository's own.
int bridge_override_config(git_repository *repository, const char **settings, size_t count) {
    git_config *config;
    git_config_backend *backend;

    if (git_repository_config__weakptr(&config, repository) < 0) return -1;
    if (git_config_backend_from_values(&backend, settings, count, NULL) < 0) return -1;
    git_repository__configmap_lookup_cache_clear(repository);
    return git_config_add_backend(config, backend, GIT_CONFIG_LEVEL_APP, repository, 0);
}

// The tree that the index's entries in a folder would make, if the index remembers it.
const git_oid *bridge_cached_tree(git_index *index, const char *folder) {
    const git_tree_cache *tree = *folder ? git_tree_cache_get(index->tree, folder) : index->tree;
    return tree && tree->entry_count >= 0 ? &tree->oid : NULL;
}

// Within a session, libgit2 reads each file of attributes once.
git_attr_session *bridge_new_attribute_session(git_repository *repository) {
    git_attr_session *session = git__calloc(1, sizeof(*session));
    if (session) git_attr_session__init(session, repository);
    return session;
}

int bridge_load_filters(git_filter_list **filters, git_repository *repository, git_attr_session *attributes,
                        const char *path) {
    git_filter_session session = GIT_FILTER_SESSION_INIT;
    session.options.flags = GIT_FILTER_ALLOW_UNSAFE;
    session.attr_session = attributes;
    return git_filter_list__load(filters, repository, NULL, path, GIT_FILTER_TO_ODB, &session);
}

// Gives the length of the heading that `line` makes for the hunks below it, or -1 if it makes none.
long bridge_hunk_heading(git_diff_driver *driver, const char *line, long length, char *heading, long capacity) {
    git_diff_find_context_fn find;
    git_diff_find_context_payload payload;

    git_diff_find_context_init(&find, &payload, driver);
    length = find(line, length, heading, capacity, &payload);
    git_diff_find_context_clear(&payload);
    return length;
}

// Calls `receive` for each stretch of lines that differs.
int bridge_compare_lines(char *old, long old_length, char *new, long new_length, unsigned long flags,
                         xdl_emit_hunk_consume_func_t receive, void *context) {
    mmfile_t old_file = {old, old_length};
    mmfile_t new_file = {new, new_length};
    xpparam_t parameters = {.flags = flags};
    xdemitconf_t emission = {.hunk_func = receive};
    xdemitcb_t receiver = {.priv = context};
    return xdl_diff(&old_file, &new_file, &parameters, &emission, &receiver);
}

git_hash_ctx *bridge_new_hash(git_oid_t type) {
    git_hash_ctx *hash = git__malloc(sizeof(*hash));
    if (!hash || git_hash_ctx_init(hash, git_oid_algorithm(type)) < 0) return NULL;
    // Looking for forged collisions protects what is stored, and nothing is stored here.
    if (type == GIT_OID_SHA1) SHA1DCSetUseDetectColl(&hash->ctx.sha1.c, 0);
    return hash;
}

int bridge_finish_hash(unsigned char *digest, git_hash_ctx *hash) {
    int error = git_hash_final(digest, hash);
    git_hash_ctx_cleanup(hash);
    git__free(hash);
    return error;
}
