/* Objects from a picture of their numbers. */
#include <string.h>

#include "core/threads.h"
#include "op/cast.h"
#include "op/label/objects.h"
#include "op/ranked.h"

enum { TASK_PIXELS = 1 << 17 };

typedef struct {
    tu_objects *objects;
    const int32_t *values;
} reading;

/* A run also starts wherever the value changes. */
static bool mark_changes(void *context, tu_range rows)
{
    const reading *job = context;
    const tu_run_map *map = &job->objects->map;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t i = 0; i < map->words; i++) {
            const int64_t word = row * map->words + i;
            const int32_t *values = job->values + row * map->width + i * TU_WORD_PIXELS;
            uint64_t inner = map->bits[word] & ~map->starts[word];
            for (; inner; inner &= inner - 1) {
                const int x = __builtin_ctzll(inner);
                map->starts[word] |= (uint64_t)(values[x] != values[x - 1]) << x;
            }
        }
    }
    return true;
}

static void read_values(void *context, const tu_row_of_runs *row)
{
    const reading *job = context;
    for (int64_t i = 0; i < row->count; i++)
        row->labels[i] = job->values[row->offset + row->runs[i].begin];
}

/* Values may be far apart, so they are sorted, and not looked up in a table. */
static bool number_by_value(tu_objects *objects, int64_t volume)
{
    TU_SCOPE;
    int32_t *labels = objects->map.labels;
    const tu_range runs = tu_volume_runs(objects, volume);
    const int64_t count = tu_range_length(runs);
    tu_ranked *order = tu_scratch((size_t)count * sizeof *order);
    for (int64_t i = 0; order && i < count; i++) {
        if (labels[runs.begin + i] < 0)
            return tu_fail("a label image has no negative values, but this has %d",
                           labels[runs.begin + i]);
        order[i] = (tu_ranked){(uint64_t)labels[runs.begin + i], runs.begin + i};
    }
    if (!order || !tu_sort_ranked(order, count))
        return false;
    int32_t label = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || order[i].key != order[i - 1].key)
            objects->names[objects->first[volume] + label++] = (int32_t)order[i].key;
        labels[order[i].row] = label;
    }
    objects->first[volume + 1] = objects->first[volume] + label;
    return true;
}

tu_objects *tu_given_objects(tu_tensor *volumes)
{
    if (!tu_check_volumes(volumes))
        return NULL;
    const tu_tensor *values = tu_convert_exactly(volumes, TU_I32);
    if (!values)
        return tu_fail_in_null("a label image holds whole numbers");
    tu_objects *objects = tu_new_objects(values, false);
    if (!objects)
        return NULL;
    reading job = {objects, values->data};
    const int64_t rows = objects->volumes * tu_volume_rows(objects);
    if (!tu_parallel_ranges(rows, tu_ceil_div(TASK_PIXELS, tu_max(objects->map.width, 1)),
                            mark_changes, &job) ||
        !tu_index_runs(objects) || !tu_visit_rows(objects, read_values, &job))
        return NULL;
    objects->names = tu_objects_memory(objects, tu_range_length(tu_runs_in(&objects->map, 0, rows)),
                                       sizeof *objects->names);
    for (int64_t volume = 0; objects->names && volume < objects->volumes; volume++) {
        if (!number_by_value(objects, volume))
            return NULL;
    }
    return objects->names ? objects : NULL;
}

/* Whether a picture may be one of numbers */

typedef struct {
    const char *first; /* The object's first pixel. */
    bool varies;
} sample;

typedef struct {
    const tu_tensor *volumes;
    sample *samples;
} sampling;

static void compare_values(void *context, const tu_row_of_runs *row)
{
    const sampling *job = context;
    const size_t size = job->volumes->item_size;
    for (int64_t i = 0; i < row->count; i++) {
        const tu_run run = row->runs[i];
        const char *at =
            (const char *)job->volumes->data + (size_t)(row->offset + run.begin) * size;
        sample *own = &job->samples[row->base + row->labels[i]];
        if (!own->first)
            own->first = at;
        own->varies |= memcmp(at, own->first, size) != 0 ||
                       memcmp(at, at + size, (size_t)(run.end - run.begin - 1) * size) != 0;
    }
}

bool tu_objects_are_uniform(const tu_objects *objects, const tu_tensor *volumes, bool *are_uniform)
{
    TU_SCOPE;
    const int64_t count = objects ? tu_count_objects(objects) : 0;
    sampling job = {volumes, objects ? tu_alloc((size_t)count, sizeof(sample)) : NULL};
    if (!job.samples || !tu_visit_rows(objects, compare_values, &job))
        return false;
    *are_uniform = true;
    for (int64_t i = 0; i < count; i++)
        *are_uniform &= !job.samples[i].varies;
    return true;
}
