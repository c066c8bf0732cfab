/* HDF5's types and shapes as ours, and back, by h5py's conventions. The library trusts a file's
 * sizes and offsets when it converts, so they are checked here. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include "io/bounds.h"

enum { MOST_NESTING = 16 };

static hid_t copy_of(hid_t type)
{
    return type < 0 ? type : tu_hdf5_own(tu_h5.H5Tcopy(type));
}

static hid_t half_type(size_t exponent_bits)
{
    const hid_t type = copy_of(*tu_h5.H5T_IEEE_F32LE_g);
    const size_t digits = 15 - exponent_bits;
    return type >= 0 &&
                   tu_hdf5_ok(tu_h5.H5Tset_fields(type, 15, digits, exponent_bits, 0, digits)) &&
                   tu_hdf5_ok(tu_h5.H5Tset_size(type, 2)) &&
                   tu_hdf5_ok(tu_h5.H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1))
               ? type
               : -1;
}

static hid_t bool_type(void)
{
    const hid_t type = tu_hdf5_own(tu_h5.H5Tenum_create(*tu_h5.H5T_STD_I8LE_g));
    return type >= 0 && tu_hdf5_ok(tu_h5.H5Tenum_insert(type, "FALSE", &(int8_t){0})) &&
                   tu_hdf5_ok(tu_h5.H5Tenum_insert(type, "TRUE", &(int8_t){1}))
               ? type
               : -1;
}

/* A compound of one or two members of a type. */
static hid_t compound_of(hid_t member, const char *first, const char *second)
{
    if (member < 0)
        return -1;
    const size_t size = tu_h5.H5Tget_size(member);
    const hid_t type = tu_hdf5_own(tu_h5.H5Tcreate(H5T_COMPOUND, second ? 2 * size : size));
    return type >= 0 && tu_hdf5_ok(tu_h5.H5Tinsert(type, first, 0, member)) &&
                   (!second || tu_hdf5_ok(tu_h5.H5Tinsert(type, second, size, member)))
               ? type
               : -1;
}

static hid_t text_type(size_t width, H5T_cset_t characters)
{
    const hid_t type = copy_of(*tu_h5.H5T_C_S1_g);
    return type >= 0 && tu_hdf5_ok(tu_h5.H5Tset_size(type, width ? width : H5T_VARIABLE)) &&
                   tu_hdf5_ok(tu_h5.H5Tset_cset(type, characters)) &&
                   (!width || tu_hdf5_ok(tu_h5.H5Tset_strpad(type, H5T_STR_NULLPAD)))
               ? type
               : -1;
}

hid_t tu_hdf5_type_for(tu_dtype dtype, size_t item_size)
{
    const hid_t *const standard[] = {
        [TU_U8] = tu_h5.H5T_STD_U8LE_g,    [TU_U16] = tu_h5.H5T_STD_U16LE_g,
        [TU_U32] = tu_h5.H5T_STD_U32LE_g,  [TU_U64] = tu_h5.H5T_STD_U64LE_g,
        [TU_I8] = tu_h5.H5T_STD_I8LE_g,    [TU_I16] = tu_h5.H5T_STD_I16LE_g,
        [TU_I32] = tu_h5.H5T_STD_I32LE_g,  [TU_I64] = tu_h5.H5T_STD_I64LE_g,
        [TU_F32] = tu_h5.H5T_IEEE_F32LE_g, [TU_F64] = tu_h5.H5T_IEEE_F64LE_g,
    };
    switch (dtype) {
    case TU_BOOL:
        return bool_type();
    case TU_F16:
        return half_type(5);
    case TU_BF16:
        return half_type(8);
    case TU_C64:
    case TU_C128:
        return compound_of(*standard[tu_real_dtype(dtype)], "r", "i");
    case TU_TEXT:
        return text_type(item_size, H5T_CSET_UTF8);
    default:
        return copy_of(*standard[dtype]);
    }
}

static bool fail_damaged(void)
{
    return tu_fail("its HDF5 type is damaged");
}

/* Takes this type for the column, and tells whether the file has just that in either byte order. */
static bool try_number(hid_t type, tu_dtype dtype, tu_hdf5_column *column)
{
    column->dtype = dtype;
    column->item_size = tu_dtype_size(dtype);
    column->memory = tu_hdf5_type_for(dtype, 0);
    column->is_plain = column->memory >= 0 && tu_h5.H5Tequal(type, column->memory) > 0;
    if (!column->is_plain && column->memory >= 0) {
        const hid_t swapped = copy_of(column->memory);
        column->is_plain = column->is_swapped =
            tu_h5.H5Tset_order(swapped, H5T_ORDER_BE) >= 0 && tu_h5.H5Tequal(type, swapped) > 0;
        column->memory = column->is_swapped ? swapped : column->memory;
    }
    return column->is_plain;
}

