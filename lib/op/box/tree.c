/* A k-d tree: each node halves its items by the coordinate in which they differ most. That keeps
 * boxes of unlike sizes apart too, so a few large ones do not spoil the bounds of the rest. */
#include "op/box/tree.h"

#include <math.h>

#include "op/box/order.h"
#include "op/halving.h"

enum { LEAF = 32 };

/* Of the items that are present. */
typedef struct {
    double bounds[4];
    tu_box_item *best;
    uint32_t present; /* In a leaf, a bit for each. */
} node;

struct tu_box_tree {
    int64_t count;
    tu_box_item *items;
    int64_t *places; /* Of the items, by rank. */
    node *nodes;
};

static bool is_leaf(tu_branch at)
{
    return at.items.end - at.items.begin <= LEAF;
}

static bool overlap(const double *a, const double *b)
{
    return (a[0] < b[2]) & (b[0] < a[2]) & (a[1] < b[3]) & (b[1] < a[3]);
}

static tu_box_item *better(tu_box_item *a, tu_box_item *b)
{
    if (!a || !b)
        return a ? a : b;
    return b->score > a->score || (b->score == a->score && b->row < a->row) ? b : a;
}

/* NaN widens nothing. */
static void include(node *into, const double *box, tu_box_item *item)
{
    for (int low = 0, high = 2; low < 2; low++, high++) {
        into->bounds[low] = box[low] < into->bounds[low] ? box[low] : into->bounds[low];
        into->bounds[high] = box[high] > into->bounds[high] ? box[high] : into->bounds[high];
    }
    into->best = better(into->best, item);
}

static void refit(tu_box_tree *tree, tu_branch at)
{
    node fitted = {{INFINITY, INFINITY, -INFINITY, -INFINITY}, NULL, 0};
    if (is_leaf(at)) {
        for (int64_t i = at.items.begin; i < at.items.end; i++) {
            if (!tree->items[i].is_present)
                continue;
            include(&fitted, tree->items[i].box, &tree->items[i]);
            fitted.present |= 1U << (i - at.items.begin);
        }
    } else {
        for (int64_t child = 2 * at.node; child <= 2 * at.node + 1; child++)
            include(&fitted, tree->nodes[child].bounds, tree->nodes[child].best);
    }
    tree->nodes[at.node] = fitted;
}

typedef struct {
    const tu_box_list *list;
    const int64_t *rows;
    tu_ranked *order; /* Each `row` here is a rank. */
    bool are_present;
} planting;

static const double *box_at(const planting *from, int64_t place)
{
    return from->list->boxes[from->rows[from->order[place].row]];
}

/* Of a sample without its two ends, which a stray box does not stretch. */
static double spread_of(const planting *from, tu_range items, int side)
{
    enum { SAMPLES = 8 };
    tu_ranked sample[SAMPLES];
    for (int64_t i = 0; i < SAMPLES; i++) {
        const int64_t place = items.begin + i * (items.end - items.begin) / SAMPLES;
        sample[i] = (tu_ranked){tu_best_first(box_at(from, place)[side]), place};
    }
    tu_sort_ranked(sample, SAMPLES);
    return box_at(from, sample[1].row)[side] - box_at(from, sample[SAMPLES - 2].row)[side];
}

static bool sort_by_widest_side(const planting *from, tu_range items)
{
    int widest = 0;
    double most = 0;
    for (int side = 0; side < 4; side++) {
        const double spread = spread_of(from, items, side);
        if (spread > most) {
            most = spread;
            widest = side;
        }
    }
    for (int64_t i = items.begin; i < items.end; i++)
        from->order[i].key = tu_best_first(box_at(from, i)[widest]);
    return tu_sort_ranked(from->order + items.begin, items.end - items.begin);
}

static bool plant(tu_box_tree *tree, const planting *from, tu_branch at)
{
    if (!is_leaf(at) &&
        !(sort_by_widest_side(from, at.items) && plant(tree, from, tu_half_of(at, false)) &&
          plant(tree, from, tu_half_of(at, true))))
        return false;
    for (int64_t i = at.items.begin; is_leaf(at) && i < at.items.end; i++) {
        const int64_t rank = from->order[i].row;
        const int64_t row = from->rows[rank];
        const double *box = from->list->boxes[row];
        tree->items[i] = (tu_box_item){{box[0], box[1], box[2], box[3]},
                                       from->list->scores[row],
                                       row,
                                       rank,
                                       from->are_present};
        tree->places[rank] = i;
    }
    refit(tree, at);
    return true;
}

tu_box_tree *tu_box_tree_new(const tu_box_list *list, const int64_t *rows, int64_t count,
                             bool are_present)
{
    tu_box_tree *tree = tu_alloc(1, sizeof *tree);
    const planting from = {list, rows, tu_scratch((size_t)count * sizeof(tu_ranked)), are_present};
    if (!tree || !from.order)
        return NULL;
    *tree = (tu_box_tree){count, tu_scratch((size_t)count * sizeof(tu_box_item)),
                          tu_scratch((size_t)count * sizeof(int64_t)),
                          tu_scratch(tu_halving_nodes(count, LEAF) * sizeof(node))};
    for (int64_t i = 0; i < count; i++)
        from.order[i].row = i;
    return tree->items && tree->places && tree->nodes &&
                   plant(tree, &from, tu_root_branch(tree->count))
               ? tree
               : NULL;
}

tu_box_item *tu_box_tree_item(const tu_box_tree *tree, int64_t rank)
{
    return &tree->items[tree->places[rank]];
}

tu_box_item *tu_box_tree_best(const tu_box_tree *tree)
{
    return tree->nodes[1].best;
}

static void refit_above(tu_box_tree *tree, tu_branch at, int64_t place)
{
    if (!is_leaf(at))
        refit_above(tree, tu_half_of(at, place >= tu_half_of(at, true).items.begin), place);
    refit(tree, at);
}

void tu_box_tree_update(tu_box_tree *tree, const tu_box_item *item)
{
    refit_above(tree, tu_root_branch(tree->count), item - tree->items);
}

typedef struct {
    const double *box;
    tu_box_visit *visit;
    void *context;
} search;

/* Returns whether anything changed. */
static bool visit_branch(tu_box_tree *tree, tu_branch at, const search *job)
{
    if (!overlap(tree->nodes[at.node].bounds, job->box))
        return false;
    bool has_changed = false;
    if (is_leaf(at)) {
        for (uint32_t left = tree->nodes[at.node].present; left; left &= left - 1) {
            tu_box_item *item = &tree->items[at.items.begin + __builtin_ctz(left)];
            if (overlap(item->box, job->box))
                has_changed |= job->visit(job->context, item);
        }
    } else {
        has_changed = visit_branch(tree, tu_half_of(at, false), job);
        has_changed |= visit_branch(tree, tu_half_of(at, true), job);
    }
    if (has_changed)
        refit(tree, at);
    return has_changed;
}

void tu_box_tree_visit(tu_box_tree *tree, const double box[4], tu_box_visit *visit, void *context)
{
    visit_branch(tree, tu_root_branch(tree->count), &(search){box, visit, context});
}
