/* tbox eval. It opens its files itself where it can, because COCO's JSON is no stream of records.
 */
#include <string.h>

#include "format/reader.h"
#include "run/pipeline.h"
#include "tool/tbox.h"

static bool push(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    return tu_scoring_add_detections(self->scoring, record, &call->stage->common.fields);
}

/* Only detections may be skipped, and `call` is NULL for the truth. */
static bool read_records(tu_scoring *scoring, tu_reader *reader, const tu_call *call)
{
    while (reader) {
        TU_SCOPE;
        tu_record *record = NULL;
        bool ok = tu_reader_next(reader, &record);
        if (ok && !record)
            return true;
        ok = ok && ((call ? push(call, record) : tu_scoring_add_truth(scoring, record)) ||
                    tu_record_blame(record));
        if (!ok && !(call && tu_skip_if_allowed(call)))
            return false;
    }
    return false;
}

static bool read_file(tu_scoring *scoring, const char *path, const tu_call *call)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    tu_input *input = tu_input_open(path, NULL);
    bool is_coco = false;
    if (!input || !tu_is_coco_json(input, &is_coco))
        return tu_fail_in("%s", name);
    if (is_coco)
        return (call ? tu_scoring_read_detections : tu_scoring_read_truth)(scoring, input, name);
    return read_records(scoring, tu_reader_over(input, path), call);
}

static bool finish(const tu_call *call)
{
    const tu_tbox *self = call->state;
    const tu_words *files = &call->stage->files;
    for (size_t i = 0; call->stage->reads_own_files && i < files->count; i++) {
        if (!read_file(self->scoring, files->items[i], call) && !tu_skip_if_allowed(call))
            return false;
    }
    return tu_emit(call, tu_scoring_finish(self->scoring, &self->evaluation));
}

static bool check_lists(const tu_tbox *self)
{
    if (self->thresholds.count > TU_MOST_THRESHOLDS ||
        self->limits.count > TU_MOST_DETECTION_LIMITS)
        return tu_fail_usage("there is room for %d --thresholds and %d --max-detections",
                             TU_MOST_THRESHOLDS, TU_MOST_DETECTION_LIMITS);
    for (size_t i = 0; i < self->thresholds.count; i++) {
        if (!(self->thresholds.items[i] >= 0 && self->thresholds.items[i] <= 1))
            return tu_fail_usage("--thresholds must be from 0 to 1");
    }
    for (size_t i = 0; i < self->limits.count; i++) {
        if (self->limits.items[i] <= (i > 0 ? self->limits.items[i - 1] : 0))
            return tu_fail_usage("--max-detections must be positive, and rise");
    }
    return true;
}

bool tu_tbox_setup_eval(tu_stage *stage)
{
    static const char *standard_input = "-";
    tu_tbox *self = stage->state;
    if (!check_lists(self))
        return false;
    if (stage->files.count == 0 && !stage->outer)
        stage->files = (tu_words){&standard_input, 1};
    const bool reads_standard_input =
        stage->files.count == 1 && !strcmp(stage->files.items[0], "-");
    if (reads_standard_input && strcmp(self->truth, "-") == 0)
        return tu_fail_usage("standard input cannot be both the truth and the detections");
    stage->reads_own_files = stage->files.count > 0 && !(stage->outer && reads_standard_input);
    stage->hooks = (tu_hooks){.push = push, .finish = finish};
    self->evaluation = (tu_evaluation_options){self->thresholds.items, self->thresholds.count,
                                               self->limits.items, self->limits.count};
    self->scoring = tu_scoring_new(self->compares_masks);
    return self->scoring && (read_file(self->scoring, self->truth, NULL) || tu_fail_in("--truth"));
}
