/* The CUDA module's interface on the CPU, with the kernels' own threads, so that all planning and
 * index arithmetic is tested without a GPU. As there, the host cannot read device memory, nor a
 * download before waiting for it. At exit it writes what it did to the file SIMULATOR_LOG. */
#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/cuda/indices.h"

#define REAL float
#define TYPED(name) name##_f32
#include "kernel/cuda/threads.inc"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "kernel/cuda/threads.inc"

enum { HEADER = 64, MEMORY = 1 << 30 };

static struct {
    size_t held;
    size_t most_held;
    size_t uploaded;
    size_t downloaded;
    size_t filters_spread;
    size_t mended;
    size_t overlapped; /* Calls that queued work while a download was under way. */
    size_t downloads_under_way;
} counts;

/* Between a device's address and the memory behind it. */
static void *flip(const void *address)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return address ? (void *)((uintptr_t)address ^ (uintptr_t)1 << 54) : NULL;
}

static void write_log(void)
{
    const char *path = getenv("SIMULATOR_LOG");
    FILE *log = path ? fopen(path, "w") : NULL;
    if (!log)
        return;
    fprintf(log, "held %zu\nmost_held %zu\nuploaded %zu\ndownloaded %zu\n", counts.held,
            counts.most_held, counts.uploaded, counts.downloaded);
    fprintf(log, "filters_spread %zu\nmended %zu\noverlapped %zu\n", counts.filters_spread,
            counts.mended, counts.overlapped);
    fclose(log);
}

const char *tu_cuda_start(const char *version, tu_cuda_device *device)
{
    (void)version;
    *device = (tu_cuda_device){"the simulator", MEMORY};
    return atexit(write_log) == 0 ? NULL : "atexit failed";
}

/* SIMULATOR_FREE is the bytes that other programs leave. */
const char *tu_cuda_allocate(size_t size, bool is_for_upload, void **data)
{
    (void)is_for_upload;
    const char *text = getenv("SIMULATOR_FREE");
    const size_t available = text ? strtoul(text, NULL, 10) : MEMORY;
    char *block = counts.held + size <= available ? malloc(HEADER + size) : NULL;
    if (!block)
        return "out of memory";
    memcpy(block, &size, sizeof size);
    memset(block + HEADER, 0x5A, size);
    counts.held += size;
    counts.most_held = counts.held > counts.most_held ? counts.held : counts.most_held;
    *data = flip(block + HEADER);
    return NULL; // NOLINT(clang-analyzer-unix.Malloc)
}

void tu_cuda_free(void *data)
{
    char *block = (char *)flip(data) - HEADER;
    size_t size = 0;
    memcpy(&size, block, sizeof size);
    counts.held -= size;
    free(block);
}

typedef struct {
    bool is_busy;
    size_t size; /* Of a download, which lies in `bytes` until it is waited for. */
    char bytes[];
} event;

const char *tu_cuda_stage_new(size_t size, tu_cuda_stage *stage)
{
    *stage = (tu_cuda_stage){malloc(size), calloc(1, sizeof(event) + size)};
    return stage->data && stage->event ? NULL : "out of memory";
}

static const char *occupy(event *copy, size_t size)
{
    const bool was_busy = copy->is_busy;
    copy->is_busy = true;
    copy->size = size;
    return was_busy ? "a stage was used again before its copy had ended" : NULL;
}

const char *tu_cuda_upload(const tu_cuda_stage *stage, void *to, size_t size)
{
    memcpy(flip(to), stage->data, size);
    counts.uploaded += size;
    return occupy(stage->event, 0);
}

const char *tu_cuda_download(const tu_cuda_stage *stage, const void *from, size_t size)
{
    event *copy = stage->event;
    memcpy(copy->bytes, flip(from), size);
    counts.downloaded += size;
    counts.downloads_under_way++;
    return occupy(copy, size);
}

const char *tu_cuda_wait(const tu_cuda_stage *stage)
{
    event *copy = stage->event;
    memcpy(stage->data, copy->bytes, copy->size);
    counts.downloads_under_way -= copy->size > 0;
    copy->is_busy = false;
    copy->size = 0;
    return NULL;
}

static void flip_tiling(tu_cuda_tiling *tiling)
{
    tiling->array.data = flip(tiling->array.data);
    tiling->tiles = flip(tiling->tiles);
}

