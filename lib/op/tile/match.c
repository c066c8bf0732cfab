#include "op/tile/match.h"

#include <math.h>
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

static bool find_ground(const tu_matching *pieces, int64_t a, int64_t b, common_ground *ground)
{
    const tu_tile_view *one = pieces->views[a];
    const tu_tile_view *other = pieces->views[b];
    for (int axis = 0; axis < 2; axis++) {
        const double low = fmax(one->box[axis], other->box[axis]);
        const double high = fmin(one->box[axis + 2], other->box[axis + 2]);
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

static void intersect(const double a[4], const double b[4], double both[4])
{
    for (int side = 0; side < 4; side++)
        both[side] = side < 2 ? fmax(a[side], b[side]) : fmin(a[side], b[side]);
}

static double area_on(const common_ground *ground, const double box[4])
{
    double area = 1;
    for (int axis = 0; axis < 2; axis++)
        area *= ground->is_thin[axis] ? 1 : fmax(box[axis + 2] - box[axis], 0);
    return area;
}

/* The box around what lies on that ground. It is empty if nothing does. */
static bool find_seen(const tu_matching *pieces, int64_t row, const common_ground *ground,
                      double seen[4])
{
    intersect(pieces->list->boxes[row], ground->box, seen);
    if (!pieces->outlines || !tu_has_outline(&pieces->outlines[row]))
        return true;
    TU_SCOPE;
    tu_outline outline = pieces->outlines[row];
    if (!tu_clip_outline(&outline, ground->box))
        return false;
    tu_outline_bounds(&outline, seen);
    return true;
}

/* The areas on that ground of each, and of both. */
static bool measure(const tu_matching *pieces, const int64_t rows[2], const common_ground *ground,
                    double areas[3])
{
    double boxes[3][8];
    if (pieces->corners && !ground->is_thin[0] && !ground->is_thin[1]) {
        const double *a = pieces->corners + TU_ORIENTED_WIDTH * rows[0];
        const double *b = pieces->corners + TU_ORIENTED_WIDTH * rows[1];
        tu_corners_of_box(ground->box, boxes[0]);
        areas[0] = tu_oriented_intersection(a, boxes[0]);
        areas[1] = tu_oriented_intersection(b, boxes[0]);
        areas[2] = fmin(tu_oriented_intersection(a, b), fmin(areas[0], areas[1]));
        return true;
    }
    if (!find_seen(pieces, rows[0], ground, boxes[0]) ||
        !find_seen(pieces, rows[1], ground, boxes[1]))
        return false;
    intersect(boxes[0], boxes[1], boxes[2]);
    for (int i = 0; i < 3; i++)
        areas[i] = area_on(ground, boxes[i]);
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
    const int smaller = areas[1] < areas[0];
    if (iou >= pieces->least_overlap)
        both->likeness = 1 + iou;
    else if (areas[2] >= pieces->least_overlap * areas[smaller] &&
             (is_cut_towards(pieces, rows[smaller], rows[!smaller], 0) ||
              is_cut_towards(pieces, rows[smaller], rows[!smaller], 1)))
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

static bool find_pairs(const tu_matching *pieces, pair_list *pairs)
{
    const tu_box_list *list = pieces->list;
    tu_box_tree *tree = tu_box_tree_new(list, list->rows, list->count, true);
    for (int64_t i = 0; tree && i < list->count; i++) {
        search near = {pieces, list->rows[i]};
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
    if (pieces->list->count == 0)
        return true;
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
