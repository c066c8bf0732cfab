/* The steps after a layer that are so common that its kernel takes them itself, while the sums are
 * still in registers. They give the same bits as the elementwise kernels do. */
#ifndef TU_KERNEL_EPILOGUE_H
#define TU_KERNEL_EPILOGUE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { TU_NO_ACTIVATION, TU_RELU, TU_CLIP, TU_HARDSWISH } tu_epilogue_activation;

/* In this order, each if it is there: a value for each channel is added, then one for each result,
 * and then comes the activation. */
typedef struct {
    const void *offsets; /* A kernel is given them as its bias, which it then adds last. */
    int64_t channels;
    bool adds;
    uintptr_t to_addend; /* From the address of each result to that of what is added to it. */
    tu_epilogue_activation activation;
    double low; /* For TU_CLIP. Neither is NaN. */
    double high;
} tu_epilogue;

#endif
