#include "format/sound/file.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "core/library.h"

/* clang-format off */
#define SOUND_FUNCTIONS(X) \
    X(sf_open_virtual) X(sf_close) X(sf_command) X(sf_error) X(sf_strerror) X(sf_read_float) \
    X(sf_read_double) X(sf_write_int) X(sf_write_float) X(sf_write_double)
/* clang-format on */
TU_LIBRARY(lib, TU_SONAME_SNDFILE, SOUND_FUNCTIONS);

struct tu_sound_file {
    tu_object object;
    const char *name;
    SNDFILE *handle;
    tu_bytes bytes;
    tu_text *written; /* NULL for reading. */
    int64_t position;
};

static sf_count_t get_size(void *context)
{
    return (sf_count_t)((const tu_sound_file *)context)->bytes.size;
}

static sf_count_t get_position(void *context)
{
    return ((const tu_sound_file *)context)->position;
}

static sf_count_t seek(sf_count_t offset, int whence, void *context)
{
    tu_sound_file *file = context;
    const int64_t start = whence == SEEK_SET   ? 0
                          : whence == SEEK_CUR ? file->position
                                               : get_size(file);
    int64_t position = 0;
    if (__builtin_add_overflow(start, offset, &position) || position < 0)
        return -1;
    return file->position = position;
}

/* How many of so many bytes from the position on are there. */
static int64_t present(tu_sound_file *file, int64_t wanted)
{
    return tu_max(0, tu_min(wanted, get_size(file) - file->position));
}

static sf_count_t read_bytes(void *to, sf_count_t wanted, void *context)
{
    tu_sound_file *file = context;
    const int64_t count = present(file, wanted);
    if (count > 0)
        memcpy(to, file->bytes.data + file->position, (size_t)count);
    file->position += count;
    return count;
}

static sf_count_t write_bytes(const void *from, sf_count_t count, void *context)
{
    tu_sound_file *file = context;
    tu_text *written = file->written;
    const int64_t replaced = present(file, count);
    if (replaced > 0)
        memcpy(written->data + file->position, from, (size_t)replaced);
    tu_text_add(written, (const char *)from + replaced, (size_t)(count - replaced));
    file->bytes = (tu_bytes){(const unsigned char *)written->data, written->length};
    file->position += count;
    return count;
}

static void destroy(void *object)
{
    tu_sound_file *file = object;
    if (file->handle)
        lib.sf_close(file->handle);
    tu_release(file->written);
}

static bool fail(const tu_sound_file *file)
{
    const char *cause = lib.sf_strerror(file->handle);
    if (file->written)
        tu_error_set(TU_ERROR_DATA, "writing %s: %s", file->name, cause);
    else
        tu_error_set(TU_ERROR_DATA, "the %s file is cut short, damaged or of an unknown kind: %s",
                     file->name, cause);
    return tu_library_blame_memory();
}

static tu_sound_file *start(const char *name, tu_bytes bytes, tu_text *written, SF_INFO *info)
{
    static SF_VIRTUAL_IO memory = {get_size, seek, read_bytes, write_bytes, get_position};
    /* Why a file does not open is kept in one place for all threads. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    tu_sound_file *file =
        tu_library_load(&lib_library) ? tu_object_new(sizeof *file, destroy) : NULL;
    if (!file)
        return NULL;
    file->name = name;
    file->bytes = bytes;
    file->written = tu_retain(written);
    pthread_mutex_lock(&lock);
    errno = 0;
    file->handle = lib.sf_open_virtual(&memory, written ? SFM_WRITE : SFM_READ, info, file);
    const bool ok = file->handle || fail(file);
    pthread_mutex_unlock(&lock);
    return ok ? file : NULL;
}

tu_sound_file *tu_sound_file_open(const char *name, tu_bytes bytes, SF_INFO *info)
{
    return start(name, bytes, NULL, info);
}

tu_sound_file *tu_sound_file_create(const char *name, SF_INFO *info)
{
    tu_text *written = tu_text_new();
    tu_sound_file *file = written ? start(name, (tu_bytes){0}, written, info) : NULL;
    /* That chunk has the time of day in it. */
    if (file)
        lib.sf_command(file->handle, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    return file;
}

bool tu_sound_file_read(tu_sound_file *file, tu_tensor *samples, int64_t *count)
{
    void *to = (char *)samples->data + (size_t)*count * samples->item_size;
    const int64_t room = samples->count - *count;
    errno = 0;
    *count += samples->dtype == TU_F32 ? lib.sf_read_float(file->handle, to, room)
                                       : lib.sf_read_double(file->handle, to, room);
    return lib.sf_error(file->handle) == SF_ERR_NO_ERROR || fail(file);
}

bool tu_sound_file_write(tu_sound_file *file, tu_dtype dtype, const void *samples, int64_t count)
{
    errno = 0;
    const int64_t done = dtype == TU_F32   ? lib.sf_write_float(file->handle, samples, count)
                         : dtype == TU_F64 ? lib.sf_write_double(file->handle, samples, count)
                                           : lib.sf_write_int(file->handle, samples, count);
    return done == count || fail(file);
}

tu_text *tu_sound_file_finish(tu_sound_file *file)
{
    /* A FLAC file without samples would lack its header. */
    if (file->bytes.size == 0)
        lib.sf_command(file->handle, SFC_UPDATE_HEADER_NOW, NULL, 0);
    const int status = lib.sf_close(file->handle);
    file->handle = NULL;
    if (!tu_text_string(file->written))
        return NULL;
    return status == 0 && file->bytes.size > 0
               ? file->written
               : tu_fail_null("writing %s: libsndfile cannot finish the file", file->name);
}
