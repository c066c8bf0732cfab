#include "dataset/write/writer.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/carried.h"
#include "core/detected.h"
#include "core/element.h"
#include "core/intern.h"
#include "core/log.h"
#include "dataset/write/mask_colours.h"
#include "dataset/write/old_shards.h"
#include "dataset/write/placing.h"
#include "dataset/write/shards.h"
#include "io/path_pattern.h"
#include "io/unicode.h"
#include "op/box/detections.h"
#include "op/image/trace.h"
#include "op/tile/place.h"

/* What every kind holds, or what follows from the rest. */
#define COMMON_FIELDS                                                                              \
    "key|size|boxes|labels|classes|class_ids|mask|id|ids|area|epoch|subkey|" TU_SPLIT              \
    "|" TU_DATASET_ATTRIBUTES "|" TU_FLIP_INDEX "|" TU_UNCLIPPED

static const tu_loss lost_fields = {"the format cannot hold these fields, which were left out: ",
                                    "", "remove them first by tfield --drop"};
static const tu_loss lost_scores = {
    "", " were left out, as Ultralytics trains on no lines that have them; --scores keeps them",
    NULL};
static const tu_loss lost_alpha = {"", " pictures without alpha took the place of ones with it",
                                   "keep it by tread --channels keep"};

static const tu_writer_kind *const kinds[] = {
    &tu_coco_writer,     &tu_yolo_writer, &tu_voc_writer,         &tu_folders_writer,
    &tu_tfrecord_writer, &tu_tar_writer,  &tu_coco_results_writer};

static void release_writer(void *state)
{
    tu_writer *writer = state;
    for (size_t i = 0; i < writer->samples.count; i++) {
        free(writer->samples.items[i].stem);
        free(writer->samples.items[i].picture);
        free(writer->samples.items[i].key);
    }
    for (size_t i = 0; i < writer->part_states.count; i++)
        tu_release(writer->part_states.items[i]);
    free(writer->part_states.items);
    free(writer->samples.items);
    free(writer->places.items);
    tu_release(writer->last_classes);
}

static bool check_options(const tu_write_options *options, const tu_writer_kind *kind)
{
    const char *split = options->split;
    if (!*options->path)
        return tu_fail_usage("PATH is empty");
    if (options->per_file > 0 && !tu_is_packed(kind))
        return tu_fail_usage("--per-file is for tfrecord and tar");
    if (options->task >= 0 && kind != &tu_yolo_writer)
        return tu_fail_usage("--task is for yolo");
    if (options->scores && (kind == &tu_voc_writer || kind == &tu_folders_writer))
        return tu_fail_usage("%s cannot hold --scores", kind->name);
    if (options->truth && kind != &tu_coco_results_writer)
        return tu_fail_usage("--truth is for coco-results");
    if (options->scores && kind == &tu_coco_writer && tu_has_extension(options->path, "json"))
        return tu_fail_usage("coco is a folder; twrite coco-results writes a list of results");
    if (options->adds && options->replaces)
        return tu_fail_usage("--add and --replace exclude each other");
    if (split && !tu_is_part_name(split))
        return tu_fail_usage("--split needs a plain name, such as train or val");
    if (!tu_is_packed(kind) && (tu_is_standard_output(options->path) || tu_is_file(options->path)))
        return tu_fail_usage("%s needs a folder, which %s is not", kind->name, options->path);
    return true;
}

static bool survey(const tu_writer *writer, tu_old_layout *old)
{
    *old = (tu_old_layout){.parts = tu_classes_new()};
    return old->parts &&
           (!tu_is_folder(writer->options->path) || writer->kind->survey(writer, old));
}

static bool open_place(tu_writer *writer)
{
    const char *path = writer->options->path;
    writer->is_folder = !tu_is_packed(writer->kind) || tu_is_shard_folder(path, writer->kind);
    if (!writer->is_folder && !tu_is_plain_file(path))
        return true;
    writer->transaction = tu_transaction_new(writer->is_folder ? path : tu_pattern_folder(path));
    writer->is_new = access(path, F_OK) != 0;
    return writer->transaction;
}

tu_writer *tu_writer_open(const tu_write_options *options)
{
    const tu_writer_kind *kind = kinds[options->kind];
    tu_writer *writer = check_options(options, kind) ? tu_alloc(1, sizeof *writer) : NULL;
    if (!writer)
        return NULL;
    *writer = (tu_writer){.kind = kind,
                          .options = options,
                          .picture_folder = kind->picture_folder,
                          .parts = tu_classes_new(),
                          .stems = tu_dict_new(),
                          .classes = tu_classes_new(),
                          .fields = kind->fields,
                          .losses = tu_losses_new(),
                          .homes = tu_file_set_new(),
                          .vacated = tu_classes_new(),
                          .colour_map = tu_text_new()};
    const bool ok = writer->parts && writer->stems && writer->classes && writer->losses &&
                    writer->homes && writer->vacated && writer->colour_map && open_place(writer) &&
                    tu_defer(release_writer, writer) && (!kind->open || kind->open(writer)) &&
                    survey(writer, &writer->old);
    return ok ? writer : NULL;
}

