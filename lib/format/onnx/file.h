/* An .onnx file as it is written: graphs of named nodes, and tensors that are still encoded. What
 * they mean is for graph/ and onnx/ to say. The scope that parsed it owns all of it. */
#ifndef TU_FORMAT_ONNX_FILE_H
#define TU_FORMAT_ONNX_FILE_H

#include "core/record.h"

/* tnet(1) states these. Parts are nodes, their inputs, outputs and attributes, and weights. */
enum { TU_ONNX_MOST_NESTING = 32, TU_ONNX_MOST_PARTS = 2000000 };

#define TU_ONNX_LIST(type)                                                                         \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }

typedef struct {
    const char *name;
    int type; /* ONNX's number for it (format/onnx/tensor.h). */
    tu_shape shape;
    tu_bytes message; /* A TensorProto; or a SparseTensorProto, if `is_sparse`. */
    bool is_sparse;
    struct tu_onnx_store *store;
    tu_tensor *loaded; /* Kept by tu_onnx_load. */
} tu_onnx_tensor;

/* What a graph declares of an input or an output. */
typedef struct {
    const char *name;
    int type; /* 0 if it is unknown, or no tensor. */
    bool is_sequence;
    bool has_shape;
    tu_shape shape;                   /* With -1 for a length that is left open, */
    const char *symbols[TU_MAX_RANK]; /* and its name, or "". */
} tu_onnx_port;

/* One of the values is set. A single number or string is a list of one. */
typedef struct {
    const char *name;
    const char *reference; /* In a function, the caller's attribute that it stands for; else "". */
    TU_ONNX_LIST(const int64_t) ints;
    TU_ONNX_LIST(const float) floats;
    tu_words strings;
    tu_onnx_tensor *tensor;
    struct tu_onnx_graph *graph;
} tu_onnx_attribute;

typedef TU_ONNX_LIST(tu_onnx_attribute) tu_onnx_attributes;

typedef struct {
    const char *name; /* That of its first output, if it has none. */
    const char *type;
    const char *domain; /* "" for ONNX's own. */
    const char *overload;
    tu_words inputs; /* With "" for one that is left out. */
    tu_words outputs;
    tu_onnx_attributes attributes;
} tu_onnx_node;

typedef TU_ONNX_LIST(tu_onnx_node) tu_onnx_nodes;
typedef TU_ONNX_LIST(tu_onnx_port) tu_onnx_ports;

typedef struct tu_onnx_graph {
    tu_onnx_nodes nodes;
    tu_onnx_ports inputs;
    tu_onnx_ports outputs;
    TU_ONNX_LIST(tu_onnx_tensor) weights;
} tu_onnx_graph;

typedef struct {
    const char *name;
    const char *domain;
    const char *overload;
    int64_t opset; /* 0 if it names none. */
    tu_words inputs;
    tu_words outputs;
    tu_onnx_attributes defaults;
    tu_onnx_nodes nodes;
} tu_onnx_function;

typedef struct {
    const char *key;
    const char *value;
} tu_onnx_property;

typedef struct {
    tu_bytes message;
    struct tu_onnx_store *store;
    const char *producer;
    const char *producer_version;
    int64_t opset; /* Of ONNX's own domain; 0 if it uses only others. */
    tu_onnx_graph graph;
    TU_ONNX_LIST(tu_onnx_function) functions;
    TU_ONNX_LIST(tu_onnx_property) metadata;
} tu_onnx_file;

/* External data is looked for beside the path, and refused if that is NULL. Errors do not name
 * it. */
tu_onnx_file *tu_onnx_parse(const tu_tensor *bytes, const char *path);

/* Puts the node's name and type before the last error. Returns false. */
bool tu_onnx_blame(const tu_onnx_node *node);

#endif
