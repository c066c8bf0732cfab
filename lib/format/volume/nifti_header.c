/* The bytes of both versions' headers. */
#include <stddef.h>

#include "format/volume/nifti.h"
#include "io/bytes.h"

enum { SIZE_1 = 348, SIZE_2 = 540, SIZE_OF_SIZE = 4, MAGIC_SIZE = 4, NOTE_SIZE = 15 };

/* Follows the magic of NIfTI-2, to show a transfer as text. */
#define LINE_ENDS "\r\n\x1A\n"

static const size_t magic_at[] = {344, 4};
static const size_t note_at[] = {14, 525}; /* db_name and unused_str */

typedef struct {
    size_t at; /* 0 if the version lacks it. */
    tu_dtype dtype;
} place;

#define MEMBER(name) offsetof(tu_nifti_header, name), sizeof((tu_nifti_header *)0)->name

static const struct {
    size_t offset;
    size_t size;
    place in_version[2];
} members[] = {
    {MEMBER(dim), {{40, TU_I16}, {16, TU_I64}}},
    {MEMBER(intent_code), {{68, TU_I16}, {504, TU_I32}}},
    {MEMBER(datatype), {{70, TU_I16}, {12, TU_I16}}},
    {MEMBER(bitpix), {{72, TU_I16}, {14, TU_I16}}},
    {MEMBER(pixdim), {{76, TU_F32}, {104, TU_F64}}},
    {MEMBER(vox_offset), {{108, TU_F32}, {168, TU_I64}}},
    {MEMBER(scl_slope), {{112, TU_F32}, {176, TU_F64}}},
    {MEMBER(scl_inter), {{116, TU_F32}, {184, TU_F64}}},
    {MEMBER(xyzt_units), {{123, TU_I8}, {500, TU_I32}}},
    {MEMBER(glmin), {{144, TU_I32}}},
    {MEMBER(qform_code), {{252, TU_I16}, {344, TU_I32}}},
    {MEMBER(sform_code), {{254, TU_I16}, {348, TU_I32}}},
    {MEMBER(quatern), {{256, TU_F32}, {352, TU_F64}}},
    {MEMBER(qoffset), {{268, TU_F32}, {376, TU_F64}}},
    {MEMBER(srow), {{280, TU_F32}, {400, TU_F64}}},
};

static const tu_nifti_type types[] = {
    {2, TU_U8},     {4, TU_I16},     {8, TU_I32},     {16, TU_F32},     {32, TU_C64},
    {64, TU_F64},   {128, TU_U8, 3}, {256, TU_I8},    {512, TU_U16},    {768, TU_U32},
    {1024, TU_I64}, {1280, TU_U64},  {1792, TU_C128}, {2304, TU_U8, 4},
};

const tu_nifti_type *tu_nifti_type_coded(int code)
{
    enum { BITS = 1, QUADRUPLE = 1536, COMPLEX_QUADRUPLE = 2048 };
    for (size_t i = 0; i < TU_COUNT(types); i++) {
        if (types[i].code == code)
            return &types[i];
    }
    if (code == BITS || code == QUADRUPLE || code == COMPLEX_QUADRUPLE)
        return tu_fail_null("NIfTI files of %s are not read",
                            code == BITS ? "single bits" : "128-bit floats");
    return tu_fail_null("the NIfTI header is damaged: there is no datatype %d", code);
}

const tu_nifti_type *tu_nifti_type_for(tu_dtype dtype, int colours)
{
    for (size_t i = 0; i < TU_COUNT(types); i++) {
        if (types[i].dtype == dtype && types[i].colours == colours)
            return &types[i];
    }
    return NULL;
}

size_t tu_nifti_header_size(int version)
{
    return version == 1 ? SIZE_1 : SIZE_2;
}

int tu_nifti_version(tu_bytes head)
{
    if (head.size < SIZE_OF_SIZE)
        return 0;
    const uint64_t size = tu_load_number(head.data, SIZE_OF_SIZE, head.data[0] == 0);
    return size == SIZE_1 ? 1 : size == SIZE_2 ? 2 : 0;
}

