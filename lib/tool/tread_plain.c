#include "tool/tread_plain.h"

#include "format/text/named_columns.h"
#include "run/pipeline.h"

static void close_file(void *data)
{
    tu_plain_source *source = data;
    tu_release(source->reader);
    source->reader = NULL;
}

bool tu_plain_source_setup(tu_plain_source *source, const tu_stage *stage)
{
    const char *allowed = source->raw ? "raw|offset" : "from|delimiter|decimal|skip-lines";
    for (size_t i = 0; i < stage->given.count; i++) {
        const char *name = stage->given.items[i].option->name;
        if (tu_choice_index(allowed, name) < 0)
            return tu_fail_usage("%s takes no --%s", source->raw ? "--raw" : "--from table", name);
    }
    if (source->raw && !tu_parse_raw_layout(source->raw, &source->layout)) {
        tu_last_error()->kind = TU_ERROR_USAGE;
        return tu_fail_in("--raw");
    }
    return tu_defer(close_file, source);
}

static bool open_next(tu_plain_source *source, const tu_call *call)
{
    const tu_words *files = &call->stage->files;
    const char *path = files->count > 0 ? files->items[source->opened] : "-";
    const tu_before_wait before_wait = tu_stage_before_wait(call);
    source->opened++;
    source->reader =
        tu_retain(source->raw ? tu_raw_open(path, &source->layout, &before_wait)
                              : tu_named_columns_open(path, source->csv, &before_wait));
    if (source->reader)
        source->reader->gives_stored = true;
    return source->reader;
}

bool tu_plain_source_next(tu_plain_source *source, const tu_call *call, tu_record **record)
{
    const size_t count = call->stage->files.count > 0 ? call->stage->files.count : 1;
    for (*record = NULL; !*record && (source->reader || source->opened < count);) {
        if ((!source->reader && !open_next(source, call)) ||
            !tu_reader_next(source->reader, record))
            return false;
        if (!*record)
            close_file(source);
    }
    return true;
}
