#include "core/dtype.h"

#include <string.h>

#include "core/error.h"
#include "core/text.h"

static const struct {
    const char *name;
    const char *numpy_names;
    size_t size;
} types[] = {
    [TU_BOOL] = {"bool", "bool_", 1},
    [TU_U8] = {"u8", "uint8|ubyte", 1},
    [TU_U16] = {"u16", "uint16|ushort", 2},
    [TU_U32] = {"u32", "uint32", 4},
    [TU_U64] = {"u64", "uint64", 8},
    [TU_I8] = {"i8", "int8|byte", 1},
    [TU_I16] = {"i16", "int16|short", 2},
    [TU_I32] = {"i32", "int32", 4},
    [TU_I64] = {"i64", "int64", 8},
    [TU_F16] = {"f16", "float16|half", 2},
    [TU_BF16] = {"bf16", "bfloat16", 2},
    [TU_F32] = {"f32", "float32|single", 4},
    [TU_F64] = {"f64", "float64|double", 8},
    [TU_C64] = {"c64", "complex64|csingle", 8},
    [TU_C128] = {"c128", "complex128|cdouble", 16},
    [TU_TEXT] = {"text", "", 1},
};

size_t tu_dtype_size(tu_dtype dtype)
{
    return types[dtype].size;
}

const char *tu_dtype_name(tu_dtype dtype)
{
    return types[dtype].name;
}

bool tu_dtype_parse(const char *name, tu_dtype *dtype)
{
    for (tu_dtype type = TU_BOOL; type < TU_TEXT; type++) {
        if (strcmp(name, types[type].name) == 0 ||
            tu_choice_index(types[type].numpy_names, name) >= 0) {
            *dtype = type;
            return true;
        }
    }
    return tu_fail_usage("unknown type '%s'; the types are bool u8 u16 u32 u64 i8 i16 i32 i64 "
                         "f16 bf16 f32 f64 c64 c128",
                         name);
}

tu_dtype tu_real_dtype(tu_dtype dtype)
{
    if (!tu_is_complex(dtype))
        return dtype;
    return dtype == TU_C64 ? TU_F32 : TU_F64;
}

tu_dtype tu_compute_dtype(tu_dtype input)
{
    if (tu_is_complex(input) || input == TU_F64)
        return input;
    return tu_is_integer(input) && tu_dtype_size(input) >= 4 ? TU_F64 : TU_F32;
}

tu_dtype tu_result_dtype(tu_dtype input)
{
    return tu_is_inexact(input) ? input : tu_compute_dtype(input);
}
