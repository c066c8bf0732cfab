#include "op/sparse/encode.h"

#include "core/threads.h"
#include "op/array/take.h"
#include "op/layout.h"
#include "op/ranked.h"

enum { TOKENS_PER_TASK = 1 << 14 };

static tu_tensor *ones(int64_t count)
{
    return tu_broadcast_to(tu_tensor_from(TU_F32, TU_SCALAR, &(float){1}), TU_SHAPE(count));
}

/* Writes an entry's first coordinates and its token, and gives the place for the next. */
static int64_t *put_index(int64_t *to, const tu_sparse *tokens, int64_t entry, int kept)
{
    for (int axis = 0; axis < kept; axis++)
        *to++ = tu_sparse_index(tokens, entry)[axis];
    *to = ((const int64_t *)tokens->values->data)[entry];
    return to + 1;
}

tu_sparse *tu_sparse_one_hot(const tu_sparse *tokens, int64_t length)
{
    if (!tokens)
        return NULL;
    const int64_t *positions = tokens->values->data;
    int64_t count = 0;
    for (int64_t i = 0; i < tokens->values->count; i++)
        count += positions[i] != TU_NOWHERE;
    tu_shape shape = tokens->shape;
    tu_tensor *indices = tu_shape_insert(&shape, shape.rank, length)
                             ? tu_tensor_new(TU_I64, TU_SHAPE(count, shape.rank))
                             : NULL;
    int64_t *next = indices ? indices->data : NULL;
    for (int64_t i = 0; next && i < tokens->values->count; i++) {
        if (positions[i] != TU_NOWHERE)
            next = put_index(next, tokens, i, tokens->shape.rank);
    }
    return indices ? tu_sparse_new(ones(count), indices, &shape) : NULL;
}

/* The bins that are not empty. */
typedef struct {
    const tu_sparse *tokens;
    int64_t length;
    int kept;          /* How many axes tell the rows apart. */
    tu_ranked *ranked; /* The entries, each row's by token. Ignored ones have the key `length`. */
    tu_tensor *bin_of; /* Each entry's, or TU_NOWHERE. */
    tu_tensor *indices;
    tu_shape shape;
} binning;

static bool continues_row(const binning *job, int64_t entry)
{
    bool same = entry > 0 && entry < job->tokens->values->count;
    for (int axis = 0; same && axis < job->kept; axis++)
        same = tu_sparse_index(job->tokens, entry)[axis] ==
               tu_sparse_index(job->tokens, entry - 1)[axis];
    return same;
}

/* A task has the rows that start in its range. */
static bool sort_rows(void *context, tu_range entries)
{
    const binning *job = context;
    const int64_t *positions = job->tokens->values->data;
    int64_t at = entries.begin;
    while (at < entries.end && continues_row(job, at))
        at++;
    while (at < entries.end) {
        const int64_t first = at;
        do {
            const int64_t key = positions[at] == TU_NOWHERE ? job->length : positions[at];
            job->ranked[at] = (tu_ranked){(uint64_t)key, at};
        } while (continues_row(job, ++at));
        if (!tu_sort_ranked(job->ranked + first, at - first))
            return false;
    }
    return true;
}

static bool is_ignored(const binning *job, int64_t at)
{
    return job->ranked[at].key == (uint64_t)job->length;
}

static bool starts_bin(const binning *job, int64_t at)
{
    return !is_ignored(job, at) &&
           (at == 0 || job->ranked[at].key != job->ranked[at - 1].key || !continues_row(job, at));
}

static bool find_bins(const tu_sparse *tokens, int64_t length, binning *job)
{
    if (!tokens)
        return false;
    const int64_t entries = tokens->values->count;
    *job = (binning){tokens,
                     length,
                     (int)tu_max(tokens->shape.rank - 1, 0),
                     tu_alloc((size_t)entries, sizeof(tu_ranked)),
                     tu_tensor_new(TU_I64, TU_SHAPE(entries)),
                     .shape = tokens->shape};
    job->shape.rank = job->kept + 1;
    job->shape.dim[job->kept] = length;
    if (!job->ranked || !job->bin_of ||
        !tu_parallel_ranges(entries, TOKENS_PER_TASK, sort_rows, job))
        return false;
    int64_t bins = 0;
    for (int64_t i = 0; i < entries; i++) {
        bins += starts_bin(job, i);
        ((int64_t *)job->bin_of->data)[job->ranked[i].row] =
            is_ignored(job, i) ? TU_NOWHERE : bins - 1;
    }
    job->indices = tu_tensor_new(TU_I64, TU_SHAPE(bins, job->shape.rank));
    int64_t *next = job->indices ? job->indices->data : NULL;
    for (int64_t i = 0; next && i < entries; i++) {
        if (starts_bin(job, i))
            next = put_index(next, tokens, job->ranked[i].row, job->kept);
    }
    return job->indices;
}

tu_sparse *tu_sparse_multi_hot(const tu_sparse *tokens, int64_t length)
{
    binning bins;
    return find_bins(tokens, length, &bins)
               ? tu_sparse_new(ones(bins.indices->shape.dim[0]), bins.indices, &bins.shape)
               : NULL;
}

tu_sparse *tu_sparse_bincount(const tu_sparse *tokens, tu_tensor *weights, int64_t length)
{
    binning bins;
    if (!weights || !find_bins(tokens, length, &bins))
        return NULL;
    tu_tensor *sums = tu_scatter_add(tu_broadcast_to(weights, &bins.bin_of->shape), bins.bin_of,
                                     TU_SHAPE(bins.indices->shape.dim[0]), 0, 1);
    return tu_sparse_new(sums, bins.indices, &bins.shape);
}
