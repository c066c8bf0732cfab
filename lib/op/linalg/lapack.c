#include "op/linalg/lapack.h"

#ifdef TU_SONAME_OPENBLAS
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>

#include "core/library.h"
#include "core/threads.h"

enum {
    WORK_PER_TASK = 1 << 16,
    MOST_CALLERS = 32,       /* Every build of OpenBLAS has buffers for so many. */
    LIBRARY_ROOM = 64 << 20, /* What loading it takes, */
    BUFFER_ROOM = 160 << 20, /* and the buffer of one caller. */
    SPARE_ROOM = 2000 << 20, /* With less than this left, the data need it more. */
    MOST_ELEMENTS = 1 << 29, /* These two keep LAPACK's counts within 32 bits. */
    LONGEST_SPECTRUM = 1 << 14,
};

/* Fortran passes everything by address, and the length of each character argument at the end. */
typedef const int *in;
typedef void lu_routine(in m, in n, void *a, in lda, int *pivots, int *info);
typedef void solve_routine(in n, in count, void *a, in lda, int *pivots, void *b, in ldb,
                           int *info);
typedef void cholesky_routine(const char *side, in n, void *a, in lda, int *info, size_t);
typedef void reflect_routine(in m, in n, void *a, in lda, void *tau, void *work, in size,
                             int *info);
typedef void expand_routine(in m, in n, in k, void *a, in lda, void *tau, void *work, in size,
                            int *info);
lu_routine dgetrf_, zgetrf_;
solve_routine dgesv_, zgesv_;
cholesky_routine dpotrf_, zpotrf_;
reflect_routine dgeqrf_, zgeqrf_;
expand_routine dorgqr_, zungqr_;
void dsyevd_(const char *job, const char *side, in n, void *a, in lda, double *values, void *work,
             in size, int *integers, in integer_count, int *info, size_t, size_t);
void zheevd_(const char *job, const char *side, in n, void *a, in lda, double *values, void *work,
             in size, double *reals, in real_count, int *integers, in integer_count, int *info,
             size_t, size_t);
void dgesdd_(const char *job, in m, in n, void *a, in lda, double *values, void *u, in ldu,
             void *vt, in ldvt, void *work, in size, int *integers, int *info, size_t);
void zgesdd_(const char *job, in m, in n, void *a, in lda, double *values, void *u, in ldu,
             void *vt, in ldvt, void *work, in size, double *reals, int *integers, int *info,
             size_t);
int openblas_get_num_threads(void);
void openblas_set_num_threads(int count);
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

#define FACTORING(X) X(dgetrf_) X(zgetrf_) X(dgesv_) X(zgesv_) X(dpotrf_) X(zpotrf_)
#define REFLECTING(X) X(dgeqrf_) X(zgeqrf_) X(dorgqr_) X(zungqr_)
#define SPECTRA(X) X(dsyevd_) X(zheevd_) X(dgesdd_) X(zgesdd_)
#define THREADS(X) X(openblas_get_num_threads) X(openblas_set_num_threads)
#define BUFFERS(X) X(blas_memory_alloc) X(blas_memory_free)
#define BLAS_FUNCTIONS(X) FACTORING(X) REFLECTING(X) SPECTRA(X) THREADS(X) BUFFERS(X)
TU_LIBRARY(blas, TU_SONAME_OPENBLAS, BLAS_FUNCTIONS);

static sem_t free_buffers;

/* As it is loaded, OpenBLAS starts a thread for each further CPU that the loading thread may use.
 * Its variable would stop that too, but other threads may be reading the environment. */
static bool load_without_threads(void)
{
    cpu_set_t all;
    cpu_set_t one;
    const int cpu = sched_getcpu();
    CPU_ZERO(&one);
    CPU_SET((size_t)tu_max(cpu, 0), &one);
    const bool is_confined =
        sched_getaffinity(0, sizeof all, &all) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
    const bool ok = tu_library_load(&blas_library);
    if (is_confined)
        sched_setaffinity(0, sizeof all, &all);
    return ok;
}

/* OpenBLAS tries for ever to map a caller's buffer, and keeps those that it has. So they are all
 * mapped here, while there is room, and no more callers than that are let in. */
static bool start_library(void)
{
    if (!tu_library_has_room(LIBRARY_ROOM + BUFFER_ROOM))
        return tu_out_of_memory(LIBRARY_ROOM + BUFFER_ROOM);
    if (!load_without_threads())
        return false;
    void *buffers[MOST_CALLERS];
    unsigned count = 0;
    while (count < tu_min(tu_threads(), MOST_CALLERS) &&
           tu_library_has_room(count == 0 ? BUFFER_ROOM : SPARE_ROOM))
        buffers[count++] = blas.blas_memory_alloc(0);
    for (unsigned i = 0; i < count; i++)
        blas.blas_memory_free(buffers[i]);
    return count > 0 ? sem_init(&free_buffers, 0, count) == 0 : !!tu_out_of_memory(BUFFER_ROOM);
}

