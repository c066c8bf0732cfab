#include "op/label/holes.h"

#include <string.h>

#include "op/label/objects.h"

typedef struct {
    const tu_objects *gaps;
    int rank;
    bool *is_open; /* For each gap. */
    bool *filled;
} filling;

static void find_open(void *context, const tu_row_of_runs *row)
{
    const filling *job = context;
    const tu_objects *gaps = job->gaps;
    const bool is_outer = (job->rank > 1 && (row->y == 0 || row->y == gaps->height - 1)) ||
                          (job->rank > 2 && (row->z == 0 || row->z == gaps->depth - 1));
    for (int64_t i = 0; i < row->count; i++) {
        if (is_outer || row->runs[i].begin == 0 || row->runs[i].end == gaps->map.width)
            job->is_open[row->base + row->labels[i]] = true;
    }
}

static void clear_open(void *context, const tu_row_of_runs *row)
{
    const filling *job = context;
    for (int64_t i = 0; i < row->count; i++) {
        const tu_run run = row->runs[i];
        if (job->is_open[row->base + row->labels[i]])
            memset(job->filled + row->offset + run.begin, false, (size_t)(run.end - run.begin));
    }
}

tu_tensor *tu_fill_holes(const tu_tensor *volumes, int rank)
{
    TU_SCOPE;
    const tu_objects *gaps = tu_connected_objects(volumes, 1, true);
    tu_tensor *filled = gaps ? tu_tensor_new(TU_BOOL, &volumes->shape) : NULL;
    if (!filled)
        return NULL;
    memset(filled->data, true, tu_tensor_size(filled));
    filling job = {gaps, rank, tu_alloc((size_t)tu_count_objects(gaps), sizeof(bool)),
                   filled->data};
    return job.is_open && tu_visit_rows(gaps, find_open, &job) &&
                   tu_visit_rows(gaps, clear_open, &job)
               ? tu_escape(filled)
               : NULL;
}
