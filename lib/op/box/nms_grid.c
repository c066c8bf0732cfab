/* Boxes are sorted by the cell that holds their centre, so a run of cells in one strip of the grid
 * is one run of memory for the kernel. */
#include "op/box/nms_grid.h"

#include <math.h>

#include "kernel/suppress.h"
#include "op/box/order.h"

enum { SAMPLES = 64, FEW_BOXES = 64, BOXES_PER_CELL = 2, LEAST_STRIP = 32 };

/* Far more than rounding can change an IoU or a length by. */
static const double slack = 1e-4;

typedef struct {
    double origin;
    double scale; /* Cells per pixel. */
    int64_t cells;
    double longest; /* Of the boxes' sides. */
} grid_axis;

typedef struct {
    const tu_box_list *list;
    const int64_t *rows;
    int64_t count;
    bool is_double;
    double reach_per_length;
    grid_axis axes[2];
    int64_t *starts; /* Where each cell's boxes begin in the columns. */
    int64_t *places; /* Where each box lies there; -1 if it can meet no other. */
    tu_box_columns boxes;
} grid;

static const double *box_at(const grid *g, int64_t index)
{
    return g->list->boxes[g->rows[index]];
}

static double centre_of(const double *box, int axis)
{
    return box[axis] / 2 + box[axis + 2] / 2;
}

static bool can_overlap(const double *box)
{
    return box[2] > box[0] && box[3] > box[1] && isfinite(box[2] - box[0] + (box[3] - box[1]));
}

/* How far from a box's centre that of another can lie, if their IoU is above t. Their IoU along
 * one axis is then above t too, so at most the other holds it at one end and is 1/t as long. */
static double reach_of(const grid *g, const double *box, int axis)
{
    const double length = box[axis + 2] - box[axis];
    const double touching = (length + g->axes[axis].longest) / 2 * (1 + slack);
    const double overlapping = length * g->reach_per_length;
    return (overlapping < touching ? overlapping : touching) + fabs(box[axis]) * 1e-15;
}

/* The outer cells go on for ever. */
static int64_t cell_of(const grid_axis *axis, double position)
{
    const double cell = (position - axis->origin) * axis->scale;
    return cell >= (double)axis->cells ? axis->cells - 1 : cell > 0 ? (int64_t)cell : 0;
}

/* Spans most centres of a sample, so that a stray box does not stretch the grid. Returns how many
 * reaches long that is. */
static double span_axis(grid *g, int axis)
{
    tu_ranked centres[SAMPLES];
    tu_ranked lengths[SAMPLES];
    int count = 0;
    for (int64_t i = 0; i < SAMPLES; i++) {
        const int64_t index = i * g->count / SAMPLES;
        const double *box = box_at(g, index);
        if (!can_overlap(box))
            continue;
        centres[count] = (tu_ranked){tu_best_first(centre_of(box, axis)), index};
        lengths[count++] = (tu_ranked){tu_best_first(box[axis + 2] - box[axis]), index};
    }
    if (count < SAMPLES / 8 || !tu_sort_ranked(centres, count) || !tu_sort_ranked(lengths, count))
        return 0;
    g->axes[axis].origin = centre_of(box_at(g, centres[count - 2].row), axis);
    const double extent = centre_of(box_at(g, centres[1].row), axis) - g->axes[axis].origin;
    g->axes[axis].scale = extent > 0 ? 1 / extent : 0;
    return extent / reach_of(g, box_at(g, lengths[count / 2].row), axis);
}

static void choose_cells(grid *g)
{
    g->axes[0] = g->axes[1] = (grid_axis){.cells = 1};
    for (int64_t i = 0; i < g->count; i++) {
        const double *box = box_at(g, i);
        g->places[i] = can_overlap(box) ? 0 : -1;
        for (int axis = 0; g->places[i] == 0 && axis < 2; axis++) {
            if (box[axis + 2] - box[axis] > g->axes[axis].longest)
                g->axes[axis].longest = box[axis + 2] - box[axis];
        }
    }
    if (g->count <= FEW_BOXES)
        return;
    span_axis(g, 0);
    const double strips = fmin(span_axis(g, 1), (double)g->count / LEAST_STRIP);
    g->axes[1].cells = strips > 1 ? (int64_t)strips : 1;
    g->axes[0].cells = g->count / BOXES_PER_CELL / g->axes[1].cells;
    for (int axis = 0; axis < 2; axis++)
        g->axes[axis].scale *= (double)g->axes[axis].cells;
}