static bool need_library(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_started;
    pthread_mutex_lock(&lock);
    const bool ok = is_started = is_started || start_library();
    pthread_mutex_unlock(&lock);
    return ok;
}

/* One matrix of each stack. */
typedef struct {
    bool is_complex;
    size_t item_size;
    int rows;
    int columns;
    int least; /* Of those two. */
    void *a;
    double *values;
    void *left;
    int left_columns;
    void *right;
    int right_rows;
    int right_columns;
} problem;

/* A routine is first called with a size of -1, and then puts the size that it wants here. */
typedef struct {
    void *data;
    int size;
    double wanted[2];
} workspace;

#define ASKING(name) workspace name = {(name).wanted, -1}

static bool provide(workspace *work, const problem *p)
{
    work->size = (int)work->wanted[0] + 1;
    work->data = tu_scratch((size_t)work->size * p->item_size);
    return work->data;
}

static bool factor_lu(const problem *p)
{
    int info = 0;
    int *pivots = tu_alloc((size_t)p->rows, sizeof *pivots);
    if (!pivots)
        return false;
    (p->is_complex ? blas.zgetrf_ : blas.dgetrf_)(&p->rows, &p->rows, p->a, &p->rows, pivots,
                                                  &info);
    *p->values = 1;
    for (int i = 0; i < p->rows; i++)
        *p->values *= pivots[i] == i + 1 ? 1 : -1;
    return true;
}

static bool solve(const problem *p)
{
    int info = 0;
    int *pivots = tu_alloc((size_t)p->rows, sizeof *pivots);
    if (!pivots)
        return false;
    (p->is_complex ? blas.zgesv_ : blas.dgesv_)(&p->rows, &p->right_columns, p->a, &p->rows, pivots,
                                                p->right, &p->rows, &info);
    return info == 0 || tu_fail("the matrix is singular");
}

static bool factor_cholesky(const problem *p)
{
    int info = 0;
    (p->is_complex ? blas.zpotrf_ : blas.dpotrf_)("L", &p->rows, p->a, &p->rows, &info, 1);
    return info == 0 || tu_fail("the matrix is not positive definite");
}

static bool factor_qr(const problem *p)
{
    reflect_routine *reflect = p->is_complex ? blas.zgeqrf_ : blas.dgeqrf_;
    expand_routine *expand = p->is_complex ? blas.zungqr_ : blas.dorgqr_;
    const int *m = &p->rows;
    int info = 0;
    void *tau = tu_scratch((size_t)p->least * p->item_size);
    if (!tau)
        return false;
    ASKING(first);
    ASKING(second);
    do {
        reflect(m, &p->columns, p->a, m, tau, first.data, &first.size, &info);
    } while (first.size < 0 && provide(&first, p));
    if (!first.data || !p->left)
        return first.data;
    memcpy(p->left, p->a, (size_t)p->rows * (size_t)p->least * p->item_size);
    do {
        expand(m, &p->left_columns, &p->least, p->left, m, tau, second.data, &second.size, &info);
    } while (second.size < 0 && provide(&second, p));
    return second.data;
}

static bool find_eigenvalues(const problem *p)
{
    const char *job = p->left ? "V" : "N";
    const int *n = &p->rows;
    const int integer_count = 3 + 5 * *n;
    const int real_count = p->is_complex && p->left ? 1 + 5 * *n + 2 * *n * *n : *n;
    int *integers = tu_scratch((size_t)integer_count * sizeof *integers);
    double *reals = tu_scratch((size_t)real_count * sizeof *reals);
    if (!integers || !reals)
        return false;
    int info = 0;
    ASKING(work);
    do {
        if (p->is_complex)
            blas.zheevd_(job, "L", n, p->a, n, p->values, work.data, &work.size, reals, &real_count,
                         integers, &integer_count, &info, 1, 1);
        else
            blas.dsyevd_(job, "L", n, p->a, n, p->values, work.data, &work.size, integers,
                         &integer_count, &info, 1, 1);
    } while (work.size < 0 && provide(&work, p));
    return work.data && (info == 0 || tu_fail("the eigenvalues do not converge"));
}