static bool as_float(hid_t type, tu_hdf5_column *column)
{
    const size_t size = tu_h5.H5Tget_size(type);
    for (tu_dtype dtype = TU_F16; dtype <= TU_F64; dtype++) {
        if (tu_dtype_size(dtype) == size && try_number(type, dtype, column))
            return true;
    }
    return tu_fail("its floats of %zu bytes are not f16, bf16, f32 or f64", size);
}

static bool as_integer(hid_t type, tu_hdf5_column *column)
{
    const size_t size = tu_h5.H5Tget_size(type);
    const size_t bits = tu_h5.H5Tget_precision(type);
    const int offset = tu_h5.H5Tget_offset(type);
    const bool is_bits = tu_h5.H5Tget_class(type) == H5T_BITFIELD;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return tu_fail("integers of %zu bytes are not read", size);
    if (bits == 0 || offset < 0 || bits + (size_t)offset > 8 * size)
        return fail_damaged();
    const tu_dtype least = !is_bits && tu_h5.H5Tget_sign(type) == H5T_SGN_2 ? TU_I8 : TU_U8;
    try_number(type, least + (tu_dtype)__builtin_ctzll(size), column);
    if (is_bits)
        column->memory = copy_of(type);
    return column->memory >= 0 &&
           (!is_bits || tu_hdf5_ok(tu_h5.H5Tset_order(column->memory, H5T_ORDER_LE)));
}

static bool as_enumeration(hid_t type, tu_hdf5_column *column)
{
    const hid_t base = tu_hdf5_own(tu_h5.H5Tget_super(type));
    if (base < 0 || !as_integer(base, column))
        return false;
    if (tu_h5.H5Tget_size(type) != column->item_size)
        return fail_damaged();
    int8_t values[2] = {-1, -1};
    if (column->item_size == 1 && tu_h5.H5Tget_nmembers(type) == 2 &&
        tu_h5.H5Tenum_valueof(type, "FALSE", &values[0]) >= 0)
        tu_h5.H5Tenum_valueof(type, "TRUE", &values[1]);
    column->loses_names = values[0] != 0 || values[1] != 1;
    if (!column->loses_names)
        column->dtype = TU_BOOL;
    return true;
}

static bool as_text(hid_t type, tu_hdf5_column *column)
{
    column->dtype = TU_TEXT;
    column->item_size = tu_h5.H5Tis_variable_str(type) > 0 ? 0 : tu_h5.H5Tget_size(type);
    column->memory = column->item_size ? text_type(column->item_size, tu_h5.H5Tget_cset(type))
                                       : tu_hdf5_string_type();
    return column->memory >= 0;
}

typedef struct {
    const char *name;
    hid_t type;
} member;

static bool get_member(hid_t compound, int index, member *found)
{
    char *name = tu_h5.H5Tget_member_name(compound, (unsigned)index);
    if (!tu_hdf5_ok(name ? 0 : -1))
        return false;
    found->name = tu_sprintf("%s", name);
    tu_h5.H5free_memory(name);
    found->type = tu_hdf5_own(tu_h5.H5Tget_member_type(compound, (unsigned)index));
    if (!found->name || found->type < 0)
        return false;
    const size_t offset = tu_h5.H5Tget_member_offset(compound, (unsigned)index);
    const size_t size = tu_h5.H5Tget_size(compound);
    return (offset <= size && tu_h5.H5Tget_size(found->type) <= size - offset) || fail_damaged();
}

/* As h5py, MATLAB and others name the parts. It leaves a table as it finds it. */
static bool is_complex(hid_t type, tu_hdf5_column *column)
{
    member real;
    member imaginary;
    if (tu_h5.H5Tget_nmembers(type) != 2 || !get_member(type, 0, &real) ||
        !get_member(type, 1, &imaginary))
        return false;
    const int spelling = tu_choice_index("r|re|real", real.name);
    tu_hdf5_column part = {0};
    if (spelling < 0 || spelling != tu_choice_index("i|im|imag", imaginary.name) ||
        tu_h5.H5Tequal(real.type, imaginary.type) <= 0 ||
        !(try_number(real.type, TU_F32, &part) || try_number(real.type, TU_F64, &part)))
        return false;
    *column = part;
    column->dtype = part.dtype == TU_F32 ? TU_C64 : TU_C128;
    column->item_size *= 2;
    column->memory = compound_of(part.memory, real.name, imaginary.name);
    column->is_plain = column->memory >= 0 && tu_h5.H5Tequal(type, column->memory) > 0;
    return column->memory >= 0;
}

