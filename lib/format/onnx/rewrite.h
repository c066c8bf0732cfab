/* A model's bytes with other weights in them. All that need not change stays, known or not. */
#ifndef TU_FORMAT_ONNX_REWRITE_H
#define TU_FORMAT_ONNX_REWRITE_H

#include "format/onnx/file.h"

/* The metadata that are true only of the head that a model was exported with. */
#define TU_HEAD_METADATA "names|kpt_shape|kpt_names"

typedef struct {
    tu_record *weights; /* For the main graph, each in the dtype that holds its weight's type. */
    bool moves_shapes;  /* What the model declares of weights and of results may be false. */
    bool has_new_head;  /* TU_HEAD_METADATA are left out. */
} tu_onnx_changes;

typedef struct {
    size_t place; /* In the frame. */
    const tu_tensor *tensor;
} tu_onnx_block;

/* A file to be: a frame, into which the bytes of large tensors go only as it is written. */
typedef struct {
    tu_text *frame;
    TU_ARRAY(tu_onnx_block) blocks;
    size_t block_bytes;
} tu_onnx_draft;

static inline size_t tu_onnx_draft_size(const tu_onnx_draft *draft)
{
    return draft->frame->length + draft->block_bytes;
}

/* The scope owns them. */
typedef struct {
    tu_onnx_draft model;
    tu_onnx_draft data;
} tu_onnx_drafts;

/* Large tensors are aligned, in the model; or in external data of this name, unless it is NULL. */
const tu_onnx_drafts *tu_onnx_rewrite(const tu_onnx_file *file, const tu_onnx_changes *changes,
                                      const char *data_name);

#endif
