/* The buffer of a stored tensor, for the files that make up core/stored.h. */
#ifndef TU_CORE_STORE_H
#define TU_CORE_STORE_H

#include "core/stored.h"

typedef struct {
    tu_buffer buffer;
    tu_section_reader *read;
    void *state;
    bool is_read_once;
    bool has_runs;  /* Then reading ahead gains nothing. */
    tu_cuts cuts;   /* Those in which it is made, if any. */
    int64_t passed; /* The elements that can no longer be read. */
} tu_store;

static inline tu_store *tu_store_of(const tu_tensor *tensor)
{
    return (tu_store *)tensor->buffer;
}

#endif
