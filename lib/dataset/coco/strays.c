/* The files in a COCO dataset's folder that have annotations, but no name by which they are read.
 */
#include <ctype.h>
#include <string.h>

#include "dataset/coco/files.h"
#include "dataset/read/strays.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"

/* The role of the first word of a name that has one, as in lvis_v1_val. */
static tu_part_role role_in(const char *name)
{
    for (const char *at = name; *at; at++) {
        if ((at == name || !isalpha((unsigned char)at[-1])) && tu_role_of_part(at) != TU_NO_PART)
            return tu_role_of_part(at);
    }
    return TU_NO_PART;
}

static bool is_role_read(const tu_coco_files *files, tu_part_role role)
{
    for (size_t i = 0; role != TU_NO_PART && i < files->count; i++) {
        if (files->items[i].part && role_in(files->items[i].part) == role)
            return true;
    }
    return false;
}

/* Whether the first picture that the start of a file names, if any, is among the samples. */
static bool is_picture_read(const tu_samples *samples, const char *head)
{
    const char *value = tu_json_member(head, "file_name");
    tu_json *json = value ? tu_json_over(tu_string_bytes(value)) : NULL;
    const char *path = json && tu_json_next(json) && json->kind == TU_JSON_STRING
                           ? tu_copy_string((const char *)json->text.data, json->text.size)
                           : NULL;
    const char *key = path ? tu_key_of_picture(path) : NULL;
    for (size_t i = 0; key && i < samples->count; i++) {
        if (strcmp(tu_base_name(samples->items[i].key), tu_base_name(key)) == 0)
            return true;
    }
    return !key;
}

static bool is_stray(const tu_dataset *dataset, const tu_coco_files *files, const char *path)
{
    TU_SCOPE;
    const char *name = tu_base_name(path);
    const tu_part_role role = role_in(name);
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->items[i].path, path) == 0)
            return false;
    }
    if (is_role_read(files, role) || strcasestr(name, "caption") || strstr(name, "image_info"))
        return false;
    const char *head = tu_coco_head_of(path);
    /* The pictures of two parts may have the same names. */
    return head && !tu_json_member(head, "caption") &&
           ((role != TU_NO_PART && files->items->part &&
             role_in(files->items->part) != TU_NO_PART) ||
            !is_picture_read(dataset->samples, head));
}

static bool check_files_in(const tu_dataset *dataset, const tu_coco_files *files,
                           const char *folder)
{
    enum { MOST_LOOKS = 64 }; /* Each picture may have a file of its own. */
    const tu_entries *entries = tu_list_folder(folder);
    for (size_t i = 0, looks = 0; entries && i < entries->count && looks < MOST_LOOKS; i++) {
        if (!tu_has_extension(entries->items[i].name, "json"))
            continue;
        const char *path = tu_join_path(folder, entries->items[i].name);
        looks++;
        if (!path || is_stray(dataset, files, path))
            return path && tu_fail_stray(path, "coco");
    }
    return entries;
}

/* The folder of a part that no file describes may have annotations of any kind. */
static bool check_part_folder(const tu_dataset *dataset, const char *folder)
{
    for (size_t i = 0; i < dataset->samples->count; i++) {
        const char *path = dataset->samples->items[i].path;
        if (path && tu_path_below(folder, path))
            return true;
    }
    const tu_samples *others = tu_samples_below(folder, TU_STRAY_EXTENSIONS, NULL);
    for (size_t i = 0; others && i < others->count; i++) {
        const char *path = others->items[i].path;
        if (!strcasestr(tu_base_name(path), "caption") && !tu_refuse_stray(path, "coco"))
            return false;
    }
    return others;
}

static bool has_part(const tu_coco_files *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++) {
        const char *part = files->items[i].part;
        const bool is_apart = strstr(files->items[i].path, "annotations/");
        if (part && (strcmp(part, name) == 0 || (is_apart && role_in(part) == role_in(name))))
            return true;
    }
    return false;
}

bool tu_coco_refuse_strays(const tu_dataset *dataset)
{
    const tu_entries *entries = dataset->entries;
    if (!entries || dataset->options->kind >= 0 || dataset->options->split)
        return true;
    TU_SCOPE;
    const tu_coco_files *files = tu_coco_files_in(dataset->source, entries);
    bool ok = files && check_files_in(dataset, files, dataset->source);
    for (size_t i = 0; ok && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (!entries->items[i].is_folder)
            continue;
        const char *folder = tu_join_path(dataset->source, name);
        if (tu_is_any_of(name, "annotations"))
            ok = check_files_in(dataset, files, folder);
        else if (tu_role_of_part(name) != TU_NO_PART && !has_part(files, name))
            ok = folder && check_part_folder(dataset, folder);
    }
    return ok;
}
