/* Keypoints along a path, and the change of sides in a mirror. */
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "op/cast.h"
#include "op/image/follow_steps.h"
#include "syntax/json_scan.h"

/* A keypoint that is not there is 0, 0, 0, as in COCO. */
static void move_keypoint(double *keypoint, bool has_flag, const tu_path *path)
{
    tu_point point = {keypoint[0], keypoint[1]};
    const bool is_there = point.x != 0 || point.y != 0 || (has_flag && keypoint[2] != 0);
    const bool is_seen = tu_trace_point(&point, path) && is_there;
    keypoint[0] = point.x;
    keypoint[1] = point.y;
    if (has_flag && !is_seen)
        memset(keypoint, 0, 3 * sizeof *keypoint);
}

static bool is_mirrored(const tu_path *path)
{
    bool mirrored = false;
    for (size_t i = 0; i < path->count; i++) {
        const double *m = path->moves[i].matrix.at;
        mirrored ^= tu_move_is_affine(&path->moves[i]) && m[0] * m[4] < m[1] * m[3];
    }
    return mirrored;
}

static bool swap_pairs(tu_tensor *points, bool mirrored, const tu_following *how)
{
    const int64_t *dim = points->shape.dim;
    for (size_t i = 0; dim[0] > 0 && i < 2 * how->flip_pair_count; i++) {
        if (how->flip_pairs[i] >= dim[1])
            return tu_fail("--flip-pairs names keypoint %" PRId64 ", but there are %" PRId64
                           ", counted from 0",
                           how->flip_pairs[i], dim[1]);
    }
    for (int64_t n = 0; mirrored && n < dim[0]; n++) {
        double *object = (double *)points->data + n * dim[1] * dim[2];
        for (size_t pair = 0; pair < how->flip_pair_count; pair++) {
            double *left = object + how->flip_pairs[2 * pair] * dim[2];
            double *right = object + how->flip_pairs[2 * pair + 1] * dim[2];
            for (int64_t k = 0; k < dim[2]; k++) {
                const double value = left[k];
                left[k] = right[k];
                right[k] = value;
            }
        }
    }
    return true;
}

static tu_tensor *swap_by_index(const tu_record *record, tu_tensor *points)
{
    tu_tensor *given = tu_record_get(record, TU_FLIP_INDEX);
    const int64_t *dim = points->shape.dim;
    if (!given || given->count == 0 || points->count == 0)
        return points;
    if (!tu_shape_equal(&given->shape, TU_SHAPE(dim[0], dim[1])))
        return tu_fail_null(TU_FLIP_INDEX " has shape %s, but keypoints %s; --flip-pairs takes its "
                                          "place",
                            TU_SHAPE_TEXT(&given->shape), TU_SHAPE_TEXT(&points->shape));
    const tu_tensor *index = tu_convert_exactly(given, TU_I64);
    tu_tensor *swapped = index ? tu_tensor_copy(points) : tu_fail_in_null(TU_FLIP_INDEX);
    for (int64_t i = 0; swapped && i < index->count; i++) {
        const int64_t other = ((const int64_t *)index->data)[i];
        if (other < 0 || other >= dim[1])
            return tu_fail_null(TU_FLIP_INDEX " names keypoint %" PRId64 ", but there are %" PRId64
                                              ", counted from 0",
                                other, dim[1]);
        memcpy((double *)swapped->data + i * dim[2],
               (const double *)points->data + (i - i % dim[1] + other) * dim[2],
               (size_t)dim[2] * sizeof(double));
    }
    return swapped;
}

/* Appends the JSON with VOC's pose turned the other way. Other text stays as it is. */
static bool mirror_pose(tu_text *out, tu_bytes text)
{
    tu_json *json = tu_json_over(text);
    const unsigned char *copied = text.data;
    bool is_pose = false;
    while (json && tu_json_next(json) && json->kind != TU_JSON_END) {
        const bool is_left = is_pose && json->kind == TU_JSON_STRING && tu_json_says(json, "Left");
        if (is_left || (is_pose && json->kind == TU_JSON_STRING && tu_json_says(json, "Right"))) {
            const unsigned char *quote = memrchr(copied, '"', (size_t)(json->at - 1 - copied));
            tu_text_add(out, copied, (size_t)(quote - copied));
            tu_text_printf(out, "\"%s\"", is_left ? "Right" : "Left");
            copied = json->at;
        }
        is_pose = json->kind == TU_JSON_NAME && tu_json_says(json, "pose");
    }
    tu_text_add(out, copied, (size_t)(text.data + text.size - copied));
    return json;
}

static bool mirror_poses(tu_record *record)
{
    const tu_tensor *given = tu_record_get(record, TU_BOX_ATTRIBUTES);
    if (!given || given->dtype != TU_TEXT || given->count == 0 ||
        !memmem(given->data, tu_tensor_size(given), "\"pose\"", strlen("\"pose\"")))
        return true;
    const char **texts = tu_alloc((size_t)given->count, sizeof *texts);
    for (int64_t i = 0; texts && i < given->count; i++) {
        tu_text *text = tu_text_new();
        if (!text || !mirror_pose(text, tu_text_at(given, i)) || !(texts[i] = tu_text_string(text)))
            return false;
    }
    return texts &&
           tu_record_set(record, TU_BOX_ATTRIBUTES,
                         tu_tensor_view(tu_tensor_strings(texts, given->count), 0, &given->shape));
}

bool tu_follow_keypoints(tu_record *record, const tu_path *path, const tu_following *how)
{
    const bool mirrored = is_mirrored(path);
    if (mirrored && !mirror_poses(record))
        return false;
    tu_tensor *given = tu_find_objects(record, "keypoints");
    if (!given)
        return true;
    if (given->shape.rank != 3 || given->shape.dim[2] < 2 || given->shape.dim[2] > 3)
        return tu_fail("keypoints has shape %s, but needs N, K, 3", TU_SHAPE_TEXT(&given->shape));
    tu_tensor *points = tu_open_values(given);
    if (!points)
        return tu_fail_in("keypoints");
    for (int64_t i = 0; i < points->count; i += points->shape.dim[2])
        move_keypoint((double *)points->data + i, points->shape.dim[2] == 3, path);
    if (mirrored && how->flip_pair_count == 0)
        return tu_store_reals(record, "keypoints", swap_by_index(record, points));
    return swap_pairs(points, mirrored, how) && tu_store_reals(record, "keypoints", points);
}

bool tu_cover_keypoints(tu_record *record, tu_bounds cover)
{
    tu_tensor *given = tu_find_objects(record, "keypoints");
    if (!given || given->shape.dim[2] != 3)
        return true;
    tu_tensor *points = tu_open_values(given);
    for (int64_t i = 0; points && i < points->count; i += 3) {
        double *point = (double *)points->data + i;
        if (tu_is_covered((tu_point){point[0], point[1]}, cover))
            memset(point, 0, 3 * sizeof *point);
    }
    return tu_store_reals(record, "keypoints", points);
}
