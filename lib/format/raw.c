#include "format/raw.h"

#include <inttypes.h>

#include "io/bytes.h"
#include "io/input_as_is.h"
#include "io/paths.h"

typedef struct {
    tu_object object;
    tu_raw_layout layout;
    int64_t block_size; /* With an open first axis, that of a row. */
    int64_t arrived;
    bool is_open_ended;
} blocks;

static bool parse_type(char *name, tu_raw_layout *layout)
{
    const size_t length = strlen(name);
    const int order = length > 2 ? tu_choice_index("le|be", name + length - 2) : -1;
    if (order >= 0)
        name[length - 2] = '\0';
    layout->is_big_endian = order == 1;
    if (*name == '<' || *name == '>')
        return tu_fail_usage("the byte order follows the type, as in u16be or f32le");
    return tu_dtype_parse(name, &layout->dtype) &&
           (layout->dtype != TU_BOOL || tu_fail_usage("read bool as u8, and then use tcast bool"));
}

static bool size_block(const tu_raw_layout *layout, int64_t *size)
{
    tu_shape shape = layout->shape;
    shape.dim[0] = tu_max(shape.dim[0], 1);
    return tu_shape_bytes(&shape, (int64_t)tu_dtype_size(layout->dtype), size);
}

bool tu_parse_raw_layout(const char *text, tu_raw_layout *layout)
{
    const char *colon = strchr(text, ':');
    if (!colon)
        return tu_fail_usage("TYPE:SHAPE is needed, as in u16:512,512, not '%s'", text);
    char *type = tu_copy_string(text, (size_t)(colon - text));
    tu_words sizes;
    if (!type || !parse_type(type, layout) || !tu_split(colon + 1, ',', &sizes))
        return false;
    layout->shape.rank = 0;
    for (int axis = 0; (size_t)axis < sizes.count; axis++) {
        int64_t size = 0;
        if (!tu_parse_int(sizes.items[axis], &size) || (size < 1 && (size != -1 || axis > 0)))
            return tu_fail_usage("a shape is sizes above 0 with commas, of which the first may be "
                                 "-1, not '%s'",
                                 colon + 1);
        if (!tu_shape_insert(&layout->shape, axis, size))
            return false;
    }
    int64_t size = 0;
    return size_block(layout, &size);
}

/* In a pipe this may be all that shows of a failed writer, so it is of that kind of error. */
static bool check_whole_blocks(const blocks *self, const tu_input *input, int64_t total)
{
    const int64_t size = total - self->layout.offset;
    if (size > 0 && size % self->block_size == 0)
        return true;
    tu_input_cut_short(input);
    const tu_error_kind kind = tu_last_error()->kind;
    const int64_t left = size % self->block_size;
    const int64_t count = size / self->block_size;
    const char *doubt = kind == TU_ERROR_FATAL ? ", or an earlier stage failed" : "";
    if (total == 0)
        tu_error_set(kind, "it is empty%s", doubt);
    else if (size <= 0)
        tu_error_set(kind, "--offset leaves nothing of its %" PRId64 " bytes%s", total, doubt);
    else
        tu_error_set(kind,
                     "%" PRId64 " byte%s left over after %" PRId64 " %s%s of %" PRId64
                     " bytes; --raw or --offset is wrong%s",
                     left, left == 1 ? " is" : "s are", count,
                     self->is_open_ended ? "row" : "block", count == 1 ? "" : "s", self->block_size,
                     *doubt ? doubt : ", or the file is cut short");
    return false;
}

/* Passes on what follows the offset, and fails where it ends inside a block. */
static bool count_bytes(void *state, tu_input *from, void *to, size_t room, size_t *got)
{
    blocks *self = state;
    for (*got = 0; *got == 0;) {
        tu_bytes bytes;
        if (!tu_input_peek(from, 1, &bytes))
            return false;
        if (bytes.size == 0)
            return check_whole_blocks(self, from, self->arrived);
        const size_t skipped =
            (size_t)tu_clamp(self->layout.offset - self->arrived, 0, (int64_t)bytes.size);
        *got = bytes.size - skipped < room ? bytes.size - skipped : room;
        memcpy(to, bytes.data + skipped, *got);
        tu_input_advance(from, skipped + *got);
        self->arrived += (int64_t)(skipped + *got);
    }
    return true;
}

/* A file's size is known, so a wrong shape is refused before any record has gone out. */
static tu_input *whole_blocks(blocks *self, tu_input *input)
{
    if (!tu_input_is_mapped(input))
        return tu_input_through(input, count_bytes, self);
    tu_bytes all;
    if (!tu_input_peek(input, 1, &all) || !check_whole_blocks(self, input, (int64_t)all.size))
        return NULL;
    tu_input_advance(input, (size_t)self->layout.offset);
    return input;
}

tu_reader *tu_raw_over(tu_input *input, const char *path, const tu_raw_layout *layout)
{
    blocks *self = input ? tu_object_new(sizeof *self, NULL) : NULL;
    if (self) {
        self->layout = *layout;
        self->is_open_ended = layout->shape.dim[0] < 0;
    }
    const bool ok = self && size_block(layout, &self->block_size);
    return tu_reader_as(ok ? whole_blocks(self, input) : NULL, path, &tu_raw_format, self);
}

tu_reader *tu_raw_open(const char *path, const tu_raw_layout *layout,
                       const tu_before_wait *before_wait)
{
    const char *dot = strrchr(path, '.');
    const bool is_packed = dot && tu_is_any_of(dot + 1, "gz");
    return tu_raw_over((is_packed ? tu_input_open : tu_input_open_as_is)(path, before_wait), path,
                       layout);
}

static bool read_block(tu_reader *reader, tu_record **record)
{
    const blocks *self = reader->state;
    tu_bytes rest;
    if (!tu_input_peek(reader->input, self->is_open_ended ? SIZE_MAX : 1, &rest))
        return false;
    if (rest.size == 0)
        return true;
    tu_shape shape = self->layout.shape;
    if (self->is_open_ended)
        shape.dim[0] = (int64_t)rest.size / self->block_size;
    tu_tensor *numbers = tu_input_take_numbers(reader->input, self->layout.dtype, &shape);
    *record = tu_record_bare(self->layout.is_big_endian ? tu_swapped_numbers(numbers) : numbers);
    return *record;
}

static bool write_bytes(tu_output *output, const tu_record *record)
{
    const tu_tensor *tensor = tu_record_result(record);
    if (tensor && tensor->dtype == TU_TEXT)
        return tu_fail("raw bytes are for numbers, not text; use .csv, .json or .npy");
    return tensor && tu_output_tensor(output, tensor);
}

const tu_format tu_raw_format = {
    .names = "raw",
    .read = read_block,
    .write = write_bytes,
    .holds_many = true,
    .takes_stored = true,
};
