/* COCO: where its annotation files and pictures go. */
#include <string.h>

#include "core/log.h"
#include "dataset/coco.h"
#include "dataset/coco_document.h"
#include "dataset/files.h"
#include "format/atomic_file.h"

#define PART_PREFIX "instances_"

typedef struct {
    const char *path;
    tu_coco_document *document;
} coco_writer;

static bool open_coco(tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    coco_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    writer->state = self;
    self->path = tu_join_path(options->path,
                              options->split
                                  ? tu_sprintf("annotations/" PART_PREFIX "%s.json", options->split)
                                  : "annotations.json");
    self->document = tu_coco_document_new(self->path);
    return self->document;
}

static bool add_categories_of(tu_classes *classes, const char *path)
{
    TU_SCOPE;
    const tu_coco *coco = tu_coco_read(tu_input_open(path, NULL), path, NULL, false);
    tu_classes *own = coco ? tu_classes_new() : NULL;
    for (size_t i = 0; own && i < coco->categories.count; i++) {
        if (!tu_classes_add(own, coco->categories.items[i].name, coco->categories.items[i].id))
            return false;
    }
    return own && tu_classes_merge(classes, own, NULL);
}

/* It keeps other jobs out until the scope ends, so that each sees the parts of those before it. */
static tu_classes *categories_of_other_parts(const tu_writer *writer)
{
    const coco_writer *self = writer->state;
    tu_classes *classes = tu_classes_new();
    if (!classes || !writer->options->split)
        return classes;
    const char *folder = tu_folder_of(self->path);
    const tu_entries *entries =
        folder && tu_lock_dataset(writer->options->path) ? tu_list_folder(folder) : NULL;
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (strncmp(name, PART_PREFIX, strlen(PART_PREFIX)) != 0 ||
            !tu_has_extension(name, "json") || strcmp(name, tu_base_name(self->path)) == 0)
            continue;
        const char *path = tu_join_path(folder, name);
        if (path && add_categories_of(classes, path))
            continue;
        if (tu_last_error()->kind != TU_ERROR_DATA)
            return NULL;
        tu_warn("the ids may not agree with another part's: %s", tu_last_error()->message);
    }
    return entries ? classes : NULL;
}

static bool put(tu_writer *writer, const tu_item *item)
{
    const coco_writer *self = writer->state;
    const char *name = tu_sprintf("%s.%s", item->key, item->extension);
    return tu_coco_check_file_name(name) &&
           tu_write_pictures(writer, item, "images", "masks", true) &&
           tu_coco_document_add(self->document, item, name);
}

static bool finish(tu_writer *writer)
{
    const coco_writer *self = writer->state;
    if (!tu_make_item_folder(writer, "images", true) || !tu_make_parent_folders(self->path))
        return false;
    const tu_classes *others = categories_of_other_parts(writer);
    tu_output *output = others ? tu_output_open(self->path, 0) : NULL;
    return tu_coco_document_write(self->document, output, writer->classes, others) &&
           tu_output_commit(output);
}

const tu_writer_kind tu_coco_writer = {.name = "coco",
                                       .fields = TU_COCO_FIELDS,
                                       .open = open_coco,
                                       .prepare = tu_coco_prepare,
                                       .put = put,
                                       .finish = finish};
