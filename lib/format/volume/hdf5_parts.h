/* What the files of the HDF5 format share. Unless it says otherwise, a function here is called
 * after tu_hdf5_enter. */
#ifndef TU_FORMAT_VOLUME_HDF5_PARTS_H
#define TU_FORMAT_VOLUME_HDF5_PARTS_H

#include "core/space.h"
#include "format/format.h"
#include "format/volume/hdf5_library.h"

#define TU_HDF5_SIGNATURE "\x89HDF\r\n\x1A\n"

enum { TU_HDF5_LEAST_USER_BLOCK = 512 };

#ifdef TU_SONAME_HDF5

/* The attribute of the root that has a record's metadata. */
#define TU_HDF5_METADATA "tensorutils_metadata"

/* hdf5_file.c */

/* A counted object. */
typedef struct {
    tu_object object;
    hid_t id;
    tu_tensor *bytes;
    tu_bytes content; /* Those after any user block. */
    int64_t resident; /* How much of the file may have come into memory. */
    int64_t held;     /* The size of the datasets that are read whole. */
} tu_hdf5_file;

/* The rest of an input. It enters the library itself, once that has come. */
tu_hdf5_file *tu_hdf5_open(tu_input *input);

/* Notes that the library has read so many bytes, and now and then lets them leave memory. */
void tu_hdf5_note_reading(tu_hdf5_file *file, int64_t size);

/* The object at a path, which never leads into another file. */
hid_t tu_hdf5_open_object(hid_t group, const char *path);

typedef struct {
    const char *path; /* From the group where the walk began. */
    hid_t id;
    H5I_type_t kind;
    bool is_shared; /* Another path leads to it too. */
    bool is_empty;  /* A group without members. */
} tu_hdf5_object;

/* Passes on all that lies below a group, in h5py's order; a group after its members, and without
 * them if it lies inside itself. An error names the path. */
typedef bool tu_hdf5_visitor(void *context, const tu_hdf5_object *object);
bool tu_hdf5_walk(hid_t group, tu_hdf5_visitor *visit, void *context);

/* The first few members of a group, for a message. */
const char *tu_hdf5_some_names(hid_t group);

/* hdf5_types.c */

/* h5py's type for one of ours, which the scope owns. Text of width 0 has any length. */
hid_t tu_hdf5_type_for(tu_dtype dtype, size_t item_size);

/* The part of an element that makes one tensor: all of it, or a column of a table. */
typedef struct {
    tu_dtype dtype;
    size_t item_size; /* 0 for text of any length. */
    tu_shape inner;   /* Its own axes, which follow the dataset's. */
    hid_t memory;     /* The type to read it as. */
    bool is_plain;    /* Then the file has just the bytes that such a reading gives, */
    bool is_swapped;  /* which may be big-endian. */
    bool loses_names; /* Of a table's columns, or an enumeration's values. */
} tu_hdf5_column;

/* Passes on each, with the name that it has in a dataset of this one. */
typedef bool tu_hdf5_column_taker(void *context, const char *name, const tu_hdf5_column *column);
bool tu_hdf5_each_column(hid_t type, const char *name, tu_hdf5_column_taker *take, void *context);

bool tu_hdf5_shape_of(hid_t space, tu_shape *shape);
hid_t tu_hdf5_space_for(const tu_shape *shape);

/* hdf5_strings.c */

/* The place of a string of any length, and the type to read it as. */
typedef struct {
    uint64_t heap;
    uint32_t index;
    uint32_t length;
} tu_hdf5_string;

hid_t tu_hdf5_string_type(void);

/* Their text, from a file's `content`. This does not use the library. */
tu_tensor *tu_hdf5_look_up(tu_bytes file, const tu_hdf5_string *places, const tu_shape *shape);

/* hdf5_filters.c */

typedef struct {
    int count;
    struct {
        H5Z_filter_t id;
        size_t item_size; /* For the shuffle. */
    } steps[H5Z_MAX_NFILTERS];
    bool are_ours; /* tu_hdf5_unfilter can undo them. */
} tu_hdf5_filters;

/* Fails for a filter that neither we nor the library have. */
bool tu_hdf5_find_filters(hid_t properties, tu_hdf5_filters *filters);

/* These two do not use the library. `skipped` has a bit for each step that a chunk left out. */
bool tu_hdf5_unfilter(const tu_hdf5_filters *filters, uint32_t skipped, tu_bytes packed, void *to,
                      size_t size);
void tu_hdf5_shuffle(tu_bytes from, size_t item_size, void *to);

/* hdf5_dataset.c */

/* Adds a field for it, or one for each of its columns. */
bool tu_hdf5_add_dataset(tu_hdf5_file *file, hid_t dataset, const char *name, tu_record *record);

/* hdf5_attributes.c */

/* Sets a small one's value; NULL if there is none that a tensor can hold. */
bool tu_hdf5_read_attribute(const tu_hdf5_file *file, hid_t object, const char *name,
                            tu_tensor **value);
bool tu_hdf5_write_attribute(hid_t object, const char *name, const tu_tensor *value);

/* What a dataset's attributes tell of its axes. The space comes with its rank. */
bool tu_hdf5_read_space(const tu_hdf5_file *file, hid_t dataset, tu_space *space);
bool tu_hdf5_write_space(hid_t dataset, const tu_space *space);

/* Whether this attribute of a dataset was understood as that space, and is written with it. */
bool tu_hdf5_is_of_space(const tu_hdf5_file *file, hid_t dataset, const char *name,
                         const tu_space *space);

/* hdf5_write.c and hdf5_replacing.c have the format's functions, which enter the library. */

bool tu_hdf5_write(tu_output *output, const tu_record *record);
bool tu_hdf5_check_replacing(const char *path, const tu_record *record, bool is_own_input);

#endif

#endif
