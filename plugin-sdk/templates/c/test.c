// Run this with: cc -I .toolbay/sdk test.c plugin.c .toolbay/sdk/toolbay.c -o test && ./test

#include <assert.h>
#include <string.h>

#include "toolbay.h"

int main(void) {
    toolbay_call call = {.arguments = TOOLBAY_JSON({"name" : "Ada"})};
    toolbay_tools[0].run(&call);
    assert(strcmp(call.text, "Hello, Ada.") == 0);
}
