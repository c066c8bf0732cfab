/* A record's objects as instances, which are those that COCO's JSON of them would give. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/score/state.h"
#include "op/box/fields.h"
#include "op/box/list.h"
#include "op/box/oriented.h"
#include "op/cast.h"

/* What a record says of its instances. */
typedef struct {
    const tu_record *record;
    bool is_truth;
    bool has_boxes;
    tu_box_list list;
    const tu_tensor *masks;     /* Of bytes. If masks are compared, there are these, */
    const tu_outline *outlines; /* or these. */
    int64_t height;             /* Of either. */
    int64_t width;
    const tu_tensor *areas;
    const tu_tensor *crowds;
    const tu_keypoint
        *points; /* If keypoints or oriented boxes are compared. The scoring keeps them. */
    const double *corners;
} sample;

/* Whether all four are decimals of this scale, but for rounding; `steps` gets those times it. */
static bool are_decimals(const double corners[4], double scale, double slack, double steps[4])
{
    for (int i = 0; i < 4; i++) {
        steps[i] = rint(corners[i] * scale);
        const double decimal = steps[i] / scale;
        if (fabs(decimal - corners[i]) > slack && (float)decimal != corners[i])
            return false;
    }
    return true;
}

/* COCO's JSON has a corner and sides in decimals, and many an IoU of such boxes is exactly on a
 * threshold, where the last bit decides. So binary corners are turned back into the decimals that
 * they were rounded from, if there are such, and only then subtracted. */
static void find_sides(const double corners[4], double box[4])
{
    enum { MOST_DECIMALS = 6 };
    double largest = 0;
    bool is_single = true;
    for (int i = 0; i < 4; i++) {
        largest = fabs(corners[i]) > largest ? fabs(corners[i]) : largest;
        is_single &= fabs(corners[i]) <= FLT_MAX && (float)corners[i] == corners[i];
    }
    const double noise = largest * (is_single ? FLT_EPSILON : 2 * DBL_EPSILON);
    double steps[4];
    double scale = 100;
    for (int decimals = 2; decimals <= MOST_DECIMALS && noise * scale < 2; decimals++) {
        /* A corner that is a sum was rounded twice, which only a coarse scale can tell. */
        if (are_decimals(corners, scale, noise * scale < 0.125 ? noise : 0, steps)) {
            for (int i = 0; i < 4; i++)
                box[i] = (i < 2 ? steps[i] : steps[i] - steps[i - 2]) / scale;
            return;
        }
        scale *= 10;
    }
    for (int i = 0; i < 4; i++)
        box[i] = i < 2 ? corners[i] : corners[i] - corners[i - 2];
}

static bool read_masks(sample *s)
{
    tu_tensor *masks = tu_record_need(s->record, "masks");
    if (masks && masks->shape.rank != 3 && masks->count > 0)
        return tu_fail("masks must be N,H,W, not %s", TU_SHAPE_TEXT(&masks->shape));
    if (masks && tu_is_float(masks->dtype) && !(masks = tu_convert_exactly(masks, TU_BOOL)))
        return tu_fail_in("masks must be thresholded, as by tmath 'masks = masks > .5'");
    s->masks = masks && masks->item_size > 1 ? tu_convert(masks, TU_BOOL) : masks;
    if (s->masks && s->masks->shape.rank == 3) {
        s->height = s->masks->shape.dim[1];
        s->width = s->masks->shape.dim[2];
    }
    return s->masks;
}

static bool read_outlines(sample *s)
{
    if (s->height == 0)
        return tu_fail("outlines need the picture's size, but there is neither image nor size");
    s->outlines = tu_read_outlines(s->record, s->list.count, s->height, s->width);
    return s->outlines;
}

/* Points without a visibility are all labelled, unless they are NaN. */
static bool read_keypoints(tu_scoring *scoring, sample *s)
{
    tu_tensor *field = tu_record_get(s->record, "keypoints");
    if (!field)
        return tu_scoring_note_keypoints(scoring, 0, s->is_truth);
    const int64_t *dim = field->shape.dim;
    if (field->shape.rank != 3 || dim[2] < 2 || dim[2] > 3)
        return tu_fail("keypoints must be N,K,3 or N,K,2, not %s", TU_SHAPE_TEXT(&field->shape));
    const tu_tensor *given = tu_convert(field, TU_F32);
    if (!given || !tu_scoring_note_keypoints(scoring, dim[1], s->is_truth))
        return false;
    tu_keypoint *points = tu_scoring_keep(scoring, (size_t)(dim[0] * dim[1]) * sizeof *points);
    for (int64_t i = 0; points && i < dim[0] * dim[1]; i++) {
        const float *from = (const float *)given->data + i * dim[2];
        const float visibility = dim[2] == 3 ? from[2] : 1;
        points[i] = (tu_keypoint){{from[0], from[1]}, isnan(from[0] + from[1]) ? 0 : visibility};
    }
    s->points = points;
    return points;
}

