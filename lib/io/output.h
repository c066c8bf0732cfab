/* Bytes to a file, a pipe or memory. A file appears only when it is committed. */
#ifndef TU_IO_OUTPUT_H
#define TU_IO_OUTPUT_H

#include "core/tensor.h"
#include "core/text.h"

/* A counted object. Released without a commit, it leaves no file. */
typedef struct tu_output tu_output;

typedef enum {
    TU_OUTPUT_GZIP = 1,
    /* For binary data. In a pipe, what has been sent never ends where a write call ended, until the
     * commit: so a reader can tell a writer that failed or was killed from one that finished. */
    TU_OUTPUT_HOLD_BACK = 2,
    TU_OUTPUT_DURABLE = 4,      /* Reaches the disk before it replaces the old file. */
    TU_OUTPUT_REPLACE_LINK = 8, /* Replaces a symbolic link, not what it leads to. */
    TU_OUTPUT_ASCII_JSON = 16,  /* It is JSON, whose other characters become escapes. */
} tu_output_flag;

/* The byte with which a writer that has failed spoils what a pipe carries, where that looks whole.
 * Text that has not begun gets a zero byte instead, which shells leave out of
 * $(TOOL --format csv || echo DEFAULT). */
typedef enum {
    TU_NO_MARK = 0,
    TU_TEXT_MARK = 0x18,   /* ASCII's "cancel". Text that lacks its last byte is still valid. */
    TU_BINARY_MARK = 0x93, /* The first byte of a .npy header. */
} tu_failure_mark;

/* True for NULL, "-" and /dev/stdout. */
bool tu_is_standard_output(const char *path);

/* Whether output to this path makes a file. A device or a FIFO is written directly. */
bool tu_is_plain_file(const char *path);

tu_output *tu_output_open(const char *path, unsigned flags);

/* A nameless file to build something in: beside `path`, or in memory if that is NULL. */
tu_output *tu_output_spool(const char *path);

/* What a spool holds, as a mapped u8 vector. */
tu_tensor *tu_output_contents(tu_output *spool);

bool tu_output_write(tu_output *output, const void *data, size_t size);
bool tu_output_text(tu_output *output, const tu_text *text);

/* From now on, what tu_output_text is given is for people, and goes through tu_hide_controls. */
void tu_output_hide_controls(tu_output *output);

/* Writes a tensor's bytes, without making all of a mapped or stored one resident. */
bool tu_output_tensor(tu_output *output, const tu_tensor *tensor);

/* Sends what is buffered, except a byte that is held back. */
bool tu_output_flush(tu_output *output);

/* Sends everything, and puts a file in place. */
bool tu_output_commit(tu_output *output);

bool tu_output_is_file(const tu_output *output);

/* In place of a commit, for a plain file: writes everything, and lends the file to be committed
 * later. */
struct tu_atomic_file *tu_output_finish(tu_output *output);

/* After a failure: sends what was written, unless to a file. A pipe that is not left cut short by
 * that is sent the mark. */
void tu_output_abandon(tu_output *output, tu_failure_mark mark);

/* Sends the mark if standard output is a pipe; a binary one only if that has been sent nothing
 * yet. Safe in a signal handler. */
void tu_mark_standard_output(tu_failure_mark mark);

/* Whether it is a spool or a new plain file. Only then may it be patched. */
bool tu_output_can_seek(const tu_output *output);

/* Overwrites bytes that were written before. */
bool tu_output_patch(tu_output *output, int64_t offset, const void *data, size_t size);

bool tu_output_is_terminal(const tu_output *output);

#endif
