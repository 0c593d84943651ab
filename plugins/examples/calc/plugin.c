// Evaluates arithmetic by recursive descent, in double precision.

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "toolbay.h"

enum { MAX_DEPTH = 200 };

static const struct {
    const char *name;
    double (*apply)(double);
} functions[] = {
    {"abs", fabs},    {"acos", acos}, {"asin", asin},   {"atan", atan}, {"ceil", ceil},
    {"cos", cos},     {"exp", exp},   {"floor", floor}, {"ln", log},    {"log2", log2},
    {"log10", log10}, {"sin", sin},   {"round", round}, {"sqrt", sqrt}, {"tan", tan},
};

// Each call has its own instance, so these are never shared.
static const char *at, *problem, *problem_at;
static int depth;

static double fail(const char *why) {
    if (!problem) problem = why, problem_at = at;
    at = "";
    return 0;
}

static bool take(const char *token) {
    while (isspace((unsigned char)*at)) at++;
    size_t length = strlen(token);
    if (strncmp(at, token, length) || (isalpha((unsigned char)*token) && isalnum((unsigned char)at[length])))
        return false;
    at += length;
    return true;
}

static double sum(void);

static double group(void) {
    double value = sum();
    return take(")") ? value : fail("expected )");
}

static double atom(void) {
    if (take("(")) return group();
    if (take("pi")) return M_PI;
    if (take("e")) return M_E;
    for (size_t index = 0; index < sizeof functions / sizeof *functions; index++) {
        if (take(functions[index].name)) return take("(") ? functions[index].apply(group()) : fail("expected (");
    }
    if (!isdigit((unsigned char)*at) && *at != '.') return fail("expected a number, a function or (");
    char *end;
    double value = strtod(at, &end);
    if (end == at) return fail("expected a number");
    at = end;
    return value;
}

// A sign binds less tightly than a power: -2^2 is -4.
static double signed_power(void) {
    if (++depth > MAX_DEPTH) return fail("it is nested too deeply");
    double value;
    if (take("-")) {
        value = -signed_power();
    } else if (take("+")) {
        value = signed_power();
    } else {
        value = atom();
        if (take("^") || take("**")) value = pow(value, signed_power());
    }
    depth--;
    return value;
}

static double product(void) {
    for (double value = signed_power();;) {
        if (take("*"))
            value *= signed_power();
        else if (take("/"))
            value /= signed_power();
        else if (take("%"))
            value = fmod(value, signed_power());
        else
            return value;
    }
}

static double sum(void) {
    for (double value = product();;) {
        if (take("+"))
            value += product();
        else if (take("-"))
            value -= product();
        else
            return value;
    }
}

static void calc(toolbay_call *call) {
    const char *expression = at = toolbay_string(call, "expression", "");
    double value = sum();
    if (*at) fail("expected an operator");
    if (problem)
        toolbay_fail(call, "%s, at character %d", problem, (int)(problem_at - expression) + 1);
    else if (!isfinite(value))
        toolbay_fail(call, "the result is not a finite number");
    else
        toolbay_print(call, "%.15g", value);
}

const toolbay_tool toolbay_tools[] = {
    {
        .name = "calc",
        .description =
            "Evaluate arithmetic to 15 significant digits. It has + - * / % ^, pi and e, and abs, ceil, floor, round, "
            "sqrt, exp, ln, log2, log10, and sin, cos and tan in radians with their inverses.",
        .input_schema = TOOLBAY_JSON(
            {"type" : "object", "properties" : {"expression" : {"type" : "string"}}, "required" : ["expression"]}),
        .read_only = true,
        .run = calc,
    },
    {0},
};
