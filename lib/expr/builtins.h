/* What the table of functions calls. Each takes the parameters in its signature there. */
#ifndef TU_EXPR_BUILTINS_H
#define TU_EXPR_BUILTINS_H

#include "expr/functions.h"

/* builtin_elementwise.c. The variant of the first four is a tu_elementwise. */
tu_builtin tu_call_elementwise, tu_call_power, tu_call_comparison, tu_call_logical, tu_call_invert,
    tu_call_round, tu_call_clip, tu_call_cast, tu_call_stop_gradient, tu_call_assert,
    tu_call_nan_to_num;

/* builtin_reduce.c, with the variants of its first. TU_SKIPS_NAN may be added to a variant. */
enum { TU_SKIPS_NAN = 1 << 4 };
enum { TU_SUM, TU_MEAN, TU_PROD, TU_MIN, TU_MAX, TU_ANY, TU_ALL, TU_LOGSUMEXP };
tu_builtin tu_call_reduce, tu_call_variance, tu_call_find_extreme, tu_call_norm, tu_call_softmax,
    tu_call_cumsum, tu_call_sort, tu_call_topk, tu_call_matmul, tu_call_einsum;

/* builtin_layer.c, likewise. */
enum { TU_LAYER_NORM, TU_RMS_NORM, TU_BATCH_NORM, TU_GROUP_NORM };
tu_builtin tu_call_normalise, tu_call_dropout, tu_call_attention;

/* builtin_shape.c, likewise. */
enum { TU_WHOLE_SHAPE, TU_FIRST_LENGTH, TU_ELEMENT_COUNT, TU_AXIS_COUNT };
tu_builtin tu_call_measure, tu_call_ravel, tu_call_reshape, tu_call_transpose, tu_call_swapaxes,
    tu_call_squeeze, tu_call_expand_dims, tu_call_broadcast_to, tu_call_flip, tu_call_roll,
    tu_call_tile, tu_call_repeat, tu_call_pad, tu_call_join, tu_call_sliding_window_view,
    tu_call_fftshift, tu_call_meshgrid;

/* builtin_text.c. The first two also take numbers, as tu_call_elementwise does. */
tu_builtin tu_call_add, tu_call_where, tu_call_str;

/* builtin_resample.c */
tu_builtin tu_call_resize, tu_call_grid_sample;

/* builtin_index.c */
tu_builtin tu_call_take, tu_call_take_along_axis, tu_call_argwhere, tu_call_gather_nd,
    tu_call_scatter_nd, tu_call_segment_sum, tu_call_stitch, tu_call_encode;

/* What the encodings share: their variants, their arguments, and the type of weights. */
enum { TU_ONE_HOT, TU_MULTI_HOT, TU_BINCOUNT };
typedef struct {
    tu_tensor *x; /* NULL if it is sparse. */
    int64_t length;
    const int64_t *ignored; /* NULL, or it points to the next member. */
    int64_t ignored_class;
    int64_t gives_sparse;
} tu_encoding_call;
tu_tensor *tu_bincount_weights(tu_term *weights);

/* builtin_sparse.c. The last two are for calls with a sparse first argument, or result. */
tu_builtin tu_call_sparse, tu_call_dense, tu_call_sparse_matmul;
tu_value *tu_encode_sparsely(const tu_arguments *call, const tu_encoding_call *given);

/* builtin_statistics.c. The first two take TU_SKIPS_NAN, and the second also this: */
enum { TU_IN_PERCENT = 1 };
tu_builtin tu_call_median, tu_call_quantile, tu_call_histogram, tu_call_otsu, tu_call_unique;

/* builtin_signal.c, with the flags of its first, and the functions that call that. */
enum { TU_INVERSE_FFT = 1, TU_REAL_FFT = 2 };
#define TU_TRANSFORMS "fft|ifft|rfft|irfft|fft2|ifft2|rfft2|irfft2|fftn|ifftn|rfftn|irfftn"
tu_builtin tu_call_fft, tu_call_diff, tu_call_interp, tu_call_searchsorted;

/* builtin_linalg.c */
tu_builtin tu_call_solve, tu_call_lstsq, tu_call_inv, tu_call_det, tu_call_slogdet,
    tu_call_cholesky, tu_call_qr, tu_call_eigh, tu_call_svd;

/* builtin_create.c, with the variants of tu_call_window. */
enum { TU_HANN, TU_HAMMING, TU_BLACKMAN, TU_BARTLETT, TU_KAISER };
tu_builtin tu_call_constant, tu_call_constant_like, tu_call_full, tu_call_arange, tu_call_linspace,
    tu_call_eye, tu_call_window, tu_call_fftfreq, tu_call_draw;

#endif
