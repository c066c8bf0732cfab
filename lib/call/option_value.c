/* The values of options, by kind. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "call/options.h"

static bool parse_int(const char *text, int64_t least, int64_t *value)
{
    if (!tu_parse_int(text, value))
        return tu_fail_usage("'%s' is not a whole number", text);
    return *value >= least || tu_fail_usage("it must be at least %" PRId64 ", not %s", least, text);
}

static bool parse_real(const char *text, double *value)
{
    return (tu_parse_real(text, value) && !isnan(*value)) ||
           tu_fail_usage("'%s' is not a number", text);
}

bool tu_parse_ints(const char *text, tu_ints *ints)
{
    tu_words words;
    if (!tu_split(text, ',', &words))
        return false;
    *ints = (tu_ints){tu_alloc(words.count, sizeof(int64_t)), words.count};
    for (size_t i = 0; ints->items && i < words.count; i++) {
        if (!parse_int(words.items[i], INT64_MIN, &ints->items[i]))
            return false;
    }
    return ints->items;
}

bool tu_parse_reals(const char *text, tu_reals *reals)
{
    tu_words words;
    if (!tu_split(text, ',', &words))
        return false;
    *reals = (tu_reals){tu_alloc(words.count, sizeof(double)), words.count};
    for (size_t i = 0; reals->items && i < words.count; i++) {
        if (!parse_real(words.items[i], &reals->items[i]))
            return false;
    }
    return reals->items;
}

bool tu_ints_per_axis(const tu_ints *ints, const char *option, int axes, int64_t least,
                      int64_t *values)
{
    if (ints->count != 1 && ints->count != (size_t)axes)
        return tu_fail_usage("%s has %zu values, but there %s %d spatial ax%cs", option,
                             ints->count, axes == 1 ? "is" : "are", axes, axes == 1 ? 'i' : 'e');
    for (int axis = 0; axis < axes; axis++) {
        values[axis] = ints->items[ints->count == 1 ? 0 : axis];
        if (values[axis] < least || values[axis] > INT32_MAX)
            return tu_fail_usage("%s must be from %" PRId64 " to %d, not %" PRId64, option, least,
                                 INT32_MAX, values[axis]);
    }
    return true;
}

bool tu_parse_shard(const char *text, tu_shard *shard)
{
    tu_words sides;
    tu_words ends;
    if (!tu_split(text, '/', &sides) || !tu_split(sides.items[0], '-', &ends))
        return false;
    if (sides.count == 2 && ends.count <= 2 && tu_parse_int(sides.items[1], &shard->count) &&
        tu_parse_int(ends.items[0], &shard->first) &&
        tu_parse_int(ends.items[ends.count - 1], &shard->last) && shard->first <= shard->last &&
        shard->last < shard->count)
        return true;
    return tu_fail_usage("--shard takes K/N or FIRST-LAST/N, from 0 and below N, not '%s'", text);
}

static bool append_words(tu_words *words, const tu_words *more)
{
    const char **items = tu_alloc(words->count + more->count, sizeof(char *));
    if (!items)
        return false;
    for (size_t i = 0; i < words->count + more->count; i++)
        items[i] = i < words->count ? words->items[i] : more->items[i - words->count];
    *words = (tu_words){items, words->count + more->count};
    return true;
}

static bool parse_choice(const char *choices, const char *text, int *index)
{
    *index = tu_choice_index(choices, text);
    return *index >= 0 || tu_fail_usage("'%s' is not one of %s", text, choices);
}

bool tu_option_store(const tu_option *option, const char *value, void *base)
{
    void *member = (char *)base + option->offset;
    tu_words words = {&value, 1};
    switch (option->kind) {
    case TU_OPTION_FLAG:
        *(bool *)member = true;
        return true;
    case TU_OPTION_INT:
        return parse_int(value, INT64_MIN, member);
    case TU_OPTION_COUNT:
        return parse_int(value, 0, member);
    case TU_OPTION_POSITIVE:
        return parse_int(value, 1, member);
    case TU_OPTION_REAL:
        return parse_real(value, member);
    case TU_OPTION_TEXT:
        *(const char **)member = value;
        return true;
    case TU_OPTION_CHOICE:
        return parse_choice(option->value, value, member);
    case TU_OPTION_INTS:
        return tu_parse_ints(value, member);
    case TU_OPTION_REALS:
        return tu_parse_reals(value, member);
    case TU_OPTION_NAMES:
        return tu_split(value, ',', &words) && append_words(member, &words);
    case TU_OPTION_REPEATED:
        return append_words(member, &words);
    case TU_OPTION_OPERAND:
        return tu_operand_parse(value, member);
    default:
        return true;
    }
}
