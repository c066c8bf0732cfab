/* Pascal VOC. The parts share its folders, and are told apart by their lists of keys. */
#include <string.h>

#include "core/element.h"
#include "dataset/read/colour_map.h"
#include "dataset/voc/lists.h"
#include "dataset/voc/xml.h"
#include "dataset/write/placing.h"
#include "io/input.h"

#define PICTURES "JPEGImages"
#define ANNOTATIONS "Annotations"
#define CLASS_MASKS "SegmentationClass"
#define OBJECT_MASKS "SegmentationObject"

static const tu_loss lost_crowds = {"voc cannot hold crowds: ", " boxes were marked difficult",
                                    "set box_difficult in place of crowd"};

static bool open_voc(tu_writer *writer)
{
    const char *path = writer->options->path;
    writer->state = tu_voc_lists_new(writer);
    const bool is_usual =
        tu_is_folder(tu_join_path(path, PICTURES)) && tu_is_folder(tu_join_path(path, ANNOTATIONS));
    return writer->state && (is_usual || tu_find_foreign_samples(writer, &tu_voc_kind));
}

/* A list may always be added, so only the parts' names matter. */
static bool survey(const tu_writer *writer, tu_old_layout *old)
{
    const char *folder = tu_join_path(writer->options->path, "ImageSets/Main");
    const tu_entries *lists = tu_is_folder(folder) ? tu_list_folder(folder) : &(tu_entries){0};
    for (size_t i = 0; lists && i < lists->count; i++) {
        const char *name = tu_without_extension(lists->items[i].name, "txt");
        if (!name || tu_classes_intern(old->parts, name) < 0)
            return false;
    }
    return lists;
}

/* tread gives no masks unless it is asked to, but a copied picture shows where its own are. */
static bool copy_mask(const tu_writer *writer, const tu_item *item, const char *folder)
{
    TU_SCOPE;
    const tu_tensor *field = tu_record_get(item->record, TU_PREPARED_ORIGIN);
    const char *origin = field ? tu_string_at(field, 0) : NULL;
    const char *at = origin ? strstr(origin, PICTURES "/") : NULL;
    if (!at)
        return true;
    const char *stem = tu_without_extension(at + strlen(PICTURES), TU_PICTURE_EXTENSIONS);
    const char *mask =
        stem ? tu_sprintf("%.*s%s%s.png", (int)(at - origin), origin, folder, stem) : NULL;
    if (!tu_is_file(mask))
        return mask;
    const tu_tensor *bytes = tu_read_file(mask);
    return bytes && tu_transaction_write(writer->transaction,
                                         tu_sample_path(writer, folder, item->stem, "png"),
                                         tu_tensor_bytes(bytes));
}

static bool put(tu_writer *writer, const tu_item *item)
{
    if (!tu_voc_fits_a_line(item->stem))
        return tu_fail("VOC's lists cannot hold a key with a line break, or blanks around it");
    const tu_text *xml =
        tu_voc_xml(item, writer->classes, tu_sprintf("%s.%s", item->stem, item->extension));
    if (!xml || !tu_check_old_masks(writer, item) || !tu_voc_lists_add(writer->state, item))
        return false;
    for (int64_t i = 0; i < item->count; i++) {
        if (tu_item_flag(item, "crowd", i))
            tu_item_loses(item, &lost_crowds, NULL);
    }
    return (item->mask || copy_mask(writer, item, CLASS_MASKS)) &&
           copy_mask(writer, item, OBJECT_MASKS) && tu_write_sample(writer, item, xml);
}

/* Masks without a colour map of their own count by classes.txt. */
static bool check_unread_masks(const tu_writer *writer, const char *list, const tu_classes *classes)
{
    const char *folder = tu_join_path(writer->options->path, writer->kind->mask_folder);
    if (writer->masks > 0 || writer->options->replaces || !tu_is_file(list) ||
        !tu_is_folder(folder))
        return true;
    const tu_classes *old = tu_classes_load(list);
    const tu_samples *masks = old ? tu_samples_if_any(folder, "png") : NULL;
    tu_colour_map map;
    if (!masks || !tu_colour_map_find(folder, &map))
        return false;
    return masks->count == 0 || map.names || classes->list.count >= old->list.count ||
           tu_fail("%s would keep the old numbers of the classes; read it by tread --mask-dir, or "
                   "write to another folder",
                   folder);
}

/* The order of the old classes stays, unless the records have all of them from here. */
static bool write_classes(const tu_writer *writer, const tu_old_samples *old)
{
    const char *path = tu_join_path(writer->options->path, "classes.txt");
    const bool starts_anew =
        writer->options->replaces ||
        (writer->reads_itself && writer->last_classes && tu_leaves_none(old, NULL));
    tu_classes *classes =
        tu_is_file(path) && !starts_anew ? tu_classes_load(path) : tu_classes_new();
    if (!classes || !tu_classes_merge(classes, writer->classes, NULL))
        return false;
    for (size_t i = 0; i < classes->list.count; i++) {
        const char *name = classes->list.items[i].name;
        if (!tu_voc_fits_a_line(name))
            return tu_fail("classes.txt cannot hold the class '%s', as its name is empty, or has "
                           "a line break or blanks around it",
                           name);
        if (tu_classes_find(classes, name) != (int64_t)i)
            return tu_fail("two classes are named '%s', and VOC knows a class only by its name; "
                           "tfield --drop " TU_DATASET_ATTRIBUTES " makes them one",
                           name);
    }
    return check_unread_masks(writer, path, classes) &&
           tu_write_text(writer, path, tu_voc_list_text(classes));
}

static bool finish(tu_writer *writer)
{
    tu_old_samples *old = tu_voc_lists_assign(writer->state, tu_list_old_samples(writer));
    return tu_settle_old_samples(writer, old) && tu_make_part_folders(writer, ANNOTATIONS) &&
           tu_make_part_folders(writer, PICTURES) && write_classes(writer, old) &&
           tu_voc_lists_write(writer->state, old);
}

const tu_writer_kind tu_voc_writer = {.name = "voc",
                                      .fields = TU_VOC_FIELDS,
                                      .picture_folder = PICTURES,
                                      .mask_folder = CLASS_MASKS,
                                      .annotation_folder = ANNOTATIONS,
                                      .annotation_extension = "xml",
                                      .shares_folders = true,
                                      .open = open_voc,
                                      .survey = survey,
                                      .put = put,
                                      .finish = finish};
