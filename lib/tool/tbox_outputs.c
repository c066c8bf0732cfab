#include "tool/tbox_outputs.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "op/box/fields.h"
#include "op/box/size.h"
#include "op/cast.h"
#include "op/image/trace.h"
#include "op/layout.h"

enum { MOST_COLOURS = 4 };

static bool may_be_output(const tu_field *field)
{
    return tu_is_float(field->tensor->dtype) && field->tensor->shape.rank >= 2 &&
           !tu_is_box_field(field->name) &&
           tu_choice_index("x|image|mask|label|" TU_TRACE_FIELDS, field->name) < 0;
}

/* Beside several outputs, x is still the model's input. */
static void guess_fields(const tu_record *record, tu_head head, tu_words *names)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (may_be_output(&record->fields.items[i]))
            names->items[names->count++] = record->fields.items[i].name;
    }
    const bool needs_two = head == TU_HEAD_YOLO_SEG || head == TU_HEAD_DETR;
    if (!tu_record_get(record, "x") || tu_words_have(names, "output0") ||
        (needs_two && names->count > 1))
        return;
    names->count *= needs_two;
    names->items[names->count++] = "x";
}

bool tu_find_output_fields(const tu_call *call, const tu_record *record, const tu_tree *note,
                           tu_words *names)
{
    const tu_tbox *self = call->state;
    if (call->stage->common.fields.count > 0)
        return tu_call_fields(call, record, names);
    *names = (tu_words){tu_alloc(record->fields.count + 1, sizeof(char *))};
    if (!names->items)
        return false;
    const tu_tree *noted = tu_tree_get(note, "outputs");
    TU_EACH_CHILD(field, noted)
    {
        if (tu_record_get(record, field->text) && !tu_words_have(names, field->text))
            names->items[names->count++] = field->text;
    }
    if (names->count == 0)
        guess_fields(record, self->head, names);
    return names->count > 0 || tu_fail("there are no outputs of a model; tnet makes them, and -f "
                                       "names their fields");
}

static bool read_size(const tu_tensor *field, const char *what, tu_size *size)
{
    if (!field)
        return false;
    bool is_size = field->dtype != TU_TEXT && field->count == 2;
    for (int i = 0; is_size && i < 2; i++) {
        const double side = tu_real_at(field, i);
        is_size = side >= 1 && side <= INT32_MAX && side == floor(side);
    }
    if (is_size)
        *size = (tu_size){(int64_t)tu_real_at(field, 0), (int64_t)tu_real_at(field, 1)};
    return is_size || tu_fail("%s must be one height and one width, in whole pixels", what);
}

/* The shape of the picture that the model was given, if that is still in x; and whether its
 * channels are last. */
static bool find_input(const tu_record *record, const tu_words *outputs, tu_size *size,
                       bool *has_channels_last)
{
    const tu_tensor *x = tu_words_have(outputs, "x") ? NULL : tu_record_get(record, "x");
    tu_shape shape = x ? x->shape : *TU_SCALAR;
    if (shape.rank == 2)
        tu_shape_insert(&shape, 2, 1);
    if (shape.rank != 3 || (shape.dim[0] <= MOST_COLOURS) == (shape.dim[2] <= MOST_COLOURS))
        return false;
    *has_channels_last = shape.dim[2] <= MOST_COLOURS;
    *size = (tu_size){shape.dim[!*has_channels_last], shape.dim[1 + !*has_channels_last]};
    return true;
}

static bool find_input_size(const tu_call *call, const tu_record *record, const tu_words *names,
                            tu_size *size)
{
    const tu_tbox *self = call->state;
    tu_tensor *given = NULL;
    if (!tu_operand_get(call, record, &self->size, &given))
        return false;
    if (!given && tu_has_result_beside(record))
        return read_size(tu_record_get(record, TU_TARGET_SIZE), TU_TARGET_SIZE, size);
    if (given || tu_tells_size(record))
        return read_size(tu_size_for_boxes(record, given, &(tu_tensor){.shape.rank = 2}),
                         "the picture's size", size);
    find_input(record, names, size, &(bool){0});
    return true;
}

bool tu_find_frames(const tu_call *call, const tu_record *record, const tu_words *names,
                    tu_frames *frames)
{
    const tu_tbox *self = call->state;
    *frames = (tu_frames){.back = TU_IDENTITY};
    if (!find_input_size(call, record, names, &frames->input))
        return false;
    frames->picture = frames->input;
    tu_tensor *matrix = tu_record_get(record, TU_TRANSFORM);
    const tu_tensor *source_size = tu_record_get(record, TU_SOURCE_SIZE);
    if (!matrix || !source_size)
        return true;
    if (!tu_shape_equal(&matrix->shape, TU_SHAPE(3, 3)))
        return tu_fail(TU_TRANSFORM " must be 3,3 for one picture's outputs, not %s",
                       TU_SHAPE_TEXT(&matrix->shape));
    if (!(matrix = tu_convert(matrix, TU_F64)))
        return tu_fail_in(TU_TRANSFORM);
    tu_homography forward;
    memcpy(forward.at, matrix->data, sizeof forward.at);
    if (!isnormal(tu_homography_determinant(&forward)))
        return tu_fail(TU_TRANSFORM " has no inverse");
    if (self->head == TU_HEAD_DETR && frames->input.height == 0)
        return tu_fail("the trace does not tell the size of the model's input; give --size H,W");
    frames->back = tu_homography_inverse(&forward);
    return read_size(source_size, TU_SOURCE_SIZE, &frames->picture);
}

