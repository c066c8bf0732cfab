/* Resizing along any axes as op/image/resample.h does along two: with its filters, which stop at
 * the ends and are normalised there, and its pixels, of which number i covers [i, i + 1). */
#ifndef TU_OP_RESAMPLE_REGRID_H
#define TU_OP_RESAMPLE_REGRID_H

#include "core/section.h"
#include "core/tensor.h"
#include "kernel/filter.h"

/* Both grids have the same middle. An axis with a step of 1 keeps its length, and is left alone. */
typedef struct {
    tu_filter filter;
    bool antialias;
    tu_shape from;
    tu_shape to;
    double steps[TU_MAX_RANK]; /* The old pixels in a new one. */
} tu_regridding;

/* Where a new pixel's centre lies among the old ones. */
double tu_regrid_centre(const tu_regridding *how, int axis, int64_t pixel);

/* Recorded on the tape. Nearest keeps any type; else the result has x's tu_result_dtype. The slab
 * may be NULL. */
tu_tensor *tu_regrid(tu_tensor *x, const tu_regridding *how, const tu_slab *slab);

/* Slabs of the result of an input of this type, and what one of them needs. */
tu_cuts tu_regrid_cuts(const tu_regridding *how, tu_dtype dtype);
tu_section tu_regrid_reads(const tu_regridding *how, const tu_section *outputs);

#endif
