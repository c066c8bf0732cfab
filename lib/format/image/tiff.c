/* TIFF files as records: one for each series. */
#include "format/image/codec.h"
#include "format/image/tiff_series.h"
#include "format/image/tiff_write.h"
#include "format/reader.h"
#include "format/registry.h"

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "II*\0", 4) || tu_starts_with(head, "MM\0*", 4) ||
           tu_starts_with(head, "II+\0", 4) || tu_starts_with(head, "MM\0+", 4);
}

/* The reader's state. */
typedef struct {
    tu_object object;
    tu_tiff_contents *contents;
    size_t given;
    tu_tiff_source *next; /* The file that is joined to this one, or NULL. */
} progress;

static void destroy(void *object)
{
    const progress *self = object;
    tu_release(self->contents);
    tu_release(self->next);
}

/* Gives the file that it has opened, which the scope owns. */
static tu_tiff *open_next(tu_reader *reader, progress *self)
{
    tu_tiff_source *source = tu_adopt(self->next);
    tu_release(self->contents);
    self->contents = NULL;
    self->given = 0;
    self->next = NULL;
    tu_tiff_pages pages;
    if (!tu_tiff_find_pages(source, &pages))
        return NULL;
    const tu_bytes rest = tu_tiff_what_follows(&pages);
    if (matches(rest) ? !(self->next = tu_retain(tu_tiff_source_new(rest, source->home)))
                      : !tu_image_refuse_another(rest, TU_IMAGE_TIFF, "TIFF"))
        return NULL;
    reader->can_resume = true;
    self->contents = tu_retain(tu_tiff_find_series(&pages, reader->path, reader->member));
    if (source->bytes.size >= TU_MIB)
        tu_tiff_evict(source);
    return self->contents ? pages.file : NULL;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    TU_SCOPE;
    progress *self = reader->state;
    if (!self) {
        reader->state = self = tu_retain(tu_object_new(sizeof *self, destroy));
        if (!self || !(self->next = tu_retain(tu_tiff_source_of(reader->input))))
            return false;
    }
    tu_tiff *file = NULL;
    if (!self->contents || self->given == self->contents->series.count) {
        if (!self->next)
            return true;
        if (!(file = open_next(reader, self)))
            return false;
    }
    reader->can_resume = true;
    tu_tiff_series *series = self->contents->series.items[self->given++];
    *record = tu_escape(tu_record_in_space(tu_tiff_series_tensor(series, file), &series->space));
    if (self->contents->series.count > 1)
        tu_tiff_evict(series->places.items->source);
    return *record;
}

const tu_format tu_tiff_format = {
    .names = "tif|tiff",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
    .write = tu_tiff_write,
    .takes_stored = true,
    .check_replacing = tu_tiff_check_replacing,
};

const tu_format tu_ome_tiff_format = {
    .names = "ome.tif|ome.tiff",
    .write = tu_ome_tiff_write,
    .takes_stored = true,
    .check_replacing = tu_tiff_check_replacing,
};