typedef union {
    uint64_t bits;
    float f32;
    double f64;
} number;

static double load(const unsigned char *at, tu_dtype dtype, bool is_big_endian)
{
    const size_t size = tu_dtype_size(dtype);
    const number value = {tu_load_number(at, size, is_big_endian)};
    if (tu_is_float(dtype))
        return dtype == TU_F32 ? value.f32 : value.f64;
    const size_t spare = 64 - 8 * size;
    return (double)((int64_t)(value.bits << spare) >> spare);
}

static void store(unsigned char *at, tu_dtype dtype, double real)
{
    const number value = dtype == TU_F32   ? (number){.f32 = (float)real}
                         : dtype == TU_F64 ? (number){.f64 = real}
                                           : (number){(uint64_t)(int64_t)real};
    memcpy(at, &value, tu_dtype_size(dtype));
}

static bool read_magic(const unsigned char *bytes, tu_nifti_header *header)
{
    const unsigned char *magic = bytes + magic_at[header->version - 1];
    header->is_pair = magic[1] == 'i';
    if (magic[0] != 'n' || (magic[1] != '+' && !header->is_pair) ||
        magic[2] != '0' + header->version || magic[3] != 0)
        return header->version == 1 && magic[0] != 'n'
                   ? tu_fail("Analyze 7.5 headers are not read, as they do not tell left from "
                             "right; convert the file to NIfTI")
                   : tu_fail("the NIfTI header is damaged: it lacks its magic number");
    return header->version == 1 || memcmp(magic + MAGIC_SIZE, LINE_ENDS, MAGIC_SIZE) == 0 ||
           tu_load_number(magic + MAGIC_SIZE, MAGIC_SIZE, false) == 0 ||
           tu_fail("the NIfTI file is damaged: its line ends have been converted");
}

bool tu_nifti_read_header(tu_input *input, tu_nifti_header *header)
{
    tu_bytes head;
    if (!tu_input_peek(input, SIZE_OF_SIZE, &head))
        return false;
    const int version = tu_nifti_version(head);
    if (!version)
        return tu_fail("it is no NIfTI file");
    const tu_tensor *taken = tu_input_take(input, tu_nifti_header_size(version));
    if (!taken)
        return tu_fail_in("reading the NIfTI header");
    const unsigned char *bytes = taken->data;
    *header = (tu_nifti_header){.version = version, .is_big_endian = bytes[0] == 0};
    for (size_t i = 0; i < TU_COUNT(members); i++) {
        const place own = members[i].in_version[version - 1];
        double *values = (double *)((char *)header + members[i].offset);
        for (size_t k = 0; own.at && k < members[i].size / sizeof *values; k++)
            values[k] = load(bytes + own.at + k * tu_dtype_size(own.dtype), own.dtype,
                             header->is_big_endian);
    }
    memcpy(header->note, bytes + note_at[version - 1], NOTE_SIZE);
    return read_magic(bytes, header);
}

bool tu_nifti_write_header(tu_output *output, tu_nifti_header header)
{
    unsigned char bytes[SIZE_2 + TU_NIFTI_EXTENDER_SIZE] = {0};
    const size_t size = tu_nifti_header_size(header.version);
    header.vox_offset = (double)(size + TU_NIFTI_EXTENDER_SIZE);
    store(bytes, TU_I32, (double)size);
    for (size_t i = 0; i < TU_COUNT(members); i++) {
        const place own = members[i].in_version[header.version - 1];
        const double *values = (const double *)((const char *)&header + members[i].offset);
        for (size_t k = 0; own.at && k < members[i].size / sizeof *values; k++)
            store(bytes + own.at + k * tu_dtype_size(own.dtype), own.dtype, values[k]);
    }
    memcpy(bytes + note_at[header.version - 1], header.note, NOTE_SIZE);
    memcpy(bytes + magic_at[header.version - 1], header.version == 1 ? "n+1" : "n+2\0" LINE_ENDS,
           header.version == 1 ? MAGIC_SIZE : 2 * MAGIC_SIZE);
    return tu_output_write(output, bytes, size + TU_NIFTI_EXTENDER_SIZE);
}
