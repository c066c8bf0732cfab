#include "format/volume/zarr/node.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/record.h"
#include "io/bounds.h"
#include "io/paths.h"

enum { LARGEST_METADATA = 16 << 20, MOST_DEPTH = 32 };

static const char *const metadata_files[] = {"zarr.json", ".zarray", ".zgroup"};

static bool exists(const char *folder, const char *name)
{
    TU_SCOPE;
    struct stat status;
    const char *path = tu_join_path(folder, name);
    return path && lstat(path, &status) == 0;
}

static const char *metadata_file(const char *folder)
{
    for (size_t i = 0; i < TU_COUNT(metadata_files); i++) {
        if (exists(folder, metadata_files[i]))
            return metadata_files[i];
    }
    return NULL;
}

bool tu_zarr_is_node(const char *folder)
{
    return tu_is_folder(folder) && metadata_file(folder);
}

static const tu_tree *read_object(const char *folder, const char *name)
{
    const char *path = tu_join_path(folder, name);
    if (path && !tu_is_file(path))
        return tu_fail_null("%s is no plain file", name);
    tu_input *input = path ? tu_input_open(path, NULL) : NULL;
    tu_bytes text;
    if (!input || !tu_input_peek(input, LARGEST_METADATA + 1, &text))
        return tu_fail_in_null("%s", name);
    if (text.size > LARGEST_METADATA)
        return tu_fail_null("%s is too large; the limit is %d MiB", name, LARGEST_METADATA >> 20);
    const tu_tree *tree = tu_tree_from_json(text);
    if (!tree)
        return tu_fail_in_null("%s", name);
    return tree->kind == TU_TREE_MAP ? tree : tu_fail_null("%s holds no JSON object", name);
}

static bool read_version_3(tu_zarr_node *node)
{
    const char *type = tu_tree_text(node->metadata, "node_type");
    if (!type || tu_choice_index("array|group", type) < 0)
        return tu_fail("zarr.json: node_type is neither array nor group");
    node->is_array = strcmp(type, "array") == 0;
    node->attributes = tu_tree_get(node->metadata, "attributes");
    return !node->attributes || node->attributes->kind == TU_TREE_MAP ||
           tu_fail("zarr.json: attributes is no object");
}

bool tu_zarr_node_read(const char *folder, tu_zarr_node *node)
{
    if (!folder)
        return false;
    *node = (tu_zarr_node){folder, metadata_file(folder)};
    if (!node->file)
        return tu_fail("it has no zarr.json, .zarray or .zgroup, so it is no Zarr store");
    node->version = *node->file == '.' ? 2 : 3;
    node->metadata = read_object(folder, node->file);
    int64_t version = 0;
    if (!node->metadata)
        return false;
    if (!tu_tree_int(tu_tree_get(node->metadata, "zarr_format"), "zarr_format", &version))
        return tu_fail_in("%s", node->file);
    if (version != node->version)
        return tu_fail("%s: zarr_format is %.20s, not %d", node->file,
                       tu_tree_text(node->metadata, "zarr_format"), node->version);
    if (version == 3)
        return read_version_3(node);
    node->is_array = strcmp(node->file, ".zarray") == 0;
    return !exists(folder, ".zattrs") || (node->attributes = read_object(folder, ".zattrs"));
}

bool tu_zarr_parent(const char *path, tu_zarr_node *parent)
{
    const char *folder = strcmp(path, "/") == 0 ? NULL : tu_folder_of(path);
    return tu_zarr_is_node(folder) && tu_zarr_node_read(folder, parent) && !parent->is_array;
}