static bool read_corners(tu_scoring *scoring, sample *s)
{
    tu_record *named = tu_record_copy(s->record);
    if (!named || !tu_record_set(named, "boxes", tu_record_get(named, s->list.field)))
        return false;
    const tu_tensor *corners = tu_corners_of_objects(named);
    void *kept = corners ? tu_scoring_keep(scoring, tu_tensor_size(corners)) : NULL;
    s->corners = kept ? memcpy(kept, corners->data, tu_tensor_size(corners)) : NULL;
    (s->is_truth ? &scoring->truth : &scoring->found)->has_outlines |= tu_outline_rows(named) > 0;
    return kept;
}

const char *tu_compared_field(tu_comparison comparison)
{
    static const char *const names[] = {"boxes", "masks", "keypoints", TU_POLYGONS};
    return names[comparison];
}

/* The field that has the objects' shapes. A sample without objects needs none. */
static const char *shapes_field(const tu_record *record, tu_comparison comparison)
{
    const char *const names[] = {"masks", TU_POLYGONS, TU_RUNS};
    if (comparison != TU_COMPARE_MASKS)
        return tu_compared_field(comparison);
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        if (tu_record_get(record, names[i]))
            return names[i];
    }
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    return boxes && boxes->count == 0 ? "boxes" : "masks";
}

static bool read_numbers(const sample *s, const char *name, const tu_tensor **numbers)
{
    *numbers = tu_record_get(s->record, name);
    return !*numbers || ((*numbers)->count == s->list.count && (*numbers)->dtype != TU_TEXT) ||
           tu_fail("%s must hold one number for each box", name);
}

/* Other shapes need no boxes, but the list is built around them. */
static bool read_list(sample *s, const tu_tensor *shapes)
{
    s->has_boxes = !shapes || shapes->shape.rank == 0 || tu_record_get(s->record, "boxes");
    if (!s->has_boxes) {
        tu_record *copy = tu_record_copy(s->record);
        if (!copy || !tu_record_add(copy, "boxes",
                                    tu_tensor_zeros(TU_F32, TU_SHAPE(shapes->shape.dim[0], 4))))
            return false;
        s->record = copy;
    }
    const char *field = tu_box_field(s->record, "boxes");
    return field && tu_box_list_read(s->record, field, (tu_box_uses){true, true}, &s->list) &&
           read_numbers(s, "area", &s->areas) && read_numbers(s, "crowd", &s->crowds);
}

static bool read_sample(tu_scoring *scoring, sample *s)
{
    const char *name = shapes_field(s->record, scoring->comparison);
    const tu_tensor *points = tu_record_get(s->record, "keypoints");
    tu_picture_size(s->record, &s->height, &s->width);
    if ((strcmp(name, "masks") == 0 && !read_masks(s)) ||
        !read_list(s, tu_record_get(s->record, name)))
        return false;
    if (s->list.count == 0)
        return true;
    if (scoring->comparison == TU_COMPARE_KEYPOINTS)
        return read_keypoints(scoring, s);
    /* Saved predictions cannot be read without knowing. */
    if (s->is_truth && points && points->shape.rank == 3)
        scoring->keypoint_count = points->shape.dim[1];
    if (scoring->comparison == TU_COMPARE_ORIENTED)
        return read_corners(scoring, s);
    (s->is_truth ? &scoring->truth : &scoring->found)->has_outlines = true;
    return scoring->comparison == TU_COMPARE_BOXES || s->masks || read_outlines(s);
}

/* An object without an outline is its box, filled. */
static bool mask_at(const sample *s, int64_t row, const double box[4], tu_rle *mask)
{
    if (s->masks) {
        const uint8_t *pixels = s->masks->data;
        return tu_rle_from_dense(pixels + (size_t)row * tu_tensor_row_size(s->masks), s->height,
                                 s->width, mask);
    }
    double corners[TU_ORIENTED_WIDTH];
    tu_corners_of_box((double[]){box[0], box[1], box[0] + box[2], box[1] + box[3]}, corners);
    const tu_outline filled = {&(tu_polygon){corners, 4}, 1};
    return tu_outline_mask(tu_has_outline(&s->outlines[row]) ? &s->outlines[row] : &filled,
                           s->height, s->width, mask);
}

static bool keep_mask(tu_scoring *scoring, const sample *s, int64_t row, tu_instance *to)
{
    TU_SCOPE;
    tu_rle mask;
    if (!mask_at(s, row, to->box, &mask))
        return false;
    const size_t size = mask.count * sizeof *mask.runs;
    tu_mask_source *source = tu_scoring_keep(scoring, sizeof *source + size);
    if (!source)
        return false;
    *source = (tu_mask_source){.mask = mask};
    source->mask.runs = memcpy(source + 1, mask.runs, size);
    to->source = source;
    to->area = (double)tu_rle_area(&mask);
    return true;
}

