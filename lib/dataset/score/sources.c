/* Telling what a path holds, and reading it: COCO's JSON, a stream, or a dataset. */
#include <string.h>

#include "core/carried.h"
#include "core/threads.h"
#include "dataset/score/state.h"
#include "format/reader.h"
#include "io/text_file.h"

enum { BATCH = 256 };

typedef struct {
    tu_scoring *scoring;
    bool is_truth;
    const tu_skipper *skipper; /* NULL for the truth. */
    const char *path;
} source;

static bool add(const source *from, const tu_record *record)
{
    TU_SCOPE;
    return (from->is_truth ? tu_scoring_add_truth : tu_scoring_add_detections)(from->scoring,
                                                                               record) ||
           tu_record_blame(record);
}

static bool read_records(const source *from, tu_reader *reader)
{
    while (reader) {
        TU_SCOPE;
        tu_record *record = NULL;
        const bool ok = tu_reader_next(reader, &record);
        if (ok && !record)
            return true;
        if (!(ok && add(from, record)) && !tu_skips(from->skipper))
            return false;
    }
    return false;
}

/* A lone annotation file of COCO's is of one part, and its reader knows no name for that. */
static bool chooses_part(const tu_scoring *scoring, const char *path)
{
    return scoring->options.split &&
           (tu_is_folder(path) || tu_has_extension(path, "yaml|yml|data"));
}

tu_collection *tu_scoring_open_dataset(const tu_scoring *scoring, const char *path, bool is_truth,
                                       bool with_pictures)
{
    tu_read_options *options = tu_alloc(1, sizeof *options);
    if (!options)
        return NULL;
    *options = (tu_read_options){.kind = -1,
                                 .images = is_truth ? scoring->options.images : NULL,
                                 .channels = TU_USUAL_CHANNELS,
                                 .no_images = !with_pictures};
    if (is_truth && chooses_part(scoring, path))
        options->split = scoring->options.split;
    return tu_collection_open(&(tu_words){&path, 1}, options, false);
}

bool tu_scoring_list_spared(tu_scoring *scoring)
{
    TU_SCOPE;
    const tu_read_options options = {.kind = -1,
                                     .images = scoring->options.images,
                                     .channels = TU_USUAL_CHANNELS,
                                     .no_images = true};
    tu_collection *whole =
        tu_collection_open(&(tu_words){&scoring->truth_path, 1}, &options, false);
    for (tu_ticket ticket; whole && tu_collection_next(whole, NULL, &ticket);) {
        TU_SCOPE;
        if (!ticket.dataset)
            return true;
        const char *key = ticket.packed ? tu_record_key(ticket.packed) : ticket.sample->key;
        if (!tu_scoring_spare(scoring, key, ticket.sample->split))
            return false;
    }
    return false;
}

/* Samples that are loaded side by side. */
typedef struct {
    tu_collection *collection;
    int64_t count;
    tu_record *records[BATCH];
    const char
        *parts[BATCH]; /* Also those whose names have no role, of which tread says nothing. */
    tu_error errors[BATCH];
} batch;

static bool load_one(void *context, int64_t index)
{
    batch *self = context;
    tu_record *record = self->records[index];
    const char *part = self->parts[index];
    self->errors[index].kind = TU_ERROR_NONE;
    if (!tu_collection_load(self->collection, record, false) ||
        (part && !tu_part_of_record(record) &&
         !tu_record_set(record, TU_SPLIT, tu_tensor_string(part)))) {
        tu_record_blame(record);
        self->errors[index] = *tu_last_error();
    }
    return true;
}

static bool fill_batch(const source *from, batch *self)
{
    for (self->count = 0; self->count < BATCH;) {
        tu_ticket ticket;
        if (!tu_collection_next(self->collection, NULL, &ticket)) {
            if (!tu_skips(from->skipper))
                return false;
            continue;
        }
        if (!ticket.dataset)
            break;
        const bool has_parts = !ticket.packed && !ticket.dataset->options->split;
        self->parts[self->count] = has_parts ? ticket.sample->split : NULL;
        self->records[self->count] = tu_ticket_stub(&ticket);
        if (!self->records[self->count++])
            return false;
    }
    return tu_parallel_for(self->count, load_one, self);
}

