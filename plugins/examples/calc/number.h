// Numbers that are exact fractions while those fit in 128 bits, and otherwise doubles that know their own error.

#ifndef NUMBER_H
#define NUMBER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    // The fraction is in lowest terms, with its sign on top. The bottom is 0 if the number is not exact.
    __int128 top, bottom;
    // The true number is within `error` of `value`. The error is infinite if nothing is known of it.
    double value, error;
} number;

number number_from_whole(__int128 whole);
// For a double that has been rounded once.
number number_from_double(double value);
// Reads the number at the start of the text, as strtod does.
number number_read(const char *text, char **end);
// Writes only the digits that are right, and returns false if there are none.
bool number_write(number x, char *text, size_t size);

number number_negate(number x);
number number_add(number x, number y);
number number_multiply(number x, number y);
number number_divide(number x, number y);
number number_remainder(number x, number y);
number number_power(number x, number y);
number number_abs(number x);
number number_floor(number x);
number number_ceil(number x);
number number_round(number x);
// For a smooth function of the C library, such as sqrt or sin.
number number_apply(double (*function)(double), number x);

#endif
