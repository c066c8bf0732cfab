#include "op/image/box_crop.h"

#include <inttypes.h>

#include "core/element.h"
#include "op/box/fields.h"
#include "op/image/follow_steps.h"
#include "op/image/trace.h"

/* An edge this near a whole pixel was meant to be on it, as YOLO's fractions are rounded. */
#define EDGE_TOLERANCE 0.01

const tu_tensor *tu_need_sound_boxes(const tu_record *record)
{
    if (!tu_record_need(record, "boxes"))
        return NULL;
    return tu_find_objects(record, "boxes") ? tu_open_boxes(record)
                                            : tu_tensor_new(TU_F64, TU_SHAPE(0, 4));
}

static double area_of(tu_bounds box)
{
    return fmax(box.high.x - box.low.x, 0) * fmax(box.high.y - box.low.y, 0);
}

bool tu_is_croppable(const tu_record *record, const tu_tensor *boxes, int64_t row, tu_size frame,
                     double min_visible)
{
    const tu_tensor *crowd = tu_record_get(record, "crowd");
    if (crowd && crowd->dtype != TU_TEXT && crowd->shape.rank == 1 && tu_real_at(crowd, row) != 0)
        return false;
    const tu_bounds box = tu_bounds_at(boxes, row);
    const double seen = area_of(tu_confine_bounds(box, frame));
    return seen > 0 && seen / area_of(box) >= min_visible - TU_PIXEL_EPSILON;
}

tu_record *tu_sample_of_box(const tu_record *record, int64_t row, const char *key)
{
    tu_record *sample = tu_record_copy(record);
    for (size_t i = 0; sample && i < record->fields.count; i++) {
        const char *name = record->fields.items[i].name;
        if (tu_is_beside_sample(record, name) && !tu_record_remove(sample, name))
            return NULL;
    }
    const tu_tensor *labels = tu_record_get(record, "labels");
    const char *own_key = tu_sprintf("%s-%" PRId64, key, row);
    const bool ok = sample && own_key && tu_select_box_fields(sample, &row, 1) &&
                    tu_record_set(sample, "key",
                                  tu_tensor_view(tu_tensor_strings(&own_key, 1), 0, TU_SCALAR)) &&
                    (!labels || tu_record_set(sample, "label", tu_tensor_row(labels, row)));
    return ok ? sample : NULL;
}

static tu_range widen(double low, double high, double margin, int64_t length)
{
    const double extra = margin * (high - low) - EDGE_TOLERANCE;
    const double begin = tu_confine(floor(low - extra), 0, (double)length - 1);
    return (tu_range){(int64_t)begin,
                      (int64_t)tu_confine(ceil(high + extra), begin + 1, (double)length)};
}

tu_region tu_box_window(const tu_record *record, double margin, tu_size frame)
{
    const tu_tensor *box = tu_record_get(record, "boxes");
    return (tu_region){widen(tu_real_at(box, 1), tu_real_at(box, 3), margin, frame.height),
                       widen(tu_real_at(box, 0), tu_real_at(box, 2), margin, frame.width)};
}