/* Whether prototypes with these axes leave the table its other features, and suit the input. */
static bool prototypes_fit(const tu_raw_outputs *raw, tu_size input, const int64_t *sides,
                           int64_t depth)
{
    const int64_t *dim = raw->table->shape.dim;
    const int64_t classes = dim[0] - 4 - depth;
    if (raw->head == TU_HEAD_END2END ? depth != dim[1] - 6
        : raw->classes > 0           ? classes != raw->classes
                                     : classes < 1)
        return false;
    const double aspect = (double)sides[0] / (double)sides[1];
    return input.height == 0 || fabs(aspect * (double)input.width / (double)input.height - 1) < .1;
}

/* tnet gives them the channels where the picture had them. */
static tu_tensor *with_channels_last(const tu_call *call, const tu_record *record,
                                     const tu_words *names, const tu_frames *frames,
                                     const tu_raw_outputs *raw)
{
    const tu_tbox *self = call->state;
    const tu_shape *shape = &raw->prototypes->shape;
    bool is_last = self->has_channels_first == 0;
    if (!tu_stage_has(call->stage, "layout")) {
        is_last = prototypes_fit(raw, frames->input, shape->dim, shape->dim[2]);
        if (is_last == prototypes_fit(raw, frames->input, shape->dim + 1, shape->dim[0]) &&
            !find_input(record, names, &(tu_size){0}, &is_last))
            return tu_fail_null("the prototypes %s fit %s %s; --layout says hwc or chw",
                                TU_SHAPE_TEXT(shape), TU_SHAPE_TEXT(&raw->table->shape),
                                is_last ? "in two ways" : "and the classes in no way");
    }
    return is_last ? raw->prototypes : tu_permute(raw->prototypes, (const int[]){1, 2, 0});
}

/* With three classes, DETR's logits have the shape of its boxes. */
static bool may_be_boxes(tu_tensor *tensor)
{
    const tu_tensor *values = tensor->shape.dim[1] == 4 ? tu_convert(tensor, TU_F32) : NULL;
    return values && tu_are_fractions(values->data, values->count, 1);
}

/* The outputs with so many axes. */
typedef struct {
    tu_tensor *first[2];
    size_t count;
} alike;

static alike with_rank(const tu_record *record, const tu_words *names, int rank)
{
    alike found = {0};
    for (size_t i = 0; i < names->count; i++) {
        tu_tensor *tensor = tu_record_get(record, names->items[i]);
        if (tensor->shape.rank == rank && found.count++ < TU_COUNT(found.first))
            found.first[found.count - 1] = tensor;
    }
    return found;
}

static bool fail_for_outputs(const tu_record *record, const tu_words *names, tu_head head)
{
    enum { MOST_SHOWN = 4 };
    tu_text *given = tu_text_new();
    for (size_t i = 0; given && i < names->count && i < MOST_SHOWN; i++)
        tu_text_printf(given, "%s%.60s %s", i ? ", " : "", names->items[i],
                       TU_SHAPE_TEXT(&tu_record_get(record, names->items[i])->shape));
    return given && tu_text_string(given) &&
           tu_fail("this head takes %s, not %s; try another --head, or -f",
                   head == TU_HEAD_DETR       ? "logits Q,C+1 and boxes Q,4"
                   : head == TU_HEAD_YOLO_SEG ? "a table 4+C+K,A and prototypes H,W,K"
                   : head == TU_HEAD_END2END  ? "one table N,6"
                                              : "one table with a column for each anchor",
                   given->data);
}

static bool sort_detr(const tu_record *record, const tu_words *names, tu_raw_outputs *raw)
{
    if (tu_words_have(names, "logits") && tu_words_have(names, "pred_boxes")) {
        raw->table = tu_record_get(record, "logits");
        raw->boxes = tu_record_get(record, "pred_boxes");
        return raw->table->shape.rank == 2 && raw->boxes->shape.rank == 2;
    }
    const alike tables = with_rank(record, names, 2);
    if (tables.count != 2)
        return false;
    const bool are_swapped = may_be_boxes(tables.first[0]) && !may_be_boxes(tables.first[1]);
    raw->table = tables.first[are_swapped];
    raw->boxes = tables.first[!are_swapped];
    return true;
}

bool tu_sort_outputs(const tu_call *call, const tu_record *record, const tu_words *names,
                     const tu_frames *frames, tu_raw_outputs *raw)
{
    if (raw->head == TU_HEAD_DETR)
        return sort_detr(record, names, raw) || fail_for_outputs(record, names, raw->head);
    const alike tables = with_rank(record, names, 2);
    const alike pictures = with_rank(record, names, 3);
    const bool has_masks =
        raw->head == TU_HEAD_YOLO_SEG || (raw->head == TU_HEAD_END2END && pictures.count > 0);
    /* The weights of prototypes could pass for keypoints. */
    if (tables.count != 1 || (raw->head == TU_HEAD_YOLO_POSE && pictures.count > 0) ||
        (has_masks && (pictures.count != 1 || pictures.first[0]->count == 0)))
        return fail_for_outputs(record, names, raw->head);
    raw->table = tables.first[0];
    raw->prototypes = has_masks ? pictures.first[0] : NULL;
    return !has_masks || (raw->prototypes = with_channels_last(call, record, names, frames, raw));
}
