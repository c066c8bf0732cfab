#include "dataset/voc/sets.h"

#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/json_string.h"
#include "syntax/tree.h"

typedef struct {
    size_t sample;
    const char *rest; /* Of its line, inside the list's text. */
} entry;

typedef struct {
    const char *name; /* As in Main/train. */
    const char *part; /* NULL unless it is in the folder that has the parts. */
    TU_ARRAY(entry) entries;
} list;

typedef struct {
    tu_samples *samples;
    tu_dict *keys;
    list *lists;
    size_t count;
} image_sets;

static const int64_t *find_by_path(const image_sets *self, const char *line)
{
    TU_SCOPE;
    const int64_t *found = NULL;
    for (const char *key = tu_key_of_picture(line); key && !found;) {
        found = tu_dict_find(self->keys, key, strlen(key));
        key = strchr(key, '/') ? strchr(key, '/') + 1 : NULL;
    }
    return found;
}

const int64_t *tu_voc_find_key(const tu_dict *keys, const char *line, const char **rest)
{
    enum { MOST_NUMBERS = 2 };
    const char *end = line + strlen(line);
    for (int numbers = 0; numbers <= MOST_NUMBERS; numbers++) {
        const int64_t *found = tu_dict_find(keys, line, (size_t)(end - line));
        *rest = end;
        if (found)
            return found;
        while (end > line && strchr("-0123456789", end[-1]))
            end--;
        if (end == line || !strchr(" \t", end[-1]))
            break;
        while (end > line && strchr(" \t", end[-1]))
            end--;
    }
    *rest = line + strlen(line);
    return NULL;
}

static const int64_t *find_sample(const image_sets *self, const char *line, const char **rest)
{
    const int64_t *found = tu_voc_find_key(self->keys, line, rest);
    return found ? found : find_by_path(self, line);
}

static int compare_entries(const void *a, const void *b)
{
    const entry *first = a;
    const entry *second = b;
    if (first->sample != second->sample)
        return first->sample < second->sample ? -1 : 1;
    return (first->rest > second->rest) - (first->rest < second->rest);
}

static bool read_list(const image_sets *self, list *one, const char *path)
{
    const tu_samples *samples = self->samples;
    char *text = tu_read_text(path);
    if (!text || !tu_array_scoped(&one->entries))
        return false;
    for (const char *line = NULL; (line = tu_next_line(&text));) {
        const char *rest = NULL;
        const int64_t *first = find_sample(self, line, &rest);
        for (size_t i = first ? (size_t)*first : samples->count;
             i < samples->count && strcmp(samples->items[i].key, samples->items[*first].key) == 0;
             i++) {
            if (!tu_array_push(&one->entries, (entry){i, rest}))
                return false;
        }
    }
    if (one->entries.count > 1)
        qsort(one->entries.items, one->entries.count, sizeof(entry), compare_entries);
    return true;
}

/* Names the parts after the folder's lists that have bare keys, and gives their number. */
static size_t name_parts(const image_sets *self, const char *folder)
{
    size_t parts = 0;
    for (list *one = self->lists; one < self->lists + self->count; one++) {
        const char *name = tu_path_below(folder, one->name);
        for (size_t i = 0; name && !strchr(name, '/') && !one->part && i < one->entries.count; i++)
            one->part = *one->entries.items[i].rest ? NULL : name;
        parts += one->part != NULL;
    }
    return parts;
}

enum { LAST_RANK = 2 * TU_TEST_PART + 2 };

/* A sample is of the first list that has it: train, val, test, their likes, any other, trainval. */
static int rank_of(const char *part)
{
    const tu_part_role role = tu_role_of_part(part);
    if (role == TU_NO_PART)
        return tu_is_any_of(part, "trainval") ? LAST_RANK : LAST_RANK - 1;
    return (int)role + (tu_is_any_of(part, "train|val|valid|test") ? 0 : TU_TEST_PART);
}

