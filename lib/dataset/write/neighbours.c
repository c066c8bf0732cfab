#include "dataset/write/neighbours.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/write/old_review.h"
#include "dataset/write/placing.h"

static const struct {
    const char *name;
    const tu_dataset_kind *kind;
} neighbours[] = {
    {"coco", &tu_coco_kind},     {"yolo", &tu_yolo_kind},   {"voc", &tu_voc_kind},
    {"csv", &tu_box_table_kind}, {"jsonl", &tu_lines_kind}, {"labelstudio", &tu_label_studio_kind},
    {"cvat", &tu_cvat_kind},
};

/* A new picture may take the place of one that is none of the writer's old samples. */
static bool add_overwritten(const tu_writer *writer, tu_file_set *changed)
{
    for (size_t i = 0; i < writer->samples.count; i++) {
        const tu_new_sample *sample = &writer->samples.items[i];
        if (tu_is_file(sample->picture) && !tu_file_set_has(changed, sample->picture) &&
            !tu_has_picture(writer, sample, sample->picture) &&
            !tu_file_set_add(changed, sample->picture))
            return false;
    }
    return true;
}

static bool check_links(const tu_writer *writer, const tu_file_set *changed)
{
    char root[PATH_MAX];
    char place[PATH_MAX];
    const char *checked = "";
    if (writer->options->replaces || !realpath(writer->options->path, root))
        return true;
    for (size_t i = 0; i < changed->paths.count; i++) {
        const char *path = changed->paths.items[i];
        if (strncmp(path, checked, (size_t)(tu_base_name(path) - path)) == 0)
            continue;
        checked = path;
        const char *folder = tu_folder_of(path);
        if (folder && realpath(folder, place) && strcmp(root, place) != 0 &&
            !tu_path_below(root, place))
            return tu_fail("%s is a link to %s, whose pictures may be another dataset's too; "
                           "write to another folder, or say --replace",
                           folder, place);
    }
    return true;
}

/* Readers of YOLO and COCO look in images/ first, and YOLO's take any extension. */
static bool is_shadowed(const tu_writer *writer, const tu_dataset *other, const tu_sample *sample)
{
    const bool looks_there = !writer->kind->shares_folders &&
                             (other->kind == &tu_coco_kind || other->kind == &tu_yolo_kind);
    const tu_new_sample *twin = looks_there ? tu_new_sample_for(writer, sample) : NULL;
    return twin && twin->picture && tu_is_file(sample->path) &&
           !tu_has_picture(writer, twin, sample->path);
}

static bool check_neighbour(const tu_writer *writer, const tu_file_set *changed, size_t index)
{
    TU_SCOPE;
    const char *name = neighbours[index].name;
    const tu_dataset *other = NULL;
    if (!tu_probe_old_dataset(writer, name, neighbours[index].kind, &other))
        return false;
    for (size_t i = 0; other && i < other->samples->count; i++) {
        const tu_sample *sample = &other->samples->items[i];
        if (tu_file_set_has(changed, sample->path) || is_shadowed(writer, other, sample))
            return tu_fail("%s also has %s annotations for %s, which would no longer fit; write "
                           "to another folder",
                           writer->options->path, name, sample->key);
    }
    return true;
}

bool tu_check_neighbours(const tu_writer *writer, tu_file_set *changed)
{
    TU_SCOPE;
    if (writer->is_new)
        return true;
    if (!add_overwritten(writer, changed) || !check_links(writer, changed))
        return false;
    for (size_t i = 0; i < TU_COUNT(neighbours); i++) {
        if (strcmp(neighbours[i].name, writer->kind->name) != 0 &&
            !check_neighbour(writer, changed, i))
            return false;
    }
    return true;
}
