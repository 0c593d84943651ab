// Arguments and text. This needs nothing of the host, so a native test can link it.

#include "toolbay.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocated(void *memory) {
    if (!memory) abort();
    return memory;
}

// The strings that the call in progress has been given.
static char **given;
static size_t given_count, given_capacity;

static const char *until_call_ends(char *text) {
    if (given_count == given_capacity) {
        given_capacity = 2 * given_capacity + 8;
        given = allocated(realloc(given, given_capacity * sizeof *given));
    }
    given[given_count++] = text;
    return text;
}

void toolbay_free_arguments(void) {
    while (given_count > 0) free(given[--given_count]);
}

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

// The end of the value that begins at `at`. The host has checked that the JSON is well formed.
static const char *skip_value(const char *at) {
    if (!strchr("\"[{", *at)) return at + strcspn(at, ",]} \t\r\n");
    int depth = 0;
    do {
        if (*at == '"') {
            for (at++; *at != '"'; at++) at += *at == '\\';
        } else {
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        }
        at++;
    } while (depth > 0);
    return at;
}

// The host writes \u only for control characters.
static char *unquote(const char *at) {
    char *text = allocated(malloc(skip_value(at) - at)), *end = text;
    for (at++; *at != '"'; at++) {
        static const char escapes[] = "b\bf\fn\nr\rt\t";
        if (*at != '\\') {
            *end++ = *at;
        } else if (*++at == 'u') {
            *end++ = (char)strtol((char[]){at[3], at[4], 0}, NULL, 16);
            at += 4;
        } else {
            const char *escape = strchr(escapes, *at);
            *end++ = escape ? escape[1] : *at;
        }
    }
    *end = 0;
    return text;
}

static const char *find(const toolbay_call *call, const char *name) {
    for (const char *at = skip_space(skip_space(call->arguments) + 1); *at == '"';) {
        char *key = unquote(at);
        bool matches = strcmp(key, name) == 0;
        free(key);
        const char *value = skip_space(skip_space(skip_value(at)) + 1);
        if (matches) return value;
        at = skip_space(skip_value(value));
        if (*at == ',') at = skip_space(at + 1);
    }
    return "";
}

static bool is_number(const char *at) { return *at == '-' || (*at >= '0' && *at <= '9'); }

const char *toolbay_string(const toolbay_call *call, const char *name, const char *otherwise) {
    const char *at = find(call, name);
    return *at == '"' ? until_call_ends(unquote(at)) : otherwise;
}

enum { MAX_DIGITS = 100, EXCERPT_LENGTH = 60 };

// A number's size, whichever way it is written.
typedef struct {
    // The digits have no zero at either end. Only the first MAX_DIGITS of them are kept.
    char digits[MAX_DIGITS + 1];
    int length;
    // The power of ten of the last digit.
    long long exponent;
    bool is_written_whole;
} decimal;

static decimal decimal_at(const char *at) {
    decimal number = {0};
    int count = 0, after_point = 0;
    bool has_point = false;
    for (at += *at == '-'; *at == '.' || (*at >= '0' && *at <= '9'); at++) {
        if (*at == '.') {
            has_point = true;
            continue;
        }
        if (has_point) after_point++;
        if (count == 0 && *at == '0') continue;
        if (count < MAX_DIGITS) number.digits[count] = *at;
        count++;
        if (*at != '0') number.length = count;
    }
    bool has_exponent = *at == 'e' || *at == 'E';
    number.is_written_whole = !has_point && !has_exponent;
    if (number.length < MAX_DIGITS) number.digits[number.length] = 0;
    if (number.length == 0) return number;
    // No number that passes has an exponent near these bounds, which keep the sum from overflowing.
    long long power = has_exponent ? strtoll(at + 1, NULL, 10) : 0;
    if (power > INT_MAX) power = INT_MAX;
    if (power < INT_MIN) power = INT_MIN;
    number.exponent = power + (count - number.length) - after_point;
    return number;
}

