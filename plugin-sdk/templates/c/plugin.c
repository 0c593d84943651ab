#include "toolbay.h"

static void greet(toolbay_call *call) {
    const char *name = toolbay_string(call, "name", "");
    toolbay_print(call, "Hello, %s%s", name, toolbay_bool(call, "excited", false) ? "!" : ".");
}

const toolbay_tool toolbay_tools[] = {
    {
        .name = "greet",
        .description = "Greet someone.",
        .input_schema = TOOLBAY_JSON({
            "type" : "object",
            "properties" : {"name" : {"type" : "string"}, "excited" : {"type" : "boolean"}},
            "required" : ["name"],
            "additionalProperties" : false
        }),
        .read_only = true,
        .run = greet,
    },
    {0},
};
