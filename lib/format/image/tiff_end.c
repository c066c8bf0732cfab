/* A TIFF file has no end marker: it reaches as far as its directories point. */
#include <math.h>

#include "format/image/image.h"
#include "format/image/tiff_pages.h"

typedef struct {
    tu_tiff_source *source;
    tu_bytes file;
    bool is_big_endian;
    size_t word; /* The size of an offset: 4, or 8 in BigTIFF. */
    size_t end;
    size_t budget; /* Of entries and numbers, since directories may point in a circle. */
} walk;

typedef struct {
    uint64_t tag;
    uint64_t count;
    uint64_t at;
    size_t item_size;
    uint64_t type;
} entry;

enum { DEEPEST = 4, LONGEST_FILLER = 1024 };

static walk start_walk(tu_tiff_source *source, size_t start)
{
    const tu_bytes file = tu_bytes_from(source->bytes, start);
    const bool is_bigtiff = file.data[2] == '+' || file.data[3] == '+';
    return (walk){source, file, file.data[0] == 'M', is_bigtiff ? 8 : 4, .budget = file.size};
}

static bool has_room(const walk *self, uint64_t at, uint64_t size)
{
    return at <= self->file.size && size <= self->file.size - at;
}

static uint64_t number_at(const walk *self, uint64_t at, size_t size)
{
    if (!has_room(self, at, size))
        return 0;
    const uint64_t number = tu_load_number(self->file.data + at, size, self->is_big_endian);
    tu_tiff_touch(self->source, (size_t)(self->file.data - self->source->bytes.data) + at);
    return number;
}

/* What points outside the file is libtiff's to report. */
static bool reach(walk *self, uint64_t at, uint64_t size)
{
    if (has_room(self, at, size) && at + size > self->end)
        self->end = at + size;
    return has_room(self, at, size);
}

static bool spend(walk *self)
{
    return self->budget > 0 && self->budget-- > 0;
}

static uint64_t entry_place(const walk *self, uint64_t directory, uint64_t index)
{
    return directory + (self->word == 8 ? 8 : 2) + index * (4 + 2 * self->word);
}

static uint64_t count_entries(const walk *self, uint64_t directory)
{
    const uint64_t count = number_at(self, directory, self->word == 8 ? 8 : 2);
    return directory > 0 && count < self->file.size ? count : 0;
}

static entry read_entry(walk *self, uint64_t at)
{
    static const unsigned char type_sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4,
                                               8, 4, 8, 4, 0, 0, 8, 8, 8};
    const uint64_t type = number_at(self, at + 2, 2);
    entry found = {number_at(self, at, 2), number_at(self, at + 4, self->word), at + 4 + self->word,
                   type < TU_COUNT(type_sizes) ? type_sizes[type] : 0, type};
    if (found.count > self->file.size)
        return (entry){0};
    if (found.count * found.item_size > self->word)
        found.at = number_at(self, found.at, self->word);
    return reach(self, found.at, found.count * found.item_size) ? found : (entry){0};
}

static uint64_t item_of(const walk *self, const entry *list, uint64_t index)
{
    return number_at(self, list->at + index * list->item_size, list->item_size);
}

static bool points_to_directories(uint64_t tag)
{
    return tag == TIFFTAG_SUBIFD || tag == TIFFTAG_EXIFIFD || tag == TIFFTAG_GPSIFD ||
           tag == TIFFTAG_INTEROPERABILITYIFD;
}

static void walk_chain(walk *self, uint64_t directory, int depth);

/* Returns where the next one is. */
static uint64_t walk_directory(walk *self, uint64_t directory, int depth)
{
    const uint64_t count = count_entries(self, directory);
    const uint64_t link = entry_place(self, directory, count);
    if (count == 0 || !reach(self, directory, link + self->word - directory))
        return 0;
    entry offsets = {0};
    entry sizes = {0};
    uint64_t jpeg = 0;
    for (uint64_t i = 0; i < count && spend(self); i++) {
        const entry found = read_entry(self, entry_place(self, directory, i));
        if (found.tag == TIFFTAG_STRIPOFFSETS || found.tag == TIFFTAG_TILEOFFSETS)
            offsets = found;
        if (found.tag == TIFFTAG_STRIPBYTECOUNTS || found.tag == TIFFTAG_TILEBYTECOUNTS)
            sizes = found;
        if (found.tag == TIFFTAG_JPEGIFOFFSET)
            jpeg = item_of(self, &found, 0);
        if (found.tag == TIFFTAG_JPEGIFBYTECOUNT)
            reach(self, jpeg, item_of(self, &found, 0));
        for (uint64_t k = 0; points_to_directories(found.tag) && k < found.count && spend(self);
             k++)
            walk_chain(self, item_of(self, &found, k), depth + 1);
    }
    for (uint64_t i = 0; i < offsets.count && i < sizes.count && spend(self); i++)
        reach(self, item_of(self, &offsets, i), item_of(self, &sizes, i));
    return number_at(self, link, self->word);
}

