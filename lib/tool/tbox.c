#include "tool/tbox.h"

#include <math.h>

#include "call/options.h"
#include "tool/registry.h"

#define AT(member) offsetof(tu_tbox, member)
#define FORMATS "xyxy|yxyx|xywh|cxcywh"

static const tu_option arguments[] = {
    {"VERB", TU_OPTION_CHOICE, AT(verb), TU_BOX_VERBS, "What to do."},
    {0},
};

static const tu_option options[] = {
    {"from", TU_OPTION_CHOICE, AT(from), FORMATS, "How the boxes are given.", "xyxy",
     .only = "convert"},
    {"to", TU_OPTION_CHOICE, AT(to), FORMATS, "How they are wanted.", "xyxy", .only = "convert"},
    {"size", TU_OPTION_OPERAND, AT(size), "H,W", "The image's size, in place of the record's.",
     .only = "normalize|denormalize|clip|prune"},
    {"force", TU_OPTION_FLAG, AT(force), NULL, "Scale boxes even if they look scaled already.",
     .only = "normalize|denormalize"},
    {"matrix", TU_OPTION_OPERAND, AT(matrix), "M", "The 3,3 matrix from old x, y, 1 to new.",
     .is_required = true, .only = "transform"},
    {"invert", TU_OPTION_FLAG, AT(invert), NULL, "Use its inverse.", .only = "transform"},
    {"anchors", TU_OPTION_OPERAND, AT(others), "A",
     "The anchors: one for each row, or one for all.", .is_required = true,
     .only = "encode|decode"},
    {"weights", TU_OPTION_REALS, AT(weights), "X,Y,W,H", "What the offsets are multiplied by.",
     "1,1,1,1", .only = "encode|decode"},
    {"with", TU_OPTION_OPERAND, AT(others), "B", "The other boxes.", .is_required = true,
     .only = "iou"},
    {"kind", TU_OPTION_CHOICE, AT(overlap), "iou|giou|diou|ciou|ioa|probiou",
     "The measure; ioa is the intersection over the area of B's box.", "iou", .only = "iou"},
    {"paired", TU_OPTION_FLAG, AT(paired), NULL, "Compare row by row, not all with all.",
     .only = "iou"},
    {"upright", TU_OPTION_FLAG, AT(upright), NULL, "Go by boxes, even if there are oriented ones.",
     .only = "iou|nms"},
    {"window", TU_OPTION_OPERAND, AT(window), "X0,Y0,X1,Y1", "The window, in place of the image.",
     .only = "clip|prune"},
    {"indices", TU_OPTION_FLAG, AT(indices), NULL,
     "Drop nothing; give the kept rows' numbers as indices.", .only = "clip|prune|filter|nms|fuse"},
    {"nonempty", TU_OPTION_FLAG, AT(nonempty), NULL, "Keep boxes whose sides are both above 0.",
     .only = "filter"},
    {"min-size", TU_OPTION_REAL, AT(min_size), "S", "Keep boxes whose sides are both at least S.",
     .only = "filter"},
    {"labels", TU_OPTION_NAMES, AT(labels), "L,...",
     "Keep boxes with these labels: numbers, or names from classes.", .only = "filter"},
    {"score-above", TU_OPTION_REAL, AT(score_above), "T",
     "Keep boxes whose score is strictly above T. With --soft it holds for decayed scores too, and "
     "is .001 unless given.",
     .only = "filter|nms|fuse"},
    {"top", TU_OPTION_COUNT, AT(thinning.most), "K", "At the end, keep the K best, best first.",
     .only = "filter|nms|fuse"},
    {"iou", TU_OPTION_REAL, AT(thinning.iou), "T", "Suppress above this IoU.", ".5", .only = "nms"},
    {"iou", TU_OPTION_REAL, AT(thinning.iou), "T", "Fuse above this IoU.", ".55", .only = "fuse"},
    {"any-label", TU_OPTION_FLAG, AT(thinning.ignores_labels), NULL,
     "Let boxes of different labels compete.", .only = "nms|fuse"},
    {"soft", TU_OPTION_CHOICE, AT(thinning.method), "linear|gaussian",
     "Lower scores in place of suppressing.", .only = "nms"},
    {"sigma", TU_OPTION_REAL, AT(thinning.sigma), "S", "The width of the Gaussian decay.", ".5",
     .only = "nms"},
    {"kind", TU_OPTION_CHOICE, AT(thinning.uses_probiou), "iou|probiou", "The measure.", "iou",
     .only = "nms"},
    {"fast", TU_OPTION_FLAG, AT(thinning.is_fast), NULL,
     "Let a suppressed box suppress others too, as Fast NMS does.", .only = "nms"},
    {"models", TU_OPTION_POSITIVE, AT(thinning.models), "N", "How many models the boxes came from.",
     "1", .only = "fuse"},
    {"size", TU_OPTION_INTS, AT(grid_size), "H,W", "The image's size.", .is_required = true,
     .only = "anchors"},
    {"stride", TU_OPTION_INTS, AT(stride), "S", "The pixels from one cell to the next.",
     .is_required = true, .only = "anchors"},
    {"scales", TU_OPTION_REALS, AT(scales), "S,...", "The square roots of the areas, in pixels.",
     .is_required = true, .only = "anchors"},
    {"ratios", TU_OPTION_REALS, AT(ratios), "R,...", "Heights over widths.", "1",
     .only = "anchors"},
    {"offset", TU_OPTION_REAL, AT(grid.offset), "F",
     "Where the centre lies in a cell; torchvision has 0.", ".5", .only = "anchors"},
    {"matched", TU_OPTION_REAL, AT(match.matched), "T", "The least IoU of a match.",
     .is_required = true, .only = "match"},
    {"unmatched", TU_OPTION_REAL, AT(match.unmatched), "T",
     "Below this IoU an anchor is unmatched. Default: that of --matched.", .only = "match"},
    {"ignore-low", TU_OPTION_FLAG, AT(match.ignores_low), NULL,
     "Swap -1 (unmatched) and -2 (ignored).", .only = "match"},
    {"force", TU_OPTION_FLAG, AT(match.forces), NULL,
     "Each row that overlaps anything also takes its best column, the lowest row winning.",
     .only = "match"},
    {"count", TU_OPTION_COUNT, AT(count), "N", "How many anchors to draw.", .is_required = true,
     .only = "sample"},
    {"positive-fraction", TU_OPTION_REAL, AT(positive_fraction), "F",
     "The largest share of them that is matched.", .is_required = true, .only = "sample"},
    {"head", TU_OPTION_CHOICE, AT(head), TU_HEADS, "What kind of outputs the model gives.",
     .is_required = true, .only = "detect"},
    {"score-above", TU_OPTION_REAL, AT(score_above), "T",
     "Keep objects whose score is strictly above T.", ".25", .only = "detect"},
    {"classes", TU_OPTION_TEXT, AT(classes_path), "FILE",
     "The model's classes, in place of its metadata, in any file that tread --classes takes, "
     "such as Hugging Face's config.json.",
     .only = "detect"},
    {"size", TU_OPTION_OPERAND, AT(size), "H,W",
     "The size of the model's input, where the record does not tell.", .only = "detect"},
    {"layout", TU_OPTION_CHOICE, AT(has_channels_first), "hwc|chw",
     "The axes of the masks' prototypes, where they are in doubt.", .only = "detect"},
    {"truth", TU_OPTION_TEXT, AT(truth), "T", "A dataset, a stream, or COCO's annotation file.",
     .is_required = true, .only = "eval"},
    {"kind", TU_OPTION_CHOICE, AT(eval.evaluation.comparison), TU_COMPARISONS,
     "Compare boxes, masks, keypoints or oriented boxes.", "bbox", .only = "eval"},
    {"split", TU_OPTION_TEXT, AT(eval.split), "NAME", "Score only this part, such as val.",
     .only = "eval"},
    {"report", TU_OPTION_TEXT, AT(eval.report), "DIR",
     "Also write DIR/index.html, with curves, confusions and the worst pictures.", .only = "eval"},
    {"images", TU_OPTION_TEXT, AT(eval.images), "DIR", "The folder of the truth's pictures.",
     .only = "eval"},
    {"sigmas", TU_OPTION_REALS, AT(sigmas), "S,...",
     "How far each keypoint, or all, may be off. Default: COCO's, for its 17.", .only = "eval"},
    {"thresholds", TU_OPTION_REALS, AT(thresholds), "T,...",
     "The IoUs to average over. Default: .5 to .95 in steps of .05.", .only = "eval"},
    {"max-detections", TU_OPTION_INTS, AT(limits), "N,...",
     "Give a recall at each of these counts per image and class. The last limits every other "
     "measure. Default: 1,10,100, but 20 for keypoints.",
     .only = "eval"},
    {0},
};