static bool prints_as(double nearest, int length, const decimal *written) {
    char text[MAX_DIGITS + 16];
    snprintf(text, sizeof text, "%.*e", length - 1, nearest);
    // At some powers of two the nearest decimal of a length names another double, so printers take the next one.
    if (strtod(text, NULL) != nearest) return true;
    decimal printed = decimal_at(text);
    return printed.exponent == written->exponent && strcmp(printed.digits, written->digits) == 0;
}

static bool holds(double nearest, const decimal *written) {
    if (written->length == 0) return true;
    // A whole number may be an identifier, and must come back the same from "%.17g".
    int max_length = written->is_written_whole ? DBL_DECIMAL_DIG : MAX_DIGITS;
    return written->length <= max_length && prints_as(nearest, written->length, written);
}

// Ends the call, so that the tool never acts on another number than the one that it was given.
__attribute__((noreturn, format(printf, 3, 4))) static void refuse(const char *name, const char *at, const char *format,
                                                                   ...) {
    int length = (int)(skip_value(at) - at);
    bool is_long = length > EXCERPT_LENGTH;
    fprintf(stderr, "`%s`: %.*s%s ", name, is_long ? EXCERPT_LENGTH : length, at, is_long ? "..." : "");
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

double toolbay_number(const toolbay_call *call, const char *name, double otherwise) {
    const char *at = find(call, name);
    if (!is_number(at)) return otherwise;
    double nearest = strtod(at, NULL);
    if (isinf(nearest)) refuse(name, at, "is too large; send a smaller number, or a string if the tool takes one");
    decimal written = decimal_at(at);
    if (!holds(nearest, &written)) {
        refuse(name, at, "would be rounded to %.17g; send that number, or a string if the tool takes one", nearest);
    }
    return nearest;
}

long long toolbay_integer(const toolbay_call *call, const char *name, long long otherwise) {
    const char *at = find(call, name);
    if (!is_number(at)) return otherwise;
    decimal written = decimal_at(at);
    bool fits = written.exponent >= 0 && written.length + written.exponent <= MAX_DIGITS;
    long long number = 0;
    int sign = *at == '-' ? -1 : 1;
    for (int index = 0; fits && index < written.length + written.exponent; index++) {
        int digit = index < written.length ? written.digits[index] - '0' : 0;
        fits = sign > 0 ? number <= (LLONG_MAX - digit) / 10 : number >= (LLONG_MIN + digit) / 10;
        if (fits) number = 10 * number + sign * digit;
    }
    if (!fits) refuse(name, at, "does not fit; send a whole number from %lld to %lld", LLONG_MIN, LLONG_MAX);
    return number;
}

bool toolbay_bool(const toolbay_call *call, const char *name, bool otherwise) {
    const char *at = find(call, name);
    return *at == 't' || (*at != 'f' && otherwise);
}

const char *toolbay_json(const toolbay_call *call, const char *name) {
    const char *at = find(call, name);
    if (!*at) return NULL;
    size_t length = skip_value(at) - at;
    return until_call_ends(memcpy(allocated(calloc(length + 1, 1)), at, length));
}

static void append(toolbay_call *call, const char *format, va_list values) {
    va_list again;
    va_copy(again, values);
    int added = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (added < 0) abort();
    if (call->length + added >= call->capacity) {
        call->capacity = 2 * (call->length + added) + 1;
        call->text = allocated(realloc(call->text, call->capacity));
    }
    call->length += vsnprintf(call->text + call->length, added + 1, format, values);
}

void toolbay_print(toolbay_call *call, const char *format, ...) {
    va_list values;
    va_start(values, format);
    append(call, format, values);
    va_end(values);
}

void toolbay_fail(toolbay_call *call, const char *format, ...) {
    call->failed = true;
    call->length = 0;
    va_list values;
    va_start(values, format);
    append(call, format, values);
    va_end(values);
}
