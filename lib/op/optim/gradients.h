/* Matches a record's gradients with parameters. */
#ifndef TU_OP_OPTIM_GRADIENTS_H
#define TU_OP_OPTIM_GRADIENTS_H

#include "core/record.h"

typedef struct {
    const char *name;
    size_t param;      /* Its position among the parameters. */
    tu_tensor *values; /* In the parameter's tu_compute_dtype. */
    const int64_t
        *rows; /* If sparse, the parameter's row for each of its own: rising. Else NULL. */
} tu_param_gradient;

typedef struct {
    tu_param_gradient *items;
    size_t count;
} tu_param_gradients;

/* They belong to the scope, and are sorted by name, so that sums over them do not depend on the
 * order of fields. Repeated rows have been added up. `frozen` may be NULL. */
bool tu_match_gradients(const tu_record *params, const tu_record *frozen, const tu_record *record,
                        tu_param_gradients *found);

#endif
