/* tbox's verbs that take each record by itself. */
#include <math.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "op/box/detections.h"
#include "op/box/fields.h"
#include "op/box/outlined.h"
#include "op/box/size.h"
#include "op/cast.h"
#include "tool/tbox.h"

static bool choose_fields(const tu_call *call, const tu_record *record, const char *usual,
                          tu_words *names)
{
    if (call->stage->common.fields.count > 0)
        return tu_call_fields(call, record, names);
    *names = (tu_words){tu_alloc(1, sizeof(char *)), 1};
    return names->items && (names->items[0] = tu_box_field(record, usual));
}

/* For a verb with a result of its own, which takes the place of a bare tensor. */
static bool add_result(const tu_call *call, tu_record *record, const char *usual,
                       const char *result, tu_field_function *function)
{
    tu_words names;
    if (!choose_fields(call, record, usual, &names))
        return false;
    if (names.count > 1)
        return tu_fail_usage("-f names %zu fields, but there is only one '%s' to set", names.count,
                             result);
    tu_tensor *tensor = function(call, record, tu_record_field(record, names.items[0]));
    return record->is_bare ? tu_record_make_bare(record, tensor)
                           : tu_record_set_result(record, result, tensor);
}

/* Height and width along the last axis. */
static tu_tensor *image_size(const tu_call *call, const tu_record *record, const tu_tensor *boxes)
{
    const tu_tbox *self = call->state;
    tu_tensor *size = NULL;
    return tu_operand_get(call, record, &self->size, &size) ? tu_size_for_boxes(record, size, boxes)
                                                            : NULL;
}

static bool check_scale(const tu_tensor *boxes, bool wants_pixels)
{
    const int64_t width = boxes->shape.dim[boxes->shape.rank - 1];
    const double limit = tu_in_precision(wants_pixels ? 1.01 : 1.1, boxes->dtype);
    double largest = -INFINITY;
    for (int64_t i = 0; i < boxes->count && largest <= limit; i++) {
        if (i % width < 4)
            largest = fmax(largest, tu_real_at(boxes, i));
    }
    if (boxes->count == 0 || (largest > limit) == wants_pixels)
        return true;
    return tu_fail("the boxes look %s already: %s is %g; --force goes on",
                   wants_pixels ? "normalized" : "like pixels",
                   wants_pixels ? "the largest value" : "one value", largest);
}

static tu_tensor *rescale(const tu_call *call, const tu_record *record, tu_tensor *boxes)
{
    const tu_tbox *self = call->state;
    const bool normalizes = self->verb == TU_VERB_NORMALIZE;
    if (!self->force && !check_scale(boxes, normalizes))
        return NULL;
    return (normalizes ? tu_box_normalize : tu_box_denormalize)(boxes,
                                                                image_size(call, record, boxes));
}

static tu_tensor *compute_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tu_tbox *self = call->state;
    tu_tensor *boxes = tu_as_boxes(field->tensor);
    tu_tensor *matrix = NULL;
    tu_tensor *others = NULL;
    if (!boxes || !tu_operand_get(call, record, &self->matrix, &matrix) ||
        !tu_operand_get(call, record, &self->others, &others))
        return NULL;
    if (others && !(others = tu_as_boxes(others)))
        return tu_fail_in_null("%s", self->others.text);
    switch (self->verb) {
    case TU_VERB_CONVERT:
        return tu_box_convert(boxes, self->from, self->to);
    case TU_VERB_TRANSFORM:
        return tu_box_transform(boxes, matrix, self->invert);
    case TU_VERB_ENCODE:
        return tu_box_encode(boxes, others, self->weights.items);
    case TU_VERB_DECODE:
        return tu_box_decode(boxes, others, self->weights.items);
    case TU_VERB_AREA:
        return tu_box_area(boxes);
    default:
        return rescale(call, record, boxes);
    }
}

/* A matrix; or else two sizes, from the one to the other. */
typedef struct {
    tu_tensor *matrix;
    bool inverts;
    tu_tensor *from;
    tu_tensor *to;
} movement;

