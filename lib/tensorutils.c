/* The installed interface. Its tensors and records are the library's own under other names, and
 * each function opens the scope that its caller knows nothing of. Those that may parse or print do
 * so in the C locale. */
#include "tensorutils.h"

#include <stdlib.h>
#include <string.h>

#include "call/chain.h"
#include "call/pipeline_text.h"
#include "core/c_locale.h"
#include "core/shortage.h"
#include "format/reader.h"
#include "run/pipeline.h"
#include "tool/registry.h"

struct tensorutils_reader {
    tu_reader *reader;
    char path[];
};

struct tensorutils_writer {
    tu_sink *sink;
    bool is_committed;
    bool is_broken; /* Part of a record may have been written. */
    char path[];
};

static const tu_tensor *own_tensor(const tensorutils_tensor *tensor)
{
    return (const tu_tensor *)tensor;
}

static const tu_record *own_record(const tensorutils_record *record)
{
    return (const tu_record *)record;
}

static int outcome(bool ok)
{
    return ok ? 0 : -1;
}

const char *tensorutils_error(void)
{
    return tu_last_error()->message;
}

tensorutils_tensor *tensorutils_tensor_new(const char *type, int rank, const int64_t *shape,
                                           const void *data)
{
    TU_SCOPE;
    if (rank < 0 || rank > TU_MAX_RANK)
        return tu_fail_usage_null("a tensor has 0 to %d axes, not %d", TU_MAX_RANK, rank);
    tu_shape axes = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        axes.dim[axis] = shape[axis];
    tu_dtype dtype = TU_F32;
    return tu_dtype_parse(type, &dtype) ? tu_retain(tu_tensor_from(dtype, &axes, data)) : NULL;
}

tensorutils_tensor *tensorutils_tensor_from_string(const char *string)
{
    TU_SCOPE;
    return tu_retain(tu_tensor_string(string));
}

void tensorutils_tensor_free(tensorutils_tensor *tensor)
{
    tu_release(tensor);
}

const char *tensorutils_tensor_type(const tensorutils_tensor *tensor)
{
    return tu_dtype_name(own_tensor(tensor)->dtype);
}

int tensorutils_tensor_rank(const tensorutils_tensor *tensor)
{
    return own_tensor(tensor)->shape.rank;
}

const int64_t *tensorutils_tensor_shape(const tensorutils_tensor *tensor)
{
    return own_tensor(tensor)->shape.dim;
}

size_t tensorutils_tensor_item_size(const tensorutils_tensor *tensor)
{
    return own_tensor(tensor)->item_size;
}

const void *tensorutils_tensor_data(const tensorutils_tensor *tensor)
{
    return own_tensor(tensor)->data;
}

tensorutils_record *tensorutils_record_new(void)
{
    TU_SCOPE;
    return tu_retain(tu_record_new());
}

void tensorutils_record_free(tensorutils_record *record)
{
    tu_release(record);
}

int tensorutils_record_set(tensorutils_record *record, const char *name,
                           const tensorutils_tensor *tensor)
{
    TU_SCOPE;
    if (!record || !tensor)
        return -1;
    /* A view counts as a second user of the data, so no stage overwrites it. */
    tu_tensor *view = tu_tensor_view(own_tensor(tensor), 0, &own_tensor(tensor)->shape);
    tu_record *own = (tu_record *)record;
    return outcome(name ? tu_record_set(own, name, view) : tu_record_make_bare(own, view));
}

const tensorutils_tensor *tensorutils_record_get(const tensorutils_record *record, const char *name)
{
    TU_SCOPE;
    if (!record)
        return NULL;
    if (name)
        return (const tensorutils_tensor *)tu_record_need(own_record(record), name);
    const tu_field *field = tu_record_main(own_record(record));
    return field ? (const tensorutils_tensor *)field->tensor : NULL;
}

const char *tensorutils_record_name(const tensorutils_record *record, size_t index)
{
    const tu_record *own = own_record(record);
    return own && index < own->fields.count ? own->fields.items[index].name : NULL;
}

/* A zeroed struct that ends with a copy of the path, at this offset. */
static void *new_with_path(size_t offset, const char *path)
{
    const size_t size = strlen(path) + 1;
    char *object = calloc(1, (size_t)tu_round_up((int64_t)(offset + size), sizeof(void *)));
    if (!object)
        return tu_out_of_memory(offset + size);
    memcpy(object + offset, path, size);
    return object;
}

tensorutils_reader *tensorutils_reader_open(const char *path)
{
    TU_C_LOCALE(callers_locale);
    TU_SCOPE;
    tensorutils_reader *reader = new_with_path(offsetof(tensorutils_reader, path), path);
    if (reader)
        reader->reader = tu_retain(tu_reader_open(reader->path, NULL));
    if (reader && reader->reader)
        return reader;
    free(reader);
    return NULL;
}