static bool adopt_classes(tu_writer *writer, const tu_record *record)
{
    if (tu_has_same_classes(record, writer->last_classes))
        return true;
    const tu_classes *own = tu_classes_of_record(record);
    for (size_t i = 0; own && i < own->list.count; i++) {
        if (!tu_is_utf8(tu_string_bytes(own->list.items[i].name)))
            return tu_fail("the name of class %zu is not UTF-8", i);
    }
    tu_record *kept = own ? tu_classes_in(record) : NULL;
    if (!kept || !tu_array_reserve(&writer->places, own->list.count + 1) ||
        !tu_classes_merge(writer->classes, own, writer->places.items))
        return false;
    writer->places.count = own->list.count;
    tu_release(writer->last_classes);
    writer->last_classes = tu_retain(kept);
    return true;
}

static int64_t *find_labels(tu_writer *writer, const tu_record *record, int64_t count)
{
    const tu_tensor *given = tu_record_get(record, "labels");
    const bool has_classes = tu_record_get(record, "classes");
    int64_t *labels = tu_alloc((size_t)count, sizeof *labels);
    if (!labels || (has_classes && !adopt_classes(writer, record)))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (!given || given->dtype == TU_TEXT) {
            const char *name = given ? tu_string_at(given, i) : "object";
            labels[i] = name ? tu_classes_intern(writer->classes, name) : -1;
        } else {
            labels[i] = tu_writer_class(writer, record, ((const int64_t *)given->data)[i]);
        }
        if (labels[i] < 0)
            return NULL;
    }
    return labels;
}

int64_t tu_writer_class(tu_writer *writer, const tu_record *record, int64_t label)
{
    const bool has_classes = tu_record_get(record, "classes");
    if (label < 0 || (has_classes && label >= (int64_t)writer->places.count)) {
        tu_error_set(TU_ERROR_DATA, "the label %" PRId64 " is no index into its classes", label);
        return -1;
    }
    if (has_classes)
        return writer->places.items[label];
    return tu_classes_extend(writer->classes, tu_min(label, INT64_MAX - 1) + 1) ? label : -1;
}

/* JSON lines do not tell it, but a picture's path may still lead into the dataset. */
static bool find_home(tu_item *item)
{
    const tu_tensor *origin = tu_record_get(item->record, TU_PREPARED_ORIGIN);
    item->home = item->record->from.home;
    if (item->home || !origin)
        return true;
    const char *path = tu_string_at(origin, 0);
    item->home = path ? tu_intern(tu_folder_of(path)) : NULL;
    return item->home;
}

bool tu_writer_describe(tu_writer *writer, const tu_record *record, tu_item *item)
{
    const tu_tensor *extension = tu_record_get(record, TU_PREPARED_EXTENSION);
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    const int64_t *shape = tu_record_get(record, TU_PREPARED_SHAPE)->data;
    *item = (tu_item){.record = record,
                      .key = tu_record_key(record),
                      .extension = extension ? tu_string_at(extension, 0) : NULL,
                      .picture = tu_record_get(record, TU_PREPARED_PICTURE),
                      .mask = tu_record_get(record, TU_PREPARED_MASK),
                      .encoded = tu_record_get(record, TU_PREPARED_ENCODED),
                      .height = shape[0],
                      .width = shape[1],
                      .channels = shape[2],
                      .count = boxes ? boxes->shape.dim[0] : 0,
                      .boxes = boxes ? boxes->data : NULL,
                      .losses = writer->losses};
    if (!item->key || (extension && !item->extension) || !find_home(item))
        return false;
    item->labels = writer->kind->keeps_labels ? NULL : find_labels(writer, record, item->count);
    return writer->kind->keeps_labels || item->labels;
}

/* Flags that are all false are no loss, and neither is a carried field that is blank. */
static bool says_something(const tu_field *field)
{
    const tu_tensor *tensor = field->tensor;
    const bool is_zero_blank =
        tensor->dtype == TU_BOOL || tensor->dtype == TU_TEXT || strcmp(field->name, TU_RUNS) == 0;
    for (size_t i = 0; is_zero_blank && i < tu_tensor_size(tensor); i++) {
        if (((const unsigned char *)tensor->data)[i] != 0)
            return true;
    }
    for (int64_t i = 0; !is_zero_blank && i < tensor->count; i++) {
        if (!isnan(tu_real_at(tensor, i)))
            return true;
    }
    return false;
}

