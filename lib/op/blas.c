#include "op/blas.h"

#include <cblas.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/library.h"

#define BLAS_FUNCTIONS(X) X(cblas_sgemm) X(cblas_dgemm) X(cblas_cgemm) X(cblas_zgemm)
TU_LIBRARY(blas, TU_SONAME_OPENBLAS, BLAS_FUNCTIONS);

/* Left alone, OpenBLAS starts spinning threads as it loads, and its sums depend on how many. */
static void forbid_threads(void)
{
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
}

#define MULTIPLY(function, one, kept)                                                              \
    blas.function(CblasRowMajor, p->a.transposed ? CblasTrans : CblasNoTrans,                      \
                  p->b.transposed ? CblasTrans : CblasNoTrans, (int)p->rows, (int)p->columns,      \
                  (int)p->depth, one, p->a.data, (int)tu_max(p->a.row_stride, 1), p->b.data,       \
                  (int)tu_max(p->b.row_stride, 1), kept, p->c, (int)tu_max(p->c_row_stride, 1))

bool tu_blas_multiply(const tu_product *product)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const tu_product *p = product;
    const int64_t longest =
        tu_max(tu_max(tu_max(p->rows, p->columns), p->depth),
               tu_max(tu_max(p->a.row_stride, p->b.row_stride), p->c_row_stride));
    if (longest > INT_MAX)
        return tu_fail("a matrix side of %" PRId64 " is more than OpenBLAS takes", longest);
    pthread_once(&once, forbid_threads);
    if (!tu_library_load(&blas_library))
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
    return true;
}
