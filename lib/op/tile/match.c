#include "op/tile/match.h"

#include <string.h>

#include "op/box/order.h"
#include "op/box/oriented.h"
#include "op/box/tree.h"

/* In a heap of boxes, each keeps only so many candidates. */
enum { MOST_PAIRS = 32 };

typedef struct {
    int64_t rows[2];
    double likeness;
} pair;

typedef struct {
    const tu_matching *pieces;
    int64_t row;
    pair best[MOST_PAIRS]; /* The best first. */
    int count;
    bool has_failed;
} search;

/* fmin and fmax are calls, and would take most of the time in a crowd. */
static inline double smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

bool tu_is_cut_at(const tu_tile_view *view, const double box[4], int side)
{
    const double gap = side < 2 ? box[side] - view->box[side] : view->box[side] - box[side];
    return view->is_seam[side] && gap <= view->slack;
}

/* Whether a seam that runs through the other tile has cut it on this axis. */
static bool is_cut_towards(const tu_matching *pieces, int64_t row, int64_t other, int axis)
{
    const tu_tile_view *view = pieces->views[row];
    const double shift = pieces->views[other]->box[axis] - view->box[axis];
    return shift != 0 && tu_is_cut_at(view, pieces->list->boxes[row], shift < 0 ? axis : axis + 2);
}

/* Where two tiles overlap. If that is too thin to tell anything, pieces that reach the seam from
 * both sides are compared only along it. */
typedef struct {
    double box[4];
    bool is_thin[2];
} common_ground;

static bool is_thin(const common_ground *ground)
{
    return ground->is_thin[0] || ground->is_thin[1];
}

static bool find_ground(const tu_matching *pieces, int64_t a, int64_t b, common_ground *ground)
{
    const tu_tile_view *one = pieces->views[a];
    const tu_tile_view *other = pieces->views[b];
    for (int axis = 0; axis < 2; axis++) {
        const double low = larger(one->box[axis], other->box[axis]);
        const double high = smaller(one->box[axis + 2], other->box[axis + 2]);
        ground->is_thin[axis] = high >= low && high - low < 2 * one->slack &&
                                is_cut_towards(pieces, a, b, axis) &&
                                is_cut_towards(pieces, b, a, axis);
        const double margin = ground->is_thin[axis] ? 2 * one->slack : 0;
        ground->box[axis] = low - margin;
        ground->box[axis + 2] = high + margin;
        if (high + margin <= low - margin)
            return false;
    }
    return !(ground->is_thin[0] && ground->is_thin[1]);
}

static inline void intersect(const double a[4], const double b[4], double both[4])
{
    both[0] = larger(a[0], b[0]);
    both[1] = larger(a[1], b[1]);
    both[2] = smaller(a[2], b[2]);
    both[3] = smaller(a[3], b[3]);
}

static inline double area_on(const common_ground *ground, const double box[4])
{
    return (ground->is_thin[0] ? 1 : larger(box[2] - box[0], 0)) *
           (ground->is_thin[1] ? 1 : larger(box[3] - box[1], 0));
}

/* These give the areas on that ground of each, and of both. */

static void measure_boxes(const double a[4], const double b[4], const common_ground *ground,
                          double areas[3])
{
    double seen[3][4];
    intersect(a, ground->box, seen[0]);
    intersect(b, ground->box, seen[1]);
    intersect(seen[0], seen[1], seen[2]);
    for (int i = 0; i < 3; i++)
        areas[i] = area_on(ground, seen[i]);
}

static void measure_oriented(const double *a, const double *b, const common_ground *ground,
                             double areas[3])
{
    double corners[TU_ORIENTED_WIDTH];
    tu_corners_of_box(ground->box, corners);
    areas[0] = tu_oriented_intersection(a, corners);
    areas[1] = tu_oriented_intersection(b, corners);
    areas[2] = smaller(tu_oriented_intersection(a, b), smaller(areas[0], areas[1]));
}

/* By their pixels; but by the boxes around them on thin ground, or for slivers without pixels. */
static bool measure_outlines(const tu_matching *pieces, const int64_t rows[2],
                             const common_ground *ground, double areas[3])
{
    TU_SCOPE;
    tu_outline seen[2] = {pieces->outlines[rows[0]], pieces->outlines[rows[1]]};
    double bounds[2][4];
    tu_rle masks[2];
    for (int i = 0; i < 2; i++) {
        if (!tu_clip_outline(&seen[i], ground->box))
            return false;
        tu_outline_bounds(&seen[i], bounds[i]);
    }
    measure_boxes(bounds[0], bounds[1], ground, areas);
    if (areas[2] == 0 || is_thin(ground))
        return true;
    for (int i = 0; i < 2; i++) {
        if (!tu_outline_mask(&seen[i], pieces->frame.height, pieces->frame.width, &masks[i]))
            return false;
    }
    if (tu_rle_area(&masks[0]) > 0 && tu_rle_area(&masks[1]) > 0) {
        areas[0] = (double)tu_rle_area(&masks[0]);
        areas[1] = (double)tu_rle_area(&masks[1]);
        areas[2] = (double)tu_rle_intersection(&masks[0], &masks[1]);
    }
    return true;
}

