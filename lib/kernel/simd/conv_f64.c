#define PRECISION 64
#include "kernel/simd/conv_loops.inc"
