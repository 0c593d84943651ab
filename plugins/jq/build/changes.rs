//! Every way in which the plugin's jq differs from the release. Each function whose name starts with `plugin_` is in
//! `src/libjq.rs`.

enum Change {
    /// The file's calls of the first function go to the second, which has the same signature.
    Redirect(&'static str, &'static str),
    /// The file starts with this declaration.
    Declare(&'static str),
    /// The first text, which the file must hold exactly once, becomes the second.
    Replace(&'static str, &'static str),
}

use Change::{Declare, Redirect, Replace};

const CHANGES: &[(&str, Change)] = &[
    // The plugin reads the input, so it knows the file and the line.
    ("builtin.c", Redirect("jq_util_input_get_current_filename", "plugin_input_filename")),
    ("builtin.c", Redirect("jq_util_input_get_current_line", "plugin_input_line_number")),
    // A filter means the same for everyone, so ~/.jq is not read.
    ("linker.c", Redirect("get_home", "jv_invalid")),
    // Only the builtins that the filter can reach are parsed.
    ("builtin.c", Declare("const char *plugin_builtins(void);")),
    ("builtin.c", Replace("jq_builtins, sizeof(jq_builtins)-1", "plugin_builtins(), strlen(plugin_builtins())")),
    // The plugin learns of each place where digits can be lost: a literal becomes a double, a builtin computes a
    // double, or a double is printed.
    ("jv.c", Declare("double plugin_converted_literal(int, int, double);")),
    (
        "jv.c",
        Replace(
            "jvp_literal_number_to_double(j)",
            "plugin_converted_literal(n->num_decimal.digits, decNumberIsZero(&n->num_decimal), \
            jvp_literal_number_to_double(j))",
        ),
    ),
    ("builtin.c", Redirect("jv_number", "plugin_computed_number")),
    ("jv_print.c", Declare("double plugin_printed_number(double);")),
    ("jv_print.c", Replace("d = jv_number_value(x)", "d = plugin_printed_number(jv_number_value(x))")),
    // `@csv` and `@tsv` keep a literal's digits, so their look for NaN must not count as a conversion.
    ("builtin.c", Replace("jv_number_value(x) != jv_number_value(x)", "jvp_number_is_nan(x)")),
    // A result is printed into the plugin's buffer, and only as far as that has room.
    ("jv_print.c", Redirect("fwrite", "plugin_write")),
    ("jv_print.c", Declare("int plugin_is_full(void *);")),
    ("jv_print.c", Replace("if (indent > MAX_PRINT", "if (F && plugin_is_full(F)) {} else if (indent > MAX_PRINT")),
    // jq prints a remark in place of what is nested too deeply, and goes on.
    ("jv_print.c", Declare("void plugin_refuse_depth(void *);")),
    (
        "jv_print.c",
        Replace(r#"put_str("<skipped: too deep>", F, S, flags & JV_PRINT_ISATTY)"#, "plugin_refuse_depth(F)"),
    ),
    // Endless recursion ends with an error of its own, before it has taken all memory.
    ("execute.c", Redirect("jv_mem_realloc", "plugin_grow_stack")),
    // Large input takes less memory: equal keys and short values are shared, and containers start small.
    ("jv_parse.c", Redirect("jv_string_sized", "plugin_shared_string")),
    ("jv_parse.c", Redirect("jv_number_with_literal", "plugin_shared_number")),
    ("jv.c", Replace("jv_array_sized(16)", "jv_array_sized(4)")),
    ("jv.c", Replace("jvp_object_new(8)", "jvp_object_new(2)")),
    // jq counts characters from the start of the text for each match, in quadratic time. Here the four loops that
    // count go on from the match before.
    ("builtin.c", Declare("unsigned long plugin_count_characters(void *, const char **, int);")),
    ("builtin.c", Replace("region = onig_region_new();", "region = onig_region_new(); size_t counted[2] = {0};")),
    (
        "builtin.c",
        Replace(
            "idx = 0; fr < input_string+region->beg[0]",
            "idx = plugin_count_characters(counted, &fr, region->beg[0]); fr < input_string+region->beg[0]",
        ),
    ),
    (
        "builtin.c",
        Replace(
            "idx = 0; fr < input_string+region->beg[i]",
            "idx = plugin_count_characters(counted, &fr, region->beg[i]); fr < input_string+region->beg[i]",
        ),
    ),
    (
        "builtin.c",
        Replace(
            "len = 0; fr < input_string+region->end[0]",
            "len = plugin_count_characters(counted, &fr, region->beg[0]); fr < input_string+region->end[0]",
        ),
    ),
    (
        "builtin.c",
        Replace(
            "len = 0; fr < input_string+region->end[i]",
            "len = plugin_count_characters(counted, &fr, region->beg[i]); fr < input_string+region->end[i]",
        ),
    ),
    // After an empty match jq moves on by one byte, and so matches again inside a character.
    ("builtin.c", Replace("region->end[0]+1", "region->end[0]+jvp_utf8_decode_length(input_string[region->end[0]])")),
];

/// jq on Linux has its dates read and written by glibc. Here, jq's own `strptime` reads them and WASI's `strftime`
/// writes them, and these changes bring the two in line with glibc.
const DATE_CHANGES: &[(&str, Change)] = &[
    // WASI lacks some conversions, and fails on one that it does not know.
    ("builtin.c", Redirect("strftime", "plugin_format_date")),
    (
        "builtin.c",
        Replace("strftime/1: unknown system failure", "strftime/1: the format has an unknown conversion, such as %f"),
    ),
    (
        "builtin.c",
        Replace(
            "strflocaltime/1: unknown system failure",
            "strflocaltime/1: the format has an unknown conversion, such as %f",
        ),
    ),
    // `%D` and `%x` have the month first.
    ("util.c", Replace(r#"HERE_D_FMT      "%y/%m/%d""#, r#"HERE_D_FMT "%m/%d/%y""#)),
    // A conversion may have a flag for its padding, as `%-d` does, and a number may be padded with spaces.
    ("util.c", Replace("case 'E':", "case '-': case '_': case '0': case '^': goto again; case 'E':")),
    ("util.c", Replace("ch = *buf;", "while (*buf == ' ') buf++; ch = *buf;")),
    // AM or PM is applied once all is read, since it may come before the hour.
    ("util.c", Replace("const char *new_fmt;", "const char *new_fmt; int half_of_day = -1, is_epoch = 0;")),
    (
        "util.c",
        Replace(
            "if (HAVE_HOUR(state) && tm->tm_hour > 11)
                return NULL;
            tm->tm_hour += i * 12;",
            "half_of_day = i;",
        ),
    ),
    // Seconds since the epoch name their moment, whatever offset follows them, as one does in git's raw dates.
    ("util.c", Replace("time_t sse, d;", "time_t sse, d; is_epoch = 1;")),
    (
        "util.c",
        Replace(
            "return (char*)bp;",
            "if (half_of_day >= 0 && tm->tm_hour <= 12) tm->tm_hour = tm->tm_hour % 12 + 12 * half_of_day;
            if (is_epoch) tm->tm_gmtoff = 0;
            return (char*)bp;",
        ),
    ),
    // Sunday is the last day of a week that begins on Monday.
    ("util.c", Replace("tm->tm_wday  - day_offset", "(tm->tm_wday - day_offset + 7) % 7")),
    // People use `%Z` to pass over a fraction of a second, along with the zone after it.
    ("util.c", Replace("zname = bp;", r#"if (!mandatory) bp += strspn((char *)bp, " .0123456789"); zname = bp;"#)),
    // Every date gets its day of the week and of the year. jq's own formula is wrong early in 1900 and 2100.
    (
        "builtin.c",
        Replace(
            "!defined(HAVE_STRPTIME)\n  set_tm_wday(&tm);",
            "!defined(HAVE_STRPTIME)
            if (tm.tm_year || tm.tm_mon || tm.tm_mday) {
                struct tm day = {.tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday};
                timegm(&day);
                tm.tm_wday = day.tm_wday;
                tm.tm_yday = 367; /* This stands for a day that is not known yet. */
                set_tm_yday(&tm);
            }",
        ),
    ),
    // Unlike glibc, this applies an offset from UTC. To drop it would give another moment than the text names.
    (
        "builtin.c",
        Replace(
            "jv r = tm2jv(&tm, 0);",
            "if (tm.tm_gmtoff) { tm.tm_sec -= tm.tm_gmtoff; timegm(&tm); } jv r = tm2jv(&tm, 0);",
        ),
    ),
    // For the same reason, the name of a zone whose offset it does not know is no match.
    ("util.c", Replace("tm->TM_GMTOFF = tzgetgmtoff(tz, tm->tm_isdst);", "return 0;")),
];

/// The text of one of jq's C files, with its changes.
pub fn apply(file: &str, mut text: String) -> String {
    for (_, change) in CHANGES.iter().chain(DATE_CHANGES).filter(|(changed_file, _)| *changed_file == file) {
        text = match change {
            Redirect(old, new) => format!("#define {old} {new}\n{text}"),
            Declare(declaration) => format!("{declaration}\n{text}"),
            Replace(old, new) => {
                assert_eq!(text.matches(old).count(), 1, "{file} must hold `{old}` once");
                text.replace(old, new)
            }
        };
    }
    text
}
