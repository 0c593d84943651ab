// Arguments and text. This needs nothing of the host, so a native test can link it.

#include "toolbay.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocated(void *memory) {
    if (!memory) abort();
    return memory;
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
    return *at == '"' ? unquote(at) : otherwise;
}

double toolbay_number(const toolbay_call *call, const char *name, double otherwise) {
    const char *at = find(call, name);
    return is_number(at) ? strtod(at, NULL) : otherwise;
}

long long toolbay_integer(const toolbay_call *call, const char *name, long long otherwise) {
    const char *at = find(call, name);
    if (!is_number(at)) return otherwise;
    char *end;
    errno = 0;
    long long number = strtoll(at, &end, 10);
    if (end == skip_value(at)) return errno == 0 ? number : otherwise;
    double written = strtod(at, NULL);
    return written > -0x1p63 && written < 0x1p63 && written == (long long)written ? (long long)written : otherwise;
}

bool toolbay_bool(const toolbay_call *call, const char *name, bool otherwise) {
    const char *at = find(call, name);
    return *at == 't' || (*at != 'f' && otherwise);
}

const char *toolbay_json(const toolbay_call *call, const char *name) {
    const char *at = find(call, name);
    if (!*at) return NULL;
    size_t length = skip_value(at) - at;
    return memcpy(allocated(calloc(length + 1, 1)), at, length);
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
