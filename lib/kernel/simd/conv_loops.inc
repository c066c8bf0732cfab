/* Convolution's loops for one precision, given as the macro PRECISION: 32 or 64. */
#include <math.h>
#include <stdlib.h>

#include "core/util.h"
#include "kernel/conv.h"
#include "kernel/simd/vector.h"

#if PRECISION == 32
typedef float real;
typedef vf32 vec;
typedef vi32 bits;
#define choose select_f32
#define load load_f32
#define store store_f32
#define splat splat_f32
#else
typedef double real;
typedef vf64 vec;
typedef vi64 bits;
#define choose select_f64
#define load load_f64
#define store store_f64
#define splat splat_f64
#endif

#define LANES (TU_VECTOR_BYTES * 8 / PRECISION)

/* The accumulators of 6 rows and a row of b must fit in the registers: 32 with AVX-512, else 16. */
enum {
    PANEL_VECTORS = TU_VECTOR_BYTES == 64 ? 4 : 2,
    ROWS = TU_PRODUCT_ROWS,
    FEW_ROWS = 4,
    LANEWISE_SUMS = 8
};

#include "kernel/simd/conv_copy.inc"
#include "kernel/simd/conv_fft.inc"
#include "kernel/simd/conv_product.inc"
#include "kernel/simd/conv_slide.inc"
#include "kernel/simd/conv_survey.inc"
#include "kernel/simd/conv_winograd.inc"

/* It stores as the products do. */
#include "kernel/simd/conv_depthwise.inc"

#if PRECISION == 32
#define CONV_TABLE TU_KERNEL_TABLE(conv_f32)
#else
#define CONV_TABLE TU_KERNEL_TABLE(conv_f64)
#endif

CONV_TABLE = {
    .lanes = LANES,
    .panel = LANES * PANEL_VECTORS,
    .complex_panel = LANES * PANEL_VECTORS / 2,
    .dense = dense,
    .complex_dense = complex_dense,
    .lanewise = lanewise,
    .by_pixels = by_pixels,
    .slide = slide,
    .depthwise = depthwise,
    .copy = copy,
    .add = add,
    .peak = peak,
    .raise_lanes = raise_lanes,
    .survey = survey,
    .take_band = take_band,
    .settle = settle,
    .mark = mark,
    .join_marks = join_marks,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .winograd_output_adjoint = winograd_output_adjoint,
    .winograd_filter = winograd_filter,
    .winograd_filter_adjoint = winograd_filter_adjoint,
    .transform = transform,
    .transpose = transpose,
    .multiply = multiply,
};
