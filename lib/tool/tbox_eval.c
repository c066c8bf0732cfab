/* tbox eval. It opens its files itself where it can, because COCO's JSON and datasets are no
 * streams of records. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "format/registry.h"
#include "io/paths.h"
#include "run/pipeline.h"
#include "tool/tbox.h"

static bool push(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    return tu_scoring_add_detections(self->scoring, record);
}

static bool allows_skipping(const void *call)
{
    return tu_skip_if_allowed(call);
}

static bool print_table(const tu_call *call)
{
    const tu_tbox *self = call->state;
    const tu_text *table = tu_scoring_table(self->scoring);
    tu_output *output = table ? tu_output_open(tu_stage_sink_options(call)->path, 0) : NULL;
    return output && tu_output_text(output, table) && tu_output_flush(output);
}

static bool finish(const tu_call *call)
{
    const tu_tbox *self = call->state;
    const tu_words *files = &call->stage->files;
    const tu_skipper skipper = {allows_skipping, call};
    for (size_t i = 0; call->stage->reads_own_files && i < files->count; i++) {
        if (!tu_scoring_load_detections(self->scoring, files->items[i], &skipper) &&
            !tu_skip_if_allowed(call))
            return false;
    }
    tu_record *measures = tu_scoring_finish(self->scoring);
    if (!measures || (self->eval.report && !tu_scoring_write_report(self->scoring)))
        return false;
    if (tu_stage_sink_format(call) && tu_stage_sink_options(call)->header)
        return tu_emit(call, tu_scoring_class_rows(self->scoring));
    const bool is_for_people =
        tu_stage_sink_format(call) == &tu_summary_format && !tu_stage_sink_options(call)->stack;
    return is_for_people ? print_table(call) : tu_emit(call, measures);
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

static bool check_keypoints(const tu_tbox *self)
{
    if (self->eval.evaluation.comparison != TU_COMPARE_KEYPOINTS)
        return self->sigmas.count == 0 || tu_fail_usage("--sigmas needs --kind keypoints");
    for (size_t i = 0; i < self->sigmas.count; i++) {
        if (!(self->sigmas.items[i] > 0 && isfinite(self->sigmas.items[i])))
            return tu_fail_usage("--sigmas must be positive, not %g", self->sigmas.items[i]);
    }
    return self->limits.count <= 1 ||
           tu_fail_usage("--kind keypoints takes one number for --max-detections");
}

static bool check_folders(const tu_scoring_options *options)
{
    const char *report = options->report;
    if (report && (!*report || (access(report, F_OK) == 0 && !tu_is_folder(report))))
        return tu_fail_usage("--report takes a folder, which '%s' is not", report);
    return !options->images || tu_is_folder(options->images) ||
           tu_fail("--images: %s is no folder", options->images);
}

static void take_lists(tu_tbox *self)
{
    static const int64_t usual[] = {1, 10, 100};
    static const int64_t for_keypoints[] = {20};
    tu_evaluation_options *rules = &self->eval.evaluation;
    const bool has_keypoints = rules->comparison == TU_COMPARE_KEYPOINTS;
    *rules = (tu_evaluation_options){self->thresholds.items,     self->thresholds.count,
                                     self->limits.items,         self->limits.count,
                                     rules->comparison,          self->sigmas.items,
                                     (int64_t)self->sigmas.count};
    if (rules->limit_count == 0) {
        rules->limits = has_keypoints ? for_keypoints : usual;
        rules->limit_count = has_keypoints ? TU_COUNT(for_keypoints) : TU_COUNT(usual);
    }
}

bool tu_tbox_setup_eval(tu_stage *stage)
{
    static const char *standard_input = "-";
    tu_tbox *self = stage->state;
    if (!check_lists(self) || !check_keypoints(self) || !check_folders(&self->eval))
        return false;
    if (stage->files.count == 0 && !stage->outer)
        stage->files = (tu_words){&standard_input, 1};
    const bool reads_standard_input =
        stage->files.count == 1 && !strcmp(stage->files.items[0], "-");
    if (reads_standard_input && strcmp(self->truth, "-") == 0)
        return tu_fail_usage("standard input cannot be both the truth and the detections");
    stage->reads_own_files = stage->files.count > 0 && !(stage->outer && reads_standard_input);
    stage->hooks = (tu_hooks){.push = push, .finish = finish};
    take_lists(self);
    self->eval.fields = stage->common.fields;
    self->scoring = tu_scoring_new(&self->eval);
    return self->scoring &&
           (tu_scoring_load_truth(self->scoring, self->truth) || tu_fail_in("--truth"));
}
