/* A packed mask starts with its spelling. Polygons go on with their number, and for each its number
 * of coordinates, their width in words, and the coordinates: thousandths if that loses nothing, as
 * in most files, else doubles. The other two go on with height, width, length and the runs or the
 * characters. Packed keypoints are their number and then floats. */
#include "dataset/coco/shape.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { POLYGONS, RUN_LIST, RUN_STRING };
enum { AT_HEIGHT = 1, AT_WIDTH, AT_LENGTH, AT_RUNS };
enum { AT_WORDS_EACH = 1, AT_COORDINATES };
enum { DOUBLE_WORDS = 2, STEPS = 1000 };

static bool add_word(tu_coco *coco, size_t word)
{
    return tu_array_push(&coco->words, (uint32_t)word);
}

static bool pack_count(tu_coco *coco, const tu_tree *node, const char *what)
{
    int64_t value = 0;
    if (!tu_tree_int(node, what, &value))
        return false;
    if (value < 0 || value > UINT32_MAX)
        return tu_fail("%s is %" PRId64, what, value);
    return add_word(coco, (size_t)value);
}

/* Makes room for a polygon of up to `most` coordinates, and gives where their doubles go. */
static uint32_t *start_polygon(tu_coco *coco, size_t most)
{
    return tu_array_reserve(&coco->words, coco->words.count + AT_COORDINATES + DOUBLE_WORDS * most)
               ? coco->words.items + coco->words.count + AT_COORDINATES
               : NULL;
}

static double double_at(const uint32_t *words, size_t index)
{
    double value = 0;
    memcpy(&value, words + DOUBLE_WORDS * index, sizeof value);
    return value;
}

static int32_t thousandths(double value)
{
    return fabs(value) < INT32_MAX / STEPS - 1 ? (int32_t)(value * STEPS + copysign(0.5, value))
                                               : 0;
}

static void end_polygon(tu_coco *coco, size_t count)
{
    uint32_t *words = coco->words.items + coco->words.count;
    uint32_t *values = words + AT_COORDINATES;
    bool is_round = true;
    for (size_t i = 0; is_round && i < count; i++)
        is_round = (double)thousandths(double_at(values, i)) / STEPS == double_at(values, i);
    for (size_t i = 0; is_round && i < count; i++)
        values[i] = (uint32_t)thousandths(double_at(values, i));
    words[0] = (uint32_t)count;
    words[AT_WORDS_EACH] = is_round ? 1 : DOUBLE_WORDS;
    coco->words.count += AT_COORDINATES + count * words[AT_WORDS_EACH];
}

/* The coordinates may also come in pairs. Counts it in `polygons`, unless it has none. */
static bool pack_polygon(tu_coco *coco, const tu_tree *polygon, uint32_t *polygons)
{
    if (polygon->kind != TU_TREE_LIST)
        return tu_fail("a polygon is not a list");
    uint32_t *values = start_polygon(coco, polygon->span);
    size_t count = 0;
    for (const tu_tree *node = polygon + 1; values && node < polygon + polygon->span; node++) {
        double coordinate = 0;
        if (node->kind == TU_TREE_LIST)
            continue;
        if (!tu_tree_real(node, "a polygon's coordinate", &coordinate))
            return false;
        memcpy(values + DOUBLE_WORDS * count++, &coordinate, sizeof coordinate);
    }
    if (count > 0)
        end_polygon(coco, count);
    *polygons += count > 0;
    return values &&
           (count % 2 == 0 || tu_fail("a polygon has %zu coordinates, which is odd", count));
}

static bool pack_polygons(tu_coco *coco, const tu_tree *list)
{
    const size_t start = coco->words.count;
    const bool is_flat = list[1].kind != TU_TREE_LIST;
    uint32_t count = 0;
    if (!add_word(coco, POLYGONS) || !add_word(coco, 0) ||
        (is_flat && !pack_polygon(coco, list, &count)))
        return false;
    TU_EACH_CHILD(polygon, is_flat ? NULL : list)
    {
        if (!pack_polygon(coco, polygon, &count))
            return false;
    }
    coco->words.items[start + 1] = count;
    coco->has.polygons |= count > 0;
    return true;
}

