/* One convolution, or its gradients, on the GPU: whole if it fits there, else in pieces. */
#ifndef TU_OP_GPU_JOB_H
#define TU_OP_GPU_JOB_H

#include "op/gpu/spectra.h"

/* Arrays go by tu_cuda_role. Each that is wanted is computed from the two others that are given,
 * which may be on either side. The problem is as for tu_gpu_plan_for. */
typedef struct {
    tu_conv_problem problem;
    tu_conv_view views[2]; /* The strides of x and y. */
    tu_shape shapes[TU_CUDA_ARRAYS];
    tu_tensor *given[TU_CUDA_ARRAYS];
    bool wanted[TU_CUDA_ARRAYS];
    tu_tensor *bias;    /* NULL, or on the host: added to the one array that is wanted. */
    tu_conv_memo *memo; /* May be NULL. */
    bool is_trained;
} tu_gpu_job;

/* Plans the job; false, with no error, if it must go in pieces. */
bool tu_gpu_job_fits(const tu_gpu_job *job, tu_gpu_plan *plan);

/* Queues the job, whose results will be on the GPU. It fills in those of the operands that it
 * needs, and that an earlier job with this plan has not left there. */
bool tu_gpu_job_run(const tu_gpu_job *job, const tu_gpu_plan *plan, tu_gpu_operands *operands,
                    tu_tensor *results[TU_CUDA_ARRAYS]);

/* Runs a job of any size. The results are on the host. */
bool tu_gpu_job_run_in_pieces(const tu_gpu_job *job, tu_tensor *results[TU_CUDA_ARRAYS]);

#endif
