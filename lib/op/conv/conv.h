/* Cross-correlation and its adjoint, in 1 to 3 dimensions, recorded on the tape. */
#ifndef TU_OP_CONV_CONV_H
#define TU_OP_CONV_CONV_H

#include "core/section.h"
#include "kernel/border.h"
#include "op/array/term.h"
#include "op/window.h"

typedef enum {
    TU_CONV_AUTO,
    TU_CONV_DIRECT,
    TU_CONV_GEMM,
    TU_CONV_WINOGRAD,
    TU_CONV_FFT,
} tu_conv_algorithm;

typedef enum { TU_DEVICE_CPU, TU_DEVICE_CUDA } tu_device;

/* A counted object that keeps prepared filters from one call to the next (op/conv/memo.h). It
 * serves calls with the same options. */
typedef struct tu_conv_memo tu_conv_memo;

tu_conv_memo *tu_conv_memo_new(void);

typedef struct {
    const tu_axes *layout; /* Each of the two may be NULL. */
    const tu_axes *filter_layout;
    tu_window_spec window;
    tu_border border;
    int64_t groups;
    bool depthwise;
    bool flip;
    bool transpose;
    bool has_output_size;
    int64_t output_size[TU_MAX_SPATIAL];
    bool is_reused; /* The filter is likely to serve many calls, so preparing it counts for little.
                     */
    tu_conv_algorithm algorithm;
    tu_device device;   /* A GPU must have been opened (op/gpu/device.h), and always uses FFTs. */
    tu_conv_memo *memo; /* May be NULL. */
} tu_conv_options;

/* The number of spatial axes, which `window` and `output_size` must then have. */
bool tu_conv_spatial_count(const tu_conv_options *options, const tu_shape *filter, int *count);

/* The type that it computes in. The bias may be NULL. */
tu_dtype tu_conv_working_dtype(const tu_tensor *x, const tu_tensor *filter, const tu_tensor *bias);

/* The bias may be NULL, and so may the slab, which says what x is of a larger input
 * (op/conv/slab.h). With a GPU, operands and result may be there. */
tu_tensor *tu_conv(tu_tensor *x, tu_tensor *filter, tu_tensor *bias, const tu_conv_options *options,
                   const tu_slab *slab);

/* The same as a term, so that what follows each element is done while that is in the cache. The
 * shape, if not NULL, is another for the output's elements. */
tu_term *tu_conv_term(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                      const tu_conv_options *options, const tu_shape *shape);

#endif
