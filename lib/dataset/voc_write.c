/* Pascal VOC. The parts share its folders, and are told apart by their lists of keys. */
#include <inttypes.h>
#include <string.h>

#include "core/log.h"
#include "dataset/files.h"
#include "dataset/text_file.h"
#include "dataset/voc_xml.h"

typedef struct {
    const char *list_path;
    tu_classes *keys; /* Those written, as a list of names. */
    tu_table *keys_of_others;
    int64_t crowds;
    bool has_role[TU_TEST_PART + 1]; /* Whether a key starts with such a part. */
} voc_writer;

static bool note_other_part(voc_writer *self, const char *path)
{
    TU_SCOPE;
    char *text = path ? tu_read_text(path) : NULL;
    const bool ok = text;
    for (const char *key = NULL; (key = tu_next_line(&text));) {
        if (!tu_table_put(self->keys_of_others, key, strlen(key), 0))
            return false;
    }
    return ok;
}

static bool open_voc(tu_writer *writer)
{
    const char *split = writer->options->split ? writer->options->split : "train";
    const char *folder = tu_join_path(writer->options->path, "ImageSets/Main");
    const char *name = tu_sprintf("%s.txt", split);
    voc_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    *self = (voc_writer){tu_join_path(folder, name), tu_classes_new(), tu_table_new()};
    writer->state = self;
    if (!self->list_path || !self->keys || !self->keys_of_others)
        return false;
    if (!tu_is_folder(folder) || strcmp(split, "trainval") == 0)
        return true;
    const tu_entries *lists = tu_list_folder(folder);
    for (size_t i = 0; lists && i < lists->count; i++) {
        const char *other = lists->items[i].name;
        if (tu_has_extension(other, "txt") && strcmp(other, name) != 0 &&
            strcmp(other, "trainval.txt") != 0 &&
            !note_other_part(self, tu_join_path(folder, other)))
            return false;
    }
    return lists;
}

static bool put(tu_writer *writer, const tu_item *item)
{
    voc_writer *self = writer->state;
    if (tu_table_find(self->keys_of_others, item->key, strlen(item->key)))
        return tu_fail("another part has a sample of this key, and VOC's parts share their files");
    if (!tu_voc_fits_a_line(item->key))
        return tu_fail("VOC's lists cannot hold a key with a line break, or with blanks around it");
    const tu_text *xml =
        tu_voc_xml(item, writer->classes, tu_sprintf("%s.%s", item->key, item->extension));
    if (!xml)
        return false;
    for (int64_t i = 0; i < item->count; i++)
        self->crowds += tu_item_flag(item, "crowd", i);
    self->has_role[strchr(item->key, '/') ? tu_role_of_part(item->key) : TU_NO_PART] = true;
    return tu_check_old_pictures(writer, item, "JPEGImages", false) &&
           tu_write_pictures(writer, item, "JPEGImages", "SegmentationClass", false) &&
           tu_write_text(tu_item_path(writer, "Annotations", false, item->key, "xml"), xml) &&
           tu_classes_add(self->keys, item->key, TU_NO_CLASS_ID);
}

static bool write_list(const char *path, const tu_classes *names)
{
    tu_text *lines = names ? tu_text_new() : NULL;
    for (size_t i = 0; lines && i < names->list.count; i++) {
        if (tu_voc_fits_a_line(names->list.items[i].name))
            tu_text_printf(lines, "%s\n", names->list.items[i].name);
    }
    return lines && tu_write_text(path, lines);
}

/* The names of a list that is there already. */
static tu_classes *old_list(const char *path)
{
    return tu_is_file(path) ? tu_classes_load(path) : tu_classes_new();
}

static bool finish(tu_writer *writer)
{
    const voc_writer *self = writer->state;
    const char *classes_path = tu_join_path(writer->options->path, "classes.txt");
    const tu_classes *old_keys =
        tu_lock_dataset(writer->options->path) ? old_list(self->list_path) : NULL;
    tu_classes *classes = old_keys ? old_list(classes_path) : NULL;
    for (size_t i = 0; classes && i < old_keys->list.count; i++) {
        TU_SCOPE;
        const char *key = old_keys->list.items[i].name;
        if (tu_is_file(tu_item_path(writer, "Annotations", false, key, "xml")) &&
            tu_classes_intern(self->keys, key) < 0)
            return false;
    }
    if (!writer->options->split && self->has_role[TU_TRAIN_PART] &&
        (self->has_role[TU_VAL_PART] || self->has_role[TU_TEST_PART]))
        tu_warn("%s lists the keys of several parts; --split writes one at a time",
                self->list_path);
    if (self->crowds > 0)
        tu_warn("voc cannot hold crowds: %" PRId64 " boxes were marked difficult", self->crowds);
    return classes && tu_make_item_folder(writer, "Annotations", false) &&
           tu_make_item_folder(writer, "JPEGImages", false) &&
           tu_classes_merge(classes, writer->classes, NULL) && write_list(classes_path, classes) &&
           write_list(self->list_path, tu_classes_by_name(self->keys));
}

const tu_writer_kind tu_voc_writer = {
    .name = "voc", .fields = TU_VOC_FIELDS, .open = open_voc, .put = put, .finish = finish};