bool tu_coco_pack_polygon(tu_coco *coco, const tu_polygon *polygon, size_t *place)
{
    *place = coco->words.count;
    uint32_t *values = add_word(coco, POLYGONS) && add_word(coco, 1)
                           ? start_polygon(coco, 2 * polygon->count)
                           : NULL;
    if (!values)
        return false;
    memcpy(values, polygon->corners, 2 * polygon->count * sizeof(double));
    end_polygon(coco, 2 * polygon->count);
    coco->has.polygons = true;
    return true;
}

static bool pack_string(tu_coco *coco, const char *text)
{
    const size_t length = strlen(text);
    const size_t words = length / sizeof(uint32_t) + 1;
    if (!add_word(coco, length) || !tu_array_reserve(&coco->words, coco->words.count + words))
        return false;
    memcpy(coco->words.items + coco->words.count, text, length + 1);
    coco->words.count += words;
    return true;
}

static bool pack_runs(tu_coco *coco, const tu_tree *segmentation)
{
    const tu_tree *size = tu_tree_get(segmentation, "size");
    const tu_tree *counts = tu_tree_get(segmentation, "counts");
    if (!size || size->count != 2 || !counts)
        return tu_fail("a segmentation is neither polygons, nor counts with a size");
    const bool is_list = counts->kind == TU_TREE_LIST;
    coco->has.runs = true;
    if (!add_word(coco, is_list ? RUN_LIST : RUN_STRING) ||
        !pack_count(coco, size + 1, "a mask's height") ||
        !pack_count(coco, size + 2, "a mask's width"))
        return false;
    if (!is_list)
        return pack_string(coco, counts->text);
    if (!add_word(coco, counts->count))
        return false;
    TU_EACH_CHILD(run, counts)
    {
        if (!pack_count(coco, run, "a mask's run"))
            return false;
    }
    return true;
}

static bool is_empty(const tu_tree *value)
{
    const tu_tree *node = value;
    while (node < value + value->span && !*node->text &&
           (node == value || node->kind == TU_TREE_LIST))
        node++;
    return node == value + value->span;
}

bool tu_coco_pack_mask(tu_coco *coco, const tu_tree *segmentation, size_t *place)
{
    if (!segmentation || is_empty(segmentation))
        return true;
    *place = coco->words.count;
    return (segmentation->kind == TU_TREE_LIST ? pack_polygons : pack_runs)(coco, segmentation);
}

bool tu_coco_pack_keypoints(tu_coco *coco, const tu_tree *keypoints, size_t *place)
{
    if (!keypoints || keypoints->count == 0)
        return true;
    if (keypoints->count % 3 != 0)
        return tu_fail("keypoints has %zu numbers, not three for each", keypoints->count);
    *place = coco->words.count;
    coco->keypoint_count = tu_max(coco->keypoint_count, (int64_t)keypoints->count / 3);
    if (!add_word(coco, keypoints->count / 3))
        return false;
    TU_EACH_CHILD(node, keypoints)
    {
        double value = 0;
        if (!tu_tree_real(node, "a keypoint", &value) || !add_word(coco, 0))
            return false;
        memcpy(&coco->words.items[coco->words.count - 1], &(float){(float)value}, sizeof(float));
    }
    return true;
}

int64_t tu_coco_keypoint_count(const tu_coco *coco, const tu_coco_annotation *annotation)
{
    return annotation->keypoints ? coco->words.items[annotation->keypoints] : 0;
}

void tu_coco_keypoints(const tu_coco *coco, const tu_coco_annotation *annotation, float *points)
{
    memcpy(points, coco->words.items + annotation->keypoints + 1,
           (size_t)tu_coco_keypoint_count(coco, annotation) * 3 * sizeof(float));
}

static bool unpack_polygons(const uint32_t *words, tu_outline *outline)
{
    const size_t count = *words++;
    tu_polygon *polygons = tu_alloc(count, sizeof *polygons);
    for (size_t k = 0; polygons && k < count; k++) {
        const uint32_t *values = words + AT_COORDINATES;
        double *corners = tu_alloc(words[0], sizeof *corners);
        if (!corners)
            return false;
        for (size_t i = 0; i < words[0]; i++)
            corners[i] = words[AT_WORDS_EACH] == 1 ? (double)(int32_t)values[i] / STEPS
                                                   : double_at(values, i);
        polygons[k] = (tu_polygon){corners, words[0] / 2};
        words = values + (size_t)words[0] * words[AT_WORDS_EACH];
    }
    *outline = (tu_outline){polygons, count};
    return polygons;
}

