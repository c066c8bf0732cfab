#include "dataset/read/parts.h"

#include <ctype.h>
#include <string.h>

/* A part is added to a name with a hyphen, so the last such word outweighs the first. */
const char *tu_part_in_name(const char *name)
{
    const char *part = NULL;
    for (const char *at = name; *at; at++) {
        const bool starts_word = at == name || !isalpha((unsigned char)at[-1]);
        if (starts_word && (!part || at[-1] == '-') && tu_role_of_part(at) != TU_NO_PART)
            part = at;
    }
    return part;
}

const char *tu_part_of_folder(const char *name)
{
    const char *part = tu_role_of_part(name) == TU_NO_PART ? tu_part_in_name(name) : NULL;
    return part ? part : name;
}

/* Hugging Face also takes these for the names of parts. */
static tu_part_role role_of(const char *name)
{
    if (tu_is_any_of(name, "dev|eval|evaluation"))
        return TU_VAL_PART;
    const char *part = tu_part_in_name(name);
    return part ? tu_role_of_part(part) : TU_NO_PART;
}

bool tu_is_surely_part(const char *name)
{
    const char *rest = name;
    while (isalpha((unsigned char)*rest))
        rest++;
    if (!*rest)
        return role_of(name) != TU_NO_PART;
    rest += strspn(rest, "-_ 0123456789");
    return tu_role_of_part(name) != TU_NO_PART &&
           (!*rest || tu_is_any_of(rest, "set|data|split|dataset|images"));
}

void tu_tally_folder(tu_part_tally *tally, const char *name)
{
    const tu_part_role role = role_of(name);
    tally->count++;
    if (role == TU_NO_PART)
        return;
    tally->likely++;
    tally->likely_roles |= 1U << role;
    tally->sure += tu_is_surely_part(name);
    tally->sure_roles |= tu_is_surely_part(name) ? 1U << role : 0;
}

/* One name alone proves nothing beside others: a train may be a class, and so may valid. */
bool tu_folders_are_parts(const tu_part_tally *tally)
{
    return (tally->count > 0 && tally->sure == tally->count) ||
           __builtin_popcount(tally->sure_roles) > 1 ||
           (__builtin_popcount(tally->likely_roles) > 1 && 2 * tally->likely > tally->count);
}

/* Counts the folders that start at this place in the keys. */
static bool tally_keys(const tu_samples *samples, size_t start, tu_part_tally *tally,
                       bool *has_loose)
{
    TU_SCOPE;
    tu_dict *seen = tu_dict_new();
    for (size_t i = 0; seen && i < samples->count; i++) {
        const char *name = samples->items[i].key + start;
        const size_t length = strcspn(name, "/");
        *has_loose |= !name[length];
        if (!name[length] || tu_dict_find(seen, name, length))
            continue;
        const char *folder = tu_copy_string(name, length);
        if (!folder || !tu_dict_put(seen, name, length, 0))
            return false;
        tu_tally_folder(tally, folder);
    }
    return seen;
}

int64_t tu_find_parts_in_keys(const tu_samples *samples)
{
    for (size_t start = 0;; start += strcspn(samples->items->key + start, "/") + 1) {
        tu_part_tally tally = {0};
        bool has_loose = false;
        if (!tally_keys(samples, start, &tally, &has_loose))
            return -1;
        if (tu_folders_are_parts(&tally))
            return (int64_t)start;
        if (tally.count != 1 || has_loose)
            return -1;
    }
}

/* `part` is the name of the folder if it is one. */
static bool add_part_file(tu_samples *files, const char *folder, const char *part,
                          const tu_words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const tu_sample file = {tu_join_path(part, names->items[i]),
                                tu_join_path(folder, names->items[i]),
                                .split = tu_part_of_folder(part)};
        if (!file.key || !file.path)
            return false;
        if (tu_is_file(file.path))
            return tu_array_push(files, file);
    }
    return true;
}

static bool add_part_files(tu_samples *files, const char *folder, const tu_entries *entries,
                           const tu_words *names)
{
    for (size_t i = 0; entries && i < entries->count; i++) {
        const tu_entry *entry = &entries->items[i];
        if (entry->is_folder &&
            !add_part_file(files, tu_join_path(folder, entry->name), entry->name, names))
            return false;
    }
    return entries;
}

tu_samples *tu_find_part_files(const tu_dataset *dataset, const char *names)
{
    const char *source = dataset->source;
    const tu_entries *entries = dataset->entries;
    tu_samples *files = tu_samples_new();
    tu_words choices;
    if (!files || !tu_split(names, '|', &choices))
        return NULL;
    const char *name = entries ? tu_entry_named(entries, names) : tu_base_name(source);
    const tu_sample whole = {name, entries ? tu_join_path(source, name) : source};
    if (name && (!whole.path || !tu_array_push(files, whole)))
        return NULL;
    if (!entries || (!name && tu_entry_with_extension(entries, TU_PICTURE_EXTENSIONS)))
        return files;
    if (!add_part_files(files, source, entries, &choices))
        return NULL;
    /* Hugging Face's repositories keep their parts in there. */
    const char *data = files->count == 0 ? tu_join_path(source, "data") : NULL;
    return !tu_is_folder(data) || add_part_files(files, data, tu_list_folder(data), &choices)
               ? files
               : NULL;
}

bool tu_check_part_files(const tu_dataset *dataset, const tu_samples *files)
{
    TU_SCOPE;
    const tu_sample *first = files->items;
    if (dataset->options->split || !first->split)
        return true;
    const char *parent = tu_folder_of(first->path);
    parent = parent ? tu_folder_of(parent) : NULL;
    const tu_entries *entries = tu_list_folder(parent);
    size_t next = 0;
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (next < files->count && tu_path_below(name, files->items[next].key)) {
            next++;
            continue;
        }
        if (!entries->items[i].is_folder ||
            (role_of(first->split) != TU_NO_PART && role_of(name) == TU_NO_PART))
            continue;
        const char *folder = tu_join_path(parent, name);
        const tu_samples *pictures =
            folder ? tu_samples_below(folder, TU_PICTURE_EXTENSIONS, NULL) : NULL;
        if (!pictures)
            return false;
        if (pictures->count > 0)
            return tu_fail("%s has pictures but no %s; --split reads a part that has one, and "
                           "--from files all pictures without their annotations",
                           folder, tu_base_name(first->path));
    }
    return entries;
}

bool tu_fail_no_part(const char *source, const char *split, const tu_classes *parts)
{
    tu_text *names = tu_text_new();
    for (size_t i = 0; names && i < parts->list.count; i++)
        tu_text_printf(names, "%s%s", i ? ", " : "", parts->list.items[i].name);
    const char *list = names ? tu_text_string(names) : NULL;
    return list && tu_fail("%s has no part named '%s'; it has %s", source, split,
                           *list ? list : "no parts");
}

bool tu_note_parts(tu_dataset *dataset)
{
    const char *last = NULL;
    for (size_t i = 0; i < dataset->samples->count; i++) {
        const char *part = dataset->samples->items[i].split;
        if (part && part != last && tu_classes_intern(dataset->parts, part) < 0)
            return false;
        last = part;
    }
    return true;
}

bool tu_choose_part(tu_dataset *dataset)
{
    const char *split = dataset->options->split;
    tu_samples *samples = dataset->samples;
    if (!split || !tu_note_parts(dataset))
        return !split;
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (samples->items[i].split && strcmp(samples->items[i].split, split) == 0)
            samples->items[kept++] = samples->items[i];
    }
    samples->count = kept;
    return kept > 0 || tu_fail_no_part(dataset->source, split, dataset->parts);
}