bool tu_zarr_is_name(const char *name)
{
    for (const char *part = name;; part++) {
        const size_t length = strcspn(part, "/");
        if (length == 0 || *part == '.' || tu_is_among(part, length, "zarr.json"))
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

const char *tu_zarr_path_inside(const char *folder, const char *name)
{
    const char *path = tu_join_path(folder, name);
    if (!path)
        return NULL;
    char *outer = realpath(folder, NULL);
    char *inner = tu_zarr_is_name(name) ? realpath(path, NULL) : NULL;
    const bool is_inside =
        tu_zarr_is_name(name) && (!inner || (outer && tu_path_below(outer, inner)));
    free(outer);
    free(inner);
    return is_inside ? path : tu_fail_null("the path '%.200s' does not lead into the store", name);
}

static void close_folder(void *folder)
{
    closedir(folder);
}

static DIR *open_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return tu_fail_null("%s: %s", path, strerror(errno));
    return tu_defer(close_folder, folder) ? folder : NULL;
}

/* Hidden files are metadata, or what a run or a desktop has left; .git is neither. */
static const char *next_entry(DIR *folder)
{
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const char *name = entry->d_name;
        if (*name == '.' ? strcmp(name, ".git") == 0 : strcmp(name, "zarr.json") != 0)
            return name;
    }
    return NULL;
}

typedef struct {
    const char *root;
    TU_ARRAY(const char *) arrays;
    const char *stranger;
    int64_t nodes;
} listing;

static bool tell_array(const char *root, const char *name, bool *is_array)
{
    TU_SCOPE;
    tu_zarr_node node;
    if (!tu_zarr_node_read(tu_join_path(root, name), &node))
        return tu_fail_in("%s", name);
    *is_array = node.is_array;
    return true;
}

static bool list_below(listing *self, const char *below, int depth);

static bool list_entry(listing *self, const char *name, int depth)
{
    bool is_array = false;
    if (!tu_zarr_is_node(tu_join_path(self->root, name))) {
        self->stranger = self->stranger ? self->stranger : name;
        return true;
    }
    if (++self->nodes > TU_MAX_FIELDS || depth == MOST_DEPTH)
        return tu_fail("the limit is %d arrays and groups, %d deep; choose one with FILE:NAME",
                       TU_MAX_FIELDS, MOST_DEPTH);
    return tell_array(self->root, name, &is_array) &&
           (is_array ? tu_array_push(&self->arrays, name)
                     : tu_check_outer_name(name) && list_below(self, name, depth + 1));
}

static bool list_below(listing *self, const char *below, int depth)
{
    const char *path = tu_join_path(self->root, *below ? below : ".");
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder)
        return path && tu_fail("%s: %s", path, strerror(errno));
    bool ok = true;
    for (const char *entry = NULL; ok && (entry = next_entry(folder));) {
        const char *name = tu_join_path(below, entry);
        ok = name && list_entry(self, name, depth);
    }
    closedir(folder);
    return ok;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool tu_zarr_list(const char *group, tu_zarr_contents *contents)
{
    listing *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->arrays))
        return false;
    self->root = group;
    if (!list_below(self, "", 0))
        return false;
    if (self->arrays.count > 0)
        qsort(self->arrays.items, self->arrays.count, sizeof(char *), compare_names);
    *contents = (tu_zarr_contents){{self->arrays.items, self->arrays.count}, self->stranger};
    return true;
}

bool tu_zarr_lists(const tu_zarr_contents *contents, const char *array)
{
    const tu_words *all = &contents->arrays;
    return all->count > 0 && bsearch(&array, all->items, all->count, sizeof(char *), compare_names);
}

bool tu_zarr_find_stranger(const char *folder, const char **stranger)
{
    const bool is_array = tu_zarr_is_node(folder);
    DIR *entries = open_folder(folder);
    *stranger = NULL;
    for (const char *name = NULL; entries && (name = next_entry(entries));) {
        const char *digits = name + (*name == 'c');
        if (!is_array || digits[strspn(digits, "0123456789.")])
            return (*stranger = tu_copy_string(name, strlen(name)));
    }
    return entries;
}

bool tu_zarr_has_nested_chunks(const char *folder)
{
    TU_SCOPE;
    DIR *entries = open_folder(folder);
    for (const char *name = NULL; entries && (name = next_entry(entries));) {
        if (isdigit((unsigned char)*name))
            return tu_is_folder(tu_join_path(folder, name));
    }
    return false;
}

const tu_tree *tu_zarr_item(const tu_tree *list, size_t index)
{
    if (!list || list->kind != TU_TREE_LIST || index >= list->count)
        return NULL;
    const tu_tree *item = list + 1;
    while (index-- > 0)
        item += item->span;
    return item;
}
