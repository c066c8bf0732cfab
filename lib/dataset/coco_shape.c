/* A packed mask starts with its spelling. Polygons go on with their number, and for each its
 * number of corners and the snapped corners. The other two go on with height, width, length and
 * the runs or the characters. Packed keypoints are their number and then floats. */
#include "dataset/coco_shape.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { POLYGONS, RUN_LIST, RUN_STRING };
enum { AT_HEIGHT = 1, AT_WIDTH, AT_LENGTH, AT_RUNS };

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

/* The coordinates may also come in pairs. */
static bool pack_polygon(tu_coco *coco, const tu_tree *polygon)
{
    const size_t start = coco->words.count;
    if (polygon->kind != TU_TREE_LIST)
        return tu_fail("a polygon is not a list");
    if (!add_word(coco, 0))
        return false;
    for (const tu_tree *node = polygon + 1; node < polygon + polygon->span; node++) {
        double coordinate = 0;
        int32_t snapped = 0;
        if (node->kind != TU_TREE_LIST &&
            (!tu_tree_real(node, "a polygon's coordinate", &coordinate) ||
             !tu_rle_snap(coordinate, &snapped) || !add_word(coco, (uint32_t)snapped)))
            return false;
    }
    const size_t count = coco->words.count - start - 1;
    coco->words.items[start] = (uint32_t)(count / 2);
    return count % 2 == 0 || tu_fail("a polygon has %zu coordinates, which is odd", count);
}

static bool pack_polygons(tu_coco *coco, const tu_tree *list)
{
    const bool is_flat = list[1].kind != TU_TREE_LIST;
    if (!add_word(coco, POLYGONS) || !add_word(coco, is_flat ? 1 : list->count))
        return false;
    if (is_flat)
        return pack_polygon(coco, list);
    TU_EACH_CHILD(polygon, list)
    {
        if (!pack_polygon(coco, polygon))
            return false;
    }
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

bool tu_coco_pack_mask(tu_coco *coco, const tu_tree *segmentation, size_t *place)
{
    if (!segmentation || (segmentation->span <= 2 && !*segmentation->text &&
                          (segmentation->count == 0 || segmentation[1].kind == TU_TREE_LIST)))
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

int64_t tu_coco_keypoints(const tu_coco *coco, const tu_coco_annotation *annotation, float *points)
{
    if (!annotation->keypoints)
        return 0;
    const uint32_t *words = coco->words.items + annotation->keypoints;
    memcpy(points, words + 1, (size_t)words[0] * 3 * sizeof(float));
    return words[0];
}

static bool unpack_polygons(const uint32_t *words, int64_t height, int64_t width, tu_rle *mask)
{
    const uint32_t count = *words++;
    for (uint32_t i = 0; i < count; i++, words += 1 + 2 * (size_t)words[0]) {
        tu_rle part;
        if (!tu_rle_from_polygon((const int32_t *)words + 1, words[0], height, width,
                                 i ? &part : mask) ||
            (i && !tu_rle_merge(mask, &part, mask)))
            return false;
    }
    return true;
}

static bool fill_box(const double box[4], int64_t height, int64_t width, tu_rle *mask)
{
    const double right = box[0] + box[2];
    const double bottom = box[1] + box[3];
    const double corners[] = {box[0], box[1], box[0], bottom, right, bottom, right, box[1]};
    int32_t snapped[TU_COUNT(corners)];
    for (size_t i = 0; i < TU_COUNT(corners); i++) {
        if (!tu_rle_snap(corners[i], &snapped[i]))
            return false;
    }
    return tu_rle_from_polygon(snapped, 4, height, width, mask);
}

static bool unpack_mask(const tu_coco *coco, const tu_coco_annotation *annotation, int64_t height,
                        int64_t width, tu_rle *mask)
{
    const uint32_t *words = coco->words.items + annotation->mask;
    const bool has_size = height > 0 || width > 0;
    if (!annotation->mask || words[0] == POLYGONS) {
        if (!has_size)
            return tu_fail("its mask needs the image's width and height, which are missing");
        return annotation->mask ? unpack_polygons(words + 1, height, width, mask)
                                : fill_box(annotation->box, height, width, mask);
    }
    if (has_size && (words[AT_HEIGHT] != height || words[AT_WIDTH] != width))
        return tu_fail("its mask is %" PRIu32 " by %" PRIu32 ", but its image %" PRId64
                       " by %" PRId64,
                       words[AT_HEIGHT], words[AT_WIDTH], height, width);
    if (words[0] == RUN_LIST)
        return tu_rle_from_runs(words + AT_RUNS, words[AT_LENGTH], words[AT_HEIGHT],
                                words[AT_WIDTH], mask);
    const tu_bytes text = {(const unsigned char *)(words + AT_RUNS), words[AT_LENGTH]};
    return tu_rle_from_string(text, words[AT_HEIGHT], words[AT_WIDTH], mask);
}

bool tu_coco_mask(const tu_coco *coco, const tu_coco_annotation *annotation, int64_t height,
                  int64_t width, tu_rle *mask)
{
    return unpack_mask(coco, annotation, height, width, mask) ||
           tu_fail_in("annotation %" PRId64, annotation->id);
}

static bool box_around_keypoints(const tu_coco *coco, tu_coco_annotation *annotation)
{
    float *points = tu_alloc((size_t)coco->keypoint_count, 3 * sizeof(float));
    if (!points)
        return false;
    const int64_t count = tu_coco_keypoints(coco, annotation, points);
    for (int axis = 0; axis < 2; axis++) {
        double low = points[axis];
        double high = low;
        for (int64_t i = 1; i < count; i++) {
            low = fmin(low, points[3 * i + axis]);
            high = fmax(high, points[3 * i + axis]);
        }
        annotation->box[axis] = low;
        annotation->box[axis + 2] = high - low;
    }
    return true;
}

bool tu_coco_complete(const tu_coco *coco, tu_coco_annotation *annotation)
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
    } else if (!annotation->has_box && !box_around_keypoints(coco, annotation)) {
        return false;
    }
    if (!annotation->has_area)
        annotation->area =
            by_mask ? (double)tu_rle_area(&mask) : annotation->box[2] * annotation->box[3];
    return true;
}
