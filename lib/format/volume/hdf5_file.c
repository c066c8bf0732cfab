/* The library is given a file's bytes and never its name. So pipes and gzip work, no lock is
 * needed, and numbers that lie in one piece are used where they are. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include <stdio.h>

#include "core/spool.h"
#include "core/stored.h"
#include "io/bounds.h"
#include "io/bytes.h"

enum {
    MOST_RESIDENT = 32 << 20,
    MAPPED_AROUND = 512 << 10, /* What a fault may bring in besides. */
    MOST_LINKS = 2 * TU_MAX_FIELDS,
    MOST_DEPTH = 64,
    NAMES_SHOWN = 8,
    READ_ONLY = 0, /* H5F_ACC_RDONLY, whose macro calls the library. */
};

static tu_tensor *spool_rest(tu_input *input)
{
    tu_spool *spool = tu_spool_new();
    tu_bytes next;
    while (spool && tu_input_peek(input, 1, &next) && tu_spool_append(spool, next)) {
        if (next.size == 0) {
            tu_buffer *map = tu_spool_map(spool);
            return map ? tu_tensor_over(map, map->data, TU_U8, 1, TU_SHAPE((int64_t)map->size))
                       : NULL;
        }
        tu_input_advance(input, next.size);
    }
    return NULL;
}

static tu_tensor *take_all(tu_input *input)
{
    tu_bytes head;
    if (!tu_input_peek(input, TU_LEAST_CUT, &head))
        return NULL;
    return tu_input_is_mapped(input) || head.size < TU_LEAST_CUT ? tu_input_take_rest(input)
                                                                 : spool_rest(input);
}

/* With these, each of the library's copies of the bytes is the bytes themselves. */

static void *lend_bytes(size_t size, H5FD_file_image_op_t operation, void *bytes)
{
    (void)size, (void)operation;
    return bytes;
}

static void *copy_nothing(void *to, const void *from, size_t size, H5FD_file_image_op_t operation,
                          void *bytes)
{
    (void)size, (void)operation, (void)bytes;
    return to == from ? to : NULL;
}

static herr_t free_nothing(void *copy, H5FD_file_image_op_t operation, void *bytes)
{
    (void)copy, (void)operation, (void)bytes;
    return 0;
}

static void *share_context(void *bytes)
{
    return bytes;
}

static herr_t keep_context(void *bytes)
{
    (void)bytes;
    return 0;
}

static void destroy(void *object)
{
    const tu_hdf5_file *file = object;
    tu_hdf5_close(file->id);
    tu_release(file->bytes);
}

static hid_t open_image(const tu_hdf5_file *file)
{
    static unsigned long opened;
    H5FD_file_image_callbacks_t callbacks = {lend_bytes,       copy_nothing,  NULL,
                                             free_nothing,     share_context, keep_context,
                                             file->bytes->data};
    /* The name must be new to the library, and no file's. */
    char name[48];
    snprintf(name, sizeof name, "/dev/null/%lu", opened++);
    const hid_t access = TU_HDF5_LIST(FILE_ACCESS);
    return access >= 0 && tu_hdf5_ok(tu_h5.H5Pset_fapl_core(access, TU_MIB, false)) &&
                   tu_hdf5_ok(tu_h5.H5Pset_file_image_callbacks(access, &callbacks)) &&
                   tu_hdf5_ok(tu_h5.H5Pset_file_image(access, file->bytes->data,
                                                      tu_tensor_size(file->bytes)))
               ? tu_hdf5_own(tu_h5.H5Fopen(name, READ_ONLY, access))
               : -1;
}

static bool has_signature(tu_bytes bytes, size_t at)
{
    return at < bytes.size &&
           tu_starts_with(tu_bytes_from(bytes, at), TU_HDF5_SIGNATURE, strlen(TU_HDF5_SIGNATURE));
}

static bool find_content(tu_hdf5_file *file)
{
    const tu_bytes all = tu_tensor_bytes(file->bytes);
    size_t start = 0;
    while (start < all.size && !has_signature(all, start))
        start = start ? 2 * start : TU_HDF5_LEAST_USER_BLOCK;
    file->content = start < all.size ? tu_bytes_from(all, start) : all;
    const ssize_t end = tu_h5.H5Fget_file_image(file->id, NULL, 0);
    return end <= 0 || !has_signature(file->content, (size_t)end) ||
           tu_fail("another HDF5 file is joined to it; give each by its name");
}

tu_hdf5_file *tu_hdf5_open(tu_input *input)
{
    tu_hdf5_file *file = input ? tu_object_new(sizeof *file, destroy) : NULL;
    if (!file || !(file->bytes = tu_retain(take_all(input))) || !tu_hdf5_enter())
        return NULL;
    const hid_t id = open_image(file);
    if (id < 0) {
        if (strstr(tu_last_error()->message, "cut short"))
            tu_input_cut_short(input);
        return NULL;
    }
    file->id = tu_hdf5_retain(id);
    return find_content(file) ? file : NULL;
}

void tu_hdf5_note_reading(tu_hdf5_file *file, int64_t size)
{
    file->resident += size + MAPPED_AROUND;
    if (file->resident < MOST_RESIDENT || file->bytes->count < MOST_RESIDENT)
        return;
    file->resident = 0;
    tu_buffer_evict(file->bytes->buffer, file->bytes->data, tu_tensor_size(file->bytes));
}

