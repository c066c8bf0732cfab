/* The writing half of tu_npz_format. */
#ifndef TU_FORMAT_NPZ_H
#define TU_FORMAT_NPZ_H

#include "format/format.h"

bool tu_npz_write(tu_output *output, const tu_record *record);

#endif