static tu_tensor *move_boxes(tu_tensor *boxes, const void *context)
{
    const movement *move = context;
    if (move->matrix)
        return tu_box_transform(boxes, move->matrix, move->inverts);
    tu_tensor *fractions = tu_box_normalize(boxes, move->from);
    return fractions ? tu_box_denormalize(fractions, move->to) : NULL;
}

static bool are_same_sizes(const tu_tensor *a, const tu_tensor *b)
{
    bool are_same = true;
    for (int64_t i = 0; a->count > 0 && b->count > 0 && i < tu_max(a->count, b->count); i++)
        are_same &= tu_real_at(a, i % a->count) == tu_real_at(b, i % b->count);
    return are_same;
}

static bool has_carried(const tu_record *record)
{
    return tu_record_get(record, TU_POLYGONS) || tu_record_get(record, TU_RUNS) ||
           tu_record_get(record, TU_BOX_PARTS);
}

/* Outlines and parts stay in pixels. Fractions stand for those of the record's picture, so that
 * scaling by another size moves them. */
static bool move_carried(const tu_call *call, tu_record *record, const tu_words *names)
{
    const tu_tbox *self = call->state;
    const bool rescales = self->size.text && tu_tells_size(record);
    if (!tu_words_have(names, "boxes") || !has_carried(record) ||
        !(rescales || self->verb == TU_VERB_TRANSFORM))
        return true;
    const tu_tensor *boxes = tu_as_boxes(tu_record_get(record, "boxes"));
    movement move = {.inverts = self->invert};
    if (!boxes || !tu_operand_get(call, record, &self->matrix, &move.matrix))
        return false;
    if (rescales) {
        tu_tensor *const sizes[] = {tu_size_for_boxes(record, NULL, boxes),
                                    image_size(call, record, boxes)};
        move.from = tu_convert(sizes[self->verb == TU_VERB_NORMALIZE], TU_F64);
        move.to = tu_convert(sizes[self->verb != TU_VERB_NORMALIZE], TU_F64);
        if (!move.from || !move.to || are_same_sizes(move.from, move.to))
            return move.from && move.to;
    }
    return tu_trace_runs(record, boxes) &&
           tu_move_carried(record, TU_POLYGONS, boxes, move_boxes, &move) &&
           (tu_words_have(names, TU_BOX_PARTS) ||
            tu_move_carried(record, TU_BOX_PARTS, boxes, move_boxes, &move));
}

/* FIELD/shape, if the field is B,N,4 in a padded batch and gave this axis of the result. */
static const tu_tensor *shapes_behind(const tu_record *record, const char *field,
                                      const tu_shape *result, int axis)
{
    const char *name = field ? tu_sprintf("%s/shape", field) : NULL;
    const tu_tensor *boxes = name ? tu_record_get(record, field) : NULL;
    const tu_tensor *shapes = boxes ? tu_record_get(record, name) : NULL;
    const bool fits = shapes && boxes->shape.rank == 3 &&
                      boxes->shape.dim[1] == result->dim[axis] && tu_is_integer(shapes->dtype) &&
                      tu_shape_equal(&shapes->shape, TU_SHAPE(result->dim[0], 2));
    return fits ? shapes : NULL;
}

