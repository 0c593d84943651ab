// Local time, which WASI's C library takes to be UTC. These take the place of its functions, and ask the host.

#define _DEFAULT_SOURCE

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bindings/tool_plugin.h"

enum { DAY = 24 * 60 * 60 };

typedef struct {
    int offset;
    bool is_summer_time;
    const char *abbreviation;
} period;

// A `struct tm` points to its abbreviation, so each one is kept for good, once.
static const char *kept(const tool_plugin_string_t *abbreviation) {
    static struct entry {
        struct entry *next;
        char text[];
    } *first;
    for (struct entry *entry = first; entry; entry = entry->next) {
        if (strlen(entry->text) == abbreviation->len && !memcmp(entry->text, abbreviation->ptr, abbreviation->len)) {
            return entry->text;
        }
    }
    struct entry *added = calloc(1, sizeof *added + abbreviation->len + 1);
    if (!added) abort();
    memcpy(added->text, abbreviation->ptr, abbreviation->len);
    added->next = first;
    first = added;
    return added->text;
}

static bool look_up(const char *setting, time_t instant, period *found) {
    if (*setting == ':') setting++;
    tool_plugin_string_t zone;
    tool_plugin_string_set(&zone, *setting ? setting : "UTC");
    toolbay_plugin_time_zones_period_t answer;
    if (!toolbay_plugin_time_zones_period_at(&zone, instant, &answer)) return false;
    *found = (period){answer.offset_seconds, answer.is_summer_time, kept(&answer.abbreviation)};
    toolbay_plugin_time_zones_period_free(&answer);
    return true;
}

// A wrong setting ends the call, since any time would be a guess. Without one, the host may tell the machine's zone.
static period period_at(time_t instant) {
    period found = {.abbreviation = "UTC"};
    const char *setting = getenv("TZ");
    const char *machines = getenv("TOOLBAY_TIME_ZONE");
    if (setting && !look_up(setting, instant, &found)) {
        fprintf(stderr, "TZ is \"%s\", which is not a time zone; set it to a name such as Europe/Paris\n", setting);
        exit(EXIT_FAILURE);
    }
    if (!setting && machines) look_up(machines, instant, &found);
    return found;
}

// The functions are weak, so that a project may have its own. TZ is read at each use, so this one has nothing to do.
__attribute__((weak)) void tzset(void) {}

__attribute__((weak)) struct tm *localtime_r(const time_t *instant, struct tm *fields) {
    // This fails for a time so far off that adding to it could overflow.
    if (!gmtime_r(instant, fields)) return NULL;
    period current = period_at(*instant);
    time_t on_clock = *instant + current.offset;
    if (!gmtime_r(&on_clock, fields)) return NULL;
    fields->tm_isdst = current.is_summer_time;
    fields->tm_gmtoff = current.offset;
    fields->tm_zone = current.abbreviation;
    return fields;
}

__attribute__((weak)) struct tm *localtime(const time_t *instant) {
    static struct tm fields;
    return localtime_r(instant, &fields);
}

// `on_clock` is what the zone's clocks show, counted as if it were UTC.
static bool ever_shows(time_t on_clock, period guess) {
    return period_at(on_clock - guess.offset).offset == guess.offset;
}

// A time that comes twice means the first, and one that is skipped counts by the clock before the change.
static period period_showing(time_t on_clock) {
    period before = period_at(on_clock - DAY);
    period after = period_at(on_clock + DAY);
    return !ever_shows(on_clock, before) && ever_shows(on_clock, after) ? after : before;
}

// A caller who says whether it is summer time means the offset of the nearest such period.
static period nearest_of_kind(time_t on_clock, bool is_summer_time, period otherwise) {
    for (time_t distance = DAY; distance < 366 * DAY; distance += 14 * DAY) {
        period before = period_at(on_clock - distance);
        if (before.is_summer_time == is_summer_time) return before;
        period after = period_at(on_clock + distance);
        if (after.is_summer_time == is_summer_time) return after;
    }
    return otherwise;
}

__attribute__((weak)) time_t mktime(struct tm *fields) {
    struct tm as_utc = *fields;
    time_t on_clock = timegm(&as_utc);
    period meant = period_showing(on_clock);
    if (fields->tm_isdst >= 0 && meant.is_summer_time != (fields->tm_isdst > 0)) {
        meant = nearest_of_kind(on_clock, fields->tm_isdst > 0, meant);
    }
    time_t instant = on_clock - meant.offset;
    return localtime_r(&instant, fields) ? instant : -1;
}