/* NOLINTBEGIN(readability-non-const-parameter): the library fixes the signature. */
static herr_t refuse_link(const char *own_file, const char *own_group, const char *file,
                          const char *path, unsigned *flags, hid_t access, void *is_refused)
{
    (void)own_file, (void)own_group, (void)flags, (void)access;
    tu_error_set(TU_ERROR_DATA, "it is a link to %.200s:%.200s, and no other file is opened", file,
                 path);
    *(bool *)is_refused = true;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

hid_t tu_hdf5_open_object(hid_t group, const char *path)
{
    bool is_refused = false;
    const hid_t access = TU_HDF5_LIST(LINK_ACCESS);
    if (access < 0 || !tu_hdf5_ok(tu_h5.H5Pset_elink_cb(access, refuse_link, &is_refused)))
        return -1;
    const hid_t id = tu_h5.H5Oopen(group, path, access);
    return is_refused ? -1 : tu_hdf5_own(id);
}

typedef struct {
    const char *name;
    bool is_hard;
} group_link;

typedef struct {
    TU_ARRAY(group_link) links;
    size_t most;
    bool has_failed;
} listing;

static herr_t list_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    (void)group;
    listing *self = context;
    const group_link link = {tu_sprintf("%s", name), info->type == H5L_TYPE_HARD};
    self->has_failed = !link.name || !tu_array_push(&self->links, link);
    return self->has_failed || self->links.count > self->most;
}

/* It stops at one more than `most`. */
static const listing *list_links(hid_t group, size_t most)
{
    listing *self = tu_alloc(1, sizeof *self);
    const hid_t properties = tu_hdf5_own(tu_h5.H5Gget_create_plist(group));
    unsigned order = 0;
    if (!self || !tu_array_scoped(&self->links) || properties < 0 ||
        !tu_hdf5_ok(tu_h5.H5Pget_link_creation_order(properties, &order)))
        return NULL;
    self->most = most;
    const H5_index_t index = order & H5P_CRT_ORDER_TRACKED ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME;
    return tu_hdf5_ok(tu_h5.H5Literate(group, index, H5_ITER_INC, NULL, list_link, self)) &&
                   !self->has_failed
               ? self
               : NULL;
}

const char *tu_hdf5_some_names(hid_t group)
{
    const listing *list = list_links(group, NAMES_SHOWN);
    tu_text *names = list ? tu_text_new() : NULL;
    for (size_t i = 0; names && i < list->links.count; i++)
        tu_text_printf(names, "%s%.60s", i ? ", " : "",
                       i < NAMES_SHOWN ? list->links.items[i].name : "...");
    return !names ? NULL : names->length ? tu_text_string(names) : "nothing";
}

typedef struct {
    tu_hdf5_visitor *visit;
    void *context;
    size_t links_left;
    int depth;
    H5O_info_t open_groups[MOST_DEPTH];
} walk;

static bool is_being_walked(const walk *self, const H5O_info_t *info)
{
    for (int i = 0; i < self->depth; i++) {
#if H5_VERSION_GE(1, 12, 0)
        if (memcmp(&self->open_groups[i].token, &info->token, sizeof info->token) == 0)
#else
        if (self->open_groups[i].addr == info->addr)
#endif
            return true;
    }
    return false;
}

static bool walk_group(walk *self, tu_hdf5_object *group, const H5O_info_t *info);

static bool follow_link(walk *self, const tu_hdf5_object *group, const group_link *link)
{
    TU_SCOPE;
    tu_hdf5_object object = {
        tu_sprintf("%s%s%s", group->path, *group->path ? "/" : "", link->name)};
    if (!object.path)
        return false;
    H5O_info_t info;
    object.id = tu_hdf5_open_object(group->id, link->name);
    if (object.id < 0 || !tu_hdf5_ok(tu_h5.TU_H5_OBJECT_INFO(object.id, &info, H5O_INFO_BASIC))) {
        if (!link->is_hard && strstr(tu_last_error()->message, "damaged or unsupported"))
            tu_error_set(TU_ERROR_DATA, "it is a link that leads nowhere");
        return tu_fail_in("%.200s", object.path);
    }
    object.kind = tu_h5.H5Iget_type(object.id);
    object.is_shared = !link->is_hard || info.rc > 1;
    if (object.kind == H5I_GROUP && !is_being_walked(self, &info) &&
        !walk_group(self, &object, &info))
        return false;
    return self->visit(self->context, &object) || tu_fail_in("%.200s", object.path);
}

static bool walk_group(walk *self, tu_hdf5_object *group, const H5O_info_t *info)
{
    if (self->depth == MOST_DEPTH)
        return tu_fail("groups are nested too deeply; the limit is %d", MOST_DEPTH);
    const listing *list =
        tu_check_outer_name(group->path) ? list_links(group->id, self->links_left) : NULL;
    if (!list)
        return false;
    if (list->links.count > self->links_left)
        return tu_fail("it has too many paths; the limit is %d", MOST_LINKS);
    self->links_left -= list->links.count;
    group->is_empty = list->links.count == 0;
    self->open_groups[self->depth++] = *info;
    for (size_t i = 0; i < list->links.count; i++) {
        if (!follow_link(self, group, &list->links.items[i]))
            return false;
    }
    self->depth--;
    return true;
}

bool tu_hdf5_walk(hid_t group, tu_hdf5_visitor *visit, void *context)
{
    walk self = {visit, context, MOST_LINKS};
    H5O_info_t info;
    return tu_hdf5_ok(tu_h5.TU_H5_OBJECT_INFO(group, &info, H5O_INFO_BASIC)) &&
           walk_group(&self, &(tu_hdf5_object){"", group}, &info);
}
#endif
