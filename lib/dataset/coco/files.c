#include "dataset/coco/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "dataset/yolo/yolo.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"

#define WHOLE_FILES "annotations.json|_annotations.coco.json|instances.json"
#define PLAIN_PARTS "train|val|valid|test"
#define LABEL_STUDIO_FILE "result.json"
#define FIFTYONE_FILE "labels.json"

/* The better first: COCO's own layout has the keypoints of one class beside the instances. */
static const char *const part_prefixes[] = {"instances_", "", "person_keypoints_"};

static bool has_coco_lists(const char *text)
{
    return tu_json_member(text, "images") || tu_json_member(text, "annotations") ||
           tu_json_member(text, "categories");
}

/* One object, rather than one on each line. */
static bool is_one_object(const char *text)
{
    return text && tu_json_opening(tu_string_bytes(text)) == TU_JSON_OBJECT &&
           !tu_json_has_lines(text);
}

/* A list of results counts too, so that the refusal can say what to do with it. */
bool tu_starts_like_coco(const char *text)
{
    if (text && tu_json_opening(tu_string_bytes(text)) == TU_JSON_LIST)
        return tu_json_member(text, "image_id") && tu_json_member(text, "category_id");
    return is_one_object(text) && (has_coco_lists(text) || tu_json_member(text, "licenses") ||
                                   tu_json_member(text, "info"));
}

static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

const char *tu_coco_part_name(const char *path)
{
    const char *stem = tu_path_stem(path);
    for (size_t i = 0; stem && i < TU_COUNT(part_prefixes); i++) {
        if (*part_prefixes[i] && after_prefix(stem, part_prefixes[i]))
            return after_prefix(stem, part_prefixes[i]);
    }
    return stem;
}

const char *tu_coco_head_of(const char *path)
{
    const char *text = tu_read_head(path);
    return is_one_object(text) && has_coco_lists(text) ? text : NULL;
}

static bool holds_annotations(const char *path)
{
    TU_SCOPE;
    return tu_coco_head_of(path);
}

/* A plain val also stands for val2017. */
static bool is_among(const char *part, const tu_coco_files *files, tu_range places)
{
    for (int64_t i = places.begin; i < places.end; i++) {
        const char *other = files->items[i].part;
        if (strcmp(part, other) == 0 ||
            (tu_role_of_part(part) == tu_role_of_part(other) &&
             (tu_is_any_of(part, PLAIN_PARTS) || tu_is_any_of(other, PLAIN_PARTS))))
            return true;
    }
    return false;
}

/* Each part is read from the file that has the best name. */
static bool find_in_annotations(const char *folder, tu_coco_files *found)
{
    const tu_entries *entries = tu_list_folder(folder);
    tu_range better = {(int64_t)found->count};
    for (size_t k = 0; entries && k < TU_COUNT(part_prefixes); k++) {
        better.end = (int64_t)found->count;
        for (size_t i = 0; i < entries->count; i++) {
            const char *name = entries->items[i].name;
            if (!tu_has_extension(name, "json") || !after_prefix(name, part_prefixes[k]))
                continue;
            const tu_coco_file one = {tu_join_path(folder, name), tu_coco_part_name(name)};
            if (!one.path || !one.part)
                return false;
            if ((*part_prefixes[k] ||
                 (tu_is_any_of(one.part, PLAIN_PARTS) && after_prefix(name, one.part))) &&
                (better.begin == better.end ||
                 (!is_among(one.part, found, better) && holds_annotations(one.path))) &&
                !tu_array_push(found, one))
                return false;
        }
    }
    return entries;
}

static bool find_by_content(const char *folder, const char *part, tu_coco_files *found)
{
    static const char *const names[] = {LABEL_STUDIO_FILE, FIFTYONE_FILE, "annotations.json"};
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        const tu_coco_file one = {tu_join_path(folder, names[i]), part, true};
        if (holds_annotations(one.path))
            return tu_array_push(found, one);
    }
    return folder;
}

/* The exports of Label Studio and FiftyOne, also with a folder for each part. */
static bool find_exports(const char *source, const tu_entries *entries, tu_coco_files *found)
{
    if (!find_by_content(source, NULL, found))
        return false;
    for (size_t i = 0; i < entries->count; i++) {
        const tu_entry *entry = &entries->items[i];
        if (entry->is_folder && tu_role_of_part(entry->name) != TU_NO_PART &&
            !find_by_content(tu_join_path(source, entry->name), entry->name, found))
            return false;
    }
    return true;
}

const tu_coco_files *tu_coco_files_in(const char *source, const tu_entries *entries)
{
    tu_coco_files *found = tu_alloc(1, sizeof *found);
    if (!found || !tu_array_scoped(found))
        return NULL;
    const char *whole = tu_entry_named(entries, WHOLE_FILES);
    if (!entries || whole) {
        const tu_coco_file one = {whole ? tu_join_path(source, whole) : source};
        if (!one.path || !tu_array_push(found, one))
            return NULL;
    }
    for (size_t i = 0; entries && i < entries->count; i++) {
        const tu_entry *entry = &entries->items[i];
        if (!entry->is_folder)
            continue;
        const char *folder = tu_join_path(source, entry->name);
        const tu_coco_file one = {tu_join_path(folder, "_annotations.coco.json"), entry->name};
        if (!one.path || (tu_is_file(one.path) && !tu_array_push(found, one)) ||
            (tu_is_any_of(entry->name, "annotations") && !find_in_annotations(folder, found)))
            return NULL;
    }
    return !entries || found->count > 0 || find_exports(source, entries, found) ? found : NULL;
}

char *tu_path_in_address(const char *address)
{
    const char *local = strstr(address, "?d=");
    const char *start = local ? local + strlen("?d=") : address;
    char *path = tu_copy_string(start, strcspn(start, local ? "&" : "?"));
    char *end = path;
    for (const char *at = path; at && *at;) {
        const bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *end++ = (char)(is_escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_escape ? 3 : 1;
    }
    if (end)
        *end = '\0';
    return path;
}

const char *tu_longest_tail_in(const char *folder, const char *path)
{
    const char *found = folder && path ? tu_yolo_find_moved(folder, path) : NULL;
    return tu_is_file(found) ? tu_path_below(folder, found) : NULL;
}

/* Label Studio names a picture by its path or address on the server, or puts the project's number
 * in the path, but exports them all side by side. */
const char *tu_coco_locate_picture(const char *path, const char *folder, const char *name)
{
    if (strcmp(tu_base_name(path), LABEL_STUDIO_FILE) != 0 ||
        tu_is_file(tu_join_path(folder, name)))
        return tu_locate_picture(folder, name);
    const char *plain = tu_longest_tail_in(folder, name);
    const char *served = tu_longest_tail_in(folder, tu_path_in_address(name));
    const char *tail = served && (!plain || strstr(name, "?d=")) ? served : plain;
    return tu_locate_picture(folder, tail ? tail : name);
}