static void store_box(const grid *g, const double *box, int64_t place)
{
    void *const *columns = g->boxes.columns;
    if (g->is_double) {
        for (int side = 0; side < 4; side++)
            ((double *)columns[side])[place] = box[side];
        ((double *)columns[4])[place] = (box[2] - box[0]) * (box[3] - box[1]);
    } else {
        for (int side = 0; side < 4; side++)
            ((float *)columns[side])[place] = (float)box[side];
        ((float *)columns[4])[place] =
            ((float)box[2] - (float)box[0]) * ((float)box[3] - (float)box[1]);
    }
}

static bool fill_cells(grid *g)
{
    const int64_t cells = g->axes[0].cells * g->axes[1].cells;
    const size_t size =
        (size_t)(g->count + TU_SUPPRESS_OVERRUN) * (g->is_double ? sizeof(double) : sizeof(float));
    char *memory = tu_alloc(TU_BOX_COLUMNS + 1, size);
    g->starts = tu_alloc((size_t)cells + 2, sizeof *g->starts);
    if (!memory || !g->starts)
        return false;
    for (size_t c = 0; c < TU_BOX_COLUMNS; c++)
        g->boxes.columns[c] = memory + c * size;
    g->boxes.marks = memory + TU_BOX_COLUMNS * size;
    for (int64_t i = 0; i < g->count; i++) {
        if (g->places[i] < 0)
            continue;
        g->places[i] = cell_of(&g->axes[1], centre_of(box_at(g, i), 1)) * g->axes[0].cells +
                       cell_of(&g->axes[0], centre_of(box_at(g, i), 0));
        g->starts[g->places[i] + 2]++;
    }
    for (int64_t cell = 2; cell <= cells; cell++)
        g->starts[cell] += g->starts[cell - 1];
    for (int64_t i = 0; i < g->count; i++) {
        if (g->places[i] >= 0) {
            g->places[i] = g->starts[g->places[i] + 1]++;
            store_box(g, box_at(g, i), g->places[i]);
        }
    }
    return true;
}

static bool is_marked(const grid *g, int64_t place)
{
    return g->is_double ? ((const int64_t *)g->boxes.marks)[place] != 0
                        : ((const int32_t *)g->boxes.marks)[place] != 0;
}

/* Better boxes may be marked as well, which does no harm: their turn has passed. */
static void suppress_around(const grid *g, int64_t index, tu_suppress *kernel)
{
    const double *box = box_at(g, index);
    tu_range near[2];
    for (int axis = 0; axis < 2; axis++) {
        const double reach = reach_of(g, box, axis);
        near[axis] = (tu_range){cell_of(&g->axes[axis], centre_of(box, axis) - reach),
                                cell_of(&g->axes[axis], centre_of(box, axis) + reach) + 1};
    }
    for (int64_t strip = near[1].begin; strip < near[1].end; strip++) {
        const int64_t *starts = g->starts + strip * g->axes[0].cells;
        kernel(&g->boxes, g->places[index], (tu_range){starts[near[0].begin], starts[near[0].end]});
    }
}

/* A float is above a double exactly if it is above this. */
static float float_below(double value)
{
    const float nearest = (float)value;
    return nearest > value ? nextafterf(nearest, 0) : nearest;
}

bool tu_suppress_in_grid(const tu_box_list *list, const int64_t *rows, int64_t count,
                         const tu_thinning_options *options, bool *is_kept)
{
    const double lenient = options->iou * (1 - slack);
    grid g = {list,
              rows,
              count,
              .is_double = tu_compute_dtype(list->box_type) == TU_F64,
              .reach_per_length = (1 - lenient) / (2 * lenient),
              .places = tu_scratch((size_t)count * sizeof(int64_t))};
    if (!g.places)
        return false;
    g.boxes.threshold = g.is_double ? options->iou : float_below(options->iou);
    choose_cells(&g);
    if (!fill_cells(&g))
        return false;
    tu_suppress *kernel = g.is_double ? tu_suppress_kernel()->f64 : tu_suppress_kernel()->f32;
    for (int64_t i = 0, kept = 0; i < count && kept < options->most; i++) {
        if (g.places[i] >= 0 && is_marked(&g, g.places[i]))
            continue;
        is_kept[rows[i]] = true;
        kept++;
        if (g.places[i] >= 0)
            suppress_around(&g, i, kernel);
    }
    return true;
}
