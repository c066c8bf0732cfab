/* The CUDA module: a shared object, so that only --device cuda needs NVIDIA's libraries.
 *
 * It queues work and decides nothing; op/gpu/ does the planning. Computations run in the order of
 * their calls, and copies beside them. Calls must not overlap. A function that returns text
 * returns NULL if all is well, else the cause, which lasts until the next call. */
#ifndef TU_KERNEL_CUDA_MODULE_H
#define TU_KERNEL_CUDA_MODULE_H

#include <stdbool.h>
#include <stddef.h>

#include "kernel/border.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TU_CUDA_AXES = 3 };

/* The three arrays of a convolution. Each can be computed from the other two: y as the result,
 * x and the filter as gradients. */
typedef enum { TU_CUDA_X, TU_CUDA_Y, TU_CUDA_FILTER, TU_CUDA_ARRAYS } tu_cuda_role;

/* Divides numbers below 2^31 by a multiplication, as a GPU has no instruction for it. */
typedef struct {
    uint32_t value;
    uint32_t factor;
    uint32_t shift;
} tu_divisor;

typedef struct {
    int64_t size;  /* Of the whole axis. */
    int64_t begin; /* The array holds the coordinates from here, */
    tu_divisor count;
    int64_t padded_begin; /* and the border reaches from here to there. */
    int64_t padded_end;
    int64_t stride;
} tu_cuda_axis;

/* An array on the GPU. Strides count elements. A filter's batch is its input channels. */
typedef struct {
    void *data;
    bool is_double;
    tu_border border;
    tu_cuda_axis axes[TU_CUDA_AXES];
    tu_divisor batch;
    tu_divisor groups;
    tu_divisor channels; /* Of one group. */
    tu_divisor bunch;    /* So many of those go to neighbouring threads, */
    tu_divisor bunches;  /* and there are so many bunches. */
    int64_t first;       /* Not 0 if strides are negative. */
    int64_t batch_stride;
    int64_t channel_stride;
} tu_cuda_array;

/* How one axis of an array is cut into tiles, such that strides and dilation vanish. Position j
 * of tile t, for residue r and phase p, holds the coordinate
 *
 *     origin + (r + (t * advance + j) * gap) * pitch + p * phase_pitch
 *
 * if j is below `used`, else zero. Residues are further tiles, and phases further channels. */
typedef struct {
    int64_t origin;
    int64_t phase_pitch;
    tu_divisor pitch;
    tu_divisor gap;
    tu_divisor advance;
    tu_divisor length;
    tu_divisor tiles;
    tu_divisor residues;
    tu_divisor phases;
    uint32_t used;
    uint32_t position_stride;
    uint32_t residue_stride; /* The tiles of one residue lie `residues` of these apart. */
    uint32_t phase_stride;
} tu_cuda_lattice;

/* An array and its tiles, in which a group's channels lie together. */
typedef struct {
    tu_cuda_array array;
    tu_cuda_lattice axes[TU_CUDA_AXES];
    void *tiles;
    uint32_t count; /* Of elements in all tiles. */
    uint32_t batch_stride;
    uint32_t group_stride;
    uint32_t lanes;   /* How many channels a thread moves: 1, or 4 if that divides them. */
    bool is_mirrored; /* Position j lies at -j, which conjugates the spectrum. */
} tu_cuda_tiling;

/* One-dimensional transforms of `batch` interleaved sequences, which cuFFT does at the speed of
 * memory. It takes four times as long over several interleaved axes at once. */
typedef struct {
    void *from; /* A real inverse overwrites it. */
    void *to;   /* May be the same, unless the transform is real. */
    int64_t length;
    int64_t batch;
    bool is_double;
    bool is_real;
    bool is_inverse; /* It is not scaled. */
} tu_cuda_transform;

/* Transposes a matrix whose elements are runs of `run` units, each of 8 or 16 bytes. */
typedef struct {
    const void *from;
    void *to;
    tu_divisor rows; /* Of the source. */
    uint32_t columns;
    tu_divisor run;
    uint32_t unit;
} tu_cuda_exchange;

/* A complex matrix for each frequency and group. One of the first two strides is 1: the row's if
 * it is adjoint, which also conjugates it. */
typedef struct {
    void *data;
    int64_t row_stride;
    int64_t column_stride;
    int64_t group_stride;
    int64_t frequency_stride;
    bool is_adjoint;
} tu_cuda_matrices;

/* result = left x right */
typedef struct {
    tu_cuda_matrices left;
    tu_cuda_matrices right;
    tu_cuda_matrices result;
    tu_divisor rows;
    tu_divisor columns;
    tu_divisor groups;
    uint32_t frequencies;
    uint32_t depth;
    bool is_double;
    bool is_small; /* Too small for cuBLAS to be of use. */
} tu_cuda_product;

typedef struct {
    int64_t start;
    int64_t stride;
    int64_t dilation;
} tu_cuda_window;

/* The last step of a convolution: the tiles are added up into the target. A transform spreads NaN
 * and Inf over its tile, so cells that are not finite are then summed again by the definition. */
typedef struct {
    tu_cuda_role target;
    tu_cuda_tiling tiling;
    double scale;
    const void *bias; /* NULL, or a value for each channel of the target. */
    tu_cuda_array arrays[TU_CUDA_ARRAYS];
    tu_cuda_window windows[TU_CUDA_AXES];
} tu_cuda_sums;

/* Pinned host memory, through which copies pass. */
typedef struct {
    void *data;
    void *event;
} tu_cuda_stage;

typedef struct {
    char name[256];
    size_t memory;
} tu_cuda_device;

/* `version` is the caller's, and must be the module's too. */
const char *tu_cuda_start(const char *version, tu_cuda_device *device);

/* Memory comes from a pool, and goes back when the work that is queued has been done. */
const char *tu_cuda_allocate(size_t size, bool is_for_upload, void **data);
void tu_cuda_free(void *data);

/* A stage is never freed. A copy only starts: wait before the stage is read or used again. Later
 * computations wait for an upload, and a download for earlier ones. */
const char *tu_cuda_stage_new(size_t size, tu_cuda_stage *stage);
const char *tu_cuda_upload(const tu_cuda_stage *stage, void *to, size_t size);
const char *tu_cuda_download(const tu_cuda_stage *stage, const void *from, size_t size);
const char *tu_cuda_wait(const tu_cuda_stage *stage);

/* Fills the tiles from the array. */
const char *tu_cuda_spread(const tu_cuda_tiling *tiling);

const char *tu_cuda_fft(const tu_cuda_transform *transform);
const char *tu_cuda_transpose(const tu_cuda_exchange *exchange);
const char *tu_cuda_multiply(const tu_cuda_product *product);
const char *tu_cuda_collect(const tu_cuda_sums *sums);

#ifdef __cplusplus
}
#endif

#endif
