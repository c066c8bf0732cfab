#include "op/array/einsum.h"

#include <math.h>

#include "op/array/einsum_subscripts.h"
#include "op/array/matmul.h"
#include "op/array/reduce.h"
#include "op/array/view.h"
#include "op/layout.h"

/* No label comes twice, and no axis is 1 long, so nothing is left to broadcast. */
typedef struct {
    tu_tensor *tensor;
    tu_labels labels;
} factor;

typedef struct {
    tu_einsum_axes axes;
    factor factors[TU_MOST_FACTORS];
    size_t count;
    int holders[TU_LABELS]; /* How many of the factors and the result have each label. */
} contraction;

static bool has(const tu_labels *labels, int label)
{
    return tu_axis_labelled(labels, label) >= 0;
}

static void count_holder(contraction *all, const tu_labels *labels, int change)
{
    for (int axis = 0; axis < labels->count; axis++)
        all->holders[labels->of[axis]] += change;
}

static tu_shape shape_of(const contraction *all, const tu_labels *labels)
{
    tu_shape shape = {labels->count, {0}};
    for (int axis = 0; axis < labels->count; axis++)
        shape.dim[axis] = all->axes.lengths[labels->of[axis]];
    return shape;
}

/* Takes diagonals, and drops the axes of length 1. */
static factor simplified(tu_tensor *tensor, const tu_labels *labels)
{
    const tu_view whole = tu_view_of(tensor);
    tu_view view = {tensor};
    factor f = {0};
    for (int axis = 0; axis < labels->count; axis++) {
        if (whole.shape.dim[axis] == 1)
            continue;
        if (!has(&f.labels, labels->of[axis])) {
            f.labels.of[f.labels.count++] = labels->of[axis];
            view.shape.dim[view.shape.rank++] = whole.shape.dim[axis];
        }
        view.strides[tu_axis_labelled(&f.labels, labels->of[axis])] += whole.strides[axis];
    }
    const bool is_whole = tu_shape_product(&view.shape, 0, view.shape.rank) == tensor->count;
    f.tensor = is_whole ? tu_reshape(tensor, &view.shape) : tu_view_tensor(&view);
    return f;
}

/* Sums over the labels that nothing else has. */
static bool sum_own_axes(contraction *all, factor *f)
{
    tu_labels kept = {0};
    unsigned summed = 0;
    for (int axis = 0; axis < f->labels.count; axis++) {
        if (all->holders[f->labels.of[axis]] == 1)
            summed |= 1U << axis;
        else
            kept.of[kept.count++] = f->labels.of[axis];
    }
    const tu_shape shape = shape_of(all, &kept);
    if (summed)
        *f = (factor){tu_reshape(tu_sum(tu_term_of(f->tensor), summed), &shape), kept};
    return f->tensor;
}

/* The labels of a product of two factors, by the part that they play in it. */
enum { BATCH, ROWS, COLUMNS, DEPTH, ROLES };

typedef struct {
    tu_labels labels[ROLES];
    double sizes[ROLES];
} pairing;

static void assign(const contraction *all, pairing *pair, int role, int label)
{
    pair->labels[role].of[pair->labels[role].count++] = (unsigned char)label;
    pair->sizes[role] *= (double)all->axes.lengths[label];
}

static pairing pair_up(const contraction *all, const tu_labels *a, const tu_labels *b)
{
    pairing pair = {.sizes = {1, 1, 1, 1}};
    for (int axis = 0; axis < a->count; axis++) {
        const int label = a->of[axis];
        assign(all, &pair, !has(b, label) ? ROWS : all->holders[label] > 2 ? BATCH : DEPTH, label);
    }
    for (int axis = 0; axis < b->count; axis++) {
        if (!has(a, b->of[axis]))
            assign(all, &pair, COLUMNS, b->of[axis]);
    }
    return pair;
}

/* The factor with its axes in the order of these lists, which hold all of its labels. */
static tu_tensor *arranged(const factor *f, const tu_labels *const *lists, size_t count)
{
    int order[TU_MAX_RANK] = {0};
    int next = 0;
    for (size_t i = 0; i < count; i++) {
        for (int at = 0; at < lists[i]->count; at++) {
            if (has(&f->labels, lists[i]->of[at]))
                order[next++] = tu_axis_labelled(&f->labels, lists[i]->of[at]);
        }
    }
    return tu_permute(f->tensor, order);
}