const char *tu_cuda_spread(const tu_cuda_tiling *tiling)
{
    tu_cuda_tiling t = *tiling;
    flip_tiling(&t);
    counts.filters_spread += t.is_mirrored;
    for (uint32_t thread = 0; thread < t.count / t.lanes; thread++)
        (t.array.is_double ? spread_f64 : spread_f32)(&t, thread, t.lanes);
    return NULL;
}

static double read_real(const tu_cuda_transform *t, int64_t index)
{
    const void *from = flip(t->from);
    return t->is_double ? ((const double *)from)[index] : ((const float *)from)[index];
}

static void write_real(const tu_cuda_transform *t, int64_t index, double value)
{
    if (t->is_double)
        ((double *)flip(t->to))[index] = value;
    else
        ((float *)flip(t->to))[index] = (float)value;
}

static void transform_line(const tu_cuda_transform *t, int64_t sequence, fftw_plan plan,
                           fftw_complex *line)
{
    const bool reads_reals = t->is_real && !t->is_inverse;
    for (int64_t i = 0; i < t->length; i++) {
        const bool is_conjugate = t->is_real && t->is_inverse && i > t->length / 2;
        const int64_t at = (is_conjugate ? t->length - i : i) * t->batch + sequence;
        line[i][0] = read_real(t, reads_reals ? at : 2 * at);
        line[i][1] = reads_reals ? 0 : read_real(t, 2 * at + 1) * (is_conjugate ? -1 : 1);
    }
    fftw_execute(plan);
    for (int64_t i = 0; i < (reads_reals ? t->length / 2 + 1 : t->length); i++) {
        const int64_t at = i * t->batch + sequence;
        if (t->is_real && t->is_inverse) {
            write_real(t, at, line[i][0]);
        } else {
            write_real(t, 2 * at, line[i][0]);
            write_real(t, 2 * at + 1, line[i][1]);
        }
    }
}

const char *tu_cuda_fft(const tu_cuda_transform *transform)
{
    fftw_complex *line = fftw_alloc_complex((size_t)transform->length);
    fftw_plan plan =
        fftw_plan_dft_1d((int)transform->length, line, line,
                         transform->is_inverse ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE);
    for (int64_t sequence = 0; sequence < transform->batch; sequence++)
        transform_line(transform, sequence, plan, line);
    fftw_destroy_plan(plan);
    fftw_free(line);
    return NULL;
}

const char *tu_cuda_transpose(const tu_cuda_exchange *exchange)
{
    const size_t unit = exchange->unit;
    for (uint32_t i = 0; i < exchange->rows.value * exchange->columns * exchange->run.value; i++)
        memcpy((char *)flip(exchange->to) + i * unit,
               (char *)flip(exchange->from) + transposed_from(exchange, i) * unit, unit);
    return NULL;
}

const char *tu_cuda_multiply(const tu_cuda_product *product)
{
    tu_cuda_product p = *product;
    p.left.data = flip(p.left.data);
    p.right.data = flip(p.right.data);
    p.result.data = flip(p.result.data);
    counts.overlapped += counts.downloads_under_way > 0;
    for (uint32_t i = 0; i < p.frequencies * p.groups.value * p.rows.value * p.columns.value; i++)
        (p.is_double ? multiply_f64 : multiply_f32)(&p, i);
    return NULL;
}

const char *tu_cuda_collect(const tu_cuda_sums *sums)
{
    tu_cuda_sums s = *sums;
    flip_tiling(&s.tiling);
    s.bias = flip(s.bias);
    for (int role = 0; role < TU_CUDA_ARRAYS; role++)
        s.arrays[role].data = flip(s.arrays[role].data);
    const bool is_double = s.tiling.array.is_double;
    const uint32_t cells = cells_in(&s.tiling.array);
    bool is_finite = true;
    for (uint32_t thread = 0; thread < cells / s.tiling.lanes; thread++)
        is_finite &= (is_double ? collect_f64 : collect_f32)(&s, thread, s.tiling.lanes);
    counts.mended += !is_finite;
    for (uint32_t thread = 0; !is_finite && thread < cells; thread++)
        (is_double ? mend_f64 : mend_f32)(&s, thread);
    return NULL;
}
