#include "onnx/registry.h"

#include <string.h>

static const tu_operator *const families[] = {
#define TU_OPERATORS(family) tu_##family##_operators,
#include "onnx/families.def"
#undef TU_OPERATORS
};

const tu_operator *tu_operator_named(const char *name)
{
    for (size_t i = 0; i < TU_COUNT(families); i++) {
        for (const tu_operator *op = families[i]; op->name; op++) {
            if (op->name[0] == name[0] && strcmp(op->name, name) == 0)
                return op;
        }
    }
    return NULL;
}
