/* How a value is found between the positions of an axis, which lie at whole numbers. */
#ifndef TU_OP_RESAMPLE_INTERPOLATION_H
#define TU_OP_RESAMPLE_INTERPOLATION_H

typedef enum { TU_NEAREST, TU_LINEAR, TU_CUBIC } tu_interpolation;

#define TU_INTERPOLATIONS "nearest|linear|cubic"

#endif
