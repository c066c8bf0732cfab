/* The header of Netpbm's binary pictures: P5 is grey, and P6 colour. */
#ifndef TU_FORMAT_IMAGE_PPM_H
#define TU_FORMAT_IMAGE_PPM_H

#include "core/tensor.h"

typedef enum { TU_PPM_WHOLE, TU_PPM_CUT, TU_PPM_WRONG } tu_ppm_state;

typedef struct {
    tu_ppm_state state; /* The rest is known only if it is whole. */
    int64_t height;
    int64_t width;
    int channels;
    int64_t white;    /* The greatest value that a sample may have. */
    size_t size;      /* Of the header, */
    size_t file_size; /* and with the pixels. */
} tu_ppm_header;

tu_ppm_header tu_ppm_read_header(tu_bytes file);

#endif
