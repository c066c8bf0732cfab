/* The writing half of tu_npz_format. */
#ifndef TU_FORMAT_NPY_NPZ_H
#define TU_FORMAT_NPY_NPZ_H

#include "format/format.h"

/* The zip file's comment is this and then the record's metadata, if it has any. */
#define TU_NPZ_METADATA "__metadata__: "

bool tu_npz_write(tu_output *output, const tu_record *record);

#endif
