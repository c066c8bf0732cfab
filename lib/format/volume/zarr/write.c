#include "format/volume/zarr/write.h"

#include <string.h>

#include "core/arrangement.h"
#include "core/hash.h"
#include "format/volume/chunks.h"
#include "format/volume/zarr/axes.h"
#include "format/volume/zarr/chunk.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

#define OWN_ATTRIBUTES "_ARRAY_DIMENSIONS|fields|multiscales|omero|ome"

/* Without the fields that the space has taken in. */
bool tu_zarr_plan_record(tu_zarr_plan *plan, const tu_record *record)
{
    const tu_field *main_field = tu_record_main(record);
    if (!main_field)
        main_field = tu_described_field(record);
    plan->main = main_field ? main_field->tensor : NULL;
    plan->space = main_field ? tu_record_space(record, plan->main) : tu_space_unknown(0);
    plan->arrays = tu_record_new();
    if (!plan->arrays)
        return false;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if ((field->tensor == plan->main || !tu_space_has(&plan->space, field->name)) &&
            !tu_record_add(plan->arrays, field->name, field->tensor))
            return false;
    }
    plan->form = plan->arrays->fields.count == 1 ? TU_ZARR_ARRAY : TU_ZARR_GROUP;
    if (plan->form == TU_ZARR_ARRAY)
        plan->main = plan->arrays->fields.items[0].tensor;
    return true;
}

bool tu_zarr_plan_image(tu_zarr_plan *plan)
{
    if (plan->space.rank == 2 && !*plan->space.layout)
        memcpy(plan->space.layout, "hw", 2);
    int order[TU_MAX_RANK];
    if (plan->main->dtype == TU_TEXT)
        return tu_fail("OME-Zarr holds numbers, not text");
    if (!tu_ome_order(&plan->space, order))
        return false;
    const tu_zarr_plan given = *plan;
    tu_arrangement arrangement = tu_arrangement_of(&plan->main->shape);
    tu_arrangement_permute(&arrangement, order);
    plan->space = tu_space_arranged(&given.space, &arrangement);
    for (int axis = 0; axis < plan->chunk.rank; axis++)
        plan->chunk.dim[axis] = given.chunk.dim[order[axis]];
    if (strcmp(plan->space.layout, given.space.layout) != 0)
        plan->main = tu_stored_permuted(plan->main, order);
    plan->form = TU_ZARR_IMAGE;
    return (plan->arrays = tu_record_bare(plan->main));
}

typedef struct {
    const tu_zarr_plan *plan;
    const tu_atomic_folder *folder;
    const char *name; /* Of the array or group that is being written; "" for the top. */
    tu_zarr_array array;
} writing;

static tu_text *new_object(void)
{
    tu_text *json = tu_text_new();
    if (json)
        tu_text_add(json, "{", 1);
    return json;
}

static bool write_object(const writing *self, const char *file, tu_text *json)
{
    tu_text_printf(json, "}\n");
    return tu_text_string(json) &&
           tu_atomic_folder_write(self->folder, tu_join_path(self->name, file),
                                  tu_string_bytes(json->data));
}

/* Both objects are still open. */
static bool write_node(const writing *self, bool is_array, tu_text *metadata, tu_text *attributes)
{
    tu_tree_print_name(metadata, "zarr_format");
    tu_text_printf(metadata, "%d", self->plan->version);
    if (self->plan->version == 2)
        return write_object(self, is_array ? ".zarray" : ".zgroup", metadata) &&
               write_object(self, ".zattrs", attributes);
    if (!tu_text_string(attributes))
        return false;
    tu_text_printf(metadata, ",\"node_type\":\"%s\",\"attributes\":%s}",
                   is_array ? "array" : "group", attributes->data);
    return write_object(self, "zarr.json", metadata);
}

/* What stood in this place, if its attributes are to be kept; else one without any. */
static tu_zarr_node old_node(const writing *self, bool is_array)
{
    const char *folder = tu_join_path(self->plan->old, *self->name ? self->name : ".");
    tu_zarr_node old;
    return tu_zarr_is_node(folder) && tu_zarr_node_read(folder, &old) && old.is_array == is_array
               ? old
               : (tu_zarr_node){0};
}

