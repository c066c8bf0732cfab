/* What the reading and writing halves of tu_npz_format share. */
#ifndef TU_FORMAT_NPZ_H
#define TU_FORMAT_NPZ_H

#include "format/format.h"

/* Continues a zip checksum over a tensor's bytes, on all threads. */
bool tu_zip_checksum(const tu_tensor *tensor, uint32_t *checksum);

bool tu_npz_write(tu_output *output, const tu_record *record);

#endif
