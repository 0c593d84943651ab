// Seeds the C library's three generators. Each call has a new instance, so each would otherwise draw the same numbers.

#define _DEFAULT_SOURCE

#include <stdlib.h>
#include <unistd.h>

// A weak function is null unless the project uses its part of the library. So a project that draws no numbers pays
// nothing, and one may have its own function of such a name.
#pragma weak srand
#pragma weak srandom
#pragma weak drand48
#pragma weak lrand48
#pragma weak mrand48

static unsigned new_seed(void) {
    unsigned seed;
    if (getentropy(&seed, sizeof seed)) abort();
    return seed;
}

// This runs before the project's own constructors, so any seed that the author gives comes later and prevails.
__attribute__((constructor(101))) static void seed_generators(void) {
    if (srand) srand(new_seed());
    if (srandom) srandom(new_seed());
    if (drand48 || lrand48 || mrand48) srand48(new_seed());
}