/* Labelling with a model is what YOLO's lines without scores are for. */
static void note_lost_field(const tu_writer *writer, const tu_item *item, const char *field)
{
    if (writer->kind != &tu_yolo_writer || strcmp(field, "scores") != 0)
        tu_item_loses(item, &lost_fields, field);
    else if (!tu_is_detected(item->record))
        tu_item_loses(item, &lost_scores, field);
}

static void note_losses(const tu_writer *writer, const tu_item *item)
{
    for (size_t i = 0; writer->fields && i < item->record->fields.count; i++) {
        const tu_field *field = &item->record->fields.items[i];
        if (tu_choice_index(COMMON_FIELDS, field->name) < 0 &&
            tu_choice_index(writer->fields, field->name) < 0 &&
            !tu_is_prepared_field(field->name) && !tu_is_beside_sample(item->record, field->name) &&
            !tu_is_tile_field(item->record, field->name) && says_something(field))
            note_lost_field(writer, item, field->name);
    }
    if (tu_record_get(item->record, TU_PREPARED_COVERS_ALPHA))
        tu_item_loses(item, &lost_alpha, NULL);
}

static void note_home(tu_writer *writer, const char *home)
{
    char root[PATH_MAX];
    char place[PATH_MAX];
    if (writer->is_new || writer->reads_itself || !home || home == writer->last_home)
        return;
    writer->last_home = home;
    writer->reads_itself = realpath(writer->options->path, root) && realpath(home, place) &&
                           tu_path_below(root, place);
}

bool tu_writer_put(tu_writer *writer, const tu_record *record)
{
    tu_item item;
    if (record->from.portion > writer->portion)
        writer->portion = record->from.portion;
    if (!writer->has_started && writer->kind->start && !writer->kind->start(writer))
        return false;
    writer->has_started = true;
    if (!tu_writer_describe(writer, record, &item))
        return false;
    note_home(writer, item.home);
    writer->changes_pictures |= tu_record_get(record, TU_PREPARED_CHANGED) != NULL;
    if (!tu_place_item(writer, &item) || !writer->kind->put(writer, &item) ||
        !tu_note_colour_map(writer, &item) || !tu_file_set_add(writer->homes, item.home))
        return false;
    writer->count++;
    note_losses(writer, &item);
    /* The other kinds note their samples as they write them. */
    const bool is_needed = !writer->kind->takes_twins || (writer->is_folder && !writer->is_new);
    return !tu_is_packed(writer->kind) || !is_needed ||
           tu_dict_put(writer->stems, item.stem, strlen(item.stem), 0);
}

static bool has_contents(const tu_writer *writer)
{
    if (!writer->is_folder)
        return writer->transaction && tu_shards_exist(writer);
    const tu_entries *entries = tu_list_folder(writer->options->path);
    return !entries || entries->count > 0;
}

bool tu_vacate(const tu_writer *writer, const char *folder)
{
    return folder && tu_classes_intern(writer->vacated, folder) >= 0;
}

/* Inner folders come last by name. One that is not empty just stays. */
static bool commit(const tu_writer *writer)
{
    const tu_classes *folders = tu_classes_by_name(writer->vacated);
    if (!folders || !tu_transaction_commit(writer->transaction))
        return false;
    for (size_t i = folders->list.count; i-- > 0;)
        rmdir(folders->list.items[i].name);
    return true;
}

bool tu_writer_finish(tu_writer *writer, bool has_skipped)
{
    const char *split = writer->options->split;
    const bool is_empty = writer->parts->list.count == 0;
    if (has_skipped && writer->portion < TU_SHARD_OF_DATASET)
        writer->portion = TU_SHARD_OF_DATASET;
    if ((writer->transaction && !tu_transaction_lock(writer->transaction)) ||
        (is_empty && tu_classes_intern(writer->parts, split ? split : "") < 0))
        return false;
    if (is_empty && has_contents(writer)) {
        tu_warn("there is no record, so %s is left as it was", writer->options->path);
        return tu_transaction_commit(writer->transaction);
    }
    tu_old_layout now;
    return survey(writer, &now) && tu_check_layout(writer, &now) &&
           (!tu_is_packed(writer->kind) || tu_check_old_shards(writer)) &&
           writer->kind->finish(writer) && tu_write_colour_map(writer) &&
           tu_report_losses(writer->losses) && (!writer->transaction || commit(writer));
}

bool tu_write_text(const tu_writer *writer, const char *path, const tu_text *text)
{
    const char *string = text ? tu_text_string(text) : NULL;
    if (!string)
        return false;
    tu_bytes bytes = {(const unsigned char *)string, text->length};
    return (!tu_names_other_encoding() || tu_mark_as_utf8(&bytes)) &&
           tu_transaction_write(writer->transaction, path, bytes);
}

bool tu_item_flag(const tu_item *item, const char *field, int64_t row)
{
    const tu_tensor *flags = tu_record_get(item->record, field);
    return flags && flags->dtype != TU_TEXT && flags->count == item->count &&
           tu_real_at(flags, row) != 0;
}