static bool is_same_space(const tu_space *a, const tu_space *b)
{
    return tu_spaces_agree(a, b, "layout") && tu_spaces_agree(a, b, "spacing") &&
           tu_spaces_agree(a, b, "unit");
}

/* In a group, all arrays of the main one's shape share its space. */
static bool is_described(const tu_zarr_plan *plan, const tu_tensor *tensor)
{
    return plan->form == TU_ZARR_GROUP ? tu_space_is_known(&plan->space) &&
                                             tu_shape_equal(&tensor->shape, &plan->main->shape)
                                       : tensor == plan->main;
}

/* Whether what an old array said of its axes is true of the tensor too. */
static bool has_same_axes(const tu_zarr_plan *plan, const tu_zarr_node *old,
                          const tu_tensor *tensor)
{
    tu_zarr_array array;
    if (!old->metadata || !tu_zarr_array_parse(old, &array) ||
        !tu_shape_equal(&array.shape, &tensor->shape))
        return false;
    const tu_space space = tu_zarr_space(old, array.shape.rank);
    return !is_described(plan, tensor) || (tensor != plan->main && !tu_space_is_known(&space)) ||
           is_same_space(&space, &plan->space);
}

static bool describe_array(const writing *self, const tu_tensor *tensor)
{
    const tu_zarr_plan *plan = self->plan;
    const tu_zarr_node old = old_node(self, true);
    const bool keeps_axes = has_same_axes(plan, &old, tensor);
    const bool has_space = is_described(plan, tensor);
    tu_text *metadata = new_object();
    tu_text *attributes = new_object();
    if (!metadata || !attributes)
        return false;
    tu_zarr_array_print(metadata, &self->array);
    tu_text *named = plan->version == 2 ? attributes : metadata;
    const tu_tree *old_names = keeps_axes ? tu_zarr_dimension_names(&old) : NULL;
    if (old_names || (has_space && *plan->space.layout))
        tu_tree_print_name(named, plan->version == 2 ? "_ARRAY_DIMENSIONS" : "dimension_names");
    if (old_names)
        tu_tree_print_json(named, old_names);
    else if (has_space && *plan->space.layout)
        tu_zarr_print_names(named, plan->space.layout);
    const bool has_own = tu_tree_get(old.attributes, "layout");
    const bool keeps_all = keeps_axes && !(has_space && (has_own || plan->space.has_affine));
    if (has_space && !keeps_all)
        tu_zarr_print_space(attributes, &plan->space);
    tu_tree_print_members(attributes, old.attributes,
                          keeps_all ? "_ARRAY_DIMENSIONS" : "_ARRAY_DIMENSIONS|" TU_SPACE_FIELDS);
    return write_node(self, true, metadata, attributes);
}

static bool write_chunk(void *context, const tu_chunk *chunk)
{
    const writing *self = context;
    tu_bytes packed;
    return tu_zarr_encode(&self->array, chunk->elements->data, &packed) &&
           (!packed.data ||
            tu_atomic_folder_write(
                self->folder, tu_join_path(self->name, tu_zarr_key(&self->array, chunk->place)),
                packed));
}

static bool write_array(writing *self, tu_tensor *tensor)
{
    TU_SCOPE;
    const tu_zarr_plan *plan = self->plan;
    if (tensor->item_size == 0 && !(tensor = tu_tensor_new_text(1, &tensor->shape)))
        return false;
    tu_shape chunk = tu_choose_chunk(tensor);
    for (int axis = 0; tensor == plan->main && axis < plan->chunk.rank; axis++)
        chunk.dim[axis] = tu_max(tu_min(plan->chunk.dim[axis], tensor->shape.dim[axis]), 1);
    return tu_zarr_array_new(plan->version, tensor, &chunk, &self->array) &&
           describe_array(self, tensor) &&
           (plan->is_hollow || tu_each_chunk(tensor, &chunk, NULL, write_chunk, self));
}

