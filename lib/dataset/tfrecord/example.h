/* TFRecord's frames, and the tf.Example inside each: a protocol buffer that maps names to lists. */
#ifndef TU_DATASET_TFRECORD_EXAMPLE_H
#define TU_DATASET_TFRECORD_EXAMPLE_H

#include "core/array.h"
#include "core/tensor.h"
#include "core/text.h"

/* A frame is its length and that length's checksum, the data, and the data's checksum. */
enum { TU_FRAME_LENGTH_SIZE = 8, TU_FRAME_CHECKSUM_SIZE = 4, TU_FRAME_HEADER_SIZE = 12 };

/* CRC-32C, masked as TensorFlow does. */
uint32_t tu_frame_checksum(tu_bytes bytes);

/* The values are those of the fields in the protocol. */
typedef enum {
    TU_FEATURE_NONE,
    TU_FEATURE_BYTES,
    TU_FEATURE_FLOATS,
    TU_FEATURE_INTS,
} tu_feature_kind;

typedef struct {
    const char *name;
    tu_feature_kind kind;
    tu_bytes list;   /* Still encoded. */
    size_t position; /* In the example. */
    bool is_used;
} tu_feature;

typedef TU_ARRAY(tu_feature) tu_example_features;
typedef TU_ARRAY(tu_bytes) tu_strings;

/* The features, sorted by name. The scope owns this and what follows, which borrow the bytes. */
tu_example_features *tu_example_parse(tu_bytes example);

/* The feature of this name, else NULL. The second also marks it as used. */
tu_feature *tu_example_find(const tu_example_features *features, const char *name);
const tu_feature *tu_example_take(const tu_example_features *features, const char *name);

/* A list as a vector of f32 or i64, or as its strings. A NULL feature is an empty list. */
tu_tensor *tu_feature_numbers(const tu_feature *feature);
const tu_strings *tu_feature_strings(const tu_feature *feature);

/* The string of a feature that has exactly one; else, and for NULL, no bytes. */
tu_bytes tu_feature_only_string(const tu_feature *feature);

/* Each appends a feature to those of an example. */
void tu_example_add_floats(tu_text *features, const char *name, const float *values, size_t count);
void tu_example_add_ints(tu_text *features, const char *name, const int64_t *values, size_t count);
void tu_example_add_strings(tu_text *features, const char *name, const tu_bytes *values,
                            size_t count);

/* The frame around the example with those features. */
tu_text *tu_example_frame(const tu_text *features);

#endif
