#include "number.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Parts stay under this, so that they can be negated and added with no overflow.
static const __int128 LIMIT = (__int128)1 << 126;
enum { MAX_DIGITS = 15, MAX_EXACT_POWER = 126 };

static bool is_exact(number x) { return x.bottom != 0; }

static bool is_whole(number x) { return x.bottom == 1; }

static __int128 magnitude(__int128 whole) { return whole < 0 ? -whole : whole; }

static __int128 common_divisor(__int128 a, __int128 b) { return b == 0 ? magnitude(a) : common_divisor(b, a % b); }

static bool multiply(__int128 a, __int128 b, __int128 *product) {
    if (a != 0 && magnitude(b) >= LIMIT / magnitude(a)) return false;
    *product = a * b;
    return true;
}

// Adds the error of rounding the value itself.
static number approximate(double value, double error) {
    return (number){.value = value, .error = error + fabs(value) * DBL_EPSILON / 2 + DBL_TRUE_MIN};
}

static number unknown(double value) { return approximate(value, INFINITY); }

static number fraction(__int128 top, __int128 bottom) {
    __int128 divisor = bottom < 0 ? -common_divisor(top, bottom) : common_divisor(top, bottom);
    number x = approximate((double)((long double)top / bottom), 0);
    if (magnitude(top / divisor) >= LIMIT) return x;
    x.top = top / divisor;
    x.bottom = bottom / divisor;
    if (is_whole(x) && (__int128)x.value == x.top) x.error = 0;
    return x;
}

number number_from_whole(__int128 whole) { return fraction(whole, 1); }

number number_from_double(double value) { return approximate(value, 0); }

number number_read(const char *text, char **end) {
    number nearest = number_from_double(strtod(text, end));
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x') {
        bool is_small_whole = nearest.value < 0x1p53 && nearest.value == floor(nearest.value);
        return is_small_whole ? number_from_whole((long long)nearest.value) : nearest;
    }
    __int128 digits = 0;
    double exponent = 0;
    bool is_past_point = false;
    for (; text < *end && tolower((unsigned char)*text) != 'e'; text++) {
        if (*text == '.') {
            is_past_point = true;
            continue;
        }
        if (!multiply(digits, 10, &digits)) return nearest;
        digits += *text - '0';
        if (is_past_point) exponent--;
    }
    if (text < *end) exponent += strtol(text + 1, NULL, 10);
    number scale = number_power(number_from_whole(10), number_from_whole((long long)exponent));
    number exact = number_multiply(number_from_whole(digits), scale);
    return is_exact(exact) ? exact : nearest;
}

static void write_whole(__int128 whole, char *text, size_t size) {
    char digits[48] = "";
    char *first = digits + sizeof digits - 1;
    __int128 rest = magnitude(whole);
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    snprintf(text, size, "%s%s", whole < 0 ? "-" : "", first);
}

bool number_write(number x, char *text, size_t size) {
    if (is_whole(x)) {
        write_whole(x.top, text, size);
        return true;
    }
    double right_digits = floor(log10(fabs(x.value) / x.error));
    if (right_digits >= MAX_DIGITS) {
        snprintf(text, size, "%.*g", MAX_DIGITS, x.value);
    } else if (right_digits >= 1) {
        snprintf(text, size, "%.*g (to %d significant digits)", (int)right_digits, x.value, (int)right_digits);
    } else if (x.error < 1e-9) {
        snprintf(text, size, "0 (to within %.0e)", 2 * (fabs(x.value) + x.error));
    } else {
        return false;
    }
    return true;
}

number number_negate(number x) {
    x.top = -x.top;
    x.value = 0 - x.value;
    return x;
}

number number_add(number x, number y) {
    __int128 left, right, bottom;
    if (is_exact(x) && is_exact(y)) {
        __int128 divisor = common_divisor(x.bottom, y.bottom);
        bool fits = multiply(x.top, y.bottom / divisor, &left) && multiply(y.top, x.bottom / divisor, &right) &&
                    multiply(x.bottom, y.bottom / divisor, &bottom);
        if (fits) return fraction(left + right, bottom);
    }
    return approximate(x.value + y.value, x.error + y.error);
}

number number_multiply(number x, number y) {
    __int128 top, bottom;
    if (is_exact(x) && is_exact(y) && multiply(x.top, y.top, &top) && multiply(x.bottom, y.bottom, &bottom)) {
        return fraction(top, bottom);
    }
    return approximate(x.value * y.value, fabs(x.value) * y.error + fabs(y.value) * x.error + x.error * y.error);
}

