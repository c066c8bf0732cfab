/* Finds the factors of a plain kernel that is the outer product of one vector for each axis. */
#ifndef TU_OP_CONV_SEPARATE_H
#define TU_OP_CONV_SEPARATE_H

#include "op/conv/problem.h"

/* Gives the vectors one after another, in the problem's type; or an empty tensor if their product
 * is further from the arranged kernel than rounding explains. Whole numbers have whole factors. */
tu_tensor *tu_separate(const tu_conv_problem *problem, tu_tensor *kernel);

#endif
