/* Work in which each output needs a window of the input, on a tensor that is too large to hold: how
 * to cut it up, and what each part must be given. */
#ifndef TU_OP_HALO_H
#define TU_OP_HALO_H

#include "core/stored.h"
#include "kernel/border.h"
#include "op/window.h"

typedef struct {
    int rank;
    tu_window_axis axes[TU_MAX_RANK];
    unsigned uncut; /* Bit i is set if axis i must come whole. */
    tu_border border;
    bool is_transposed; /* Then the input has each axis's `output`, and the result its `size`. */

    /* The bytes that one element takes: in the work, and with all of its copies on either side. */
    int64_t working_size;
    int64_t input_size;
    int64_t output_size;

    /* How often slabs may be given each element, before tiles are worth their file. */
    double most_readings;
} tu_halo;

/* One with windows of a single element, to start from. */
tu_halo tu_halo_of(const tu_tensor *input, tu_dtype working, tu_dtype result);

/* What these outputs need; they may lack the later axes. It is never empty. Under a border that
 * wraps it may reach beyond the ends, for tu_read_around. */
tu_section tu_halo_input(const tu_halo *halo, const tu_section *outputs);

/* As tu_read_section, where each axis goes on at its other end. */
tu_tensor *tu_read_around(const tu_tensor *tensor, const tu_section *section);

/* Slabs come in order, and so can stream. Where they would be too thin for the window, or cannot
 * be had at all, the plan is one of tiles. It may have neither. */
typedef struct {
    tu_cuts cuts;
    int64_t most_rows; /* What the rows of a slab may be raised to. */
    tu_shape tile;     /* Of outputs; its rank is 0 if there are none. */
} tu_halo_plan;

tu_halo_plan tu_plan_halo(const tu_halo *halo);

/* Makes each tile from its input, and gathers them in a temporary file. A tile keeps its axes, and
 * may gain later ones. The result is stored. */
typedef tu_tensor *tu_tile_maker(const void *context, tu_tensor *input, const tu_slab *place);
tu_tensor *tu_compute_in_tiles(tu_tensor *x, const tu_halo *halo, const tu_shape *tile,
                               tu_tile_maker *make, const void *context);

/* The result's shape, without any axes that it gains. */
tu_shape tu_halo_outputs(const tu_halo *halo);

#endif
