// The contract's `tools` interface, served from `toolbay_tools`. The bindings free what is returned.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bindings/tool_plugin.h"
#include "toolbay.h"

// The bindings expect an object file that describes the world. `toolbay build` adds that itself.
void __component_type_object_force_link_tool_plugin(void) {}

// Debian's compiler runtime needs these for such as `%` on `__int128`, and its C library lacks them.
__attribute__((weak)) unsigned long __stack_chk_guard = 0xff0a0d00;
__attribute__((weak)) void __stack_chk_fail(void) { abort(); }

static const char NO_ARGUMENTS[] = TOOLBAY_JSON({"type" : "object", "properties" : {}, "additionalProperties" : false});

static tool_plugin_string_t copy(const char *text) {
    tool_plugin_string_t string;
    tool_plugin_string_dup(&string, text ? text : "");
    return string;
}

static exports_toolbay_plugin_tools_option_json_t optional(const char *json) {
    return (exports_toolbay_plugin_tools_option_json_t){.is_some = json != NULL, .val = copy(json)};
}

bool exports_toolbay_plugin_tools_list_tools(exports_toolbay_plugin_tools_list_tool_t *list,
                                             tool_plugin_string_t *error) {
    (void)error;
    for (list->len = 0; toolbay_tools[list->len].name;) list->len++;
    list->ptr = calloc(list->len, sizeof *list->ptr);
    for (size_t index = 0; index < list->len; index++) {
        const toolbay_tool *tool = &toolbay_tools[index];
        list->ptr[index] = (exports_toolbay_plugin_tools_tool_t){
            .name = copy(tool->name),
            .description = copy(tool->description),
            .input_schema = copy(tool->input_schema ? tool->input_schema : NO_ARGUMENTS),
            .output_schema = optional(tool->output_schema),
            .extra = optional(tool->read_only ? TOOLBAY_JSON({"annotations" : {"readOnlyHint" : true}}) : NULL),
        };
    }
    return true;
}

bool exports_toolbay_plugin_tools_call_tool(tool_plugin_string_t *name, exports_toolbay_plugin_tools_json_t *arguments,
                                            exports_toolbay_plugin_tools_output_t *output,
                                            exports_toolbay_plugin_tools_stop_t *stop) {
    const toolbay_tool *tool = toolbay_tools;
    while (tool->name && (strlen(tool->name) != name->len || memcmp(tool->name, name->ptr, name->len))) tool++;
    char *json = strndup((const char *)arguments->ptr, arguments->len);
    if (!json) abort();
    tool_plugin_string_free(name);
    tool_plugin_string_free(arguments);
    if (!tool->name) {
        free(json);
        stop->tag = TOOLBAY_PLUGIN_TYPES_STOP_NOT_FOUND;
        return false;
    }
    toolbay_call call = {.arguments = json};
    tool->run(&call);
    // There is no exit to flush the streams.
    if (fflush(NULL)) toolbay_fail(&call, "a file that was left open could not be written");

    *output = (exports_toolbay_plugin_tools_output_t){.structured = optional(call.structured), .is_error = call.failed};
    if (call.text) {
        output->content.len = 1;
        output->content.ptr = malloc(sizeof *output->content.ptr);
        output->content.ptr->tag = TOOLBAY_PLUGIN_TYPES_CONTENT_TEXT;
        output->content.ptr->val.text = (tool_plugin_string_t){(uint8_t *)call.text, call.length};
    }
    // The bindings take an empty string for one that was never allocated.
    if (call.length == 0) free(call.text);
    toolbay_free_arguments();
    free(json);
    return true;
}
