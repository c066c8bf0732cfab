/* Records: one bare tensor, or ordered named tensors. They are counted objects. */
#ifndef TU_CORE_RECORD_H
#define TU_CORE_RECORD_H

#include "core/array.h"
#include "core/tensor.h"
#include "core/text.h"

enum { TU_MAX_FIELDS = 1 << 16 };

typedef struct {
    char *name;
    uint64_t name_hash;
    tu_tensor *tensor;
    bool is_result; /* The last stage computed it. */
} tu_field;

/* How much of a dataset a stream holds, which tells a writer what it may replace. */
typedef enum {
    TU_UNKNOWN_PORTION,
    TU_WHOLE_DATASET,
    TU_SHARD_OF_DATASET, /* Other jobs have the other samples. */
    TU_REST_OF_DATASET,  /* An earlier run has done them. */
} tu_portion;

/* Where a record came from, for messages and for {key}. */
typedef struct {
    const char *file; /* Outlives the run; NULL for standard input or a made record. */
    int64_t number;   /* Its position in that input, from 0. */
    tu_portion portion;
    uint32_t sieves;   /* How many random choices of tbatch --keep it has passed. */
    int64_t skipped;   /* How many records tbatch --skip has left out of its stream. */
    const char *home;  /* Interned: the file or folder that has its annotation; or NULL. */
    const char *model; /* Interned: what tnet's model says of its outputs, as JSON; or NULL. */
} tu_provenance;

typedef struct {
    tu_object object;
    TU_ARRAY(tu_field) fields;
    bool is_bare; /* Then there is one field, named x. */
    tu_provenance from;
    tu_text *metadata; /* Of the .safetensors file that it was read from, as JSON; or NULL. */
} tu_record;

tu_record *tu_record_new(void);
tu_record *tu_record_bare(tu_tensor *tensor);

/* Another record with the same tensors. */
tu_record *tu_record_copy(const tu_record *record);

/* A new record with all that this one held, which is left empty. */
tu_record *tu_record_move(tu_record *record);

/* Retains the metadata, which may be NULL, in place of what the record had. */
void tu_record_set_metadata(tu_record *record, tu_text *metadata);

/* Both give NULL, and no error, if there is no such field. */
tu_field *tu_record_field(const tu_record *record, const char *name);
tu_tensor *tu_record_get(const tu_record *record, const char *name);

/* The same, but a missing field is an error that lists those there are. */
tu_tensor *tu_record_need(const tu_record *record, const char *name);

/* Replaces a field in its place, or adds it last. A NULL tensor fails with the earlier error.
 * Tensors and names that leave a record, here and below, stay valid until the scope ends;
 * pointers to its fields do not survive adding or removing one. */
bool tu_record_set(tu_record *record, const char *name, tu_tensor *tensor);

/* The same, and marks the field as what the stage computed. */
bool tu_record_set_result(tu_record *record, const char *name, tu_tensor *tensor);

/* Adds a field; a name that is there already is an error. */
bool tu_record_add(tu_record *record, const char *name, tu_tensor *tensor);

bool tu_record_remove(tu_record *record, const char *name);
bool tu_record_clear(tu_record *record);

/* Replaces all that the record holds with one bare result. */
bool tu_record_make_bare(tu_record *record, tu_tensor *tensor);

/* The bare tensor, else x, else image, else the only numeric field apart from loss, epoch, subkey,
 * opt/... and those of core/space.h; with none, NULL and an error that asks for -f. */
tu_field *tu_record_main(const tu_record *record);

/* What a format for one tensor holds: the one field marked as result, else the main field. */
tu_tensor *tu_record_result(const tu_record *record);

/* The names of the fields that match any pattern (a name, or a glob), in the patterns' order
 * and each once. A pattern that matches nothing is an error. */
bool tu_record_select(const tu_record *record, const tu_words *patterns, tu_words *names);

/* The scalar `key` as a string that the scope owns; NULL if there is none. */
const char *tu_record_key(const tu_record *record);

/* The bytes of all its tensors. */
size_t tu_record_size(const tu_record *record);

/* Puts the record's key, or its file and position, before the last error. Returns false. */
bool tu_record_blame(const tu_record *record);

#endif
