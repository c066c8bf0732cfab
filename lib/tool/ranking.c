#include "tool/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"

struct tu_ranking {
    tu_words fields;
    int64_t wanted; /* -1 for all. */
    bool wants_last;
    tu_held held;
};

/* One field of one record. */
typedef struct {
    long double number; /* It holds every type's values exactly. */
    tu_bytes text;
    int direction;
} value;

typedef struct {
    tu_record *record;
    const value *values; /* They lie in the order in which the records came. */
    size_t count;
} entry;

static const char *name_of(const char *field)
{
    return field + (*field == '-');
}

static const tu_tensor *find_value(const tu_record *record, const char *field)
{
    if (strcmp(name_of(field), "x") != 0)
        return tu_record_need(record, name_of(field));
    const tu_field *main_field = tu_record_main(record);
    return main_field ? main_field->tensor : NULL;
}

tu_ranking *tu_ranking_new(const tu_words *fields, int64_t head, int64_t last)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (!*name_of(fields->items[i]))
            return tu_fail_usage_null("--sort needs the names of fields, as in label,-score");
    }
    tu_ranking *ranking = tu_alloc(1, sizeof *ranking);
    if (!ranking)
        return NULL;
    *ranking = (tu_ranking){*fields, head >= 0 ? head : last, head < 0};
    return tu_defer(tu_held_clear, &ranking->held) ? ranking : NULL;
}

bool tu_ranking_check(const tu_ranking *ranking, const tu_record *record)
{
    const tu_held *held = &ranking->held;
    for (size_t i = 0; i < ranking->fields.count; i++) {
        const char *field = ranking->fields.items[i];
        const tu_tensor *own = find_value(record, field);
        if (!own)
            return false;
        if (own->count != 1 || tu_is_complex(own->dtype))
            return tu_fail("%s is %s %s, not one real number or text; make one with tmath, or "
                           "sort the rows with --split",
                           name_of(field), tu_dtype_name(own->dtype), TU_SHAPE_TEXT(&own->shape));
        const tu_tensor *other = tu_held_count(held) ? find_value(tu_held_at(held, 0), field) : own;
        if ((own->dtype == TU_TEXT) != (other->dtype == TU_TEXT))
            return tu_fail("%s is text in some records, and a number in others", name_of(field));
    }
    return true;
}

static int compare_values(const value *a, const value *b)
{
    if (isnan(a->number) || isnan(b->number))
        return (isnan(a->number) != 0) - (isnan(b->number) != 0);
    const size_t common = a->text.size < b->text.size ? a->text.size : b->text.size;
    const int bytes = common ? memcmp(a->text.data, b->text.data, common) : 0;
    const int sign =
        bytes ? (bytes > 0) - (bytes < 0) : (a->number > b->number) - (a->number < b->number);
    return sign * a->direction;
}

static int compare_entries(const void *first, const void *second)
{
    const entry *a = first;
    const entry *b = second;
    for (size_t i = 0; i < a->count; i++) {
        const int sign = compare_values(&a->values[i], &b->values[i]);
        if (sign != 0)
            return sign;
    }
    return (a->values > b->values) - (a->values < b->values);
}

/* A text's number is its length, which decides where one starts with the other. */
static value value_of(const tu_record *record, const char *field)
{
    const tu_tensor *tensor = find_value(record, field);
    const int direction = *field == '-' ? -1 : 1;
    if (tensor->dtype != TU_TEXT)
        return (value){tu_exact_at(tensor, 0), .direction = direction};
    const tu_bytes text = tu_text_at(tensor, 0);
    return (value){text.size, text, direction};
}

/* Puts the records in order, and lets go of those that are not wanted. */
static bool settle(tu_ranking *ranking)
{
    TU_SCOPE;
    tu_record **records = ranking->held.records.items;
    const size_t count = ranking->held.records.count;
    const size_t width = ranking->fields.count;
    entry *entries = tu_alloc(count, sizeof *entries);
    value *values = tu_alloc(count, width * sizeof *values);
    if (!entries || !values)
        return false;
    for (size_t i = 0; i < count; i++) {
        entries[i] = (entry){records[i], values + i * width, width};
        for (size_t k = 0; k < width; k++)
            values[i * width + k] = value_of(records[i], ranking->fields.items[k]);
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    const size_t kept =
        ranking->wanted < 0 ? count : (size_t)tu_min(ranking->wanted, (int64_t)count);
    const size_t first = ranking->wants_last ? count - kept : 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= first && i < first + kept)
            records[i - first] = entries[i].record;
        else
            tu_release(entries[i].record);
    }
    ranking->held.records.count = kept;
    return true;
}

/* To settle only once half as many again have come keeps both the time and the memory small. */
bool tu_ranking_add(tu_ranking *ranking, tu_record *record)
{
    if (!tu_held_add(&ranking->held, record, INT64_MAX))
        return false;
    const int64_t spare = tu_held_count(&ranking->held) - ranking->wanted;
    return ranking->wanted < 0 || spare <= ranking->wanted / 2 || settle(ranking);
}

const tu_held *tu_ranking_finish(tu_ranking *ranking)
{
    return settle(ranking) ? &ranking->held : NULL;
}
