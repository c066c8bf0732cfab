/* The writing half of tu_npy_format and tu_stream_format. Both also take parts. */
#ifndef TU_FORMAT_NPY_H
#define TU_FORMAT_NPY_H

#include "format/format.h"

bool tu_npy_write_result(tu_output *output, const tu_record *record);
bool tu_npy_write_record(tu_output *output, const tu_record *record);

#endif
