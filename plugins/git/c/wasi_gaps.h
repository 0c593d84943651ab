// Every file starts with this one. It stands in for what libgit2 expects of Unix, and WASI lacks.
#pragma once

// There is one user, whose home is in HOME.
#define getuid() 1
#define geteuid() 1
struct passwd {
    char *pw_dir;
};
#define getpwuid_r(user, entry, buffer, size, found) (*(found) = 0, 0)

long read_in_place(int file, void *into, unsigned long length);

// Only code that writes would call these.
#define chmod(path, mode) (-1)
#define umask(mask) 0
#define futimes(file, times) (-1)