void tu_excuse_unlabelled(tu_instance *instance, int64_t keypoint_count)
{
    const tu_keypoint *points = instance->source;
    instance->is_excused = true;
    for (int64_t k = 0; k < keypoint_count; k++)
        instance->is_excused &= !(points[k].visibility > 0);
}

void tu_take_corners(tu_instance *instance, const double *corners)
{
    instance->source = corners;
    instance->area = tu_oriented_area(corners);
}

static void box_around_points(tu_instance *to, int64_t count, bool takes_all)
{
    const tu_keypoint *points = to->source;
    for (int axis = 0; axis < 2; axis++) {
        double low = INFINITY;
        double high = -INFINITY;
        for (int64_t k = 0; k < count; k++) {
            low = takes_all || points[k].visibility > 0 ? fmin(low, points[k].at[axis]) : low;
            high = takes_all || points[k].visibility > 0 ? fmax(high, points[k].at[axis]) : high;
        }
        to->box[axis] = low <= high ? low : 0;
        to->box[axis + 2] = low <= high ? high - low : 0;
    }
    to->area = to->box[2] * to->box[3];
}

/* pycocotools goes by num_keypoints, which is among the attributes where it is not the count. */
static bool take_keypoints(const sample *s, int64_t count, int64_t row, tu_instance *to)
{
    TU_SCOPE;
    to->source = s->points + row * count;
    if (!s->has_boxes)
        box_around_points(to, count, !s->is_truth);
    if (!s->is_truth)
        return true;
    tu_excuse_unlabelled(to, count);
    const tu_tree *attributes = NULL;
    if (!tu_attributes_at(s->record, TU_BOX_ATTRIBUTES, row, &attributes))
        return false;
    const tu_tree *number = tu_tree_get(attributes, "num_keypoints");
    int64_t stated = 0;
    if (number && tu_tree_int(number, "", &stated))
        to->is_excused = stated == 0;
    return true;
}

static bool describe(tu_scoring *scoring, const sample *s, int64_t row, tu_instance *to)
{
    *to = (tu_instance){.score = s->is_truth ? 0 : s->list.scores[row],
                        .is_crowd = s->is_truth && s->crowds && tu_real_at(s->crowds, row) != 0};
    find_sides(s->list.boxes[row], to->box);
    to->area = to->box[2] * to->box[3];
    if ((scoring->comparison == TU_COMPARE_MASKS && !keep_mask(scoring, s, row, to)) ||
        (s->points && !take_keypoints(s, scoring->keypoint_count, row, to)))
        return false;
    if (s->corners)
        tu_take_corners(to, s->corners + row * TU_ORIENTED_WIDTH);
    else if (s->areas && (s->is_truth || scoring->comparison != TU_COMPARE_BOXES))
        to->area = tu_real_at(s->areas, row);
    return !isnan(to->score) || tu_fail("the score of box %" PRId64 " is NaN", row);
}

static bool add_instances(tu_scoring *scoring, const sample *s, int64_t image)
{
    tu_instance_list *list = s->is_truth ? &scoring->truth : &scoring->found;
    const tu_tensor *names = tu_class_names_in(s->record);
    size_t count = list->count;
    int64_t classes = scoring->class_count;
    if (!tu_array_reserve(list, count + (size_t)s->list.count))
        return false;
    for (int64_t row = 0; row < s->list.count; row++) {
        int64_t label = s->list.labels ? s->list.labels[row] : 0;
        tu_instance *to = &list->items[count];
        if (!tu_scoring_translate(scoring, names, &label) || !describe(scoring, s, row, to))
            return false;
        if (label < 0 && s->is_truth)
            return tu_fail("box %" PRId64 " is of a class that the first record does not name",
                           row);
        to->image = (int32_t)image;
        to->label = (int32_t)label;
        classes = tu_max(classes, label + 1);
        count += label >= 0;
    }
    scoring->stranger_count += s->list.count - (int64_t)(count - list->count);
    scoring->class_count = classes;
    list->count = count;
    return true;
}

bool tu_scoring_add_objects(tu_scoring *scoring, const tu_record *record, bool is_truth,
                            int64_t index, tu_scored_image *image)
{
    sample s = {record, is_truth, .height = image->height, .width = image->width};
    if (!read_sample(scoring, &s))
        return false;
    if (!is_truth && !s.list.scores)
        return tu_fail("detections need scores: that field, or a 5th column");
    if (!is_truth && !s.list.labels && scoring->class_count > 1)
        return tu_fail("the truth has several classes, so detections need labels");
    if (is_truth) {
        image->height = s.height;
        image->width = s.width;
    }
    return add_instances(scoring, &s, index);
}
