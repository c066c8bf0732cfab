/* The shape of a tree whose every node halves its items. The root is node 1, and the children of n
 * are 2n and 2n + 1. */
#ifndef TU_OP_HALVING_H
#define TU_OP_HALVING_H

#include "core/util.h"

typedef struct {
    int64_t node;
    tu_range items;
} tu_branch;

static inline tu_branch tu_root_branch(int64_t count)
{
    return (tu_branch){1, {0, count}};
}

static inline tu_branch tu_half_of(tu_branch at, bool is_second)
{
    const int64_t middle = (at.items.begin + at.items.end) / 2;
    return is_second ? (tu_branch){2 * at.node + 1, {middle, at.items.end}}
                     : (tu_branch){2 * at.node, {at.items.begin, middle}};
}

/* The room that the nodes need, if halving ends at `leaf` items. */
static inline size_t tu_halving_nodes(int64_t count, int64_t leaf)
{
    return (size_t)(4 * count / leaf + 2);
}

#endif
