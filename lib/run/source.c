#include "run/source.h"

#include <stdlib.h>

#include "core/hash.h"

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
    tu_dict *places; /* Each file's place in the list, by its identity and its name's address. */
};

static void destroy(void *object)
{
    tu_source *source = object;
    for (size_t i = 0; source->files && i < source->options.files.count; i++)
        tu_release(source->files[i].reader);
    free(source->files);
    tu_release(source->places);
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
        file->reader->gives_stored = true;
        file->reader->defers_pictures = true;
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
        if (!*record || source->options.interleaves)
            source->current = (source->current + 1) % count;
    }
    return true;
}

static tu_dict *list_places(const tu_words *files)
{
    tu_dict *places = tu_dict_new();
    for (size_t i = 0; places && i < files->count; i++) {
        tu_file_identity file;
        if (!tu_dict_put(places, &files->items[i], sizeof(char *), (int64_t)i) ||
            (tu_identify_file(files->items[i], &file) &&
             !tu_dict_put(places, &file, sizeof file, (int64_t)i)))
            return NULL;
    }
    return places;
}

bool tu_source_check_replaceable(tu_source *source, const char *path, const tu_record *record)
{
    tu_file_identity file;
    if (!tu_identify_file(path, &file))
        return true;
    if (!source->places)
        source->places = tu_retain(list_places(&source->options.files));
    if (!source->places)
        return false;
    const int64_t *target = tu_dict_find(source->places, &file, sizeof file);
    const int64_t *own = tu_dict_find(source->places, &record->from.file, sizeof(char *));
    const int64_t reached = tu_max((int64_t)source->done, (int64_t)source->current);
    return !target || *target <= (own ? *own : reached) ||
           tu_fail_usage("writing %s would destroy a later input; write to another folder", path);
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
