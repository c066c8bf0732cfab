/* NonMaxSuppression: each class of each item is a list of boxes for op/box. */
#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "onnx/registry.h"
#include "op/box/geometry.h"
#include "op/box/nms.h"
#include "op/cast.h"

enum { SCORES = 1, MOST_BOXES, IOU_THRESHOLD, SCORE_THRESHOLD };

typedef struct {
    tu_thinning_options options;
    double least_score; /* NaN if there is none. */
    tu_dtype box_type;
    tu_tensor *corners; /* These two are f64. */
    tu_tensor *scores;
    int64_t *counts; /* For each class of each item, */
    int64_t *kept;   /* and for each, room for the most that may be kept. */
} suppression;

/* A copy in which each box has its lower corner first. */
static tu_tensor *ordered_corners(tu_tensor *boxes, bool are_centred)
{
    boxes = tu_tape_detach(boxes);
    if (are_centred)
        boxes = tu_box_convert(boxes, TU_BOX_CXCYWH, TU_BOX_XYXY);
    tu_tensor *corners = tu_tensor_copy(tu_convert(boxes, TU_F64));
    for (int64_t i = 0; corners && i < corners->count / 2; i++) {
        double *low = (double *)corners->data + i / 2 * 4 + i % 2;
        const double high = low[2];
        if (high < *low) {
            low[2] = *low;
            *low = high;
        }
    }
    return corners;
}

static bool suppress_class(void *context, int64_t index)
{
    const suppression *job = context;
    const int64_t count = job->scores->shape.dim[2];
    const int64_t item = index / job->scores->shape.dim[1];
    tu_box_list list = {.box_type = job->box_type,
                        .boxes = (double(*)[4])job->corners->data + item * count,
                        .scores = (double *)job->scores->data + index * count,
                        .rows = tu_scratch((size_t)count * sizeof(int64_t))};
    if (!list.rows)
        return false;
    for (int64_t row = 0; row < count; row++) {
        if (!isnan(list.scores[row]) && !(list.scores[row] <= job->least_score))
            list.rows[list.count++] = row;
    }
    if (list.count > 0 && !tu_box_list_thin(&list, &job->options))
        return false;
    job->counts[index] = list.count;
    memcpy(job->kept + index * job->options.most, list.rows, (size_t)list.count * sizeof(int64_t));
    return true;
}

/* A row of item, class and box for each that is kept. */
static tu_tensor *suppress_all(suppression *job)
{
    const int64_t classes = job->scores->shape.dim[1];
    const int64_t lists = job->scores->shape.dim[0] * classes;
    job->counts = tu_alloc((size_t)lists, sizeof *job->counts);
    job->kept = tu_scratch((size_t)(lists * job->options.most) * sizeof *job->kept);
    if (!job->counts || !job->kept || !tu_parallel_for(lists, suppress_class, job))
        return NULL;
    int64_t total = 0;
    for (int64_t index = 0; index < lists; index++)
        total += job->counts[index];
    tu_tensor *chosen = tu_tensor_new(TU_I64, TU_SHAPE(total, 3));
    int64_t *next = chosen ? chosen->data : NULL;
    for (int64_t index = 0; next && index < lists; index++) {
        for (int64_t i = 0; i < job->counts[index]; i++) {
            *next++ = index / classes;
            *next++ = index % classes;
            *next++ = job->kept[index * job->options.most + i];
        }
    }
    return chosen;
}

static bool non_max_suppression(tu_node_call *call)
{
    tu_tensor *boxes = call->in[0];
    tu_tensor *scores = call->in[SCORES];
    suppression job = {{TU_THIN_BY_SUPPRESSING}, NAN, boxes->dtype};
    if (!tu_need_floats(call, 0) || !tu_need_floats(call, SCORES) ||
        !tu_need_rank(call, SCORES, 3, 3) || !tu_int_input(call, MOST_BOXES, &job.options.most) ||
        !tu_real_input(call, IOU_THRESHOLD, &job.options.iou) ||
        !tu_real_input(call, SCORE_THRESHOLD, &job.least_score))
        return false;
    if (!tu_shape_equal(&boxes->shape, TU_SHAPE(scores->shape.dim[0], scores->shape.dim[2], 4)))
        return tu_fail("its boxes %s do not suit its scores %s", TU_SHAPE_TEXT(&boxes->shape),
                       TU_SHAPE_TEXT(&scores->shape));
    if (!(job.options.iou >= 0 && job.options.iou <= 1))
        return tu_fail("its iou_threshold is %g, not from 0 to 1", job.options.iou);
    job.options.most = tu_min(job.options.most, scores->shape.dim[2]);
    if (scores->count == 0 || job.options.most < 1)
        return tu_give(call, 0, tu_tensor_new(TU_I64, TU_SHAPE(0, 3)));
    job.corners = ordered_corners(boxes, tu_int_attribute(call, "center_point_box", 0));
    job.scores = tu_convert(tu_tape_detach(scores), TU_F64);
    return job.corners && job.scores && tu_give(call, 0, suppress_all(&job));
}

const tu_operator tu_suppression_operators[] = {
    {"NonMaxSuppression", non_max_suppression, 2, 5, "center_point_box", TU_IS_RAGGED},
    {0},
};
