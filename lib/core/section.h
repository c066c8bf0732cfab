/* Sections of a tensor, and the ways to cut a large one into slabs. */
#ifndef TU_CORE_SECTION_H
#define TU_CORE_SECTION_H

#include "core/shape.h"
#include "core/util.h"

/* A range on each axis. */
typedef struct {
    int rank;
    tu_range along[TU_MAX_RANK];
} tu_section;

tu_section tu_section_all(const tu_shape *shape);
tu_shape tu_section_shape(const tu_section *section);
int64_t tu_section_count(const tu_section *section);

/* The flat positions from its first element to past its last. It must not be empty. */
tu_range tu_section_span(const tu_section *section, const tu_shape *whole);

/* Whether no other element lies between those. */
bool tu_section_is_contiguous(const tu_section *section, const tu_shape *whole);

/* What two have in common, which may be empty. */
tu_section tu_section_meet(const tu_section *a, const tu_section *b);

/* Copies what they have in common, between arrays that each hold one section of a tensor. */
void tu_section_copy(void *to, const tu_section *held_to, const void *from,
                     const tu_section *held_from, size_t item_size);

/* A slab has some rows of the last of the leading axes, one position of each earlier axis, and all
 * of the later ones. So it is contiguous, and keeps the tensor's rank. */
typedef struct {
    tu_shape leading;
    int64_t rows; /* 0 if the tensor is not cut. */
} tu_cuts;

/* Slabs of at most so many elements, unless the last `kept_axes` alone have more. The shape must
 * not be empty. */
tu_cuts tu_cuts_of(const tu_shape *shape, int64_t most, int kept_axes);

int64_t tu_cuts_count(const tu_cuts *cuts);

/* A slab's ranges on the leading axes. */
tu_section tu_cuts_slab(const tu_cuts *cuts, int64_t index);

/* The same with the rest of a shape's axes. */
tu_section tu_section_within(const tu_section *leading, const tu_shape *shape);

/* The slab that has this flat position of the leading axes. */
int64_t tu_cuts_find(const tu_cuts *cuts, int64_t position);

/* What one step of the work on a large tensor is given, and what it must produce. */
typedef struct {
    tu_shape whole; /* Of the input. */
    tu_section input;
    tu_section output; /* On the leading axes alone. */
} tu_slab;

/* For work that keeps the leading axes: where a tensor that was made of a slab lies in the one that
 * would have been made of the whole. The slab may be NULL. */
typedef struct {
    tu_shape whole;
    int64_t first;
} tu_slab_place;

tu_slab_place tu_place_in_whole(const tu_slab *slab, const tu_shape *made);

#endif
