/* Operands: wherever an option takes a tensor, it takes a file, a literal or @NAME. */
#ifndef TU_CALL_OPERAND_H
#define TU_CALL_OPERAND_H

#include "call/tool.h"

typedef struct {
    const char *text;        /* NULL if the option was not given. */
    tu_tensor *tensor;       /* NULL for @NAME. */
    const tu_field *rate;    /* Of a file that holds a sound or its spectrum; else NULL. */
    const tu_record *record; /* All of a file; else NULL. */
} tu_operand;

/* Reads a literal at once, and a file at tu_operand_load. The stage does both for its options. */
bool tu_operand_parse(const char *text, tu_operand *operand);
bool tu_operand_load(tu_operand *operand);

static inline bool tu_operand_is_reference(const tu_operand *operand)
{
    return operand->text && operand->text[0] == '@';
}

/* Its value for this record, which may be NULL: @NAME is the field, else the parameter. The tensor
 * is NULL if the option was not given. */
bool tu_operand_get(const tu_call *call, const tu_record *record, const tu_operand *operand,
                    tu_tensor **tensor);

/* The stage's parameter of this name, else that of a call around it; else NULL, and no error. */
tu_tensor *tu_call_param(const tu_call *call, const char *name);

/* What follows NAME= in the value of a -p; the value itself if it has no name. */
const char *tu_param_source(const char *text);

/* Fills the stage's parameters from its -p options. A bare file is named by its stem. */
bool tu_load_params(tu_stage *stage);

/* The record, which may be NULL, or the parameters in which the name is that of a sparse tensor
 * (core/sparse_fields.h). NULL if it is a dense one's, or unknown. */
const tu_record *tu_sparse_holder(const tu_call *call, const tu_record *record, const char *name);

#endif
