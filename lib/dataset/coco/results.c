/* COCO's results: one list of all detections, under the ids of the truth. */
#include <string.h>

#include "core/hash.h"
#include "dataset/coco/object.h"
#include "dataset/coco/results_ids.h"
#include "io/text_file.h"

static const tu_loss lost_classes = {"the truth lacks these classes, which were left out: ", ""};

typedef struct {
    tu_results_ids *ids;
    tu_output *output;
    tu_dict *owners; /* From each image id to a hash of its key. */
    int64_t written;
    int64_t left_out;
} results_writer;

static void release_output(void *state)
{
    const results_writer *self = state;
    if (self->output)
        tu_output_abandon(self->output, TU_TEXT_MARK);
    tu_release(self->output);
}

static bool holds_annotations(const char *path)
{
    TU_SCOPE;
    const char *text = tu_read_head(path);
    text = text ? text + strspn(text, " \t\r\n") : "";
    return *text && *text != '[';
}

static bool open_results(tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    if (options->split || options->adds || options->per_file)
        return tu_fail_usage("coco-results is one file, so it takes no --split, --add or "
                             "--per-file");
    if (writer->is_folder)
        return tu_fail_usage("coco-results needs a .json file or -, which %s is not",
                             options->path);
    if (!options->replaces && writer->transaction && holds_annotations(options->path))
        return tu_fail("%s is no list of results, and would be lost; --replace replaces it",
                       options->path);
    results_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    writer->state = self;
    *self = (results_writer){tu_results_ids_new(writer), .owners = tu_dict_new()};
    return self->ids && self->owners && tu_defer(release_output, self);
}

static bool survey(const tu_writer *writer, tu_old_layout *old)
{
    (void)writer;
    (void)old;
    return true;
}

static bool open_output(const tu_writer *writer)
{
    results_writer *self = writer->state;
    const char *path = writer->options->path;
    const unsigned flags =
        strcmp(path + tu_max((int64_t)strlen(path) - 3, 0), ".gz") == 0 ? TU_OUTPUT_GZIP : 0;
    if (self->output)
        return true;
    self->output =
        tu_retain(writer->transaction ? tu_transaction_open(writer->transaction, path, flags)
                                      : tu_output_open(path, flags));
    return self->output && tu_output_write(self->output, "[", 1);
}

/* Parts may each count their pictures from the start. */
static bool claim_id(const results_writer *self, const char *id, const char *key)
{
    const int64_t owner = (int64_t)tu_hash_string(0, key);
    const int64_t *earlier = tu_dict_find(self->owners, id, strlen(id));
    if (earlier && *earlier != owner)
        return tu_fail("another picture has the image_id %s too; write the results of each "
                       "annotation file apart, by tread --split",
                       id);
    return tu_dict_put(self->owners, id, strlen(id), owner);
}

static bool put(tu_writer *writer, const tu_item *item)
{
    results_writer *self = writer->state;
    if (!tu_record_get(item->record, "boxes"))
        return tu_fail("it has no boxes; tbox detect makes them of a model's output");
    if (item->count > 0 && !tu_record_get(item->record, "scores"))
        return tu_fail("it has no scores, which results need; twrite coco writes annotations");
    const char *image = tu_results_image_id(self->ids, item);
    tu_text *json = image && claim_id(self, image, item->key) ? tu_text_new() : NULL;
    int64_t written = self->written;
    for (int64_t i = 0; json && i < item->count; i++) {
        TU_SCOPE;
        const char *category = tu_results_category_id(self->ids, item, i);
        if (!category)
            return false;
        if (!*category) {
            tu_lose(item->losses, &lost_classes, NULL,
                    writer->classes->list.items[item->labels[i]].name);
            self->left_out++;
            continue;
        }
        tu_text_printf(json, "%s\n{\"image_id\":%s,\"category_id\":%s,", written++ ? "," : "",
                       image, category);
        if (!tu_coco_print_result(json, item->record, i, item->height, item->width))
            return false;
        tu_text_add(json, "}", 1);
    }
    self->written = written;
    return json && open_output(writer) && tu_output_text(self->output, json);
}

static bool finish(tu_writer *writer)
{
    results_writer *self = writer->state;
    if (self->written == 0 && self->left_out > 0)
        return tu_fail("the truth has none of the detections' classes; give them its names, as by "
                       "tbox detect --classes");
    if (!open_output(writer) || !tu_output_write(self->output, "\n]\n", 3))
        return false;
    tu_output *output = tu_adopt(self->output);
    self->output = NULL;
    return output && (writer->transaction ? tu_transaction_add(writer->transaction, output)
                                          : tu_output_commit(output));
}

const tu_writer_kind tu_coco_results_writer = {.name = "coco-results",
                                               .takes_twins = true,
                                               .holds_no_pictures = true,
                                               .extensions = "json",
                                               .open = open_results,
                                               .survey = survey,
                                               .put = put,
                                               .finish = finish};
