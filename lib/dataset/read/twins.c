#include "dataset/read/twins.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "core/text.h"

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static int compare_names(const tu_sample *a, const tu_sample *b)
{
    const int order = strcmp(a->key, b->key);
    return order ? order : compare_texts(a->split, b->split);
}

static int compare_samples(const void *a, const void *b)
{
    const tu_sample *first = *(tu_sample *const *)a;
    const tu_sample *second = *(tu_sample *const *)b;
    int order = compare_names(first, second);
    order = order ? order : compare_texts(first->path, second->path);
    return order ? order : (first > second) - (first < second);
}

/* With the dot; empty if the file has none. */
static const char *extension_of(const tu_sample *sample)
{
    const char *stem = sample->path ? tu_path_stem(sample->path) : NULL;
    return stem ? tu_base_name(sample->path) + strlen(stem) : "";
}

/* `taken` has, for each key, the last number that was put after it. */
static const char *free_key(tu_dict *taken, const char *wanted)
{
    const char *key = wanted;
    while (key && tu_dict_find(taken, key, strlen(key)))
        key = tu_sprintf("%s~%" PRId64, wanted, ++*tu_dict_find(taken, wanted, strlen(wanted)));
    return key && tu_dict_put(taken, key, strlen(key), 1) ? key : NULL;
}

static bool rename_twins(tu_sample *const *twins, size_t count, tu_dict *taken)
{
    bool extensions_differ = false;
    for (size_t i = 1; i < count; i++)
        extensions_differ |= strcmp(extension_of(twins[0]), extension_of(twins[i])) != 0;
    for (size_t i = extensions_differ ? 0 : 1; i < count; i++) {
        tu_sample *twin = twins[i];
        twin->mask_key = twin->mask_key ? twin->mask_key : twin->key;
        twin->key = free_key(
            taken, tu_sprintf("%s%s", twin->key, extensions_differ ? extension_of(twin) : ""));
        if (!twin->key)
            return false;
    }
    return true;
}

static tu_dict *all_keys(const tu_samples *samples)
{
    tu_dict *keys = tu_dict_new();
    for (size_t i = 0; keys && i < samples->count; i++) {
        if (!tu_dict_put(keys, samples->items[i].key, strlen(samples->items[i].key), 1))
            return NULL;
    }
    return keys;
}

static bool keys_ascend(const tu_samples *samples)
{
    for (size_t i = 1; i < samples->count; i++) {
        if (strcmp(samples->items[i - 1].key, samples->items[i].key) >= 0)
            return false;
    }
    return true;
}

bool tu_tell_twins_apart(tu_samples *samples)
{
    if (keys_ascend(samples))
        return true;
    tu_sample **sorted = tu_alloc(samples->count, sizeof(tu_sample *));
    if (!sorted)
        return false;
    for (size_t i = 0; i < samples->count; i++)
        sorted[i] = &samples->items[i];
    qsort(sorted, samples->count, sizeof(tu_sample *), compare_samples);
    tu_dict *taken = NULL;
    for (size_t first = 0, end = 1; first < samples->count; first = end++) {
        while (end < samples->count && compare_names(sorted[first], sorted[end]) == 0)
            end++;
        if (end - first == 1)
            continue;
        taken = taken ? taken : all_keys(samples);
        if (!taken || !rename_twins(sorted + first, end - first, taken))
            return false;
    }
    return true;
}
