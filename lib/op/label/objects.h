/* The objects in volumes N,D,H,W (op/spatial.h), held as labelled runs along W. That takes a few
 * bits for each pixel, and most work then goes by runs. Functions give NULL or false for NULL. */
#ifndef TU_OP_LABEL_OBJECTS_H
#define TU_OP_LABEL_OBJECTS_H

#include "core/array.h"
#include "core/tensor.h"
#include "kernel/label.h"

/* A counted object. In each volume, labels count from 1, and a run with 0 belongs to nothing. */
typedef struct {
    tu_object object;
    int64_t volumes; /* 0 if they have no pixels. */
    int64_t depth;
    int64_t height;
    tu_run_map map;
    int64_t *first; /* The objects before each volume, and at the end those of all. */
    int32_t *names; /* For each object, the number that it came with; or NULL. */
    TU_ARRAY(tu_buffer *) memory;
} tu_objects;

/* Fails unless they hold real numbers, along axes that are short enough. */
bool tu_check_volumes(const tu_tensor *volumes);

/* Connected components of what is not zero, or of what is, numbered in the order of their first
 * pixels. Pixels touch if they are neighbours along at most `connectivity` axes at once. */
tu_objects *tu_connected_objects(const tu_tensor *volumes, int connectivity, bool is_of_zeros);

/* An object for each value but 0, in their order and with them as names. */
tu_objects *tu_given_objects(tu_tensor *volumes);

/* Whether each of them has one value throughout, in the volumes that they were found in. */
bool tu_objects_are_uniform(const tu_objects *objects, const tu_tensor *volumes, bool *are_uniform);

/* Removes those with fewer pixels. The others move up, but keep their names. */
bool tu_drop_small_objects(tu_objects *objects, int64_t least);

/* The i32 picture of their names, else labels, in any shape with as many elements. It is stored
 * (core/stored.h), so the objects must not change any more. */
tu_tensor *tu_paint_objects(tu_objects *objects, const tu_shape *shape);

static inline int64_t tu_count_objects(const tu_objects *objects)
{
    return objects->first[objects->volumes];
}

/* For the files of op/label */

/* With a map whose runs are those of what is not zero, or of what is. They are not counted yet. */
tu_objects *tu_new_objects(const tu_tensor *volumes, bool is_of_zeros);

/* Counts the map's runs, and makes room for their labels. */
bool tu_index_runs(tu_objects *objects);

/* Uninitialised memory that lasts as long as they do. */
void *tu_objects_memory(tu_objects *objects, int64_t count, size_t item_size);

/* Turns `first` from the count of each volume, one place on, into what it should be. */
void tu_sum_up_objects(tu_objects *objects);

static inline int64_t tu_volume_rows(const tu_objects *objects)
{
    return objects->depth * objects->height;
}

/* The numbers of the runs in some rows, which are counted through all volumes. */
static inline tu_range tu_runs_in(const tu_run_map *map, int64_t first_row, int64_t rows)
{
    return (tu_range){map->before[first_row * map->words] + 1,
                      map->before[(first_row + rows) * map->words] + 1};
}

static inline tu_range tu_volume_runs(const tu_objects *objects, int64_t volume)
{
    return tu_runs_in(&objects->map, volume * tu_volume_rows(objects), tu_volume_rows(objects));
}

typedef struct {
    int32_t begin;
    int32_t end;
} tu_run;

typedef struct {
    int64_t volume;
    int64_t z;
    int64_t y;
    int64_t offset; /* Of its first pixel, among those of all volumes. */
    int64_t count;
    const tu_run *runs;
    int32_t *labels;
    int64_t base; /* Plus a label, this is the object's index among those of all volumes. */
} tu_row_of_runs;

/* Visits each row that has runs: a volume's in order, and the volumes on any thread. */
typedef void tu_row_visitor(void *context, const tu_row_of_runs *row);
bool tu_visit_rows(const tu_objects *objects, tu_row_visitor *visit, void *context);

/* The number of pixels in each object. The scope owns it. */
int64_t *tu_object_sizes(const tu_objects *objects);

#endif
