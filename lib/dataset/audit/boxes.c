/* The boxes of one sample: their sizes, and what is wrong with them. */
#include <math.h>

#include "core/carried.h"
#include "core/element.h"
#include "dataset/audit/state.h"
#include "dataset/audit/twin_boxes.h"
#include "dataset/mended.h"
#include "op/box/geometry.h"
#include "op/box/size.h"
#include "op/cast.h"
#include "sink/blanks.h"

typedef struct {
    tu_audit *audit;
    int64_t count;
    int64_t columns;
    const double *boxes;
    int64_t *classes;
    double sides[2]; /* The picture's width and height; NaN if they are not known. */
} sample_boxes;

bool tu_audit_check_boxes(const tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "boxes");
    if (!given)
        return true;
    const tu_tensor *boxes = tu_as_boxes(given);
    const tu_tensor *labels = tu_record_get(record, "labels");
    if (!boxes)
        return false;
    return !labels || labels->count * boxes->shape.dim[boxes->shape.rank - 1] == boxes->count ||
           tu_fail("labels is %s, but boxes is %s", TU_SHAPE_TEXT(&labels->shape),
                   TU_SHAPE_TEXT(&boxes->shape));
}

static const double *box_at(const sample_boxes *self, int64_t row)
{
    return self->boxes + row * self->columns;
}

static bool remark_on(const sample_boxes *self, tu_remark_kind kind, int64_t row, int64_t twin)
{
    const double *box = box_at(self, row);
    const tu_remark remark = {.class = self->classes[row],
                              .row = row,
                              .box = {(float)box[0], (float)box[1], (float)box[2], (float)box[3]},
                              .twin_row = twin,
                              .twin_class = twin < 0 ? TU_NOTHING : self->classes[twin]};
    return tu_audit_remark_on_last(self->audit, kind, remark);
}

static bool has_area(const double *box)
{
    return box[0] < box[2] && box[1] < box[3] && isfinite(box[2] - box[0]) &&
           isfinite(box[3] - box[1]);
}

/* Tools that count pixels from 1, or round fractions of the picture, overshoot a little. */
static bool is_outside(const double *box, const double sides[2])
{
    bool is_out = false;
    for (int axis = 0; axis < 2; axis++) {
        const double slack = 1 + sides[axis] / 1000;
        is_out |= box[axis] < -slack || box[axis + 2] > sides[axis] + slack ||
                  box[axis] >= sides[axis] || (box[axis + 2] <= 0 && sides[axis] > 0);
    }
    return is_out;
}

static bool measure(const sample_boxes *self, int64_t row, tu_part_figures *part)
{
    tu_audit *audit = self->audit;
    const double *box = box_at(self, row);
    if (!has_area(box))
        return remark_on(self, TU_EMPTY_BOX, row, TU_NOTHING);
    const double width = box[2] - box[0];
    const double height = box[3] - box[1];
    const int band = (width * height >= 32 * 32) + (width * height >= 96 * 96);
    part->boxes_by_size[band]++;
    audit->total.boxes_by_size[band]++;
    return tu_array_push(&audit->sides[0], (float)width) &&
           tu_array_push(&audit->sides[1], (float)height) &&
           (fmin(width, height) >= 2 || remark_on(self, TU_TINY_BOX, row, TU_NOTHING)) &&
           (!is_outside(box, self->sides) || remark_on(self, TU_OUTSIDE_BOX, row, TU_NOTHING));
}

static void read_sides(sample_boxes *self, const tu_record *record, const tu_tensor *boxes)
{
    const tu_tensor *size = tu_tells_size(record) ? tu_size_for_boxes(record, NULL, boxes) : NULL;
    const bool is_known = size && size->count == 2 && size->dtype != TU_TEXT;
    self->sides[0] = is_known ? tu_real_at(size, 1) : NAN;
    self->sides[1] = is_known ? tu_real_at(size, 0) : NAN;
    self->audit->unsized += !is_known;
}

