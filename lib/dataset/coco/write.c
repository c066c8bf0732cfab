/* COCO: where its annotation files and pictures go. */
#include <string.h>

#include "dataset/coco/coco.h"
#include "dataset/coco/document.h"
#include "dataset/coco/files.h"
#include "dataset/write/old_review.h"
#include "dataset/write/old_samples.h"
#include "dataset/write/placing.h"
#include "io/atomic_file.h"
#include "io/unicode.h"

#define PICTURES "images"

static const char *path_of(const tu_writer *writer, const char *part)
{
    return tu_join_path(writer->options->path,
                        *part ? tu_sprintf("annotations/instances_%s.json", part)
                              : "annotations.json");
}

static const tu_coco_files *old_files(const tu_writer *writer)
{
    const tu_entries *entries = tu_list_folder(writer->options->path);
    return entries ? tu_coco_files_in(writer->options->path, entries) : NULL;
}

static const char *part_of(const tu_coco_file *file)
{
    return file->part ? file->part : "";
}

static bool survey(const tu_writer *writer, tu_old_layout *old)
{
    const tu_coco_files *files = old_files(writer);
    for (size_t i = 0; files && i < files->count; i++) {
        const char *part = files->items[i].part;
        old->is_flat |= !part;
        if (part && tu_classes_intern(old->parts, part) < 0)
            return false;
    }
    return files;
}

/* In COCO's own layout, programs look for the pictures in train2017/ and its like. */
static bool open_coco(tu_writer *writer)
{
    const char *path = writer->options->path;
    if (!tu_is_folder(path) || tu_is_folder(tu_join_path(path, PICTURES)))
        return true;
    const tu_coco_files *files = old_files(writer);
    for (size_t i = 0; files && i < files->count; i++) {
        const char *part = files->items[i].part;
        if (part && tu_is_file(path_of(writer, part)) && tu_is_folder(tu_join_path(path, part)))
            writer->picture_folder = "";
    }
    return files;
}

static void *new_document(const tu_writer *writer, const char *part)
{
    (void)part;
    return tu_coco_document_new(path_of(writer, ""));
}

static tu_coco_document *document_of(tu_writer *writer, int64_t part)
{
    return tu_state_of_part(writer, part, new_document);
}

static bool put(tu_writer *writer, const tu_item *item)
{
    const char *name = tu_name_in_part(item->stem, tu_part_name(writer, item->part));
    const char *file_name = tu_sprintf("%s.%s", name, item->extension);
    const bool is_own =
        !writer->is_new && item->home &&
        tu_is_same_file(item->home, path_of(writer, tu_part_name(writer, item->part)));
    tu_coco_document *document = document_of(writer, item->part);
    return document && tu_check_old_masks(writer, item) &&
           tu_coco_document_add(document, item, file_name, is_own) &&
           tu_write_sample(writer, item, NULL);
}

static const char *folder_of(const tu_writer *writer, const char *part)
{
    return tu_join_path(tu_join_path(writer->options->path, writer->picture_folder), part);
}

/* A picture's path below its part's own folder; NULL if it lies elsewhere. */
static const char *file_name_of(const tu_writer *writer, const char *part, const char *path)
{
    static const char detour[] = "annotations/../";
    const char *folder = folder_of(writer, part);
    const char *at = path ? strstr(path, detour) : NULL;
    path = at ? tu_sprintf("%.*s%s", (int)(at - path), path, at + strlen(detour)) : path;
    return folder && path ? tu_path_below(folder, path) : NULL;
}

static const char *listing_of(const tu_coco_files *files, const char *part)
{
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(part_of(&files->items[i]), part) == 0)
            return files->items[i].path;
    }
    return NULL;
}

/* Without parts, the pictures' folder may well hold others' too, so none is removed. */
static tu_old_samples *list_old(const tu_writer *writer, tu_collection *old,
                                const tu_coco_files *files)
{
    const bool is_divided =
        writer->reads_itself && !writer->options->split && !tu_writes_part(writer, "");
    tu_old_samples *samples = tu_old_samples_new();
    for (tu_ticket ticket; samples && old;) {
        if (!tu_collection_next(old, NULL, &ticket))
            return NULL;
        if (!ticket.dataset)
            break;
        const tu_sample *sample = ticket.sample;
        const char *part = sample->split ? sample->split : "";
        const char *name = file_name_of(writer, part, sample->path);
        const char *path = name ? tu_join_path(folder_of(writer, part), name) : sample->path;
        const bool is_rewritten = tu_dict_find(writer->stems, sample->key, strlen(sample->key));
        if (!tu_array_push(samples,
                           (tu_old_sample){part, sample->key, path, listing_of(files, part),
                                           name && (*part || is_rewritten || is_divided)}))
            return NULL;
    }
    return samples;
}