static const tu_example examples[] = {
    {"Suppress duplicates among detections, given with their scores",
     "echo '[[10, 10, 50, 50, 0.9], [12, 9, 50, 52, 0.8]]' |\n"
     "    tbox nms -o found.npy"},
    {"Score what is left by COCO's measures",
     "echo '{\"boxes\": [[11, 10, 50, 51]]}' >truth.json\n"
     "tbox eval --truth truth.json found.npy -o scores.npz"},
    {"Turn a detector's outputs, here for two anchors and one class, into objects",
     "echo '[[30, 31], [30, 30], [40, 38], [20, 20], [0.9, 0.8]]' |\n"
     "    tbox detect --head yolo | tbox nms -o objects.json"},
    {"Score detections against a dataset, and write a page about them",
     "tread detection | tmath 'scores = 1 / (1 + labels)' | tbox filter --top 3 |\n"
     "    tbox eval --truth detection --report report"},
    {"Drop a dataset's small objects",
     "tread detection | tbox filter --min-size 32 | twrite coco large"},
    {0},
};

static bool make_anchors(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    return tu_record_make_bare(record, tu_make_anchors(&self->grid));
}

static bool check_positive(const tu_reals *list, const char *option)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!(list->items[i] > 0 && isfinite(list->items[i])))
            return tu_fail_usage("%s must be positive, not %g", option, list->items[i]);
    }
    return true;
}