static void walk_chain(walk *self, uint64_t directory, int depth)
{
    while (directory > 0 && depth <= DEEPEST && spend(self))
        directory = walk_directory(self, directory, depth);
}

/* Tags are sorted, and at most two come before the width and the length. */
static bool starts_picture(tu_tiff_source *source, size_t at)
{
    if (tu_image_kind_of(tu_bytes_from(source->bytes, at)) != TU_IMAGE_TIFF)
        return false;
    const walk self = start_walk(source, at);
    const uint64_t directory = number_at(&self, self.word, self.word);
    for (uint64_t i = 0; i < 3 && i + 1 < count_entries(&self, directory); i++) {
        if (number_at(&self, entry_place(&self, directory, i), 2) == TIFFTAG_IMAGEWIDTH &&
            number_at(&self, entry_place(&self, directory, i + 1), 2) == TIFFTAG_IMAGELENGTH)
            return true;
    }
    return false;
}

/* Writers leave filler after the last directory, and microscopes much data of their own. A
 * signature there may be chance, above all JPEG's short one. */
static bool starts_file(tu_tiff_source *source, size_t at, size_t gap)
{
    const tu_bytes rest = tu_bytes_from(source->bytes, at);
    if (gap > LONGEST_FILLER)
        return (rest.data[0] == 'I' || rest.data[0] == 'M') && starts_picture(source, at);
    const tu_image_kind kind = tu_image_kind_of(rest);
    return kind != TU_IMAGE_OTHER && kind != TU_IMAGE_JPEG;
}

static entry find_in_first(walk *self, uint32_t tag)
{
    const uint64_t directory = number_at(self, self->word, self->word);
    for (uint64_t i = 0; i < count_entries(self, directory); i++) {
        if (number_at(self, entry_place(self, directory, i), 2) == tag)
            return read_entry(self, entry_place(self, directory, i));
    }
    return (entry){0};
}

int64_t tu_tiff_count_values(tu_tiff_source *source, uint32_t tag)
{
    walk self = start_walk(source, 0);
    return (int64_t)find_in_first(&self, tag).count;
}

tu_bytes tu_tiff_tag_bytes(tu_tiff_source *source, uint32_t tag)
{
    walk self = start_walk(source, 0);
    const entry found = find_in_first(&self, tag);
    return (tu_bytes){self.file.data + found.at, found.count * found.item_size};
}

double tu_tiff_inverse_rational(tu_tiff_source *source, uint32_t tag)
{
    walk self = start_walk(source, 0);
    const entry found = find_in_first(&self, tag);
    const uint64_t above =
        found.type == TIFF_RATIONAL && found.count > 0 ? number_at(&self, found.at, 4) : 0;
    return above > 0 ? (double)number_at(&self, found.at + 4, 4) / (double)above : NAN;
}

static size_t end_of_unlisted_pages(const tu_tiff_pages *pages)
{
    return pages->unlisted_at + (size_t)(pages->count * tu_tiff_page_size(&pages->page));
}

tu_bytes tu_tiff_what_follows(const tu_tiff_pages *pages)
{
    enum { TOUCH_STEP = 64 << 10 };
    walk self = start_walk(pages->file->source, 0);
    walk_chain(&self, number_at(&self, self.word, self.word), 0);
    if (pages->unlisted_at)
        reach(&self, end_of_unlisted_pages(pages), 0);
    for (size_t at = self.end; at < self.file.size; at++) {
        if (starts_file(self.source, at, at - self.end))
            return tu_bytes_from(self.file, at);
        if (at % TOUCH_STEP == 0)
            tu_tiff_touch(self.source, at);
    }
    return tu_bytes_from(self.file, self.end);
}
