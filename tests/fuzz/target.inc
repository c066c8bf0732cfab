/* What a fuzz target is. Its `parse` gives a parser any bytes and uses all that comes of them, and
 * returns false, with an error, if the input was refused. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/record.h"
#include "core/text.h"
#include "dataset/tfrecord/example.h"
#include "format/format.h"

typedef struct fuzz_target {
    const char *name;
    bool (*parse)(const struct fuzz_target *target, const tu_tensor *input);
    const tu_format *format;
    const char *kind;  /* Of dataset. */
    const char *files; /* Where the parts of the input go, with commas. The first is the source. */
    bool may_fill_memory; /* A short input can rightly ask for a huge result. */
} fuzz_target;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "broken: %s (last error: %s)\n", what, tu_last_error()->message);
    abort();
}

/* Reads every byte, for the sanitizers to see. */
static bool use_tensor(const tu_tensor *tensor)
{
    if (!tensor)
        return false;
    require(tensor->count == tu_shape_product(&tensor->shape, 0, tensor->shape.rank),
            "a tensor's count is that of its shape");
    (void)tu_frame_checksum(tu_tensor_bytes(tensor));
    return true;
}

static void use_record(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++)
        use_tensor(record->fields.items[i].tensor);
}
