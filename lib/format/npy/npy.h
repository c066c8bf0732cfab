/* What tu_npy_format and tu_stream_format are made of. */
#ifndef TU_FORMAT_NPY_NPY_H
#define TU_FORMAT_NPY_NPY_H

#include "format/format.h"
#include "format/npy/header.h"

/* The header that comes next. The reader owns it. */
const tu_npy_header *tu_npy_read_header(tu_reader *reader);

/* Both also take stored tensors. */
bool tu_npy_write_result(tu_output *output, const tu_record *record);
bool tu_npy_write_record(tu_output *output, const tu_record *record);

/* Writes all fields as a structured array, whose axes are those of `shape` that they all start
 * with. */
bool tu_npy_write_table(tu_output *output, const tu_record *record, const tu_shape *shape);

#endif