number number_divide(number x, number y) {
    if (is_exact(x) && is_exact(y) && y.top != 0) return number_multiply(x, fraction(y.bottom, y.top));
    double quotient = x.value / y.value;
    if (fabs(y.value) <= y.error) return unknown(quotient);
    return approximate(quotient, (x.error + fabs(quotient) * y.error) / (fabs(y.value) - y.error));
}

// As in C, the remainder has the sign of x.
number number_remainder(number x, number y) {
    if (y.value == 0) return unknown(NAN);
    number quotient = number_divide(x, y);
    number times = quotient.value < 0 ? number_ceil(quotient) : number_floor(quotient);
    if (!is_exact(times)) return unknown(0);
    return number_add(x, number_negate(number_multiply(times, y)));
}

number number_power(number x, number y) {
    if (is_exact(x) && is_whole(y) && (magnitude(y.top) <= MAX_EXACT_POWER || (is_whole(x) && magnitude(x.top) <= 1))) {
        // Past the limit, x is 0, 1 or -1, so all that matters is whether the power is odd.
        int times = (int)(magnitude(y.top) <= MAX_EXACT_POWER ? magnitude(y.top) : 2 + magnitude(y.top) % 2);
        number result = number_from_whole(1);
        for (int done = 0; done < times; done++) result = number_multiply(result, x);
        if (is_exact(result)) return y.top < 0 ? number_divide(number_from_whole(1), result) : result;
    }
    double value = pow(x.value, y.value);
    if (is_whole(x) && x.top == 0 && value == 0) return x;
    if (fabs(x.value) <= x.error) return approximate(value, 2 * pow(fabs(x.value) + x.error, y.value));
    double error_of_logarithm = fabs(y.value) * x.error / fabs(x.value) + fabs(log(fabs(x.value))) * y.error;
    return approximate(value, fabs(value) * expm1(error_of_logarithm));
}

number number_abs(number x) { return x.value < 0 ? number_negate(x) : x; }

number number_floor(number x) {
    if (is_exact(x)) return number_from_whole(x.top / x.bottom - (x.top % x.bottom < 0));
    double lowest = floor(x.value - x.error);
    double highest = floor(x.value + x.error);
    if (fabs(x.value) >= 0x1p52) return approximate(floor(x.value), x.error + 1);
    return lowest == highest ? number_from_whole((long long)lowest) : unknown(x.value);
}

number number_ceil(number x) { return number_negate(number_floor(number_negate(x))); }

// A half goes away from zero.
number number_round(number x) {
    number size = number_floor(number_add(number_abs(x), fraction(1, 2)));
    return x.value < 0 ? number_negate(size) : size;
}

static bool is_same(number x, number y) { return is_exact(x) && x.top == y.top && x.bottom == y.bottom; }

// A whole number near the value, or 0 if a double cannot tell which that is.
static __int128 nearest_whole(double value) { return fabs(value) < 0x1p53 ? llround(value) : 0; }

// Finds the exact result of such as sqrt(2.25), log10(1000) and cos(0).
static bool apply_exactly(double (*function)(double), number x, number *result) {
    if (!is_exact(x)) return false;
    if (function == sqrt) {
        __int128 bottom = nearest_whole(sqrt((double)x.bottom));
        *result = fraction(nearest_whole(sqrt((double)x.top)), bottom ? bottom : 1);
        return is_same(number_multiply(*result, *result), x);
    }
    double value = function(x.value);
    *result = number_from_whole(nearest_whole(value));
    if (function == log2) return is_same(number_power(number_from_whole(2), *result), x);
    if (function == log10) return is_same(number_power(number_from_whole(10), *result), x);
    return is_whole(x) && magnitude(x.top) <= 1 && value == result->value;
}

number number_apply(double (*function)(double), number x) {
    number exact;
    if (apply_exactly(function, x, &exact)) return exact;
    double value = function(x.value);
    bool is_periodic = function == sin || function == cos || function == tan;
    if (is_periodic && x.error > 0.1) return unknown(value);
    if (x.error == 0) return approximate(value, 0);
    // At the edge of the function's domain one of these is NaN, which fmax passes over.
    double step = fmax(x.error, fabs(x.value) * DBL_EPSILON);
    double below = fabs(function(x.value - step) - value);
    double above = fabs(function(x.value + step) - value);
    return approximate(value, fmax(below, above) * (x.error / step));
}