static bool write_group(const writing *self)
{
    TU_SCOPE;
    const tu_record *arrays = self->plan->arrays;
    tu_text *metadata = new_object();
    tu_text *attributes = new_object();
    if (!metadata || !attributes)
        return false;
    for (size_t i = 0; !*self->name && i < arrays->fields.count; i++) {
        tu_text_printf(attributes, "%s", i ? "," : "\"fields\":[");
        tu_json_add_string(attributes, tu_string_bytes(arrays->fields.items[i].name));
        tu_text_add(attributes, "]", i + 1 == arrays->fields.count);
    }
    tu_tree_print_members(attributes, old_node(self, false).attributes,
                          *self->name ? "" : "fields");
    return write_node(self, false, metadata, attributes);
}

/* `written` has the groups that are there. */
static bool write_groups_above(writing *self, const char *name, tu_dict *written)
{
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        const size_t length = (size_t)(slash - name);
        if (tu_dict_find(written, name, length))
            continue;
        if (!(self->name = tu_copy_string(name, length)))
            return false;
        if (tu_record_get(self->plan->arrays, self->name))
            return tu_fail("Zarr cannot hold both %s and %s; tfield --rename helps", self->name,
                           name);
        if (!write_group(self) || !tu_dict_put(written, name, length, 0))
            return false;
    }
    self->name = name;
    return true;
}

static bool write_fields(writing *self)
{
    const tu_record *arrays = self->plan->arrays;
    tu_dict *groups = tu_dict_new();
    bool ok = groups && write_group(self);
    for (size_t i = 0; ok && i < arrays->fields.count; i++) {
        const tu_field *field = &arrays->fields.items[i];
        if (!tu_zarr_is_name(field->name))
            return tu_fail("Zarr cannot name an array '%s'; tfield --rename helps", field->name);
        ok = write_groups_above(self, field->name, groups) &&
             (write_array(self, field->tensor) || tu_fail_in("%s", field->name));
    }
    return ok;
}

/* The path of the old image's one level, if all that it says is still true; else NULL. */
static const char *kept_level(const tu_zarr_plan *plan, const tu_zarr_node *old)
{
    const tu_tree *image = old->version == plan->version ? tu_ome_image(old) : NULL;
    const char *path = tu_tree_text(tu_zarr_item(tu_tree_get(image, "datasets"), 0), "path");
    tu_zarr_node level;
    return path && tu_ome_levels(image) == 1 &&
                   tu_zarr_node_read(tu_ome_level_folder(old, 0), &level) &&
                   has_same_axes(plan, &level, plan->main)
               ? path
               : NULL;
}

/* The channels keep their names and colours while their number stays. */
static void describe_image(const tu_zarr_plan *plan, const tu_zarr_node *old, tu_text *attributes)
{
    const tu_tree *display = tu_tree_get(tu_ome_metadata(old), "omero");
    const tu_tree *channels = tu_tree_get(display, "channels");
    const int axis = tu_space_axis(&plan->space, 'c');
    if (plan->version == 3)
        tu_text_printf(attributes, "\"ome\":{\"version\":\"0.5\"");
    tu_ome_print_image(attributes, &plan->space, plan->version);
    if (channels && (int64_t)channels->count == (axis < 0 ? 1 : plan->main->shape.dim[axis])) {
        tu_tree_print_name(attributes, "omero");
        tu_tree_print_json(attributes, display);
    }
    tu_text_add(attributes, "}", plan->version == 3);
}

static bool write_image(writing *self)
{
    const tu_zarr_node old = old_node(self, false);
    const char *kept = kept_level(self->plan, &old);
    tu_text *metadata = new_object();
    tu_text *attributes = new_object();
    tu_dict *groups = tu_dict_new();
    if (!metadata || !attributes || !groups)
        return false;
    if (!kept)
        describe_image(self->plan, &old, attributes);
    tu_tree_print_members(attributes, old.attributes, kept ? "" : OWN_ATTRIBUTES);
    return write_node(self, false, metadata, attributes) &&
           write_groups_above(self, kept ? kept : "0", groups) &&
           write_array(self, self->plan->main);
}

bool tu_zarr_write(const tu_zarr_plan *plan, const tu_atomic_folder *folder)
{
    TU_SCOPE;
    writing self = {plan, folder, ""};
    if (!folder)
        return false;
    return plan->form == TU_ZARR_ARRAY   ? write_array(&self, plan->main)
           : plan->form == TU_ZARR_GROUP ? write_fields(&self)
                                         : write_image(&self);
}
