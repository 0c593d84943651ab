// Seeds the C library's three generators at their first use, unless the author has seeded them. Each call has a new
// instance, so each would otherwise draw the same numbers.
//
// `toolbay build` has the linker send every use of NAME to __wrap_NAME, and __real_NAME to the library.

#define _DEFAULT_SOURCE

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static bool rand_is_seeded, random_is_seeded, rand48_is_seeded;

static unsigned new_seed(void) {
    unsigned seed;
    if (getentropy(&seed, sizeof seed)) abort();
    return seed;
}

// Defines a wrapper that does something first, and then calls the library.
#define WRAP(result, name, parameters, arguments, first)                                                               \
    result __real_##name parameters;                                                                                   \
    result __wrap_##name parameters {                                                                                  \
        first;                                                                                                         \
        return __real_##name arguments;                                                                                \
    }

WRAP(void, srand, (unsigned seed), (seed), rand_is_seeded = true)
WRAP(int, rand, (void), (), if (!rand_is_seeded) __wrap_srand(new_seed()))

WRAP(void, srandom, (unsigned seed), (seed), random_is_seeded = true)
WRAP(char *, initstate, (unsigned seed, char *state, size_t size), (seed, state, size), random_is_seeded = true)
WRAP(char *, setstate, (char *state), (state), random_is_seeded = true)
WRAP(long, random, (void), (), if (!random_is_seeded) __wrap_srandom(new_seed()))

WRAP(void, srand48, (long seed), (seed), rand48_is_seeded = true)
WRAP(unsigned short *, seed48, (unsigned short seed[3]), (seed), rand48_is_seeded = true)
WRAP(void, lcong48, (unsigned short parameters[7]), (parameters), rand48_is_seeded = true)
WRAP(double, drand48, (void), (), if (!rand48_is_seeded) __wrap_srand48(new_seed()))
WRAP(long, lrand48, (void), (), if (!rand48_is_seeded) __wrap_srand48(new_seed()))
WRAP(long, mrand48, (void), (), if (!rand48_is_seeded) __wrap_srand48(new_seed()))
