// Stands in for the parts of libgit2 that are not compiled, though the compiled ones name them.

#include "common.h"

#include "git2/indexer.h"
#include "pathspec.h"
#include "push.h"
#include "submodule.h"

// An object that claims to be larger is refused before any memory is set aside for it.
size_t git_indexer__max_object_size = INT32_MAX;

// These free what is never made.
void git_diff_free(git_diff *diff) {}
void git_indexer_free(git_indexer *indexer) {}
void git_push_free(git_push *push) {}
int git_submodule_cache_free(git_submodule_cache *cache) { return 0; }

// Only writing a pack calls these.
int git_indexer_new(git_indexer **indexer, const char *path, git_indexer_options *options) { abort(); }
int git_indexer_append(git_indexer *indexer, const void *data, size_t size, git_indexer_progress *stats) { abort(); }
int git_indexer_commit(git_indexer *indexer, git_indexer_progress *stats) { abort(); }

// Only libgit2's own filter of history by paths calls these.
int git_diff_tree_to_tree(git_diff **diff, git_repository *repository, git_tree *old, git_tree *new,
                          const git_diff_options *options) {
    abort();
}
size_t git_diff_num_deltas(const git_diff *diff) { abort(); }
const git_diff_delta *git_diff_get_delta(const git_diff *diff, size_t position) { abort(); }
bool git_pathspec__match(const git_vector *patterns, const char *path, bool is_literal, bool ignores_case,
                         const char **matched, size_t *position) {
    abort();
}
