/* Records from a file in any format, which is told by its first bytes. */
#ifndef TU_FORMAT_READER_H
#define TU_FORMAT_READER_H

#include "format/format.h"
#include "io/member_path.h"

/* A counted object. */
struct tu_reader {
    tu_object object;
    const char *file;   /* As it was named; NULL for standard input. */
    const char *path;   /* The same without a member's name. */
    const char *member; /* The NAME of FILE:NAME, or NULL. */
    tu_input *input;
    const tu_format *format; /* NULL once nothing more can be read. */
    int64_t records;

    /* The caller sets this if it takes stored tensors (core/stored.h). One that is read once
     * lasts until the next record is asked for. */
    bool gives_stored;

    /* And this, if it takes pictures that are not decoded (format/image/deferred.h). */
    bool defers_pictures;

    /* For the format: a counted object that the reader releases, and whether the next record can
     * still be read after the failure that it is reporting. */
    void *state;
    bool can_resume;
};

/* "-" is standard input, and FILE:NAME one member of a file. The path must outlive the records.
 * Errors name it. */
tu_reader *tu_reader_open(const char *path, const tu_before_wait *before_wait);

/* The same for an input that is open already, and may have been peeked at. Accepts NULL. */
tu_reader *tu_reader_over(tu_input *input, const char *path);

/* The same in a format that is given, and not told by the bytes, with its state. */
tu_reader *tu_reader_as(tu_input *input, const char *path, const tu_format *format, void *state);

/* Whether it is a member or a store, which only its name can open, and no bytes stand for. */
bool tu_is_read_by_name(const char *path);

/* The next record, or NULL at the end. After a failure it goes on with the next record that can
 * be read, if the format can find one. */
bool tu_reader_next(tu_reader *reader, tu_record **record);

/* For a format: the record of a picture file's bytes, decoded unless the caller defers that. */
tu_record *tu_reader_picture(const tu_reader *reader, const tu_tensor *bytes);

/* The one record of a file, or of a file's bytes; none or several are an error. */
tu_record *tu_read_record(const char *path);
tu_record *tu_decode_record(const tu_tensor *bytes);

#endif
