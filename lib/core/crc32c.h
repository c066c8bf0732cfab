/* The CRC with Castagnoli's polynomial, as TFRecord and Zarr have it. */
#ifndef TU_CORE_CRC32C_H
#define TU_CORE_CRC32C_H

#include "core/util.h"

uint32_t tu_crc32c(tu_bytes bytes);

#endif