static bool as_single(hid_t type, H5T_class_t class, tu_hdf5_column *column)
{
    switch (class) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
        return as_integer(type, column);
    case H5T_FLOAT:
        return as_float(type, column);
    case H5T_ENUM:
        return as_enumeration(type, column);
    case H5T_STRING:
        return as_text(type, column);
    default:
        return tu_fail("a tensor cannot hold its %s", class == H5T_VLEN ? "lists of unequal length"
                                                      : class == H5T_REFERENCE ? "references"
                                                                               : "opaque values");
    }
}

/* The way from an element down to a column: into a member, or else an array. */
typedef struct descent {
    const struct descent *outer;
    int depth;
    const char *member;
    int rank;
    hsize_t dim[H5S_MAX_RANK];
    tu_hdf5_column_taker *take;
    void *context;
} descent;

/* The type to read it as has the same way down, and nothing else. */
static bool give_column(const descent *way, const char *name, tu_hdf5_column column)
{
    for (const descent *step = way; step->outer && column.memory >= 0; step = step->outer) {
        for (int axis = 0; !step->member && axis < step->rank; axis++) {
            if (!tu_shape_insert(&column.inner, axis, (int64_t)step->dim[axis]))
                return false;
        }
        column.is_plain &= !step->member;
        column.loses_names |= step->member != NULL;
        column.memory = step->member ? compound_of(column.memory, step->member, NULL)
                                     : tu_hdf5_own(tu_h5.H5Tarray_create2(
                                           column.memory, (unsigned)step->rank, step->dim));
    }
    return column.memory >= 0 && way->take(way->context, name, &column);
}

static bool descend(hid_t type, const char *name, const descent *way);

static bool into_array(hid_t type, const char *name, descent *step)
{
    const hid_t base = tu_hdf5_own(tu_h5.H5Tget_super(type));
    step->rank = tu_h5.H5Tget_array_ndims(type);
    if (base < 0 || step->rank < 1 || step->rank > H5S_MAX_RANK ||
        tu_h5.H5Tget_array_dims2(type, step->dim) < 0)
        return fail_damaged();
    double size = (double)tu_h5.H5Tget_size(base);
    for (int axis = 0; axis < step->rank; axis++)
        size *= (double)step->dim[axis];
    return size == (double)tu_h5.H5Tget_size(type) ? descend(base, name, step) : fail_damaged();
}

static bool into_members(hid_t type, const char *name, descent *step)
{
    const int count = tu_h5.H5Tget_nmembers(type);
    for (int i = 0; i < count; i++) {
        TU_SCOPE;
        member own;
        if (!tu_check_outer_name(name) || !get_member(type, i, &own))
            return false;
        const char *inner_name = tu_sprintf("%s%s%s", name, *name ? "/" : "", own.name);
        step->member = own.name;
        if (!inner_name || !descend(own.type, inner_name, step))
            return tu_fail_in("column %.60s", own.name);
    }
    return count > 0 || fail_damaged();
}

static bool descend(hid_t type, const char *name, const descent *way)
{
    if (way->depth == MOST_NESTING)
        return tu_fail("its type is nested too deeply; the limit is %d", MOST_NESTING);
    descent step = {way, way->depth + 1, .take = way->take, .context = way->context};
    const H5T_class_t class = tu_h5.H5Tget_class(type);
    tu_hdf5_column column = {0};
    if (class == H5T_ARRAY)
        return into_array(type, name, &step);
    if (class == H5T_COMPOUND)
        return is_complex(type, &column) ? give_column(way, name, column)
                                         : into_members(type, name, &step);
    return as_single(type, class, &column) && give_column(way, name, column);
}

bool tu_hdf5_each_column(hid_t type, const char *name, tu_hdf5_column_taker *take, void *context)
{
    return type >= 0 && descend(type, name, &(descent){.take = take, .context = context});
}

bool tu_hdf5_shape_of(hid_t space, tu_shape *shape)
{
    hsize_t lengths[H5S_MAX_RANK];
    hsize_t most[H5S_MAX_RANK];
    if (space < 0)
        return false;
    if (tu_h5.H5Sget_simple_extent_type(space) == H5S_NULL)
        return tu_fail("it has no shape, and no values");
    shape->rank = tu_h5.H5Sget_simple_extent_dims(space, lengths, most);
    if (!tu_hdf5_ok(shape->rank))
        return false;
    if (shape->rank > TU_MAX_RANK)
        return tu_fail("it has %d axes; the limit is %d", shape->rank, TU_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (lengths[axis] > most[axis] || lengths[axis] > INT64_MAX)
            return tu_fail("its HDF5 shape is damaged");
        shape->dim[axis] = (int64_t)lengths[axis];
    }
    return true;
}

hid_t tu_hdf5_space_for(const tu_shape *shape)
{
    hsize_t lengths[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        lengths[axis] = (hsize_t)shape->dim[axis];
    return tu_hdf5_own(tu_h5.H5Screate_simple(shape->rank, lengths, NULL));
}
#endif
