#include "core/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "core/error.h"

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
