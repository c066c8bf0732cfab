/* The files of a packed dataset, and the parts that their names and folders put them in. */
#include <ctype.h>
#include <string.h>

#include "dataset/read/parts.h"
#include "dataset/tar/tar.h"
#include "dataset/tfrecord/tfrecord.h"

typedef bool shard_test(const char *name);

static bool has_only_shards(const tu_entries *entries, shard_test *is_shard)
{
    bool found = false;
    for (size_t i = 0; entries && i < entries->count; i++) {
        const tu_entry *entry = &entries->items[i];
        if (entry->is_folder || tu_has_extension(entry->name, TU_PICTURE_EXTENSIONS))
            return false;
        found |= is_shard(entry->name);
    }
    return found;
}

bool tu_dataset_has_shards(const tu_dataset *dataset, shard_test *is_shard)
{
    const tu_entries *entries = dataset->entries;
    if (has_only_shards(entries, is_shard))
        return true;
    bool found = false;
    for (size_t i = 0; entries && i < entries->count; i++) {
        TU_SCOPE;
        const char *name = entries->items[i].name;
        if (!entries->items[i].is_folder) {
            if (is_shard(name) || tu_has_extension(name, TU_PICTURE_EXTENSIONS))
                return false;
            continue;
        }
        const tu_entries *inside = tu_list_folder(tu_join_path(dataset->source, name));
        if (!inside || (inside->count > 0 && !has_only_shards(inside, is_shard)))
            return false;
        found |= inside->count > 0;
    }
    return found;
}

/* Whether the extension, or the count of shards, starts here. */
static bool ends_stem(const char *at)
{
    if (strncmp(at, "-of-", strlen("-of-")) == 0)
        return isdigit((unsigned char)at[strlen("-of-")]);
    const char *extension = *at == '.' ? tu_copy_string(at + 1, strcspn(at + 1, ".-")) : NULL;
    return extension && tu_is_any_of(extension, TU_TFRECORD_EXTENSIONS "|" TU_TAR_EXTENSIONS);
}

/* The length of what the names of a series of shards share, before any number. */
static size_t series_length(const char *name)
{
    size_t length = 0;
    while (name[length] && !ends_stem(name + length))
        length++;
    size_t start = length;
    while (start > 0 && isdigit((unsigned char)name[start - 1]))
        start--;
    return start > 1 && start < length && strchr("-._", name[start - 1]) ? start - 1 : length;
}

static bool add_shard(tu_dataset *dataset, const char *folder, const char *path)
{
    const char *name = path ? tu_base_name(path) : NULL;
    const char *series = name ? tu_copy_string(name, series_length(name)) : NULL;
    if (!series)
        return false;
    tu_sample shard = {.key = name, .path = path, .split = tu_part_in_name(series)};
    if (folder && (tu_part_in_name(folder) || !shard.split)) {
        shard.key = tu_join_path(folder, name);
        shard.split = tu_part_of_folder(folder);
    } else if (!shard.split && dataset->entries && strcmp(series, "data") != 0) {
        shard.split = series;
    }
    return shard.key && tu_array_push(dataset->samples, shard);
}

/* `folder` is NULL for the source itself. */
static bool add_shards(tu_dataset *dataset, const char *folder, shard_test *is_shard)
{
    const char *path = folder ? tu_join_path(dataset->source, folder) : dataset->source;
    const tu_entries *entries = folder ? tu_list_folder(path) : dataset->entries;
    for (size_t i = 0; entries && i < entries->count; i++) {
        const tu_entry *entry = &entries->items[i];
        if (!entry->is_folder && is_shard(entry->name) &&
            !add_shard(dataset, folder, tu_join_path(path, entry->name)))
            return false;
    }
    return entries;
}

static bool starts_with_part(const tu_sample *shard, const char *part)
{
    return strncmp(shard->key, part, strlen(part)) == 0 && strchr("-./", shard->key[strlen(part)]);
}

static bool is_of_part(const tu_sample *shard, const char *part)
{
    TU_SCOPE;
    const size_t length = strlen(part);
    return (shard->split && strcmp(shard->split, part) == 0) ||
           (starts_with_part(shard, part) &&
            (ends_stem(shard->key + length) || series_length(shard->key) == length));
}

static bool has_no_role(const tu_sample *shard, const char *part)
{
    (void)part;
    return !shard->split || tu_role_of_part(shard->split) == TU_NO_PART;
}

/* Keeps those that pass the test, if any do. */
static bool keep_shards(tu_dataset *dataset, bool (*test)(const tu_sample *shard, const char *part))
{
    tu_samples *shards = dataset->samples;
    size_t kept = 0;
    for (size_t i = 0; i < shards->count; i++) {
        if (test(&shards->items[i], dataset->options->split))
            shards->items[kept++] = shards->items[i];
    }
    shards->count = kept ? kept : shards->count;
    return kept > 0;
}

bool tu_dataset_list_shards(tu_dataset *dataset, shard_test *is_shard)
{
    const tu_entries *entries = dataset->entries;
    if (!entries) {
        dataset->choice = TU_BY_FIELD_IF_ANY;
        return add_shard(dataset, NULL, dataset->source);
    }
    if (!add_shards(dataset, NULL, is_shard))
        return false;
    const bool looks_deeper = dataset->samples->count == 0;
    for (size_t i = 0; looks_deeper && i < entries->count; i++) {
        if (entries->items[i].is_folder && !add_shards(dataset, entries->items[i].name, is_shard))
            return false;
    }
    const char *split = dataset->options->split;
    if (!split || keep_shards(dataset, is_of_part) || keep_shards(dataset, starts_with_part))
        return true;
    dataset->choice = TU_BY_FIELD;
    return tu_note_parts(dataset) && (keep_shards(dataset, has_no_role) ||
                                      tu_fail_no_part(dataset->source, split, dataset->parts));
}