static bool add_old_sample(tu_writer *writer, const tu_collection *old, const tu_ticket *ticket,
                           int64_t part)
{
    TU_SCOPE;
    const char *name = file_name_of(writer, tu_part_name(writer, part), ticket->sample->path);
    if (!name && !writer->options->no_images)
        return tu_fail("its picture is not in " PICTURES "/, where the new ones go; write to "
                       "another folder");
    tu_writer without_pictures = *writer;
    without_pictures.options =
        &(tu_write_options){.path = writer->options->path, .no_images = true};
    tu_record *record = tu_ticket_stub(ticket);
    tu_coco_document *document = document_of(writer, part);
    tu_item item;
    if (!record || !document || !tu_collection_load(old, record, false) ||
        !tu_writer_prepare(&without_pictures, record, 0) ||
        !tu_writer_describe(writer, record, &item))
        return false;
    if (!name)
        name = tu_sprintf("%s.%s", tu_name_in_part(item.key, tu_part_name(writer, part)),
                          item.extension);
    return tu_coco_document_add(document, &item, name, true);
}

/* Each new sample's position in its part's document. */
static const int64_t *new_positions(const tu_writer *writer)
{
    int64_t *positions = tu_alloc(writer->samples.count, sizeof *positions);
    int64_t *counts = positions ? tu_alloc(writer->parts->list.count, sizeof *counts) : NULL;
    for (size_t i = 0; counts && i < writer->samples.count; i++)
        positions[i] = counts[writer->samples.items[i].part]++;
    return counts ? positions : NULL;
}

/* The next job's --shard goes by the order. An old sample that stays has just been added. */
static bool keep_place(tu_writer *writer, const tu_old_sample *old, int64_t part,
                       const int64_t *positions)
{
    tu_coco_document *document = document_of(writer, part);
    const int64_t *index = tu_dict_find(writer->stems, old->stem, strlen(old->stem));
    if (!document || old->stays)
        return document &&
               tu_coco_document_put_next(document, tu_coco_document_count(document) - 1);
    return !index || writer->samples.items[*index].part != part || !tu_adds_to_parts(writer) ||
           tu_coco_document_put_next(document, positions[*index]);
}

/* Each part that changes is written anew, with those of its old samples that stay. */
static bool add_old_samples(tu_writer *writer, tu_collection *old, const tu_old_samples *samples)
{
    for (size_t i = 0; !writer->options->replaces && i < samples->count; i++) {
        if (!samples->items[i].stays &&
            tu_classes_intern(writer->parts, samples->items[i].part) < 0)
            return false;
    }
    if (old)
        tu_collection_rewind(old);
    const int64_t *positions = new_positions(writer);
    for (size_t i = 0; positions && i < samples->count; i++) {
        const tu_old_sample *sample = &samples->items[i];
        const int64_t part = tu_classes_find(writer->parts, sample->part);
        tu_ticket ticket;
        if (!tu_collection_next(old, NULL, &ticket) ||
            (sample->stays && part >= 0 && !add_old_sample(writer, old, &ticket, part)) ||
            (part >= 0 && !keep_place(writer, sample, part, positions)))
            return tu_fail_in("the old sample %s", sample->stem);
    }
    return positions;
}

static bool is_added_to(const tu_writer *writer, const tu_coco_file *file)
{
    return tu_writes_part(writer, part_of(file)) && !writer->options->replaces &&
           (tu_adds_to_parts(writer) || tu_transaction_is_newer(writer->transaction, file->path));
}

