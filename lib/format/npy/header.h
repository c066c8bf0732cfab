/* The header of a .npy file: a Python dict with the keys descr, fortran_order and shape. */
#ifndef TU_FORMAT_NPY_HEADER_H
#define TU_FORMAT_NPY_HEADER_H

#include "core/record.h"

#define TU_NPY_MAGIC "\x93NUMPY"

enum { TU_NPY_MAGIC_SIZE = 6, TU_NPY_MOST_HEADER = 16 << 20, TU_NPY_FIELD_ALIGNMENT = 16 };

typedef struct {
    const char *name; /* A nested field is OUTER/INNER. */
    tu_dtype dtype;
    int64_t item_size;
    bool is_swapped;
    bool is_utf32;
    tu_shape shape; /* Within one element of the array. */
    int64_t offset;
} tu_npy_field;

/* A counted object. A plain array has one field, named x. */
typedef struct {
    tu_object object;
    TU_ARRAY(tu_npy_field) fields;
    bool is_structured;
    bool is_fortran;
    tu_shape shape;
    int64_t element_size;
    int64_t fields_end; /* Within an element; only padding follows. */
    int64_t data_size;
} tu_npy_header;

/* Parses the dict, which is UTF-8 from version 3 and Latin-1 before. The scope owns the result. */
tu_npy_header *tu_npy_header_parse(tu_bytes text, int version);

/* The whole header, from the magic to the line break, of a plain array of the tensor's type. It is
 * at least `least_size` bytes long. */
tu_text *tu_npy_plain_header(const tu_tensor *model, const tu_shape *shape, size_t least_size);

#endif
