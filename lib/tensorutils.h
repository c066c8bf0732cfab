/* The installed interface of tensorutils; see tensorutils(3). What is here is kept for good.
 *
 * A function that fails returns NULL or -1, and tensorutils_error says why. One that is given
 * such a NULL fails too and keeps that message, so calls can be chained and checked once. */
#ifndef TENSORUTILS_H
#define TENSORUTILS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tensorutils_tensor tensorutils_tensor;
typedef struct tensorutils_record tensorutils_record;
typedef struct tensorutils_reader tensorutils_reader;
typedef struct tensorutils_writer tensorutils_writer;

/* The calling thread's last failure, as one line. */
const char *tensorutils_error(void);

/* Tensors never change. The first copies `data`, in C order, of a type such as "f32"; the second
 * makes a text of rank 0. */
tensorutils_tensor *tensorutils_tensor_new(const char *type, int rank, const int64_t *shape,
                                           const void *data);
tensorutils_tensor *tensorutils_tensor_from_string(const char *string);
void tensorutils_tensor_free(tensorutils_tensor *tensor);

/* These five do not take NULL. */
const char *tensorutils_tensor_type(const tensorutils_tensor *tensor);
int tensorutils_tensor_rank(const tensorutils_tensor *tensor);
const int64_t *tensorutils_tensor_shape(const tensorutils_tensor *tensor);
size_t tensorutils_tensor_item_size(const tensorutils_tensor *tensor);
const void *tensorutils_tensor_data(const tensorutils_tensor *tensor);

/* A record without fields. */
tensorutils_record *tensorutils_record_new(void);
void tensorutils_record_free(tensorutils_record *record);

/* Adds or replaces a field; a NULL name makes the record that one bare tensor. The record shares
 * the tensor, which the caller may free. */
int tensorutils_record_set(tensorutils_record *record, const char *name,
                           const tensorutils_tensor *tensor);

/* A field, or for a NULL name the main field. It is valid until the record changes. */
const tensorutils_tensor *tensorutils_record_get(const tensorutils_record *record,
                                                 const char *name);

/* The name of a field, counted from 0; NULL past the last. A bare tensor is named x. */
const char *tensorutils_record_name(const tensorutils_record *record, size_t index);

/* Reads a file of any format; "-" is standard input. tensorutils_read returns 1 and a record that
 * the caller frees, or 0 at the end. */
tensorutils_reader *tensorutils_reader_open(const char *path);
int tensorutils_read(tensorutils_reader *reader, tensorutils_record **record);
void tensorutils_reader_close(tensorutils_reader *reader);

/* Writes as -o PATH would; "-" is standard output. Closing without a commit leaves no file, and
 * makes the reader of a pipe fail. */
tensorutils_writer *tensorutils_writer_open(const char *path);
int tensorutils_write(tensorutils_writer *writer, const tensorutils_record *record);
int tensorutils_writer_commit(tensorutils_writer *writer);
void tensorutils_writer_close(tensorutils_writer *writer);

/* A source returns as tensorutils_read does, and gives the record away. A sink borrows one, and
 * returns 0, or -1 to fail the run. Both are called in order, on the thread that runs. */
typedef int tensorutils_source(void *context, tensorutils_record **record);
typedef int tensorutils_sink(void *context, const tensorutils_record *record);

/* Runs pipeline text, as tpipe does. Without a source or a sink, that end is as the text says.
 * Returns what would be the exit status of a run that does not fail, or -1. */
int tensorutils_run(const char *pipeline, tensorutils_source *source, tensorutils_sink *sink,
                    void *context);

#ifdef __cplusplus
}
#endif

#endif