static bool measure(const tu_matching *pieces, const int64_t rows[2], const common_ground *ground,
                    double areas[3])
{
    const tu_outline *outlines = pieces->outlines;
    if (pieces->corners && !is_thin(ground))
        measure_oriented(pieces->corners + TU_ORIENTED_WIDTH * rows[0],
                         pieces->corners + TU_ORIENTED_WIDTH * rows[1], ground, areas);
    else if (outlines && tu_has_outline(&outlines[rows[0]]) && tu_has_outline(&outlines[rows[1]]))
        return measure_outlines(pieces, rows, ground, areas);
    else
        measure_boxes(pieces->list->boxes[rows[0]], pieces->list->boxes[rows[1]], ground, areas);
    return true;
}

/* Above 1 for boxes that agree. Up to 1 for a cut one that only lies within the other, as the tip
 * of a round object does. */
static bool compare(const tu_matching *pieces, pair *both)
{
    const int64_t *rows = both->rows;
    common_ground ground;
    double areas[3];
    if (!find_ground(pieces, rows[0], rows[1], &ground))
        return true;
    if (!measure(pieces, rows, &ground, areas))
        return false;
    if (!(areas[2] > 0))
        return true;
    const double iou = areas[2] / (areas[0] + areas[1] - areas[2]);
    const int less = areas[1] < areas[0];
    if (iou >= pieces->least_overlap)
        both->likeness = 1 + iou;
    else if (areas[2] >= pieces->least_overlap * areas[less] &&
             (is_cut_towards(pieces, rows[less], rows[!less], 0) ||
              is_cut_towards(pieces, rows[less], rows[!less], 1)))
        both->likeness = iou;
    return true;
}

static bool consider(void *context, tu_box_item *item)
{
    search *self = context;
    const tu_matching *pieces = self->pieces;
    pair both = {{self->row, item->row}, 0};
    if (item->row <= self->row || pieces->views[item->row] == pieces->views[self->row] ||
        pieces->kinds[item->row] != pieces->kinds[self->row])
        return false;
    self->has_failed |= !compare(pieces, &both);
    int at = self->count;
    while (at > 0 && self->best[at - 1].likeness < both.likeness)
        at--;
    if (both.likeness > 0 && at < MOST_PAIRS) {
        self->count += self->count < MOST_PAIRS;
        memmove(self->best + at + 1, self->best + at, (size_t)(self->count - 1 - at) * sizeof both);
        self->best[at] = both;
    }
    return false;
}

typedef TU_ARRAY(pair) pair_list;

static bool may_show_elsewhere(const tu_matching *pieces, int64_t row)
{
    const tu_tile_view *view = pieces->views[row];
    const double *box = pieces->list->boxes[row];
    return box[0] <= view->own[0] + view->slack || box[1] <= view->own[1] + view->slack ||
           box[2] >= view->own[2] - view->slack || box[3] >= view->own[3] - view->slack;
}

static bool find_pairs(const tu_matching *pieces, pair_list *pairs)
{
    const tu_box_list *list = pieces->list;
    int64_t *rows = tu_alloc((size_t)list->count, sizeof *rows);
    int64_t count = 0;
    for (int64_t i = 0; rows && i < list->count; i++) {
        if (may_show_elsewhere(pieces, list->rows[i]))
            rows[count++] = list->rows[i];
    }
    if (count == 0)
        return rows;
    tu_box_tree *tree = tu_box_tree_new(list, rows, count, true);
    for (int64_t i = 0; tree && i < count; i++) {
        search near = {pieces, rows[i]};
        const double *box = list->boxes[near.row];
        const double gap = 3 * pieces->views[near.row]->slack;
        tu_box_tree_visit(tree, (double[]){box[0] - gap, box[1] - gap, box[2] + gap, box[3] + gap},
                          consider, &near);
        if (near.has_failed)
            return false;
        for (int k = 0; k < near.count; k++) {
            if (!tu_array_push(pairs, near.best[k]))
                return false;
        }
    }
    return tree;
}

/* True as well for two rows of one ring. */
static bool share_a_tile(const tu_matching *pieces, const int64_t *next, const int64_t rows[2])
{
    int64_t a = rows[0];
    do {
        int64_t b = rows[1];
        do {
            if (pieces->views[a] == pieces->views[b])
                return true;
        } while ((b = next[b]) != rows[1]);
    } while ((a = next[a]) != rows[0]);
    return false;
}

bool tu_match_pieces(const tu_matching *pieces, int64_t *next)
{
    pair_list pairs = {0};
    TU_SCOPE;
    if (!tu_array_scoped(&pairs) || !find_pairs(pieces, &pairs))
        return false;
    tu_ranked *order = tu_alloc(pairs.count, sizeof *order);
    for (size_t i = 0; order && i < pairs.count; i++)
        order[i] = (tu_ranked){tu_best_first(pairs.items[i].likeness), (int64_t)i};
    if (!order || !tu_sort_ranked(order, (int64_t)pairs.count))
        return false;
    for (size_t i = 0; i < pairs.count; i++) {
        const int64_t *rows = pairs.items[order[i].row].rows;
        if (share_a_tile(pieces, next, rows))
            continue;
        const int64_t after = next[rows[0]];
        next[rows[0]] = next[rows[1]];
        next[rows[1]] = after;
    }
    return true;
}
