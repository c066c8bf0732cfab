#include "run/source.h"

#include <stdlib.h>

typedef struct {
    tu_reader *reader;
    bool is_done;
} file_state;

struct tu_source {
    tu_object object;
    tu_source_options options;
    file_state *files;
    size_t current;
    size_t done;
};

static void destroy(void *object)
{
    tu_source *source = object;
    for (size_t i = 0; source->files && i < source->options.files.count; i++)
        tu_release(source->files[i].reader);
    free(source->files);
}

tu_source *tu_source_new(const tu_source_options *options)
{
    static const char *standard_input = "-";
    tu_source *source = tu_object_new(sizeof *source, destroy);
    if (!source)
        return NULL;
    source->options = *options;
    if (options->files.count == 0)
        source->options.files = (tu_words){&standard_input, 1};
    source->files = calloc(source->options.files.count, sizeof(file_state));
    return source->files ? source : tu_out_of_memory(source->options.files.count);
}

static void close_current(tu_source *source)
{
    file_state *file = &source->files[source->current];
    tu_release(file->reader);
    *file = (file_state){.is_done = true};
    source->done++;
}

static bool read_current(tu_source *source, tu_record **record)
{
    TU_SCOPE;
    file_state *file = &source->files[source->current];
    if (!file->reader) {
        file->reader = tu_retain(tu_reader_open(source->options.files.items[source->current],
                                                &source->options.before_wait));
        if (!file->reader) {
            close_current(source);
            return false;
        }
        file->reader->gives_parts = source->options.gives_parts;
    }
    if (!tu_reader_next(file->reader, record))
        return false;
    if (!*record)
        close_current(source);
    return !*record || tu_escape(*record);
}

bool tu_source_next(tu_source *source, tu_record **record)
{
    const size_t count = source->options.files.count;
    for (*record = NULL; !*record && source->done < count;) {
        if (!source->files[source->current].is_done && !read_current(source, record))
            return false;
        if (!*record || (source->options.interleaves && tu_record_ends_whole(*record)))
            source->current = (source->current + 1) % count;
    }
    return true;
}

double tu_source_fraction(const tu_source *source)
{
    const tu_reader *reader = source->files[source->current].reader;
    const size_t count = source->options.files.count;
    const double within = reader ? tu_input_fraction(reader->input) : 0;
    if (source->options.interleaves || count == 1)
        return within;
    return ((double)source->done + (within > 0 ? within : 0)) / (double)count;
}