static bool add_batch(const source *from, const batch *self)
{
    for (int64_t i = 0; i < self->count; i++) {
        const bool is_loaded = self->errors[i].kind == TU_ERROR_NONE;
        if (!is_loaded)
            *tu_last_error() = self->errors[i];
        if (!(is_loaded && add(from, self->records[i])) && !tu_skips(from->skipper))
            return false;
    }
    return true;
}

static bool read_dataset(const source *from)
{
    TU_SCOPE;
    tu_scoring *scoring = from->scoring;
    batch *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    self->collection = tu_scoring_open_dataset(scoring, from->path, from->is_truth, false);
    if (!self->collection)
        return false;
    if (from->is_truth) {
        scoring->truth_hides_pictures = tu_collection_is_packed(self->collection);
        scoring->truth_is_dataset = true;
        scoring->has_met_split = scoring->must_list_spared = chooses_part(scoring, from->path);
    }
    do {
        TU_SCOPE;
        if (!fill_batch(from, self) || !add_batch(from, self))
            return false;
    } while (self->count == BATCH);
    return true;
}

/* Whether only tread reads a file. Its other kinds of file are COCO's JSON and streams. */
static bool is_dataset_file(const char *path, tu_input *input)
{
    static const tu_dataset_kind *const kinds[] = {
        &tu_yolo_kind,      &tu_tfrecord_kind,     &tu_tar_kind,
        &tu_box_table_kind, &tu_label_studio_kind, &tu_cvat_kind,
    };
    TU_SCOPE;
    const tu_dataset dataset = {.options = &(tu_read_options){.kind = -1}, .source = path};
    tu_bytes head;
    if (!tu_is_file(path) || tu_has_extension(path, "npy|npys|npz|jsonl|ndjson") ||
        !tu_input_peek(input, TU_HEAD_SIZE, &head))
        return false;
    head.size = (size_t)tu_min((int64_t)head.size, TU_HEAD_SIZE);
    if (tu_coco_kind.matches(&dataset, head))
        return false;
    for (size_t i = 0; i < TU_COUNT(kinds); i++) {
        if (kinds[i]->matches(&dataset, head))
            return true;
    }
    return false;
}

static bool read_file(const source *from)
{
    tu_scoring *scoring = from->scoring;
    const bool is_standard = strcmp(from->path, "-") == 0;
    const char *name = is_standard ? "standard input" : from->path;
    tu_input *input = tu_input_open(from->path, NULL);
    bool is_coco = false;
    if (input && !is_standard && is_dataset_file(from->path, input))
        return read_dataset(from);
    if (!input || !tu_is_coco_json(input, &is_coco))
        return tu_fail_in("%s", name);
    if (!is_coco)
        return read_records(from, tu_reader_over(input, from->path));
    if (!from->is_truth)
        return tu_scoring_read_detections(scoring, input, name);
    const bool is_plain = !is_standard && tu_is_file(from->path);
    /* Only tread turns the boxes to which CVAT gives a rotation. */
    const bool ok = is_plain && scoring->comparison == TU_COMPARE_ORIENTED
                        ? read_dataset(from)
                        : tu_scoring_read_truth(scoring, input, name);
    scoring->truth_hides_pictures = is_plain;
    return ok;
}

bool tu_scoring_load_truth(tu_scoring *scoring, const char *path)
{
    const source from = {scoring, true, NULL, path};
    scoring->truth_path = path;
    return strcmp(path, "-") != 0 && tu_is_folder(path) ? read_dataset(&from) : read_file(&from);
}

bool tu_scoring_load_detections(tu_scoring *scoring, const char *path, const tu_skipper *skipper)
{
    const source from = {scoring, false, skipper, path};
    if (strcmp(path, "-") == 0)
        return read_file(&from);
    const char *earlier = scoring->detections_path;
    scoring->detections_path = earlier ? "several files" : path;
    if (!tu_is_folder(path))
        return read_file(&from);
    const char *labels = tu_folder_of_predictions(path);
    return labels ? tu_scoring_read_predictions(scoring, path, labels, skipper)
                  : read_dataset(&from);
}
