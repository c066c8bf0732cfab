#include "sink/old_store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format/volume/zarr/axes.h"
#include "io/paths.h"

/* The path need not exist, but its folder must. It sets no error. */
static const char *absolute(const char *path)
{
    char *own = realpath(path, NULL);
    const char *folder = own ? NULL : tu_folder_of(path);
    char *above = folder ? realpath(folder, NULL) : NULL;
    const char *whole =
        own ? tu_copy_string(own, strlen(own)) : tu_join_path(above, tu_base_name(path));
    free(own);
    free(above);
    return whole;
}

static bool find_group_around(const char *path, tu_zarr_node *group)
{
    const char *whole = absolute(path);
    return whole && tu_zarr_parent(whole, group);
}

bool tu_is_in_group(const char *path)
{
    TU_SCOPE;
    tu_zarr_node group;
    return find_group_around(path, &group);
}

int tu_store_version(const char *path)
{
    TU_SCOPE;
    tu_zarr_node node;
    return tu_zarr_node_read(path, &node) || find_group_around(path, &node) ? node.version : 3;
}

static bool is_consolidated(const tu_zarr_node *group)
{
    return tu_tree_get(group->metadata, "consolidated_metadata") ||
           tu_is_file(tu_join_path(group->folder, ".zmetadata"));
}

static bool check_groups_around(const char *path)
{
    const char *whole = absolute(path);
    for (tu_zarr_node group = {whole}; whole && tu_zarr_parent(group.folder, &group);) {
        tu_space space = tu_space_unknown(0);
        if (is_consolidated(&group))
            return tu_fail_usage("the consolidated metadata of %s would not be true of %s; write "
                                 "another store",
                                 group.folder, path);
        if (tu_ome_read_space(tu_ome_image(&group), tu_path_below(group.folder, whole), &space))
            return tu_fail_usage("%s is a level of an OME image, whose metadata would not follow; "
                                 "write another store, or only its values with --at 0",
                                 path);
    }
    return true;
}

static bool fail_losing(const char *path, const char *what)
{
    return tu_fail_usage("%s would lose %s; write another store, or remove this one first", path,
                         what);
}

static bool check_only_chunks(const char *path, const char *array)
{
    TU_SCOPE;
    const char *folder = tu_join_path(path, array);
    const char *stranger = NULL;
    if (!folder || !tu_zarr_find_stranger(folder, &stranger))
        return false;
    return !stranger ||
           fail_losing(path, (stranger = tu_join_path(array, stranger)) ? stranger : "");
}

static bool check_group(const char *path, const tu_zarr_plan *plan)
{
    tu_zarr_contents old;
    if (!tu_zarr_list(path, &old))
        return tu_fail_in("%s", path);
    for (size_t i = 0; i < old.arrays.count; i++) {
        const char *name = old.arrays.items[i];
        const bool is_level_kept = plan && plan->form == TU_ZARR_IMAGE && strcmp(name, "0") == 0;
        const bool is_kept = !plan || is_level_kept ||
                             (plan->form == TU_ZARR_GROUP && tu_record_get(plan->arrays, name));
        if (!is_kept && old.arrays.count > 1)
            return tu_fail_usage("%s would lose its array %s; write another store, or remove this "
                                 "one first",
                                 path, name);
        if (!check_only_chunks(path, name))
            return false;
    }
    return !old.stranger || fail_losing(path, old.stranger);
}

bool tu_check_old_store(const char *path, const tu_zarr_plan *plan)
{
    TU_SCOPE;
    struct stat status;
    if (!check_groups_around(path))
        return false;
    if (lstat(path, &status) != 0)
        return true;
    const char *stranger = NULL;
    if (!tu_zarr_is_node(path))
        return (tu_is_folder(path) && tu_zarr_find_stranger(path, &stranger) && !stranger) ||
               tu_fail_usage("%s is there and is no Zarr store, so it is not replaced", path);
    tu_zarr_node old;
    if (!tu_zarr_node_read(path, &old))
        return tu_fail_in("%s is not replaced, as it cannot be read", path);
    return old.is_array ? check_only_chunks(path, "") : check_group(path, plan);
}

bool tu_keep_form(const char *path, tu_zarr_plan *plan)
{
    tu_zarr_node old;
    int order[TU_MAX_RANK];
    if (plan->form != TU_ZARR_ARRAY || !tu_zarr_node_read(path, &old) || old.is_array)
        return true;
    if (tu_ome_image(&old))
        return !tu_ome_order(&plan->space, order) || tu_zarr_plan_image(plan);
    if (tu_zarr_is_node(tu_join_path(path, plan->arrays->fields.items[0].name)))
        plan->form = TU_ZARR_GROUP;
    return true;
}
