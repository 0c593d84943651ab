// Evaluates arithmetic by recursive descent.

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "number.h"
#include "toolbay.h"

enum { MAX_DEPTH = 200 };

static const struct {
    const char *name;
    double (*apply)(double);
} smooth_functions[] = {
    {"acos", acos}, {"asin", asin},   {"atan", atan}, {"cos", cos},   {"exp", exp}, {"ln", log},
    {"log2", log2}, {"log10", log10}, {"sin", sin},   {"sqrt", sqrt}, {"tan", tan},
};

// Each call has its own instance, so these are never shared.
static const char *at, *problem, *problem_at;
static int depth;

static number fail(const char *why) {
    if (!problem) problem = why, problem_at = at;
    at = "";
    return number_from_whole(0);
}

static bool take(const char *token) {
    while (isspace((unsigned char)*at)) at++;
    size_t length = strlen(token);
    if (strncmp(at, token, length) || (isalpha((unsigned char)*token) && isalnum((unsigned char)at[length])))
        return false;
    at += length;
    return true;
}

static number sum(void);

static number group(void) {
    number value = sum();
    return take(")") ? value : fail("expected )");
}

static number argument(void) { return take("(") ? group() : fail("expected ("); }

static number atom(void) {
    if (take("(")) return group();
    if (take("pi")) return number_from_double(M_PI);
    if (take("e")) return number_from_double(M_E);
    if (take("abs")) return number_abs(argument());
    if (take("ceil")) return number_ceil(argument());
    if (take("floor")) return number_floor(argument());
    if (take("round")) return number_round(argument());
    for (size_t index = 0; index < sizeof smooth_functions / sizeof *smooth_functions; index++) {
        if (take(smooth_functions[index].name)) return number_apply(smooth_functions[index].apply, argument());
    }
    if (!isdigit((unsigned char)*at) && *at != '.') return fail("expected a number, a function or (");
    char *end;
    number value = number_read(at, &end);
    if (end == at) return fail("expected a number");
    at = end;
    return value;
}

// A sign binds less tightly than a power: -2^2 is -4.
static number signed_power(void) {
    if (++depth > MAX_DEPTH) return fail("it is nested too deeply");
    number value;
    if (take("-")) {
        value = number_negate(signed_power());
    } else if (take("+")) {
        value = signed_power();
    } else {
        value = atom();
        if (take("^") || take("**")) value = number_power(value, signed_power());
    }
    depth--;
    return value;
}

static number product(void) {
    for (number value = signed_power();;) {
        if (take("*"))
            value = number_multiply(value, signed_power());
        else if (take("/"))
            value = number_divide(value, signed_power());
        else if (take("%"))
            value = number_remainder(value, signed_power());
        else
            return value;
    }
}

static number sum(void) {
    for (number value = product();;) {
        if (take("+"))
            value = number_add(value, product());
        else if (take("-"))
            value = number_add(value, number_negate(product()));
        else
            return value;
    }
}

static void calc(toolbay_call *call) {
    const char *expression = at = toolbay_string(call, "expression", "");
    number value = sum();
    if (*at) fail("expected an operator");
    char text[64];
    if (problem)
        toolbay_fail(call, "%s, at character %d", problem, (int)(problem_at - expression) + 1);
    else if (!isfinite(value.value))
        toolbay_fail(call, "the result is not a finite number");
    else if (!number_write(value, text, sizeof text))
        toolbay_fail(call, "the result depends on digits that were lost in rounding; use smaller numbers");
    else
        toolbay_print(call, "%s", text);
}

const toolbay_tool toolbay_tools[] = {
    {
        .name = "calc",
        .description =
            "Evaluate arithmetic. Whole numbers are exact up to 37 digits, and others have 15 significant digits. "
            "It has + - * / % ^, pi and e, and abs, ceil, floor, round, "
            "sqrt, exp, ln, log2, log10, and sin, cos and tan in radians with their inverses.",
        .input_schema = TOOLBAY_JSON({
            "type" : "object",
            "properties" : {"expression" : {"type" : "string"}},
            "required" : ["expression"],
            "additionalProperties" : false
        }),
        .read_only = true,
        .run = calc,
    },
    {0},
};
