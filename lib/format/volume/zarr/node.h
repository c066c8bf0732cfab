/* The folders of a Zarr store: each is an array, or a group of others. */
#ifndef TU_FORMAT_VOLUME_ZARR_NODE_H
#define TU_FORMAT_VOLUME_ZARR_NODE_H

#include "syntax/tree.h"

/* The scope owns what it points to. */
typedef struct {
    const char *folder;
    const char *file; /* The name of the one that has `metadata`. */
    int version;
    bool is_array;
    const tu_tree *metadata;
    const tu_tree *attributes; /* May be NULL. */
} tu_zarr_node;

/* Whether the folder has metadata. False for NULL. */
bool tu_zarr_is_node(const char *folder);

/* The folder may be NULL after a failure. Errors do not name it. */
bool tu_zarr_node_read(const char *folder, tu_zarr_node *node);

/* Whether the folder above an absolute path is a group that can be read. */
bool tu_zarr_parent(const char *path, tu_zarr_node *parent);

/* Whether a name stays below its folder, and is fit for an array. */
bool tu_zarr_is_name(const char *name);

/* The path of what metadata name. It is refused if it leads outside the folder, also by links. */
const char *tu_zarr_path_inside(const char *folder, const char *name);

typedef struct {
    tu_words arrays;      /* Their paths below the group, sorted. */
    const char *stranger; /* The first file there that is no part of Zarr, or NULL. */
} tu_zarr_contents;

bool tu_zarr_list(const char *group, tu_zarr_contents *contents);
bool tu_zarr_lists(const tu_zarr_contents *contents, const char *array);

/* The same as `stranger`, for an array's folder or one without metadata. */
bool tu_zarr_find_stranger(const char *folder, const char **stranger);

/* Whether an array's chunks lie in folders with numbers for names. */
bool tu_zarr_has_nested_chunks(const char *folder);

/* A list's item; NULL if there is none, or it is no list. */
const tu_tree *tu_zarr_item(const tu_tree *list, size_t index);

static inline bool tu_zarr_is_list(const tu_tree *node, int count)
{
    return node && node->kind == TU_TREE_LIST && node->count == (size_t)count;
}

#endif
