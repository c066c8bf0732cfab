#include "op/box/list.h"

#include <math.h>

#include "core/element.h"
#include "op/box/fields.h"
#include "op/box/geometry.h"
#include "op/box/order.h"
#include "op/cast.h"

enum { SCORE_COLUMN = 4, LABEL_COLUMN = 5 };

static tu_tensor *copy_columns(const tu_tensor *table, int64_t first, int64_t count)
{
    const int64_t rows = table->shape.dim[0];
    tu_tensor *part = tu_tensor_new(TU_F64, TU_SHAPE(rows, count));
    const double *from = (const double *)table->data + first;
    for (int64_t row = 0; part && row < rows; row++) {
        for (int64_t i = 0; i < count; i++)
            ((double *)part->data)[row * count + i] = from[row * table->shape.dim[1] + i];
    }
    return part;
}

static tu_tensor *sibling(const tu_box_list *list, const tu_record *record, const char *name)
{
    return list->shares_scores ? tu_record_get(record, name) : NULL;
}

/* Gives NULL if there is neither such a field nor such a column. */
static bool read_column(tu_tensor *field, const tu_tensor *table, int64_t column, void **values)
{
    const bool are_scores = column == SCORE_COLUMN;
    const char *name = are_scores ? "scores" : "labels";
    const int64_t rows = table->shape.dim[0];
    if (!field && column >= table->shape.dim[1] && rows > 0)
        return true;
    if (field && field->count != rows)
        return tu_fail("%s must hold one number for each box, but has shape %s", name,
                       TU_SHAPE_TEXT(&field->shape));
    tu_tensor *source = field ? field : copy_columns(table, rows > 0 ? column : 0, 1);
    tu_tensor *copy = tu_tensor_copy(are_scores ? tu_convert(source, TU_F64)
                                                : tu_convert_exactly(source, TU_I64));
    if (!copy)
        return tu_fail_in("%s", name);
    *values = copy->data;
    return true;
}

bool tu_box_list_read(const tu_record *record, const char *field, tu_box_uses uses,
                      tu_box_list *list)
{
    tu_tensor *boxes = tu_as_boxes(tu_record_need(record, field));
    if (!boxes)
        return false;
    if (boxes->shape.rank != 2)
        return tu_fail("boxes must be N,4 here, not %s; tbatch --split takes a batch apart",
                       TU_SHAPE_TEXT(&boxes->shape));
    *list = (tu_box_list){field, .box_type = boxes->dtype, .count = boxes->shape.dim[0]};
    const tu_tensor *owner = strcmp(field, "boxes") == 0 ? NULL : tu_record_get(record, "boxes");
    list->has_siblings = owner ? tu_is_box_field(field) && owner->shape.rank == 2 &&
                                     owner->shape.dim[0] == list->count
                               : !uses.is_alone;
    list->shares_scores = !owner || (list->has_siblings && boxes->shape.dim[1] == SCORE_COLUMN);
    if (list->has_siblings && !tu_check_box_fields(record, list->count))
        return false;
    const tu_tensor *table = tu_convert(boxes, TU_F64);
    const tu_tensor *corners = table ? copy_columns(table, 0, 4) : NULL;
    tu_tensor *scores = sibling(list, record, "scores");
    tu_tensor *labels = sibling(list, record, "labels");
    list->rows = tu_scratch((size_t)list->count * sizeof *list->rows);
    if (!corners || !list->rows)
        return false;
    list->boxes = corners->data;
    list->score_type = scores ? scores->dtype : boxes->dtype;
    for (int64_t i = 0; i < list->count; i++)
        list->rows[i] = i;
    void *values[2] = {NULL, NULL};
    const bool ok = (!uses.scores || read_column(scores, table, SCORE_COLUMN, &values[0])) &&
                    (!uses.labels || read_column(labels, table, LABEL_COLUMN, &values[1]));
    list->scores = values[0];
    list->labels = values[1];
    return ok;
}

/* A tensor with a row for each kept box, and new values, which are by original row, put in. */
static tu_tensor *overwrite(const tu_box_list *list, tu_tensor *kept, int64_t first,
                            const double *values, int64_t columns)
{
    tu_tensor *wide = tu_tensor_copy(tu_convert(kept, TU_F64));
    if (!wide || list->count == 0)
        return wide ? kept : NULL;
    const int64_t width = wide->count / list->count;
    for (int64_t i = 0; i < list->count; i++)
        memcpy((double *)wide->data + i * width + first, values + list->rows[i] * columns,
               (size_t)columns * sizeof *values);
    tu_tensor *exact = tu_is_float(kept->dtype) ? NULL : tu_convert_exactly(wide, kept->dtype);
    return exact ? exact : tu_convert(wide, tu_result_dtype(kept->dtype));
}

