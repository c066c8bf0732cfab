#define PRECISION 32
#include "kernel/simd/conv_loops.inc"
