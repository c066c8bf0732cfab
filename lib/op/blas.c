#include "op/blas.h"

#include <cblas.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/library.h"

/* clang-format off */
#define BLAS_FUNCTIONS(X) \
    X(cblas_sgemm) X(cblas_dgemm) X(cblas_cgemm) X(cblas_zgemm) X(cblas_ssyrk) \
    X(openblas_get_config)
/* clang-format on */
TU_LIBRARY(blas, TU_SONAME_OPENBLAS, BLAS_FUNCTIONS);

/* Each call in progress has a buffer of 128 MiB, which OpenBLAS keeps for later calls. It tries for
 * ever if it cannot map one, and ends the process if its table of them is full. */
enum { BUFFER_SIZE = 132 << 20, SMALLEST_TABLE = 50 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t one_has_left;
    size_t count;
    size_t most; /* 0 until the library is ready. */
} callers = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static size_t table_size(void)
{
    const char *threads = strstr(blas.openblas_get_config(), "MAX_THREADS=");
    const int64_t most_threads = threads ? strtol(strchr(threads, '=') + 1, NULL, 10) : 0;
    return (size_t)tu_max(SMALLEST_TABLE, 2 * most_threads);
}

static bool prepare(void)
{
    /* Left alone, it starts spinning threads as it loads, and its sums depend on how many. A build
     * for OpenMP heeds only the second name. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    if (!tu_library_load(&blas_library))
        return false;
    if (!tu_library_has_room(BUFFER_SIZE))
        return tu_out_of_memory(BUFFER_SIZE);
    /* Unlike a small product, this always takes a buffer; so a lone caller is safe from now on. */
    float square = 0;
    blas.cblas_ssyrk(CblasRowMajor, CblasUpper, CblasNoTrans, 1, 1, 1, &(float){0}, 1, 0, &square,
                     1);
    callers.most = table_size();
    return true;
}

/* Waits while another buffer cannot be had. */
static bool enter(void)
{
    pthread_mutex_lock(&callers.lock);
    const bool ok = callers.most > 0 || prepare();
    while (callers.count > 0 &&
           (callers.count == callers.most || !tu_library_has_room(callers.count * BUFFER_SIZE)))
        pthread_cond_wait(&callers.one_has_left, &callers.lock);
    callers.count += ok;
    pthread_mutex_unlock(&callers.lock);
    return ok;
}

static void leave(void)
{
    pthread_mutex_lock(&callers.lock);
    callers.count--;
    pthread_cond_signal(&callers.one_has_left);
    pthread_mutex_unlock(&callers.lock);
}

#define MULTIPLY(function, one, kept)                                                              \
    blas.function(CblasRowMajor, p->a.transposed ? CblasTrans : CblasNoTrans,                      \
                  p->b.transposed ? CblasTrans : CblasNoTrans, (int)p->rows, (int)p->columns,      \
                  (int)p->depth, one, p->a.data, (int)tu_max(p->a.row_stride, 1), p->b.data,       \
                  (int)tu_max(p->b.row_stride, 1), kept, p->c, (int)tu_max(p->c_row_stride, 1))

bool tu_blas_multiply(const tu_product *product)
{
    const tu_product *p = product;
    const int64_t longest =
        tu_max(tu_max(tu_max(p->rows, p->columns), p->depth),
               tu_max(tu_max(p->a.row_stride, p->b.row_stride), p->c_row_stride));
    if (longest > INT_MAX)
        return tu_fail("a matrix side of %" PRId64 " is more than OpenBLAS takes", longest);
    if (!enter())
        return false;
    const float single[2][2] = {{1, 0}, {p->accumulates ? 1.0F : 0.0F, 0}};
    const double wide[2][2] = {{1, 0}, {p->accumulates, 0}};
    if (p->dtype == TU_F32)
        MULTIPLY(cblas_sgemm, single[0][0], single[1][0]);
    else if (p->dtype == TU_F64)
        MULTIPLY(cblas_dgemm, wide[0][0], wide[1][0]);
    else if (p->dtype == TU_C64)
        MULTIPLY(cblas_cgemm, single[0], single[1]);
    else
        MULTIPLY(cblas_zgemm, wide[0], wide[1]);
    leave();
    return true;
}
