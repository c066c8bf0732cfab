/* Boxes in a tree of bounds, to find those that overlap another, and the best of all. A box may
 * come, go, move and change its score. */
#ifndef TU_OP_BOX_TREE_H
#define TU_OP_BOX_TREE_H

#include "op/box/list.h"

typedef struct {
    double box[4];
    double score;
    int64_t row;
    int64_t rank; /* Its place among the rows that the tree was made of. */
    bool is_present;
} tu_box_item;

/* The scope owns it. */
typedef struct tu_box_tree tu_box_tree;

/* Of these rows of the list, which are all present or all absent. */
tu_box_tree *tu_box_tree_new(const tu_box_list *list, const int64_t *rows, int64_t count,
                             bool are_present);

tu_box_item *tu_box_tree_item(const tu_box_tree *tree, int64_t rank);

/* The present one with the highest score, and of those the lowest row; or NULL. */
tu_box_item *tu_box_tree_best(const tu_box_tree *tree);

/* Call it after changing an item. */
void tu_box_tree_update(tu_box_tree *tree, const tu_box_item *item);

/* Visits each present item that shares an area with the box, in no order. A visit returns whether
 * it changed the item's score or took it away. */
typedef bool tu_box_visit(void *context, tu_box_item *item);
void tu_box_tree_visit(tu_box_tree *tree, const double box[4], tu_box_visit *visit, void *context);

#endif
