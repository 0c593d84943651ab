#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include "toolbay.h"

static char json[256];

static void greet(toolbay_call *call) {
    toolbay_print(call, "Hello, %s%s", toolbay_string(call, "name", ""),
                  toolbay_bool(call, "excited", false) ? "!" : ".");
}

static void stats(toolbay_call *call) {
    int count = 0;
    double sum = 0;
    for (char *at = (char *)toolbay_json(call, "values"); *at != ']' && at[1] != ']'; count++)
        sum += strtod(at + 1, &at);
    if (!count) return toolbay_fail(call, "no values");
    snprintf(json, sizeof json, "{\"count\": %d, \"mean\": %.17g}", count, sum / count);
    call->structured = json;
}

static void crash(toolbay_call *call) { assert(!call && "out of cheese"); }

static void fresh(toolbay_call *call) {
    struct timeval now;
    gettimeofday(&now, NULL);
    snprintf(json, sizeof json, "{\"random\": %u, \"now\": %.6f, \"env\": \"%s\"}", arc4random(),
             now.tv_sec + now.tv_usec / 1e6, getenv("COLOR"));
    call->structured = json;
}

static void hold(toolbay_call *call) {
    snprintf(json, sizeof json, "{\"double\": %.17g, \"whole\": %lld}", toolbay_number(call, "double", 0),
             toolbay_integer(call, "whole", 0));
    call->structured = json;
}

static void divide(toolbay_call *call) {
    snprintf(json, sizeof json, "{\"quotients\": [%g]}", toolbay_number(call, "a", 0) / toolbay_number(call, "b", 0));
    call->structured = json;
}

static void draw(toolbay_call *call) {
    long long seed = toolbay_integer(call, "seed", 0);
    if (seed) {
        srand(seed);
        srandom(seed);
        srand48(seed);
    }
    toolbay_print(call, "%d %ld %.17g", rand(), random(), drand48());
}

static void local(toolbay_call *call) {
    time_t instant = toolbay_integer(call, "seconds", 0);
    tzset();
    strftime(json, sizeof json, "%F %T %Z %z", localtime(&instant));
    toolbay_print(call, "%s, %s", json, ctime(&instant));
}

static void instant(toolbay_call *call) {
    struct tm fields = {
        .tm_year = 2026 - 1900,
        .tm_mon = toolbay_integer(call, "month", 1) - 1,
        .tm_mday = toolbay_integer(call, "day", 1),
        .tm_min = toolbay_integer(call, "minutes", 0),
        .tm_isdst = toolbay_integer(call, "summer", -1),
    };
    long long seconds = mktime(&fields);
    strftime(json, sizeof json, "%F %R %Z", &fields);
    toolbay_print(call, "%lld %s", seconds, json);
}

static const char ANY_ARGUMENTS[] = TOOLBAY_JSON({"type" : "object", "properties" : {}});

static void leave_open(toolbay_call *call) { fputs("kept", fopen(toolbay_string(call, "path", ""), "w")); }

const toolbay_tool toolbay_tools[] = {
    {
        .name = "greet",
        .description = "Greet someone.",
        .input_schema = TOOLBAY_JSON({
            "type" : "object",
            "properties" :
                {"name" : {"type" : "string", "description" : "Whom to greet."}, "excited" : {"type" : "boolean"}},
            "required" : ["name"],
            "additionalProperties" : false
        }),
        .read_only = true,
        .run = greet,
    },
    {
        .name = "stats",
        .input_schema = ANY_ARGUMENTS,
        .output_schema = TOOLBAY_JSON(
            {"type" : "object", "properties" : {"count" : {"type" : "integer"}, "mean" : {"type" : "number"}}}),
        .run = stats,
    },
    {.name = "crash", .run = crash},
    {.name = "fresh", .run = fresh},
    {.name = "hold", .input_schema = ANY_ARGUMENTS, .run = hold},
    {.name = "divide", .input_schema = ANY_ARGUMENTS, .run = divide},
    {.name = "leave_open", .input_schema = ANY_ARGUMENTS, .run = leave_open},
    {.name = "draw", .input_schema = ANY_ARGUMENTS, .run = draw},
    {.name = "local", .input_schema = ANY_ARGUMENTS, .run = local},
    {.name = "instant", .input_schema = ANY_ARGUMENTS, .run = instant},
    {0},
};
