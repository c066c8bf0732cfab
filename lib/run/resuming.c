#include "run/resuming.h"

#include <sys/stat.h>

#include "core/log.h"
#include "format/atomic_file.h"
#include "format/reader.h"

/* Anything but a plain file could not be read a second time. */
static bool has_state(const char *path)
{
    TU_SCOPE;
    struct stat file;
    const tu_record *record =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) ? tu_read_record(path) : NULL;
    return record && tu_record_get(record, "opt/step");
}

void tu_warn_of_lost_state(const tu_stage *stage)
{
    for (; stage; stage = stage->outer) {
        for (size_t i = 0; i < stage->common.params.count; i++) {
            const char *text = stage->common.params.items[i];
            const char *path = tu_param_source(text);
            if (path != text && has_state(path))
                tu_warn("-p %s leaves out the file's opt/ state, so training starts afresh; to "
                        "resume, give -p %s",
                        text, path);
        }
    }
}

static void warn_of_pairing(const tu_stages *stages)
{
    for (size_t i = 0; i < stages->count; i++) {
        if (stages->items[i]->hooks.map_in_order)
            tu_warn(
                "%s --add starts again at its file's first record, and so must the input unless "
                "both have keys; to resume part of the way through, add before tbatch --skip",
                stages->items[i]->tool->name);
    }
}

void tu_warn_of_fresh_starts(const tu_stage *stage, const tu_model *model)
{
    for (size_t i = 0; i < stage->before.count; i++) {
        if (stage->before.items[i]->has_drawn)
            tu_warn("%s runs ahead of the steps, so its draws may differ from an unbroken run's",
                    stage->before.items[i]->tool->name);
    }
    warn_of_pairing(&stage->before);
    warn_of_pairing(&model->stages);
}

bool tu_params_come_from(const tu_stage *stage, const char *path)
{
    for (; path && stage; stage = stage->outer) {
        for (size_t i = 0; i < stage->common.params.count; i++) {
            if (tu_is_same_path(path, tu_param_source(stage->common.params.items[i])))
                return true;
        }
    }
    return false;
}
