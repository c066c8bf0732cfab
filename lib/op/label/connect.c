/* Connected components. Strips of rows join their runs on any thread, and then the seams do. Each
 * tree's root is its first run, so the numbers do not depend on the order of joining. */
#include "core/threads.h"
#include "op/label/objects.h"

enum {
    STRIP_PIXELS = 1 << 19,
    LEAST_STRIP = 32, /* In layers: planes, or the rows of a flat picture. */
    MOST_LINKS = 4,
};

typedef struct {
    tu_objects *objects;
    int connectivity;
    int64_t layer_rows;
    int64_t strip_rows;
} connecting;

static int list_plane_links(const connecting *job, int64_t y, tu_row_link *links)
{
    const int64_t plane = job->objects->height;
    const bool has_corners = job->connectivity > 2;
    int count = 0;
    links[count++] =
        (tu_row_link){plane, job->connectivity > 1, {y > 0 ? 1 : 0, y > 0 ? plane + 1 : 0}};
    if (job->connectivity > 1 && y > 0)
        links[count++] = (tu_row_link){plane + 1, has_corners, {plane, plane}};
    if (job->connectivity > 1 && y + 1 < plane)
        links[count++] = (tu_row_link){plane - 1, has_corners, {plane, plane}};
    return count;
}

/* Joins a row to the one before it in its plane, to the layer before its own, or both. */
static void link_row(const connecting *job, int64_t row, bool within_layer, bool across_layers)
{
    const tu_objects *objects = job->objects;
    const int64_t y = row % objects->height;
    tu_row_link links[MOST_LINKS];
    int count = 0;
    if (y > 0 && (objects->depth > 1 ? within_layer : across_layers))
        links[count++] = (tu_row_link){1, job->connectivity > 1};
    if (across_layers && row % tu_volume_rows(objects) >= objects->height)
        count += list_plane_links(job, y, links + count);
    tu_label_kernel()->link(&objects->map, row, links, count);
}

static bool link_strip(void *context, tu_range rows)
{
    const connecting *job = context;
    const tu_run_map *map = &job->objects->map;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const tu_range runs = tu_runs_in(map, row, 1);
        for (int64_t run = runs.begin; run < runs.end; run++)
            map->labels[run] = (int32_t)run;
        if (runs.begin < runs.end)
            link_row(job, row, true, row >= rows.begin + job->layer_rows);
    }
    return true;
}

/* A run's parent is earlier, and so has its number already. */
static bool number_volumes(void *context, tu_range volumes)
{
    tu_objects *objects = context;
    int32_t *labels = objects->map.labels;
    for (int64_t volume = volumes.begin; volume < volumes.end; volume++) {
        const tu_range runs = tu_volume_runs(objects, volume);
        int32_t count = 0;
        for (int64_t run = runs.begin; run < runs.end; run++) {
            const int32_t parent = labels[run];
            labels[run] = count += parent == run;
            labels[run] = labels[parent];
        }
        objects->first[volume + 1] = count;
    }
    return true;
}

tu_objects *tu_connected_objects(const tu_tensor *volumes, int connectivity, bool is_of_zeros)
{
    tu_objects *objects = tu_new_objects(volumes, is_of_zeros);
    if (!tu_index_runs(objects))
        return NULL;
    const int64_t rows = objects->volumes * tu_volume_rows(objects);
    if (rows == 0)
        return objects;
    connecting job = {objects, connectivity, objects->depth > 1 ? objects->height : 1};
    job.strip_rows =
        job.layer_rows * tu_max(STRIP_PIXELS / (job.layer_rows * objects->map.width), LEAST_STRIP);
    if (!tu_parallel_ranges(rows, job.strip_rows, link_strip, &job))
        return NULL;
    for (int64_t seam = job.strip_rows; seam < rows; seam += job.strip_rows) {
        for (int64_t row = seam; row < seam + job.layer_rows; row++)
            link_row(&job, row, false, true);
    }
    if (!tu_parallel_ranges(objects->volumes, tu_ceil_div(job.strip_rows, tu_volume_rows(objects)),
                            number_volumes, objects))
        return NULL;
    tu_sum_up_objects(objects);
    return objects;
}