int tensorutils_read(tensorutils_reader *reader, tensorutils_record **record)
{
    TU_C_LOCALE(callers_locale);
    TU_SCOPE;
    tu_record *next = NULL;
    *record = NULL;
    if (!reader || !tu_reader_next(reader->reader, &next))
        return -1;
    if (!next)
        return 0;
    next->from.file = NULL; /* The record may outlive the reader's copy of the path. */
    *record = tu_retain(next);
    return 1;
}

void tensorutils_reader_close(tensorutils_reader *reader)
{
    if (reader)
        tu_release(reader->reader);
    free(reader);
}

tensorutils_writer *tensorutils_writer_open(const char *path)
{
    TU_C_LOCALE(callers_locale);
    TU_SCOPE;
    tensorutils_writer *writer = new_with_path(offsetof(tensorutils_writer, path), path);
    if (writer)
        writer->sink = tu_retain(tu_sink_open(&(tu_sink_options){.path = writer->path}));
    if (writer && writer->sink)
        return writer;
    free(writer);
    return NULL;
}

static bool is_open(const tensorutils_writer *writer)
{
    return writer && ((!writer->is_committed && !writer->is_broken) ||
                      tu_fail_usage("%s can no longer be written", writer->path));
}

int tensorutils_write(tensorutils_writer *writer, const tensorutils_record *record)
{
    TU_C_LOCALE(callers_locale);
    TU_SCOPE;
    if (!record || !is_open(writer))
        return -1;
    const bool ok = tu_sink_write(writer->sink, own_record(record)) && tu_sink_flush(writer->sink);
    writer->is_broken = !ok && tu_last_error()->kind != TU_ERROR_DATA;
    return outcome(ok);
}

int tensorutils_writer_commit(tensorutils_writer *writer)
{
    TU_C_LOCALE(callers_locale);
    TU_SCOPE;
    if (!is_open(writer))
        return -1;
    writer->is_committed = tu_sink_commit(writer->sink);
    writer->is_broken = !writer->is_committed;
    return outcome(writer->is_committed);
}

void tensorutils_writer_close(tensorutils_writer *writer)
{
    TU_SCOPE;
    if (!writer)
        return;
    if (!writer->is_committed)
        tu_sink_abandon(writer->sink);
    tu_release(writer->sink);
    free(writer);
}

/* The caller's source and sink run as two more stages, before and after those of the text. */
typedef struct {
    tensorutils_source *source;
    tensorutils_sink *sink;
    void *context;
    locale_t locale;
} callbacks;

static bool call_source(const tu_call *call, tu_record **record)
{
    const callbacks *caller = call->state;
    tensorutils_record *given = NULL;
    tu_error_set(TU_ERROR_FATAL, "the source failed");
    uselocale(caller->locale);
    const int count = caller->source(caller->context, &given);
    tu_use_c_locale();
    *record = count > 0 ? tu_adopt(given) : NULL;
    return count == 0 || *record;
}

static bool call_sink(const tu_call *call, tu_record *record)
{
    const callbacks *caller = call->state;
    if (!tu_shortage_check())
        return false;
    tu_error_set(TU_ERROR_FATAL, "the sink failed");
    uselocale(caller->locale);
    const int status = caller->sink(caller->context, (const tensorutils_record *)record);
    tu_use_c_locale();
    return status >= 0;
}

static const tu_tool source_tool = {.name = "the source", .hooks = {.next = call_source}};
static const tu_tool sink_tool = {.name = "the sink",
                                  .hooks = {.push = call_sink, .output = TU_WRITES_ITSELF}};
static const tu_tool whole_tool = {.name = "the pipeline"};

static tu_stage *new_stage(const tu_tool *tool, callbacks *caller)
{
    bool ok = false;
    tu_stage *stage = tu_stage_parse(tool, &(tu_words){0}, NULL, &ok);
    if (!ok)
        return NULL;
    stage->state = caller;
    return stage;
}

static bool add_callback(tu_stage *whole, const tu_tool *tool, callbacks *caller)
{
    tu_stage *stage = new_stage(tool, caller);
    return stage && tu_chain_add(whole, stage);
}

static bool add_stages(tu_stage *whole, const char *text, callbacks *caller)
{
    whole->is_group = true;
    return (!caller->source || add_callback(whole, &source_tool, caller)) &&
           tu_parse_pipeline(text, tu_tool_named, whole) &&
           (!caller->sink || add_callback(whole, &sink_tool, caller));
}

int tensorutils_run(const char *pipeline, tensorutils_source *source, tensorutils_sink *sink,
                    void *context)
{
    TU_C_LOCALE(callers_locale);
    TU_SCOPE;
    callbacks caller = {source, sink, context, callers_locale};
    tu_shortage_begin();
    tu_stage *whole = new_stage(&whole_tool, NULL);
    int status = 0;
    const bool ok = whole && tu_read_environment() && add_stages(whole, pipeline, &caller) &&
                    tu_pipeline_run(whole, &status);
    return tu_shortage_end(ok) ? status : -1;
}