static tu_tensor *as_matrices(const contraction *all, const factor *f, const pairing *pair,
                              int rows, int columns)
{
    const tu_labels *const lists[] = {&pair->labels[BATCH], &pair->labels[rows],
                                      &pair->labels[columns]};
    tu_shape shape = {TU_COUNT(lists), {0}};
    for (size_t i = 0; i < TU_COUNT(lists); i++) {
        const tu_shape part = shape_of(all, lists[i]);
        shape.dim[i] = tu_shape_product(&part, 0, part.rank);
    }
    return tu_reshape(arranged(f, lists, TU_COUNT(lists)), &shape);
}

/* Where the result has the first of these labels. */
static int place_in_result(const contraction *all, const tu_labels *labels)
{
    return labels->count > 0 ? tu_axis_labelled(&all->axes.output, labels->of[0]) : -1;
}

static bool multiply(const contraction *all, const factor *a, const factor *b, factor *product)
{
    const pairing pair = pair_up(all, &a->labels, &b->labels);
    const int columns_place = place_in_result(all, &pair.labels[COLUMNS]);
    /* The other way round, the product may need no transposing. */
    if (columns_place >= 0 && columns_place < place_in_result(all, &pair.labels[ROWS]))
        return multiply(all, b, a, product);
    *product = (factor){0};
    for (int role = BATCH; role <= COLUMNS; role++) {
        for (int at = 0; at < pair.labels[role].count; at++) {
            if (!tu_add_label(&product->labels, pair.labels[role].of[at]))
                return false;
        }
    }
    tu_tensor *left = as_matrices(all, a, &pair, ROWS, DEPTH);
    tu_tensor *right = as_matrices(all, b, &pair, DEPTH, COLUMNS);
    tu_tensor *matrices =
        pair.labels[DEPTH].count > 0
            ? tu_matmul(left, right)
            : tu_term_value(TU_APPLY(TU_EW_MULTIPLY, tu_term_of(left), tu_term_of(right)));
    const tu_shape shape = shape_of(all, &product->labels);
    product->tensor = tu_reshape(matrices, &shape);
    return product->tensor;
}

/* How many more elements there are once the pair is multiplied. */
static double growth(const pairing *pair)
{
    const double *n = pair->sizes;
    return n[BATCH] * (n[ROWS] * n[COLUMNS] - n[DEPTH] * (n[ROWS] + n[COLUMNS]));
}

static bool multiply_best_pair(contraction *all)
{
    factor *factors = all->factors;
    size_t first = 0;
    size_t second = 1;
    double least = INFINITY;
    for (size_t j = 1; j < all->count; j++) {
        for (size_t i = 0; i < j; i++) {
            const pairing pair = pair_up(all, &factors[i].labels, &factors[j].labels);
            if (growth(&pair) < least) {
                least = growth(&pair);
                first = i;
                second = j;
            }
        }
    }
    factor product;
    if (!multiply(all, &factors[first], &factors[second], &product))
        return false;
    count_holder(all, &factors[first].labels, -1);
    count_holder(all, &factors[second].labels, -1);
    count_holder(all, &product.labels, 1);
    factors[first] = product;
    factors[second] = factors[--all->count];
    return true;
}

tu_tensor *tu_einsum(const char *subscripts, tu_tensor *const *operands, size_t count)
{
    contraction all = {.count = count};
    if (!subscripts || !tu_read_subscripts(subscripts, operands, count, &all.axes))
        return NULL;
    const tu_labels *output = &all.axes.output;
    count_holder(&all, output, 1);
    for (size_t i = 0; i < count; i++) {
        all.factors[i] = simplified(operands[i], &all.axes.inputs[i]);
        count_holder(&all, &all.factors[i].labels, 1);
    }
    for (size_t i = 0; i < count; i++) {
        if (!sum_own_axes(&all, &all.factors[i]))
            return NULL;
    }
    while (all.count > 1) {
        if (!multiply_best_pair(&all))
            return NULL;
    }
    const tu_shape shape = shape_of(&all, output);
    return tu_reshape(arranged(&all.factors[0], &output, 1), &shape);
}