static bool find_singular_values(const problem *p)
{
    const char *job = !p->left ? "N" : p->left_columns == p->right_rows ? "S" : "A";
    const int *m = &p->rows;
    const int right_rows = (int)tu_max(p->right_rows, 1);
    const int64_t k = p->least;
    const int64_t real_count =
        p->is_complex && p->left ? k * tu_max(5 * k + 7, 2 * (*m + p->columns) + 1) : 7 * k;
    int *integers = tu_scratch(8 * (size_t)k * sizeof *integers);
    double *reals = tu_scratch((size_t)real_count * sizeof *reals);
    if (!integers || !reals)
        return false;
    int info = 0;
    ASKING(work);
    do {
        if (p->is_complex)
            blas.zgesdd_(job, m, &p->columns, p->a, m, p->values, p->left, m, p->right, &right_rows,
                         work.data, &work.size, reals, integers, &info, 1);
        else
            blas.dgesdd_(job, m, &p->columns, p->a, m, p->values, p->left, m, p->right, &right_rows,
                         work.data, &work.size, integers, &info, 1);
    } while (work.size < 0 && provide(&work, p));
    return work.data && (info == 0 || tu_fail("the singular values do not converge"));
}

typedef struct {
    tu_lapack_routine routine;
    const tu_lapack_stacks *stacks;
    tu_shape batch;
    int64_t count;
} job;

static int side_of(const tu_tensor *stack, int from_end)
{
    return stack ? (int)stack->shape.dim[stack->shape.rank - from_end] : 0;
}

static void *part_of(const job *self, const tu_tensor *stack, int64_t index)
{
    return stack ? (char *)stack->data + tu_tensor_size(stack) / (size_t)self->count * (size_t)index
                 : NULL;
}

static bool run_one(const job *self, int64_t index)
{
    static bool (*const routines[])(const problem *) = {[TU_LAPACK_LU] = factor_lu,
                                                        [TU_LAPACK_SOLVE] = solve,
                                                        [TU_LAPACK_CHOLESKY] = factor_cholesky,
                                                        [TU_LAPACK_QR] = factor_qr,
                                                        [TU_LAPACK_EIGEN] = find_eigenvalues,
                                                        [TU_LAPACK_SVD] = find_singular_values};
    TU_SCOPE;
    const tu_lapack_stacks *all = self->stacks;
    const problem p = {.is_complex = tu_is_complex(all->a->dtype),
                       .item_size = all->a->item_size,
                       .rows = side_of(all->a, 1),
                       .columns = side_of(all->a, 2),
                       .least = (int)tu_min(side_of(all->a, 1), side_of(all->a, 2)),
                       .a = part_of(self, all->a, index),
                       .values = part_of(self, all->values, index),
                       .left = part_of(self, all->left, index),
                       .left_columns = side_of(all->left, 2),
                       .right = part_of(self, all->right, index),
                       .right_rows = side_of(all->right, 1),
                       .right_columns = side_of(all->right, 2)};
    return routines[self->routine](&p) ||
           (self->batch.rank > 0 && tu_fail_in("at %s", tu_index_format(&self->batch, index).text));
}

static bool run_range(void *context, tu_range range)
{
    while (sem_wait(&free_buffers) != 0)
        continue;
    /* Under OpenMP, each calling thread has a setting of its own. */
    if (blas.openblas_get_num_threads() != 1)
        blas.openblas_set_num_threads(1);
    bool ok = true;
    for (int64_t i = range.begin; ok && i < range.end; i++)
        ok = run_one(context, i);
    sem_post(&free_buffers);
    return ok;
}

bool tu_lapack_run(tu_lapack_routine routine, const tu_lapack_stacks *stacks)
{
    if (stacks->a->count == 0)
        return true;
    job self = {routine, stacks, stacks->a->shape};
    self.batch.rank -= 2;
    self.count = tu_shape_product(&self.batch, 0, self.batch.rank);
    const int64_t most = tu_max(stacks->a->count, tu_max(stacks->left ? stacks->left->count : 0,
                                                         stacks->right ? stacks->right->count : 0));
    const int64_t least_side = tu_min(side_of(stacks->a, 1), side_of(stacks->a, 2));
    if (most / self.count > MOST_ELEMENTS ||
        (routine >= TU_LAPACK_EIGEN && least_side > LONGEST_SPECTRUM))
        return tu_fail("a matrix may have %d elements, and %d eigenvalues or singular values",
                       MOST_ELEMENTS, LONGEST_SPECTRUM);
    const int64_t grain = tu_ceil_div(WORK_PER_TASK, most / self.count * least_side + 64);
    return need_library() && tu_parallel_ranges(self.count, grain, run_range, &self);
}
#else
bool tu_lapack_run(tu_lapack_routine routine, const tu_lapack_stacks *stacks)
{
    (void)routine;
    (void)stacks;
    return tu_fail_fatal("this build has no linear algebra; configure it --with-openblas");
}
#endif
