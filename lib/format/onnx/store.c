#include "format/onnx/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/onnx/fields.h"
#include "io/atomic_file.h"
#include "io/bounds.h"
#include "io/paths.h"
#include "syntax/protobuf.h"

static void destroy(void *object)
{
    tu_onnx_store *store = object;
    for (size_t i = 0; i < store->kept.count; i++)
        tu_release(store->kept.items[i]);
    free(store->kept.items);
    tu_release(store->external);
    tu_release(store->model);
}

tu_onnx_store *tu_onnx_store_new(const tu_tensor *bytes, const char *path)
{
    tu_onnx_store *store = tu_object_new(sizeof *store, destroy);
    if (!store)
        return NULL;
    store->model = tu_retain(bytes->buffer);
    /* The folder of /dev/stdin is not the model's. */
    store->path = path && !tu_leads_to_descriptor(path) ? path : NULL;
    store->packed = (int64_t)tu_tensor_size(bytes);
    store->external = tu_retain(tu_record_new());
    return store->external ? store : NULL;
}

tu_tensor *tu_onnx_keep(tu_onnx_store *store, tu_tensor *tensor)
{
    return tensor && tu_array_push(&store->kept, tu_retain(tensor)) ? tensor : NULL;
}

bool tu_onnx_may_unpack(tu_onnx_store *store, int64_t size)
{
    store->unpacked = size > INT64_MAX - store->unpacked ? INT64_MAX : store->unpacked + size;
    return tu_check_unpacked(store->unpacked, store->packed);
}

static bool is_below(const char *folder, const char *real_path)
{
    char real[PATH_MAX];
    return folder && realpath(folder, real) &&
           (strcmp(real, "/") == 0 || tu_path_below(real, real_path));
}

/* A cache may hold the model and its data as links into one other folder. */
static bool resolve(const char *model, const char *location, char real[PATH_MAX])
{
    char real_model[PATH_MAX];
    const char *folder = tu_folder_of(model);
    const char *path = folder ? tu_join_path(folder, location) : NULL;
    if (!path)
        return false;
    if (!realpath(path, real))
        return tu_fail("%s", strerror(errno));
    return (location[0] != '/' &&
            (is_below(folder, real) ||
             (realpath(model, real_model) && is_below(tu_folder_of(real_model), real)))) ||
           tu_fail("it must lie below the model's folder");
}

static tu_tensor *map_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return tu_fail_null("it is no plain file");
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return tu_fail_null("%s", strerror(errno));
    tu_buffer *buffer = tu_buffer_map(fd, (size_t)status.st_size);
    close(fd);
    return buffer ? tu_tensor_over(buffer, buffer->data, TU_U8, 1, TU_SHAPE(status.st_size)) : NULL;
}

static const tu_tensor *external_file(tu_onnx_store *store, const char *location)
{
    tu_tensor *file = tu_record_get(store->external, location);
    char real[PATH_MAX];
    if (file)
        return file;
    if (!store->path)
        return tu_fail_null("it can be found only for a model that is read from a file");
    file = resolve(store->path, location, real) ? map_file(real) : NULL;
    store->packed += file ? file->count : 0;
    return tu_record_set(store->external, location, file) ? file : NULL;
}

static const char *entry_value(tu_bytes tensor, const char *key, const char *fallback)
{
    for (tu_bytes entry; tu_proto_next(&tensor, TENSOR_EXTERNAL, &entry);) {
        const tu_bytes own = tu_proto_bytes(entry, ENTRY_KEY);
        if (own.size == strlen(key) && memcmp(own.data, key, own.size) == 0)
            return tu_proto_string(entry, ENTRY_VALUE);
    }
    return fallback;
}

static bool locate(const tu_tensor *file, tu_bytes tensor, size_t size, tu_bytes *data)
{
    const char *offset_text = entry_value(tensor, "offset", "0");
    const char *length_text = entry_value(tensor, "length", "0");
    int64_t offset = 0;
    int64_t length = 0;
    if (!offset_text || !length_text)
        return false;
    if (!tu_parse_int(offset_text, &offset) || !tu_parse_int(length_text, &length) || offset < 0 ||
        (length != 0 && length != (int64_t)size))
        return tu_fail("its offset or length does not fit the tensor");
    if (offset > file->count || (int64_t)size > file->count - offset)
        return tu_fail("the file is cut short");
    *data = (tu_bytes){(const unsigned char *)file->data + offset, size};
    return true;
}

bool tu_onnx_find_external(tu_onnx_store *store, tu_bytes tensor, size_t size, tu_buffer **buffer,
                           tu_bytes *data)
{
    const char *location = entry_value(tensor, "location", "");
    if (!location)
        return false;
    const tu_tensor *file = external_file(store, location);
    if (!file || !locate(file, tensor, size, data))
        return tu_fail_in("the external data '%.200s'", location);
    *buffer = file->buffer;
    return true;
}

bool tu_onnx_is_data_file(const tu_onnx_store *store, const char *path)
{
    TU_SCOPE;
    const char *folder = store->path ? tu_folder_of(store->path) : NULL;
    for (size_t i = 0; folder && i < store->external->fields.count; i++) {
        if (tu_is_same_file(path, tu_join_path(folder, store->external->fields.items[i].name)))
            return true;
    }
    return false;
}
