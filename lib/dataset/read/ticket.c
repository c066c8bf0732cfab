#include "dataset/read/ticket.h"

#include "core/carried.h"
#include "core/element.h"
#include "core/intern.h"

const char *tu_own_part(const tu_record *packed)
{
    const tu_tensor *field = tu_record_get(packed, TU_SPLIT);
    const char *name = field && field->shape.rank == 0 ? tu_string_at(field, 0) : NULL;
    return name && *name ? name : NULL;
}

const char *tu_ticket_key(const tu_ticket *ticket)
{
    const char *key = ticket->packed ? tu_record_key(ticket->packed) : ticket->sample->key;
    return key ? key : "";
}

const char *tu_ticket_part(const tu_ticket *ticket)
{
    const char *own = ticket->packed ? tu_own_part(ticket->packed) : NULL;
    return own ? own : ticket->sample->split;
}

/* JSON lines and files outside classes have none, as they may as well be a dataset on its way. */
bool tu_find_ticket_home(const tu_ticket *ticket, const char **home)
{
    TU_SCOPE;
    const tu_dataset *dataset = ticket->dataset;
    const tu_sample *sample = ticket->sample;
    const char *path = sample->document ? sample->document : dataset->source;
    const bool are_files = dataset->kind == &tu_files_kind;
    if (dataset->pipe || dataset->kind == &tu_lines_kind ||
        (are_files && (!dataset->classes || tu_has_extension(sample->path, "npz"))))
        return true;
    if (ticket->packed)
        path = sample->path;
    else if (are_files || dataset->kind == &tu_yolo_kind || dataset->kind == &tu_voc_kind)
        path = tu_folder_of(sample->annotation ? sample->annotation : sample->path);
    *home = tu_intern(path);
    return *home;
}
