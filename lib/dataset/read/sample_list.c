#include "dataset/read/sample_list.h"

#include <string.h>

#include "core/hash.h"
#include "io/text_file.h"

typedef struct {
    const char *text;
    size_t number;
    bool is_found;
} line;

struct tu_sample_list {
    const char *path;
    TU_ARRAY(line) lines;
    tu_dict *by_text;
    tu_dict *by_key; /* For samples that have no file of their own. */
};

static bool add_line(tu_sample_list *list, char *text, size_t number)
{
    TU_SCOPE;
    text = tu_tidy_path(text);
    if (!*text || tu_dict_find(list->by_text, text, strlen(text)))
        return true;
    const int64_t index = (int64_t)list->lines.count;
    const char *key = tu_key_of_picture(text);
    return key && tu_array_push(&list->lines, (line){text, number, false}) &&
           tu_dict_put(list->by_text, text, strlen(text), index) &&
           tu_dict_put(list->by_key, key, strlen(key), index);
}

tu_sample_list *tu_sample_list_load(const char *path)
{
    char *text = tu_read_text(path);
    tu_sample_list *list = text ? tu_alloc(1, sizeof *list) : NULL;
    if (!list)
        return NULL;
    *list = (tu_sample_list){.path = path, .by_text = tu_dict_new(), .by_key = tu_dict_new()};
    if (!list->by_text || !list->by_key || !tu_array_scoped(&list->lines))
        return NULL;
    size_t number = 0;
    for (char *next = NULL; (next = tu_next_line(&text));) {
        if (!add_line(list, next, ++number))
            return NULL;
    }
    return list;
}

static bool mark(tu_sample_list *list, const tu_dict *dict, const char *text)
{
    const int64_t *index = tu_dict_find(dict, text, strlen(text));
    if (index)
        list->lines.items[*index].is_found = true;
    return index;
}

/* A line may have any of the folders that lead to the key, but not fewer than the key has. */
static bool mark_path(tu_sample_list *list, const char *path, const char *key)
{
    size_t folders = 0;
    for (; *key; key++)
        folders += *key == '/';
    bool is_found = path && mark(list, list->by_text, path);
    for (size_t at = path ? strlen(path) : 0, passed = 0; at > 0; at--) {
        if (path[at - 1] == '/' && passed++ >= folders)
            is_found |= mark(list, list->by_text, path + at);
    }
    return is_found;
}

bool tu_sample_list_has(tu_sample_list *list, const tu_sample *sample)
{
    bool is_found = mark(list, list->by_text, sample->key);
    is_found |= mark_path(list, sample->path, sample->key);
    is_found |= mark_path(list, sample->annotation, sample->key);
    return is_found || (!sample->path && mark(list, list->by_key, sample->key));
}

bool tu_sample_list_check(const tu_sample_list *list)
{
    const line *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list->lines.count; i++) {
        if (!list->lines.items[i].is_found && count++ == 0)
            first = &list->lines.items[i];
    }
    return !first || tu_fail("%s: line %zu: there is no sample '%s' (%zu of %zu are missing)",
                             list->path, first->number, first->text, count, list->lines.count);
}
