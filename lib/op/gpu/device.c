#include "op/gpu/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "core/text.h"

#define MODULE_NAME "tensorutils-cuda.so"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

static tu_cuda_functions functions;
static tu_cuda_device device;
static int64_t usable_bytes; /* 0 until the GPU has started. */

const tu_cuda_functions *tu_gpu_enter(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&lock);
    return &functions;
}

void tu_gpu_leave(const tu_cuda_functions *const *cuda)
{
    (void)cuda;
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}

bool tu_gpu_check(const char *cause)
{
    return !cause || tu_fail_fatal("the GPU failed: %s", cause);
}

/* Tools that are not installed have it beside them. */
static const char *find_module(void)
{
    const char *named = getenv("TU_CUDA_MODULE");
    if (named && *named)
        return named;
    char program[4096] = {0};
    const char *slash =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    const char *beside =
        slash ? tu_sprintf("%.*s/" MODULE_NAME, (int)(slash - program), program) : NULL;
    if (beside && access(beside, F_OK) == 0)
        return beside;
    if (access(TU_MODULE_FOLDER "/" MODULE_NAME, F_OK) == 0)
        return TU_MODULE_FOLDER "/" MODULE_NAME;
    return tu_fail_null("there is no " TU_MODULE_FOLDER "/" MODULE_NAME
                        ", which is built where configure finds the CUDA toolkit (nvcc)");
}

static bool read_limit(int64_t *bytes)
{
    const char *text = getenv("TU_GPU_MEMORY");
    double mebibytes = 1e12;
    if (text && *text && !(tu_parse_real(text, &mebibytes) && mebibytes >= 1e-3))
        return tu_fail_usage("TU_GPU_MEMORY must be a positive number of MiB, not '%s'", text);
    *bytes = (int64_t)((mebibytes < 1e12 ? mebibytes : 1e12) * (double)TU_MIB);
    return true;
}

/* The driver starts threads of its own. */
static bool start(void)
{
    const sigset_t before = tu_signals_block();
    const char *cause = functions.tu_cuda_start(PACKAGE_VERSION, &device);
    tu_signals_restore(&before);
    return !cause || tu_fail("%s", cause);
}

bool tu_gpu_open(void)
{
    static const char *const symbols[] = {TU_CUDA_FUNCTIONS(TU_LIBRARY_SYMBOL) NULL};
    TU_WITH_GPU(cuda);
    if (usable_bytes > 0)
        return true;
    int64_t limit = 0;
    if (!read_limit(&limit))
        return false;
    tu_library module = {find_module(), symbols, &functions, false};
    if (!module.soname || !tu_library_load(&module) || !start())
        return tu_fail_in("--device cuda");
    usable_bytes = tu_min(limit, (int64_t)(device.memory / 4 * 3));
    return true;
}

const char *tu_gpu_name(void)
{
    return device.name;
}

int64_t tu_gpu_memory(void)
{
    return usable_bytes;
}