static bool unpack_runs(const uint32_t *words, int64_t height, int64_t width, tu_rle *mask)
{
    if ((height > 0 || width > 0) && (words[AT_HEIGHT] != height || words[AT_WIDTH] != width))
        return tu_fail("its mask is %" PRIu32 " by %" PRIu32 ", but its image %" PRId64
                       " by %" PRId64,
                       words[AT_HEIGHT], words[AT_WIDTH], height, width);
    if (words[0] == RUN_LIST)
        return tu_rle_from_runs(words + AT_RUNS, words[AT_LENGTH], words[AT_HEIGHT],
                                words[AT_WIDTH], mask);
    const tu_bytes text = {(const unsigned char *)(words + AT_RUNS), words[AT_LENGTH]};
    return tu_rle_from_string(text, words[AT_HEIGHT], words[AT_WIDTH], mask);
}

bool tu_coco_outline(const tu_coco *coco, const tu_coco_annotation *annotation, int64_t height,
                     int64_t width, tu_outline *outline)
{
    const uint32_t *words = coco->words.items + annotation->mask;
    *outline = (tu_outline){0};
    return !annotation->mask ||
           (words[0] == POLYGONS ? unpack_polygons(words + 1, outline)
                                 : unpack_runs(words, height, width, &outline->runs)) ||
           tu_fail_in("annotation %" PRId64, annotation->id);
}

bool tu_coco_mask(const tu_coco *coco, const tu_coco_annotation *annotation, int64_t height,
                  int64_t width, tu_rle *mask)
{
    const double *box = annotation->box;
    const double right = box[0] + box[2];
    const double bottom = box[1] + box[3];
    const double corners[] = {box[0], box[1], box[0], bottom, right, bottom, right, box[1]};
    const tu_polygon filled_box = {corners, 4};
    tu_outline outline = {&filled_box, 1};
    if (annotation->mask && !tu_coco_outline(coco, annotation, height, width, &outline))
        return false;
    const bool has_size = height > 0 || width > 0 || outline.polygon_count == 0;
    return (has_size ? tu_outline_mask(&outline, height, width, mask)
                     : tu_fail("its mask needs the image's width and height, which are missing")) ||
           tu_fail_in("annotation %" PRId64, annotation->id);
}

static bool box_around_keypoints(const tu_coco *coco, tu_coco_annotation *annotation,
                                 bool takes_all)
{
    const int64_t count = tu_coco_keypoint_count(coco, annotation);
    float *points = tu_alloc((size_t)count, 3 * sizeof(float));
    if (!points)
        return false;
    tu_coco_keypoints(coco, annotation, points);
    for (int axis = 0; axis < 2; axis++) {
        double low = INFINITY;
        double high = -INFINITY;
        for (const float *point = points; point < points + 3 * count; point += 3) {
            if (takes_all || point[2] > 0) {
                low = fmin(low, point[axis]);
                high = fmax(high, point[axis]);
            }
        }
        annotation->box[axis] = low;
        annotation->box[axis + 2] = high - low;
    }
    return true;
}

bool tu_coco_complete(const tu_coco *coco, tu_coco_annotation *annotation, bool takes_all_points)
{
    if (annotation->has_box && annotation->has_area)
        return true;
    TU_SCOPE;
    const tu_coco_image *image = &coco->images.items[annotation->image];
    const bool by_mask = !annotation->has_box && annotation->mask;
    tu_rle mask = {0};
    if (by_mask) {
        if (!tu_coco_mask(coco, annotation, image->height, image->width, &mask))
            return false;
        tu_rle_bounds(&mask, annotation->box);
    } else if (!annotation->has_box && !box_around_keypoints(coco, annotation, takes_all_points)) {
        return false;
    }
    if (!annotation->has_area)
        annotation->area =
            by_mask ? (double)tu_rle_area(&mask) : annotation->box[2] * annotation->box[3];
    return true;
}
