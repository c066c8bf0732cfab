/* Twins nearly agree in size, and in place as measured by that size. So boxes go into a grid of
 * both. A twin stays out of it, and only so many boxes that are not twins fit in a cell. */
#include "dataset/audit/twin_boxes.h"

#include <math.h>

#include "core/hash.h"
#include "op/box/geometry.h"

static const double LEAST_IOU = .95;
static const double LEAST_SLANTED_IOU = .85;

/* How far a twin's edge or side can differ, as a share of the side; and the width of a cell. */
static const double SLACK = .06;
static const double CELL = .2;

void tu_slant_box(tu_placed_box *placed, const double *outline, int64_t points)
{
    const double *box = placed->box;
    double *bounds = placed->slanted;
    bounds[0] = bounds[1] = INFINITY;
    bounds[2] = bounds[3] = -INFINITY;
    for (int64_t i = 0; i < points; i++) {
        const double x = (outline[2 * i] - box[0]) / (box[2] - box[0]);
        const double y = (outline[2 * i + 1] - box[1]) / (box[3] - box[1]);
        const double along[] = {x + y, x - y};
        for (int axis = 0; axis < 2; axis++) {
            bounds[axis] = fmin(bounds[axis], along[axis]);
            bounds[axis + 2] = fmax(bounds[axis + 2], along[axis]);
        }
    }
    if (!(bounds[0] <= bounds[2])) {
        bounds[0] = 0;
        bounds[1] = -1;
        bounds[2] = 2;
        bounds[3] = 1;
    }
    /* The outline of a thin diagonal has next to no width. */
    for (int i = 0; i < 4; i++)
        bounds[i] += i < 2 ? -.2 : .2;
}

/* Along one axis. */
typedef struct {
    double level;
    double step;
} cell;

typedef struct {
    cell at[4];
    int count;
} cells;

/* Those that a box would be in whose near edge and side differ from these by up to the slack. */
static cells cells_around(const double *box, int axis, double slack)
{
    const double side = box[axis + 2] - box[axis];
    cells found = {0};
    for (int i = 0; i < 4; i++) {
        const double level = floor((log(side) + (i / 2 ? slack : -slack)) / CELL);
        const double edge = box[axis] + side * (i % 2 ? slack : -slack);
        /* Adding zero takes the sign off one. */
        const cell fresh = {level + 0, floor(edge / (CELL * exp(level * CELL))) + 0};
        bool is_new = true;
        for (int k = 0; k < found.count; k++)
            is_new &= found.at[k].level != fresh.level || found.at[k].step != fresh.step;
        if (is_new)
            found.at[found.count++] = fresh;
    }
    return found;
}

typedef struct {
    int64_t family;
    cell across;
    cell down;
} address;

typedef struct {
    tu_placed_box *boxes;
    tu_dict *latest;  /* The last box that came into each cell. */
    int64_t *earlier; /* For each box, the one before it there. */
} grid;

static int64_t latest_at(const grid *self, const address *place)
{
    const int64_t *index = tu_dict_find(self->latest, place, sizeof *place);
    return index ? *index : -1;
}

static int64_t find_twin(const grid *self, const tu_placed_box *own)
{
    const cells across = cells_around(own->box, 0, SLACK);
    const cells down = cells_around(own->box, 1, SLACK);
    for (int i = 0; i < across.count * down.count; i++) {
        const address place = {own->family, across.at[i / down.count], down.at[i % down.count]};
        for (int64_t at = latest_at(self, &place); at >= 0; at = self->earlier[at]) {
            if (tu_iou(own->box, self->boxes[at].box) >= LEAST_IOU &&
                tu_iou(own->slanted, self->boxes[at].slanted) >= LEAST_SLANTED_IOU)
                return at;
        }
    }
    return -1;
}

bool tu_find_twin_boxes(tu_placed_box *boxes, int64_t count)
{
    TU_SCOPE;
    const grid self = {boxes, tu_dict_new(), tu_alloc((size_t)count + 1, sizeof(int64_t))};
    if (!self.latest || !self.earlier)
        return false;
    for (int64_t i = 0; i < count; i++) {
        tu_placed_box *own = &boxes[i];
        own->twin = find_twin(&self, own);
        if (own->twin >= 0)
            continue;
        const address place = {own->family, cells_around(own->box, 0, 0).at[0],
                               cells_around(own->box, 1, 0).at[0]};
        self.earlier[i] = latest_at(&self, &place);
        if (!tu_dict_put(self.latest, &place, sizeof place, i))
            return false;
    }
    return true;
}
