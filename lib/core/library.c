#include "core/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "core/error.h"

_Thread_local const char *volatile tu_library_excuse;

static bool bind_functions(tu_library *library)
{
    void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return tu_fail_fatal("this needs a library that cannot be loaded: %s", dlerror());
    for (size_t i = 0; library->symbols[i]; i++) {
        void *function = dlsym(handle, library->symbols[i]);
        if (!function)
            return tu_fail_fatal("%s lacks %s", library->soname, library->symbols[i]);
        memcpy((char *)library->functions + i * sizeof function, &function, sizeof function);
    }
    return true;
}

bool tu_library_load(tu_library *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->is_loaded)
        return true;
    pthread_mutex_lock(&lock);
    if (!library->is_loaded)
        library->is_loaded = bind_functions(library);
    pthread_mutex_unlock(&lock);
    return library->is_loaded;
}

static bool is_limited;

static void find_limits(void)
{
    struct rlimit limit;
    is_limited = (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) ||
                 (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY);
}

bool tu_library_has_room(size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_limits);
    if (!is_limited)
        return true;
    void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, size) == 0;
}

bool tu_library_blame_memory(void)
{
    /* errno alone would not do: malloc may set it and then succeed in another way. */
    const char *message = tu_last_error()->message;
    const bool is_about_memory = strcasestr(message, "memory") || strcasestr(message, "alloc") ||
                                 strcasestr(message, "space");
    return errno == ENOMEM && is_about_memory && tu_fail_fatal("out of memory");
}
