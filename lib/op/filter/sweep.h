/* A sweep divides a filter's output into tiles for the threads, and gives each tile its input in
 * the working form, with the border. Layouts, slabs, borders and types all end here.
 *
 * A pixel is all that lies behind the last spatial axis, and a row is some pixels along that axis.
 * Coordinates are those of the whole tensor. */
#ifndef TU_OP_FILTER_SWEEP_H
#define TU_OP_FILTER_SWEEP_H

#include "kernel/local.h"
#include "op/filter/footprint.h"

/* What there is of the input, and what is wanted of the output. */
typedef struct {
    tu_tensor *x;
    tu_shape whole;
    tu_section held;
    tu_section output; /* It may reach past the ends, if the border is zero or wraps. */
    tu_spatial_axes axes;
    tu_border border;
} tu_excerpt;

typedef enum { TU_AS_REALS, TU_AS_KEYS, TU_AS_KEYS_NAN_LEAST } tu_working_form;

typedef struct {
    int64_t size;
    tu_range held;
    tu_range output;
    int64_t in_stride; /* In bytes. */
    int64_t out_stride;
} tu_sweep_axis;

typedef struct {
    const tu_excerpt *excerpt;
    const tu_footprint *footprint;
    tu_tensor *y;
    tu_sweep_axis axes[3];
    int64_t channels;  /* The elements of a pixel. */
    int64_t item_size; /* Of the working form, which is also the output's, as is */
    int64_t pixel_size;
    tu_working_form form;
    tu_key_coding coding;
    bool is_as_stored;   /* The input is in the working form already. */
    atomic_bool has_nan; /* Only keys tell. */
} tu_sweep;

typedef struct {
    tu_sweep *sweep;
    const char *in; /* Its volume. */
    char *out;
    tu_range along[3];

    /* Its input's ranges, as far on one side as on the other; and the part of each that is read,
     * from which the rest is copied. A border that wraps is read too. */
    tu_range padded[3];
    tu_range read[3];

    const char *zeros; /* A padded row, if the border is zero. */
    int64_t *mirrors;  /* For each pixel of a row's border, the one in the row that it repeats. */
} tu_sweep_tile;

/* Makes the output: of tu_compute_dtype for reals, else of the input's type. Neither is empty. */
bool tu_sweep_begin(tu_sweep *sweep, const tu_excerpt *excerpt, const tu_footprint *footprint,
                    tu_working_form form);

/* Fills the output in tiles of at most these sides, and returns it. */
typedef bool tu_tile_filter(const void *context, const tu_sweep_tile *tile);
tu_tensor *tu_sweep_run(tu_sweep *sweep, const int64_t sides[3], tu_tile_filter *filter,
                        const void *context);

/* The coordinate in the tile's `read` that stands for one in its `padded`; false for zeros. */
bool tu_tile_locate(const tu_sweep_tile *tile, int axis, int64_t *coordinate);

/* The part of a row that is read: the input's own, the zeros, or else a copy in `room`. */
const void *tu_tile_row(const tu_sweep_tile *tile, int64_t d, int64_t h, void *room);

/* Completes a padded row of which only the part that is read is there. */
void tu_tile_pad(const tu_sweep_tile *tile, char *row);

/* Turns a row of results back from keys and puts it in the output, where it may lie already. */
void tu_tile_put(const tu_sweep_tile *tile, int64_t d, int64_t h, const void *row);

static inline char *tu_tile_output(const tu_sweep_tile *tile, int64_t d, int64_t h)
{
    const tu_sweep_axis *axes = tile->sweep->axes;
    return tile->out + (d - axes[TU_D].output.begin) * axes[TU_D].out_stride +
           (h - axes[TU_H].output.begin) * axes[TU_H].out_stride +
           (tile->along[TU_W].begin - axes[TU_W].output.begin) * axes[TU_W].out_stride;
}

/* A copy of all of a tile's input, which TU_NETWORK_SLACK follows. */
typedef struct {
    const char *corner; /* Of the first window. */
    int64_t strides[3]; /* In bytes. */
} tu_padded_tile;

bool tu_tile_gather(const tu_sweep_tile *tile, tu_padded_tile *padded);

/* The bytes from one row to the next of a scratch array, such that they share no set of a cache. */
static inline int64_t tu_row_pitch(int64_t bytes)
{
    return tu_round_up(bytes, 64) | 64;
}

#endif