/* COCO's own layout has further files about a part's pictures, which tread does not read. */
static bool check_companions(const tu_writer *writer, const tu_old_samples *samples)
{
    static const char *const tasks[] = {"person_keypoints", "stuff", "panoptic"};
    const char *checked = "";
    for (size_t i = 0; i < samples->count; i++) {
        TU_SCOPE;
        const tu_old_sample *old = &samples->items[i];
        if (!old->changes_picture || strcmp(old->part, checked) == 0)
            continue;
        checked = old->part;
        for (size_t k = 0; k < TU_COUNT(tasks); k++) {
            const char *path = tu_join_path(
                writer->options->path, tu_sprintf("annotations/%s_%s.json", tasks[k], old->part));
            if (tu_is_file(path) && !tu_is_same_file(path, old->listing))
                return tu_fail("%s would stay, though its pictures change; write to another folder",
                               path);
        }
    }
    return true;
}

/* A file that cannot be read may be replaced, but not added to. */
static bool settle_old_samples(tu_writer *writer, const tu_coco_files *files)
{
    tu_collection *old =
        files->count > 0 ? tu_open_old_dataset(writer, writer->options->path, true) : NULL;
    for (size_t i = 0; !old && i < files->count; i++) {
        if (tu_last_error()->kind != TU_ERROR_DATA || is_added_to(writer, &files->items[i]))
            return tu_fail_in("the old samples cannot be kept");
    }
    tu_old_samples *samples = list_old(writer, old, files);
    return tu_settle_old_samples(writer, samples) && check_companions(writer, samples) &&
           add_old_samples(writer, old, samples);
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

/* Those of the old files whose samples stay, so that an id means one thing in all parts. */
static const tu_classes *binding_categories(const tu_writer *writer, const tu_coco_files *files)
{
    tu_classes *classes = tu_classes_new();
    for (size_t i = 0; classes && !writer->options->replaces && i < files->count; i++) {
        const tu_coco_file *file = &files->items[i];
        const bool is_read =
            tu_may_dissolve_parts(writer) && tu_file_set_has(writer->homes, file->path);
        if (((!tu_writes_part(writer, part_of(file)) && !is_read) || is_added_to(writer, file)) &&
            !add_categories_of(classes, file->path))
            return tu_fail_in_null("the categories of all parts must agree");
    }
    return classes;
}

static bool write_document(tu_writer *writer, int64_t part, const tu_classes *others)
{
    TU_SCOPE;
    tu_coco_document *document = document_of(writer, part);
    /* Then it is the same in UTF-8 and in the encoding of the files beside it. */
    const unsigned escapes = tu_names_other_encoding() ? TU_OUTPUT_ASCII_JSON : 0;
    tu_output *output =
        tu_transaction_open(writer->transaction, path_of(writer, tu_part_name(writer, part)),
                            TU_OUTPUT_REPLACE_LINK | escapes);
    return document && tu_coco_document_write(document, output, writer->classes, others) &&
           tu_transaction_add(writer->transaction, output);
}

static bool finish(tu_writer *writer)
{
    const tu_coco_files *files = old_files(writer);
    const tu_classes *others = files ? binding_categories(writer, files) : NULL;
    for (size_t i = 0; others && i < files->count; i++) {
        if (!files->items[i].part && !tu_check_division(writer, files->items[i].path))
            return false;
    }
    const size_t own_parts = writer->parts->list.count;
    if (!others || !tu_make_part_folders(writer, writer->picture_folder) ||
        !settle_old_samples(writer, files))
        return false;
    for (size_t i = 0; i < writer->parts->list.count; i++) {
        const tu_coco_document *document = document_of(writer, (int64_t)i);
        const bool is_dissolved = document && i >= own_parts && !writer->options->split &&
                                  tu_coco_document_count(document) == 0;
        if (!is_dissolved && !write_document(writer, (int64_t)i, others))
            return false;
    }
    /* A part's old file may have another name than the new. */
    for (size_t i = 0; i < files->count; i++) {
        const tu_coco_file *file = &files->items[i];
        if (!writer->options->replaces && !tu_writes_part(writer, part_of(file)))
            continue;
        tu_note_replaced(writer->losses, file->path);
        if (!tu_transaction_remove(writer->transaction, file->path))
            return false;
    }
    return true;
}

const tu_writer_kind tu_coco_writer = {.name = "coco",
                                       .fields = TU_COCO_FIELDS,
                                       .picture_folder = PICTURES,
                                       .mask_folder = "masks",
                                       .open = open_coco,
                                       .survey = survey,
                                       .prepare = tu_coco_prepare,
                                       .put = put,
                                       .finish = finish};