bool tu_box_list_write(const tu_box_list *list, tu_record *record)
{
    tu_tensor *boxes =
        tu_select_rows(tu_as_boxes(tu_record_get(record, list->field)), list->rows, list->count);
    if (list->has_siblings && !tu_select_box_fields(record, list->rows, list->count))
        return false;
    if (list->boxes_changed)
        boxes = overwrite(list, boxes, 0, list->boxes[0], 4);
    tu_tensor *scores = sibling(list, record, "scores");
    if (list->scores_changed && !scores)
        boxes = overwrite(list, boxes, SCORE_COLUMN, list->scores, 1);
    if (list->scores_changed && scores &&
        !tu_record_set(record, "scores", overwrite(list, scores, 0, list->scores, 1)))
        return false;
    return tu_record_set_result(record, list->field, boxes);
}

double tu_in_precision(double value, tu_dtype dtype)
{
    if (!tu_is_float(dtype))
        return value;
    double held = 0;
    tu_cast_kernel()->narrow(dtype, &value, &held, 1);
    tu_cast_kernel()->widen(dtype, &held, &value, 1);
    return value;
}

typedef bool box_test(const tu_box_list *list, int64_t row, const void *argument);

static void keep_where(tu_box_list *list, box_test *test, const void *argument)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++) {
        if (test(list, list->rows[i], argument))
            list->rows[kept++] = list->rows[i];
    }
    list->count = kept;
}

static bool is_nonempty(const tu_box_list *list, int64_t row, const void *unused)
{
    (void)unused;
    const double *box = list->boxes[row];
    return box[2] > box[0] && box[3] > box[1];
}

void tu_box_list_keep_nonempty(tu_box_list *list)
{
    keep_where(list, is_nonempty, NULL);
}

static void round_window(const tu_box_list *list, const double *window, double *rounded)
{
    for (int side = 0; side < 4; side++)
        rounded[side] = tu_in_precision(window[side], list->box_type);
}

void tu_box_list_clip(tu_box_list *list, const double window[4])
{
    double limits[4];
    round_window(list, window, limits);
    for (int64_t i = 0; i < list->count; i++) {
        double *box = list->boxes[list->rows[i]];
        for (int axis = 0; axis < 2; axis++) {
            box[axis] = box[axis] < limits[axis] ? limits[axis] : box[axis];
            box[axis + 2] = box[axis + 2] > limits[axis + 2] ? limits[axis + 2] : box[axis + 2];
        }
    }
    list->boxes_changed = true;
    tu_box_list_keep_nonempty(list);
}

static bool is_inside(const tu_box_list *list, int64_t row, const void *window)
{
    const double *limits = window;
    const double *box = list->boxes[row];
    bool inside = true;
    for (int side = 0; side < 4; side++)
        inside &= box[side] >= limits[side % 2] && box[side] <= limits[side % 2 + 2];
    return inside;
}

void tu_box_list_prune(tu_box_list *list, const double window[4])
{
    double limits[4];
    round_window(list, window, limits);
    keep_where(list, is_inside, limits);
}

static bool is_sized(const tu_box_list *list, int64_t row, const void *least)
{
    const double *box = list->boxes[row];
    return tu_in_precision(box[2] - box[0], list->box_type) >= *(const double *)least &&
           tu_in_precision(box[3] - box[1], list->box_type) >= *(const double *)least;
}

void tu_box_list_keep_sized(tu_box_list *list, double least_side)
{
    keep_where(list, is_sized, &(double){tu_in_precision(least_side, list->box_type)});
}

static bool need_scores(const tu_box_list *list)
{
    return list->scores ||
           tu_fail("the boxes have no scores: neither that field, nor a 5th column");
}

static bool is_above(const tu_box_list *list, int64_t row, const void *score)
{
    return list->scores[row] > *(const double *)score;
}

bool tu_box_list_keep_above(tu_box_list *list, double score)
{
    if (!need_scores(list))
        return false;
    keep_where(list, is_above, &(double){tu_in_precision(score, list->score_type)});
    return true;
}

typedef struct {
    const int64_t *labels;
    size_t count;
} label_set;

static bool has_label(const tu_box_list *list, int64_t row, const void *set)
{
    const label_set *wanted = set;
    for (size_t i = 0; i < wanted->count; i++) {
        if (wanted->labels[i] == list->labels[row])
            return true;
    }
    return false;
}

bool tu_box_list_keep_labels(tu_box_list *list, const int64_t *labels, size_t count)
{
    if (!list->labels)
        return tu_fail("the boxes have no labels: neither that field, nor a 6th column");
    keep_where(list, has_label, &(label_set){labels, count});
    return true;
}

bool tu_box_list_keep_best(tu_box_list *list, int64_t most)
{
    if (!need_scores(list) || !tu_sort_by_score(list->rows, list->count, list->scores))
        return false;
    list->count = tu_min(list->count, most);
    return true;
}