/* Remarks on each box that has a twin, and leaves the others in the list. */
static bool remark_on_twins(const sample_boxes *self, tu_remark_kind kind, tu_placed_box *list,
                            int64_t *count)
{
    if (!tu_find_twin_boxes(list, *count))
        return false;
    for (int64_t i = 0; i < *count; i++) {
        if (list[i].twin >= 0 && !remark_on(self, kind, list[i].row, list[list[i].twin].row))
            return false;
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < *count; i++) {
        if (list[i].twin < 0)
            list[kept++] = list[i];
    }
    *count = kept;
    return true;
}

/* A crowd may well have the box of its largest member, so it is left out. */
static bool find_twins(const sample_boxes *self, const tu_record *record)
{
    const tu_tensor *crowd = tu_record_get(record, "crowd");
    const bool has_crowd = crowd && crowd->dtype != TU_TEXT && crowd->count == self->count;
    tu_tensor *given = tu_carried_field(record, TU_POLYGONS);
    const bool is_outlined = given && given->shape.rank == 3 &&
                             given->shape.dim[0] == self->count && given->shape.dim[2] == 2;
    const tu_tensor *outlines = is_outlined ? tu_convert(given, TU_F64) : NULL;
    tu_placed_box *list = tu_alloc((size_t)self->count, sizeof *list);
    if (!list || (is_outlined && !outlines))
        return false;
    const int64_t points = outlines ? outlines->shape.dim[1] : 0;
    int64_t count = 0;
    for (int64_t row = 0; row < self->count; row++) {
        const double *box = box_at(self, row);
        if (!has_area(box) || (has_crowd && tu_real_at(crowd, row) != 0))
            continue;
        list[count] = (tu_placed_box){
            {box[0], box[1], box[2], box[3]}, .family = self->classes[row], .row = row};
        tu_slant_box(&list[count++],
                     points ? (const double *)outlines->data + 2 * points * row : NULL, points);
    }
    if (!remark_on_twins(self, TU_DOUBLED_BOX, list, &count))
        return false;
    for (int64_t i = 0; i < count; i++)
        list[i].family = 0;
    return remark_on_twins(self, TU_AMBIGUOUS_BOX, list, &count);
}

static bool remark_on_reversed(const sample_boxes *self, const tu_record *record)
{
    const char *flags = tu_mended_boxes(record);
    for (int64_t row = 0; flags && flags[row] && row < self->count; row++) {
        if (flags[row] == TU_WAS_REVERSED && !remark_on(self, TU_REVERSED_BOX, row, TU_NOTHING))
            return false;
    }
    return true;
}

bool tu_audit_add_boxes(tu_audit *audit, const tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "boxes");
    if (!given)
        return true;
    audit->has_boxes = true;
    if (given->count == 0)
        return tu_audit_remark_on_last(audit, TU_BACKGROUND, TU_BARE_REMARK);
    const tu_tensor *boxes = tu_convert(given, TU_F64);
    if (!boxes)
        return false;
    const int64_t columns = boxes->shape.dim[boxes->shape.rank - 1];
    const int64_t count = boxes->count / columns;
    sample_boxes self = {audit, count, columns, boxes->data,
                         tu_alloc((size_t)count, sizeof(int64_t))};
    if (!self.classes)
        return false;
    read_sides(&self, record, boxes);
    const tu_tensor *labels = tu_record_get(record, "labels");
    tu_part_figures *part =
        &audit->figures.items[audit->samples.items[audit->samples.count - 1].part];
    part->boxes += count;
    audit->total.boxes += count;
    for (int64_t row = 0; row < count; row++) {
        self.classes[row] = TU_NOTHING;
        if ((labels &&
             !tu_audit_count_class(audit, labels, row, TU_IN_BOXES, &self.classes[row])) ||
            !measure(&self, row, part))
            return false;
    }
    return remark_on_reversed(&self, record) && (count == 1 || find_twins(&self, record));
}
