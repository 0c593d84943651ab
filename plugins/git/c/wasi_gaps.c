// Functions that take the place of those which do not work for WASI, or are slow there.

#include "common.h"
#include "fs_path.h"
#include "rand.h"

// The C library's `realpath` looks at each folder from the root down, and a plugin sees none above its grants. So this
// only removes the steps `.` and `..`, and leaves the links to the host.
char *p_realpath(const char *path, char *resolved) {
    git_str plain = GIT_STR_INIT;
    struct stat status;

    if (git_str_sets(&plain, path) < 0 || git_fs_path_resolve_relative(&plain, 0) < 0) goto failed;
    if (plain.size > 1 && plain.ptr[plain.size - 1] == '/') git_str_truncate(&plain, plain.size - 1);
    if (plain.size >= GIT_PATH_MAX || stat(plain.ptr, &status) < 0) goto failed;
    if (!resolved) return git_str_detach(&plain);

    strcpy(resolved, plain.ptr);
    git_str_dispose(&plain);
    return resolved;

failed:
    git_str_dispose(&plain);
    return NULL;
}

long read_in_place(int file, void *into, unsigned long length) {
    off_t offset = lseek(file, 0, SEEK_CUR);
    long count = offset < 0 ? -1 : pread(file, into, length, offset);
    if (count > 0 && lseek(file, offset + count, SEEK_SET) < 0) return -1;
    return count;
}

// Reftable's reader uses this to vary how long it waits before it tries again.
uint64_t git_rand_next(void) { return arc4random(); }
