// Write Toolbay tools in C. What these functions return is freed when the call ends, so copy what must outlast it.

#ifndef TOOLBAY_H
#define TOOLBAY_H

#include <stdbool.h>

typedef struct toolbay_call {
    // A JSON object, which has passed the tool's input schema.
    const char *arguments;
    // What the tool has printed so far.
    char *text;
    unsigned long length, capacity;
    // JSON, for a tool that has an output schema.
    const char *structured;
    bool failed;
} toolbay_call;

typedef struct {
    const char *name;
    const char *description;
    // JSON Schemas. Without the first the tool takes nothing, and without the second it gives text.
    const char *input_schema;
    const char *output_schema;
    bool read_only;
    void (*run)(toolbay_call *call);
} toolbay_tool;

// The plugin defines this, and ends it with {0}.
extern const toolbay_tool toolbay_tools[];

// Makes a string of JSON written in place: TOOLBAY_JSON({"type": "object"}).
#define TOOLBAY_JSON(...) #__VA_ARGS__

// An argument, or `otherwise` if it is missing or of another JSON type. A string ends at its first NUL.
// A number that the C type cannot hold as it was written ends the call at once, so read the arguments before you act.
const char *toolbay_string(const toolbay_call *call, const char *name, const char *otherwise);
double toolbay_number(const toolbay_call *call, const char *name, double otherwise);
long long toolbay_integer(const toolbay_call *call, const char *name, long long otherwise);
bool toolbay_bool(const toolbay_call *call, const char *name, bool otherwise);
// An argument's JSON text, for a parser of your own, or NULL.
const char *toolbay_json(const toolbay_call *call, const char *name);

// Adds UTF-8 to the result's text.
void toolbay_print(toolbay_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Makes the result a failure with this message. Return after it.
void toolbay_fail(toolbay_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Frees the strings that the functions above have returned. The SDK does this after each call.
void toolbay_free_arguments(void);

#ifdef __wasi__
// WASI's <time.h> lacks this. The local time always follows TZ, so there is no need to call it.
void tzset(void);
#endif

#endif