static bool check_fraction(double value, const char *option)
{
    return (value >= 0 && value <= 1) ||
           tu_fail_usage("%s must be from 0 to 1, not %g", option, value);
}

static bool check_count(const tu_operand *operand, int64_t count, const char *form)
{
    const tu_tensor *given = operand->tensor;
    return !given || given->shape.rank != 1 || given->count == count ||
           tu_fail_usage("%s, not '%s'", form, operand->text);
}

static bool setup_anchors(tu_stage *stage)
{
    tu_tbox *self = stage->state;
    self->grid.scales = self->scales.items;
    self->grid.scale_count = (int64_t)self->scales.count;
    self->grid.ratios = self->ratios.items;
    self->grid.ratio_count = (int64_t)self->ratios.count;
    stage->hooks = (tu_hooks){.next = tu_give_empty_record, .map = make_anchors};
    return tu_ints_per_axis(&self->grid_size, "--size", 2, 0, self->grid.size) &&
           tu_ints_per_axis(&self->stride, "--stride", 2, 1, self->grid.stride) &&
           check_positive(&self->scales, "--scales") && check_positive(&self->ratios, "--ratios") &&
           check_fraction(self->grid.offset, "--offset");
}

static bool setup_assigning(tu_stage *stage)
{
    tu_tbox *self = stage->state;
    stage->hooks = (tu_hooks){.map = tu_tbox_assign, .reads = tu_tbox_reads};
    if (!tu_stage_has(stage, "unmatched"))
        self->match.unmatched = self->match.matched;
    if (self->match.unmatched > self->match.matched)
        return tu_fail_usage("--unmatched cannot be above --matched");
    return check_fraction(self->positive_fraction, "--positive-fraction");
}

static bool setup_dropping(tu_stage *stage)
{
    tu_tbox *self = stage->state;
    tu_thinning_options *thinning = &self->thinning;
    const bool is_soft = tu_stage_has(stage, "soft");
    stage->hooks = (tu_hooks){.map = tu_tbox_drop, .reads = tu_tbox_reads};
    if (!is_soft)
        thinning->method = self->verb == TU_VERB_FUSE ? TU_THIN_BY_FUSING : TU_THIN_BY_SUPPRESSING;
    if (!tu_stage_has(stage, "top"))
        thinning->most = INT64_MAX;
    if (!tu_stage_has(stage, "score-above"))
        self->score_above = is_soft ? 0.001 : NAN;
    thinning->least_score = self->score_above;
    if (tu_stage_has(stage, "sigma") && thinning->method != TU_THIN_BY_DECAYING_GAUSSIAN)
        return tu_fail_usage("--sigma needs --soft gaussian");
    if (is_soft && thinning->is_fast)
        return tu_fail_usage("--soft and --fast exclude each other");
    if (self->verb == TU_VERB_NMS && !check_positive(&(tu_reals){&thinning->sigma, 1}, "--sigma"))
        return false;
    if (self->size.text && self->window.text)
        return tu_fail_usage("--size and --window exclude each other");
    return check_fraction(thinning->iou, "--iou") &&
           check_count(&self->window, 4, "--window takes X0,Y0,X1,Y1");
}

static bool setup(tu_stage *stage)
{
    const tu_tbox *self = stage->state;
    if (!check_count(&self->size, 2, "--size takes H,W"))
        return false;
    if (self->verb == TU_VERB_EVAL)
        return tu_tbox_setup_eval(stage);
    if (self->verb == TU_VERB_DETECT)
        return tu_tbox_setup_detect(stage);
    if (self->verb == TU_VERB_ANCHORS)
        return setup_anchors(stage);
    if (self->verb >= TU_VERB_MATCH)
        return setup_assigning(stage);
    if (self->verb >= TU_VERB_CLIP)
        return setup_dropping(stage);
    stage->hooks = (tu_hooks){.map = tu_tbox_compute, .has_gradient = true};
    if (self->weights.count > 0 && self->weights.count != 4)
        return tu_fail_usage("--weights takes four numbers: X,Y,W,H");
    return check_positive(&self->weights, "--weights");
}

const tu_tool tu_tbox_tool = {
    .name = "tbox",
    .summary = "convert, compare, suppress, match and score bounding boxes",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tu_tbox),
    .setup = setup,
};