/* Adds RESULT/shape, so that what padded boxes gave is padding too. */
static bool mark_padding(const tu_call *call, tu_record *record, const char *field,
                         const char *result)
{
    const tu_tbox *self = call->state;
    const tu_shape shape = tu_record_get(record, result)->shape;
    const int axes = self->verb == TU_VERB_IOU && !self->paired ? 2 : 1;
    if (shape.rank != 1 + axes)
        return true;
    const char *other = tu_operand_is_reference(&self->others) ? self->others.text + 1 : NULL;
    const tu_tensor *sources[] = {shapes_behind(record, field, &shape, 1),
                                  shapes_behind(record, other, &shape, axes)};
    if (!sources[0] && !sources[1])
        return true;
    tu_tensor *shapes = tu_tensor_new(TU_I64, TU_SHAPE(shape.dim[0], axes));
    for (int64_t row = 0; shapes && row < shape.dim[0]; row++) {
        int64_t *sides = (int64_t *)shapes->data + row * axes;
        memcpy(sides, shape.dim + 1, (size_t)axes * sizeof *sides);
        for (int i = 0; i < 2; i++) {
            int64_t *side = sides + i % axes;
            if (sources[i] && tu_real_at(sources[i], 2 * row) < (double)*side)
                *side = (int64_t)tu_exact_at(sources[i], 2 * row);
        }
    }
    return tu_record_set(record, tu_sprintf("%s/shape", result), shapes);
}

bool tu_tbox_compute(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    tu_words names;
    if (!choose_fields(call, record, "boxes", &names))
        return false;
    if (self->verb < TU_VERB_AREA)
        return move_carried(call, record, &names) &&
               tu_map_named_fields(call, record, &names, compute_field);
    const char *result = self->verb == TU_VERB_AREA ? "area" : "iou";
    return add_result(call, record, "boxes", result,
                      self->verb == TU_VERB_AREA ? compute_field : tu_tbox_overlap) &&
           (record->is_bare || mark_padding(call, record, names.items[0], result));
}

static bool find_window(const tu_call *call, const tu_record *record, const tu_box_list *list,
                        double window[4])
{
    const tu_tbox *self = call->state;
    tu_tensor *given = NULL;
    if (!tu_operand_get(call, record, &self->window, &given))
        return false;
    const tu_tensor *numbers = tu_convert(
        given ? given : image_size(call, record, tu_record_get(record, list->field)), TU_F64);
    if (!numbers)
        return false;
    if (numbers->count != (given ? 4 : 2))
        return tu_fail("%s, but this has shape %s",
                       given ? "a window is X0,Y0,X1,Y1" : "a size is H,W",
                       TU_SHAPE_TEXT(&numbers->shape));
    const double *values = numbers->data;
    memcpy(window, given ? values : (double[]){0, 0, values[1], values[0]}, 4 * sizeof *window);
    return (window[0] <= window[2] && window[1] <= window[3]) ||
           tu_fail("the window %g,%g,%g,%g ends before it starts", window[0], window[1], window[2],
                   window[3]);
}

static bool find_label(const tu_record *record, const char *word, int64_t *label)
{
    if (tu_parse_int(word, label))
        return true;
    const tu_tensor *names = tu_record_get(record, "classes");
    for (*label = 0; names && names->dtype == TU_TEXT && *label < names->count; ++*label) {
        const tu_bytes name = tu_text_at(names, *label);
        if (name.size == strlen(word) && memcmp(name.data, word, name.size) == 0)
            return true;
    }
    return tu_fail("--labels: '%s' is neither a number nor among the record's classes", word);
}

static bool filter(const tu_call *call, const tu_record *record, tu_box_list *list)
{
    const tu_tbox *self = call->state;
    int64_t *labels = tu_alloc(self->labels.count, sizeof *labels);
    for (size_t i = 0; labels && i < self->labels.count; i++) {
        if (!find_label(record, self->labels.items[i], &labels[i]))
            return false;
    }
    if (!labels ||
        (self->labels.count > 0 && !tu_box_list_keep_labels(list, labels, self->labels.count)))
        return false;
    if (self->nonempty)
        tu_box_list_keep_nonempty(list);
    if (tu_stage_has(call->stage, "min-size"))
        tu_box_list_keep_sized(list, self->min_size);
    return !tu_stage_has(call->stage, "top") || tu_box_list_keep_best(list, self->thinning.most);
}

