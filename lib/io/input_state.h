/* What the files that make up io/input.h share. */
#ifndef TU_IO_INPUT_STATE_H
#define TU_IO_INPUT_STATE_H

#include "core/array.h"
#include "io/input.h"

/* Bytes come from one of three places: `whole`, `unfiltered` or `fd`. */
struct tu_input {
    tu_object object;
    tu_buffer *whole;
    tu_input *unfiltered;
    tu_input_filter *filter;
    void *filter_state;
    int fd;
    bool owns_fd;
    bool is_pipe;
    bool ended;
    bool is_taking_much;
    bool has_broken_off; /* Inside a stored tensor. */
    bool ends_in_mark;   /* That of a text writer that has failed. */
    tu_before_wait before_wait;
    int64_t owed;     /* Bytes that belong to a stored tensor, and are not read yet, */
    int64_t loan;     /* and that tensor's number. */
    uint64_t arrived; /* Counts of bytes from the start: all, */
    uint64_t used;    /* and those that cannot be taken back. */
    TU_ARRAY(unsigned char) window;
    tu_bytes unread; /* Within `whole` or the window. */
    const unsigned char *resident;
};

#endif