static void give_part(const image_sets *self, const list *one)
{
    for (size_t i = 0; i < one->entries.count; i++) {
        tu_sample *sample = &self->samples->items[one->entries.items[i].sample];
        if (!sample->split && !*one->entries.items[i].rest)
            sample->split = one->part;
    }
}

/* Gives whether any part has a role. */
static bool give_parts(const image_sets *self)
{
    bool has_role = false;
    for (int rank = 0; rank <= LAST_RANK; rank++) {
        for (const list *one = self->lists; one < self->lists + self->count; one++) {
            if (!one->part || rank_of(one->part) != rank)
                continue;
            give_part(self, one);
            has_role |= tu_role_of_part(one->part) != TU_NO_PART;
        }
    }
    return has_role;
}

static bool is_all_train(const tu_samples *samples)
{
    for (size_t i = 0; i < samples->count; i++) {
        if (!samples->items[i].split || strcmp(samples->items[i].split, "train") != 0)
            return false;
    }
    return true;
}

static void print_lines(tu_text *json, const list *one, const entry *first, const entry *end)
{
    tu_tree_print_name(json, one->name);
    for (const entry *at = first; at < end; at++) {
        tu_text_add(json, at == first ? "[" : ",", end - first > 1);
        tu_json_add_string(json, tu_string_bytes(at->rest));
    }
    tu_text_add(json, "]", end - first > 1);
}

/* A sample's own part in Main is told by the field split, if parts with roles give it that. */
static bool print_list(const image_sets *self, const list *one, bool has_role, tu_text **members)
{
    const bool is_told = has_role && one->part && tu_path_below("Main", one->name);
    for (size_t i = 0, end = 0; i < one->entries.count; i = end) {
        const size_t sample = one->entries.items[i].sample;
        while (end < one->entries.count && one->entries.items[end].sample == sample)
            end++;
        if (is_told && self->samples->items[sample].split == one->part)
            continue;
        if (!members[sample]) {
            members[sample] = tu_text_new();
            if (!members[sample])
                return false;
            tu_text_add(members[sample], "{", 1);
        }
        print_lines(members[sample], one, one->entries.items + i, one->entries.items + end);
    }
    return true;
}

static bool read_lists(image_sets *self, const char *folder)
{
    const tu_samples *files = tu_samples_below(folder, "txt", NULL);
    self->keys = tu_dict_new();
    self->lists = files ? tu_alloc(files->count, sizeof *self->lists) : NULL;
    if (!self->keys || !self->lists)
        return false;
    for (size_t i = self->samples->count; i-- > 0;) {
        const char *key = self->samples->items[i].key;
        if (!tu_dict_put(self->keys, key, strlen(key), (int64_t)i))
            return false;
    }
    for (; self->count < files->count; self->count++) {
        self->lists[self->count].name = files->items[self->count].key;
        if (!read_list(self, &self->lists[self->count], files->items[self->count].path))
            return false;
    }
    return true;
}

tu_text **tu_voc_read_sets(const char *folder, tu_samples *samples)
{
    tu_text **members = folder ? tu_alloc(samples->count, sizeof(tu_text *)) : NULL;
    image_sets self = {samples};
    if (!members || !tu_is_folder(folder))
        return members;
    if (!read_lists(&self, folder))
        return NULL;
    const size_t in_main = name_parts(&self, "Main");
    const size_t parts = in_main ? in_main : name_parts(&self, "Segmentation");
    const bool has_role = give_parts(&self);
    for (size_t i = 0; i < self.count; i++) {
        if (!print_list(&self, &self.lists[i], has_role, members))
            return NULL;
    }
    /* That is what a dataset without parts is written as. */
    const bool is_whole = parts == 0 || (parts == 1 && is_all_train(samples));
    for (size_t i = 0; i < samples->count; i++) {
        const char *part = samples->items[i].split;
        samples->items[i].split = is_whole ? NULL : part ? part : "other";
    }
    return members;
}
