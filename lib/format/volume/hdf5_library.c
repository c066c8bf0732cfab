#include "format/volume/hdf5_library.h"

#ifdef TU_SONAME_HDF5
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/scope.h"

/* What the library may need for its tables and caches. It does not survive every lack of memory. */
enum { WORKING_MEMORY = 8 << 20 };

tu_hdf5_symbols tu_h5;

static const char *const symbols[] = {TU_H5_SYMBOLS(TU_LIBRARY_SYMBOL) NULL};
static tu_library library = {TU_SONAME_HDF5, symbols, &tu_h5, false};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

/* Whether errors are printed is a setting of each thread. */
static void take_lock(void)
{
    static bool is_started;
    if (depth++ > 0)
        return;
    pthread_mutex_lock(&lock);
    tu_library_excuse = ": libhdf5 has crashed; an HDF5 input is probably damaged\n";
    /* At exit it would close files again whose closing has failed, and crash. */
    if (!is_started)
        tu_h5.H5dont_atexit();
    is_started = true;
    tu_h5.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static void drop_lock(void *unused)
{
    (void)unused;
    if (--depth > 0)
        return;
    tu_library_excuse = NULL;
    pthread_mutex_unlock(&lock);
}

bool tu_hdf5_enter(void)
{
    if (!tu_library_load(&library))
        return false;
    if (!tu_library_has_room(WORKING_MEMORY))
        return tu_out_of_memory(WORKING_MEMORY);
    take_lock();
    const bool ok = tu_defer(drop_lock, NULL) && tu_hdf5_ok(tu_h5.H5open());
    errno = 0;
    return ok;
}

hid_t tu_hdf5_retain(hid_t id)
{
    tu_h5.H5Iinc_ref(id);
    return id;
}

void tu_hdf5_close(hid_t id)
{
    if (id <= 0)
        return;
    take_lock();
    tu_h5.H5Idec_ref(id);
    drop_lock(NULL);
}

typedef struct {
    tu_object object;
    hid_t id;
} handle;

static void destroy_handle(void *object)
{
    tu_hdf5_close(((const handle *)object)->id);
}

hid_t tu_hdf5_own(hid_t id)
{
    handle *self = tu_hdf5_ok(id) ? tu_object_new(sizeof *self, destroy_handle) : NULL;
    if (self)
        return self->id = id;
    tu_hdf5_close(id);
    return -1;
}

typedef struct {
    char text[160];
} cause;

static herr_t keep_innermost(unsigned position, const H5E_error2_t *error, void *context)
{
    cause *found = context;
    if (position == 0 && error->desc)
        snprintf(found->text, sizeof found->text, "%.*s", (int)strcspn(error->desc, "\n"),
                 error->desc);
    return 0;
}

bool tu_hdf5_ok(int64_t status)
{
    if (status >= 0)
        return true;
    const int number = errno;
    if (number == ENOSPC || number == EFBIG || number == EDQUOT || number == EIO)
        return tu_fail_fatal("cannot write the HDF5 file: %s", strerror(number));
    cause found = {"no reason is given"};
    tu_h5.H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &found);
    if (strstr(found.text, "truncated file"))
        return tu_fail("the HDF5 file is cut short");
    tu_error_set(TU_ERROR_DATA, "damaged or unsupported HDF5: %s", found.text);
    errno = number;
    return tu_library_blame_memory();
}

#else
bool tu_hdf5_enter(void)
{
    return tu_fail("this build has no HDF5; configure it --with-hdf5");
}
#endif
