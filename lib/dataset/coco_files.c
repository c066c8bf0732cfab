#include "dataset/coco_files.h"

#include <string.h>

#include "core/text.h"

#define WHOLE_FILES "annotations.json|_annotations.coco.json|instances.json"
#define PART_PREFIX "instances_"

const char *tu_coco_part_name(const char *path)
{
    const char *stem = tu_path_stem(path);
    const bool has_prefix = stem && strncmp(stem, PART_PREFIX, strlen(PART_PREFIX)) == 0;
    return has_prefix ? stem + strlen(PART_PREFIX) : stem;
}

/* COCO's own layout, which also has captions and keypoints beside the instances. */
static bool find_in_annotations(const char *folder, tu_coco_files *found)
{
    const tu_entries *entries = tu_list_folder(folder);
    const size_t before = found->count;
    for (int pass = 0; entries && pass < 2 && found->count == before; pass++) {
        for (size_t i = 0; i < entries->count; i++) {
            const char *name = entries->items[i].name;
            if (!tu_has_extension(name, "json") ||
                (pass == 0 ? strncmp(name, PART_PREFIX, strlen(PART_PREFIX)) != 0
                           : !tu_is_any_of(tu_path_stem(name), "train|val|valid|test")))
                continue;
            const tu_coco_file one = {tu_join_path(folder, name), tu_coco_part_name(name)};
            if (!one.path || !one.part || !tu_array_push(found, one))
                return false;
        }
    }
    return entries;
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
    return found;
}
