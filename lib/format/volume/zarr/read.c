/* A Zarr store as a record. */
#include <string.h>

#include "format/reader.h"
#include "format/registry.h"
#include "format/volume/group_space.h"
#include "format/volume/zarr/axes.h"
#include "format/volume/zarr/chunk.h"
#include "io/paths.h"

static tu_tensor *read_array(const char *folder, tu_space *space)
{
    TU_SCOPE;
    tu_zarr_node node;
    tu_zarr_array array;
    if (!tu_zarr_node_read(folder, &node) || !tu_zarr_array_parse(&node, &array))
        return NULL;
    if (space)
        *space = tu_zarr_space(&node, array.shape.rank);
    return tu_escape(tu_zarr_tensor(&array, folder, folder));
}

static bool add_field(tu_record *record, const char *folder, const char *name)
{
    return tu_record_get(record, name) ||
           tu_record_add(record, name, read_array(tu_join_path(folder, name), NULL)) ||
           tu_fail_in("%s, which FILE:NAME can leave out", name);
}

/* Among xarray's many arrays, the names of one's axes say little. */
static bool read_field_space(const void *folder, const tu_field *field, bool wants_all,
                             tu_space *space)
{
    TU_SCOPE;
    tu_zarr_node node;
    if (!tu_zarr_node_read(tu_join_path(folder, field->name), &node))
        return false;
    if (wants_all || tu_tree_get(node.attributes, "layout"))
        *space = tu_zarr_space(&node, space->rank);
    return true;
}

/* Our attribute `fields` has their order, which a folder does not keep. */
static tu_record *read_group(const tu_zarr_node *group)
{
    tu_zarr_contents contents;
    tu_record *record = tu_record_new();
    if (!record || !tu_zarr_list(group->folder, &contents))
        return NULL;
    TU_EACH_CHILD(name, tu_tree_get(group->attributes, "fields"))
    {
        if (tu_zarr_lists(&contents, name->text) && !add_field(record, group->folder, name->text))
            return NULL;
    }
    for (size_t i = 0; i < contents.arrays.count; i++) {
        if (!add_field(record, group->folder, contents.arrays.items[i]))
            return NULL;
    }
    if (record->fields.count == 0)
        return tu_fail_null("the group has no array");
    return tu_describe_group(record, read_field_space, group->folder) ? record : NULL;
}

static bool has_node(const tu_zarr_node *group, const char *name)
{
    return tu_zarr_is_node(tu_join_path(group->folder, name));
}

static bool enter(tu_zarr_node *node, const char *folder)
{
    return folder && (tu_zarr_node_read(folder, node) || tu_fail_in("%s", tu_base_name(folder)));
}

static bool enter_only_series(tu_zarr_node *node)
{
    if (has_node(node, "1"))
        return tu_fail("it has several series; choose one, as with FILE:0");
    return enter(node, tu_zarr_path_inside(node->folder, "0"));
}

static bool fail_without(const tu_zarr_node *group, const char *member)
{
    enum { MOST_NAMED = 8 };
    tu_zarr_contents contents;
    tu_text *names = tu_text_new();
    if (!names || !tu_zarr_list(group->folder, &contents))
        return false;
    for (size_t i = 0; i < contents.arrays.count && i <= MOST_NAMED; i++)
        tu_text_printf(names, "%s%s", i ? ", " : "",
                       i < MOST_NAMED ? contents.arrays.items[i] : "...");
    return tu_fail("it has no member '%s'; its arrays are %s", member,
                   names->length ? names->data : "none");
}

/* A number also names a level whose path is another. */
static bool enter_member(tu_zarr_node *node, const char *member)
{
    if (node->is_array)
        return tu_fail("the store is one array, and has no members");
    member += strspn(member, "/");
    if (tu_ome_has_series(node) && !has_node(node, member) && !has_node(node, "1") &&
        !enter_only_series(node))
        return false;
    int64_t level = 0;
    if (tu_zarr_is_name(member) && has_node(node, member))
        return enter(node, tu_join_path(node->folder, member));
    if (tu_parse_int(member, &level) && (uint64_t)level < tu_ome_levels(tu_ome_image(node)))
        return enter(node, tu_ome_level_folder(node, (size_t)level));
    return fail_without(node, member);
}

static tu_record *read_store(const char *folder, const char *member)
{
    tu_zarr_node node;
    if (!tu_zarr_node_read(folder, &node) || (member && !enter_member(&node, member)) ||
        (tu_ome_has_series(&node) && !enter_only_series(&node)))
        return NULL;
    const bool is_image = tu_ome_image(&node);
    if (!is_image && !node.is_array)
        return read_group(&node);
    const char *array = is_image ? tu_ome_level_folder(&node, 0) : node.folder;
    tu_space space;
    tu_tensor *tensor = read_array(array, &space);
    if (!tensor)
        return is_image && array ? tu_fail_in_null("%s", tu_base_name(array)) : NULL;
    return tu_record_in_space(tensor, &space);
}

static bool read_zarr(tu_reader *reader, tu_record **record)
{
    *record = reader->records == 0 ? read_store(reader->path, reader->member) : NULL;
    return *record || reader->records > 0;
}

/* sink/folder.c writes it. */
static bool refuse_bytes(tu_output *output, const tu_record *record)
{
    (void)output;
    (void)record;
    return tu_fail_usage("a Zarr store is a folder, and only a file can be written here");
}

const tu_format tu_zarr_format = {
    .names = "zarr|zarr2|zarr3|ome-zarr|ome-zarr2",
    .read = read_zarr,
    .finds_members = true,
    .write = refuse_bytes,
    .holds_all_fields = true,
    .takes_stored = true,
};
