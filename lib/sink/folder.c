#include "sink/folder.h"

#include <stdlib.h>
#include <string.h>

#include "core/intern.h"
#include "io/paths.h"
#include "sink/old_store.h"
#include "sink/region.h"
#include "sink/replacing.h"

typedef struct {
    tu_atomic_folder *folder;
    bool is_durable;
} waiting_store;

struct tu_folder_sink {
    tu_object object;
    const tu_sink_options *options;
    tu_shape chunk;
    tu_region_place place;
    tu_zarr_region *region;
    TU_ARRAY(waiting_store) waiting;
};

static void destroy(void *object)
{
    tu_folder_sink *self = object;
    for (size_t i = 0; i < self->waiting.count; i++)
        tu_release(self->waiting.items[i].folder);
    free(self->waiting.items);
    tu_release(self->region);
}

static const char *without_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return tu_copy_string(path, length);
}

bool tu_names_store(const char *path)
{
    TU_SCOPE;
    path = tu_is_standard_output(path) ? NULL : without_slashes(path);
    return path && (tu_has_extension(path, "zarr") || tu_zarr_is_node(path) ||
                    (!strchr(tu_base_name(path), '.') && tu_is_in_group(path)));
}

static bool check_options(tu_folder_sink *self)
{
    const tu_sink_options *options = self->options;
    if (options->chunks && !tu_parse_axis_lengths(options->chunks, 1, &self->chunk))
        return tu_fail_usage("--chunks takes lengths, such as 64,64,64, not '%s'", options->chunks);
    if (options->at && tu_sink_has_pattern(options))
        return tu_fail_usage("--at writes into one array, so -o cannot hold {n} or a {field}");
    if (options->at)
        return tu_region_place_parse(options->at, options->whole, &self->place);
    if (options->whole)
        return tu_fail_usage("--whole needs --at");
    return tu_sink_has_pattern(options) || tu_check_old_store(options->path, NULL);
}

tu_folder_sink *tu_folder_sink_new(tu_sink_options *options)
{
    tu_folder_sink *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->options = options;
    if (tu_is_standard_output(options->path))
        return tu_fail_usage_null("a Zarr store is a folder, so it needs -o");
    if (!(options->path = tu_intern(without_slashes(options->path))))
        return NULL;
    return check_options(self) ? self : NULL;
}

/* By --format, else by the extension. */
static bool is_asked_for(const tu_sink_options *options, const char *path, const char *formats)
{
    return options->format ? tu_is_any_of(options->format, formats)
                           : tu_has_extension(path, formats);
}

static int choose_version(const tu_sink_options *options, const char *path)
{
    return is_asked_for(options, path, "zarr2|ome-zarr2") ? 2
           : is_asked_for(options, path, "zarr3")         ? 3
                                                          : tu_store_version(path);
}

static bool is_image_asked_for(const tu_sink_options *options, const char *path)
{
    const char *stem = tu_without_extension(path, "zarr|zarr2|zarr3");
    return is_asked_for(options, path, "ome-zarr|ome-zarr2|ome.zarr") ||
           (stem && tu_has_extension(stem, "ome"));
}

static bool use_chunk(const tu_shape *given, tu_zarr_plan *plan)
{
    if (given->rank == 0)
        return true;
    if (!plan->main)
        return tu_fail("--chunks is for the main field, and the record has none");
    plan->chunk.rank = plan->main->shape.rank;
    for (int axis = 0; axis < plan->chunk.rank; axis++)
        plan->chunk.dim[axis] = given->dim[given->rank == 1 ? 0 : axis];
    return given->rank == 1 || given->rank == plan->chunk.rank ||
           tu_fail_usage("--chunks has %d lengths for the shape %s", given->rank,
                         TU_SHAPE_TEXT(&plan->main->shape));
}

static bool make_plan(const tu_folder_sink *self, const char *path, const tu_record *record,
                      tu_zarr_plan *plan)
{
    const bool is_image = is_image_asked_for(self->options, path);
    *plan = (tu_zarr_plan){choose_version(self->options, path)};
    if (is_image || self->options->at) {
        tu_tensor *result = tu_record_result(record);
        if (!result)
            return false;
        const tu_space space = tu_record_space(record, result);
        record = tu_record_in_space(result, &space);
    }
    if (!record || !tu_zarr_plan_record(plan, record) || !use_chunk(&self->chunk, plan))
        return false;
    if (self->options->at && tu_zarr_is_node(path))
        return true;
    const tu_tensor *given = plan->main;
    if (!(is_image ? tu_zarr_plan_image(plan) : tu_keep_form(path, plan)))
        return false;
    return !self->options->at || plan->main == given ||
           tu_fail("a region of OME-Zarr must have the layout %s; transpose it with tmath",
                   plan->space.layout);
}

bool tu_folder_sink_write(tu_folder_sink *self, const char *path, const tu_record *record,
                          bool must_wait)
{
    TU_SCOPE;
    tu_zarr_plan plan;
    if (!make_plan(self, path, record, &plan))
        return false;
    if (self->options->at)
        return (self->region = tu_retain(tu_start_region(path, &self->place, &plan)));
    plan.old = tu_is_own_input(path, record) ? path : NULL;
    /* Then the old data may exist nowhere else. */
    const bool is_durable = self->options->durable || plan.old;
    tu_atomic_folder *folder = tu_check_old_store(path, &plan) ? tu_atomic_folder_new(path) : NULL;
    /* Writing takes long enough for another to have come. */
    if (!tu_zarr_write(&plan, folder) || !tu_check_old_store(path, &plan))
        return false;
    if (!must_wait)
        return tu_atomic_folder_commit(folder, is_durable);
    return (!tu_sink_has_pattern(self->options) || tu_atomic_folder_close(folder)) &&
           tu_array_push(&self->waiting, (waiting_store){tu_retain(folder), is_durable});
}

bool tu_folder_sink_commit(tu_folder_sink *self)
{
    for (size_t i = 0; i < self->waiting.count; i++) {
        TU_SCOPE;
        waiting_store *store = &self->waiting.items[i];
        if (!tu_atomic_folder_commit(store->folder, store->is_durable))
            return false;
        tu_release(store->folder);
        store->folder = NULL;
    }
    return !self->region || tu_zarr_region_commit(self->region);
}