static bool narrow_down(const tu_call *call, tu_record *record, const char *name, bool is_alone,
                        tu_box_list *list)
{
    const tu_tbox *self = call->state;
    const bool thins = self->verb >= TU_VERB_NMS;
    const tu_box_uses uses = {
        .scores = thins || !isnan(self->score_above) || tu_stage_has(call->stage, "top"),
        .labels = thins ? !self->thinning.ignores_labels : self->labels.count > 0,
        .is_alone = is_alone,
    };
    tu_thinning_options thinning = self->thinning;
    if (!tu_box_list_read(record, name, uses, list) ||
        (self->verb == TU_VERB_NMS && !tu_tbox_find_rivals(call, record, list, &thinning)))
        return false;
    if (!isnan(self->score_above) && !tu_box_list_keep_above(list, self->score_above))
        return false;
    if (self->verb == TU_VERB_FILTER)
        return filter(call, record, list);
    if (thins)
        return tu_box_list_thin(list, &thinning);
    double window[4];
    if (!find_window(call, record, list, window))
        return false;
    (self->verb == TU_VERB_CLIP ? tu_box_list_clip : tu_box_list_prune)(list, window);
    return self->verb != TU_VERB_CLIP || strcmp(name, "boxes") != 0 ||
           tu_clip_carried(record, list, window);
}

static tu_tensor *kept_rows(const tu_call *call, const tu_record *record, const tu_field *field)
{
    tu_box_list list;
    tu_record *copy = tu_record_copy(record);
    return copy && narrow_down(call, copy, field->name, false, &list)
               ? tu_tensor_from(TU_I64, TU_SHAPE(list.count), list.rows)
               : NULL;
}

/* Without `boxes`, the per-box fields go with the one field that is worked on. */
static bool check_owner(const tu_record *record, const tu_words *names)
{
    if (names->count == 1 || tu_record_get(record, "boxes"))
        return true;
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_is_box_field(record->fields.items[i].name))
            return tu_fail("%s could belong to %s or to %s; name its owner boxes",
                           record->fields.items[i].name, names->items[0], names->items[1]);
    }
    return true;
}

bool tu_tbox_drop(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    if (self->indices)
        return add_result(call, record, "boxes", "indices", kept_rows);
    tu_words names;
    if (!choose_fields(call, record, "boxes", &names) || !check_owner(record, &names))
        return false;
    const bool is_alone = names.count > 1 && !tu_record_get(record, "boxes");
    for (size_t i = 0; i < names.count; i++) {
        tu_box_list list;
        if (!narrow_down(call, record, names.items[i], is_alone, &list) ||
            !tu_box_list_write(&list, record))
            return false;
    }
    /* It has served its purpose. */
    return self->verb < TU_VERB_NMS || !tu_words_have(&names, "boxes") ||
           !tu_record_get(record, TU_UNCLIPPED) || tu_record_remove(record, TU_UNCLIPPED);
}

static tu_tensor *assign_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tu_tbox *self = call->state;
    if (self->verb == TU_VERB_MATCH)
        return tu_match_anchors(field->tensor, &self->match);
    /* The product for 100 and .29 is a hair below 29. */
    const double positives = (double)self->count * self->positive_fraction * (1 + 1e-15);
    const tu_random random = tu_call_random(call, record);
    return tu_sample_anchors(field->tensor, self->count,
                             positives < (double)self->count ? (int64_t)positives : self->count,
                             &random);
}

bool tu_tbox_assign(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    return self->verb == TU_VERB_MATCH
               ? add_result(call, record, "iou", "matches", assign_field)
               : add_result(call, record, "matches", "targets", assign_field);
}

bool tu_tbox_reads(const tu_call *call, const tu_record *record, const char *field)
{
    const tu_tbox *self = call->state;
    const bool drops = self->verb < TU_VERB_MATCH;
    tu_words names;
    if (!choose_fields(call, record,
                       drops                         ? "boxes"
                       : self->verb == TU_VERB_MATCH ? "iou"
                                                     : "matches",
                       &names))
        return true;
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(names.items[i], field) == 0)
            return true;
    }
    return drops && tu_choice_index("scores|labels|size|" TU_POLYGONS, field) >= 0;
}
