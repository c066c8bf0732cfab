/* The tensor of a series. A small one is read at once, unless a crop could spare tiles or packed
 * pages. Any other is the file's own bytes if it lies end to end, and else is decoded on demand: by
 * blocks on all threads, or row by row where a strip is too large to hold. */
#include <pthread.h>
#include <stdlib.h>

#include "core/arrangement.h"
#include "core/loop.h"
#include "format/image/tiff_series.h"
#include "format/volume/chunks.h"

enum {
    LEAST_CHUNK = 128 << 10, /* Thinner strips are decoded together. */
    LARGEST_STRIP = 32 << 20,
};

/* A counted object. */
typedef struct {
    tu_object object;
    tu_tiff_series *series;
    int64_t row_size;

    /* By blocks: the files that no thread is using. */
    int axis_of[AXES];
    int64_t chunk_height;
    int64_t chunk_width;
    pthread_mutex_t lock;
    TU_ARRAY(tu_tiff *) idle;

    /* By rows, which are counted through all pages and planes. */
    tu_tiff *file;
    tu_tiff_layout page;
    int64_t next_row;
} decoder;

static void destroy(void *object)
{
    decoder *self = object;
    for (size_t i = 0; i < self->idle.count; i++)
        tu_release(self->idle.items[i]);
    free(self->idle.items);
    pthread_mutex_destroy(&self->lock);
    tu_release(self->file);
    tu_release(self->series);
}

/* The file at this page, or another in its place if it is NULL or the page is not in it. */
static tu_tiff *at_place(tu_tiff *file, const tu_tiff_place *place, tu_tiff_mode mode,
                         const tu_tiff_series *series, tu_tiff_layout *page)
{
    if (file && file->source != place->source)
        tu_tiff_evict(file->source);
    if (!file || file->source != place->source)
        file = tu_tiff_open(place->source, mode);
    if (!file || !tu_tiff_go_to(file, place->directory) || !tu_tiff_read_layout(file, page))
        return NULL;
    return tu_tiff_are_alike(page, &series->page)
               ? file
               : tu_fail_null("the TIFF file has changed while it was read");
}

static tu_tensor *read_at_once(const tu_tiff_series *series, tu_tiff *file)
{
    tu_tensor *all = tu_tensor_new(series->page.dtype, &series->shape);
    for (int64_t number = 0; all && number < series->count; number++) {
        tu_tiff_layout page;
        file = at_place(file, &series->places.items[number], TU_TIFF_AT_NONE, series, &page);
        if (!file ||
            !tu_tiff_read_page(file, &page, (char *)all->data + number * tu_tiff_page_size(&page)))
            return NULL;
    }
    return all;
}

/* End to end */

static bool lies_end_to_end(const tu_tiff_series *series)
{
    const tu_tiff_place *places = series->places.items;
    const uint64_t size = (uint64_t)tu_tiff_page_size(&series->page);
    for (size_t i = 1; i < series->places.count; i++) {
        if (places[i].source != places->source || places[i].pixels != places->pixels + i * size)
            return false;
    }
    return places->pixels;
}

static tu_tensor *own_bytes(const tu_tiff_series *series)
{
    const tu_tiff_place *first = series->places.items;
    const unsigned char *data = first->source->bytes.data;
    tu_tensor *all = tu_numbers_in(first->source->home, data + first->pixels, series->page.dtype,
                                   &series->shape);
    return *data == 'M' ? tu_swapped_numbers(all) : all;
}

/* By blocks */

/* One that is at this page already, if possible. The scope owns it. NULL if none is idle. */
static tu_tiff *take_idle(decoder *self, const tu_tiff_place *place)
{
    pthread_mutex_lock(&self->lock);
    tu_tiff **files = self->idle.items;
    size_t best = 0;
    for (size_t i = 0; i < self->idle.count; i++) {
        if (files[i]->source == place->source &&
            files[i]->lib.TIFFCurrentDirOffset(files[i]->tiff) == place->directory)
            best = i;
    }
    tu_tiff *file = self->idle.count ? files[best] : NULL;
    if (file)
        files[best] = files[--self->idle.count];
    pthread_mutex_unlock(&self->lock);
    return file ? tu_adopt(file) : NULL;
}

static bool give_back(decoder *self, tu_tiff *file)
{
    pthread_mutex_lock(&self->lock);
    const bool ok = tu_array_push(&self->idle, tu_retain(file));
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static bool decode_chunk(void *state, const int64_t *place, void *to)
{
    decoder *self = state;
    const tu_tiff_series *series = self->series;
    const int64_t *dim = series->page.shape.dim;
    int64_t at[AXES] = {0};
    for (int axis = 0; axis <= self->axis_of[PAGES]; axis++)
        at[PAGES] = at[PAGES] * series->shape.dim[axis] + place[axis];
    for (int own = PLANES; own < SAMPLES; own++)
        at[own] = self->axis_of[own] < 0 ? 0 : place[self->axis_of[own]];
    const int64_t y = at[HEIGHT] * self->chunk_height;
    const int64_t x = at[WIDTH] * self->chunk_width;
    const tu_tiff_region part = {at[PLANES],
                                 {y, tu_min(y + self->chunk_height, dim[HEIGHT])},
                                 {x, tu_min(x + self->chunk_width, dim[WIDTH])},
                                 to,
                                 self->row_size / dim[WIDTH] * self->chunk_width};
    const tu_tiff_place *where = &series->places.items[at[PAGES]];
    tu_tiff_layout page;
    tu_tiff *file = at_place(take_idle(self, where), where, TU_TIFF_AT_NONE, series, &page);
    return file && tu_tiff_read_region(file, &page, &part) && give_back(self, file);
}

static tu_tensor *in_chunks(decoder *self)
{
    const tu_tiff_series *series = self->series;
    const tu_tiff_layout *page = &series->page;
    const int64_t *dim = page->shape.dim;
    const int64_t height = tu_clamp(page->block_height, 1, dim[HEIGHT]);
    const int64_t together =
        series->has_tiles ? 1 : tu_ceil_div(LEAST_CHUNK, height * self->row_size);
    self->chunk_height = page->needs_colours ? dim[HEIGHT] : tu_min(together * height, dim[HEIGHT]);
    self->chunk_width =
        page->needs_colours ? dim[WIDTH] : tu_clamp(page->block_width, 1, dim[WIDTH]);
    const int64_t own_chunk[AXES] = {1, 1, self->chunk_height, self->chunk_width, dim[SAMPLES]};
    tu_shape chunk = series->shape;
    for (int axis = 0; axis < chunk.rank; axis++)
        chunk.dim[axis] = 1;
    tu_tiff_ends_with_page(&series->shape, page, self->axis_of);
    for (int own = PLANES; own < AXES; own++) {
        if (self->axis_of[own] >= 0)
            chunk.dim[self->axis_of[own]] = own_chunk[own];
    }
    return tu_stored_in_chunks(page->dtype, &series->shape, &chunk, decode_chunk, self);
}

/* By rows */

/* Makes the next row the first of this one's strip, unless it is between the two already. */
static bool approach_row(decoder *self, int64_t row)
{
    const int64_t *dim = self->series->page.shape.dim;
    const int64_t page_rows = dim[PLANES] * dim[HEIGHT];
    if (!self->file || self->next_row <= row / page_rows * page_rows) {
        tu_tiff *file = tu_retain(at_place(self->file, &self->series->places.items[row / page_rows],
                                           TU_TIFF_WITHOUT_COPY, self->series, &self->page));
        tu_release(self->file);
        if (!(self->file = file))
            return false;
    }
    self->next_row =
        tu_max(self->next_row, row - row % dim[HEIGHT] % tu_max(self->page.block_height, 1));
    return true;
}

static bool read_next_row(decoder *self, void *to)
{
    const int64_t *dim = self->page.shape.dim;
    const int64_t row = self->next_row++;
    if (row % tu_ceil_div(TU_LEAST_CUT, self->row_size) == 0)
        tu_tiff_evict(self->file->source);
    return tu_tiff_read_row(self->file, &self->page, row / dim[HEIGHT] % dim[PLANES],
                            row % dim[HEIGHT], to);
}

static tu_tensor *read_rows(void *state, tu_range wanted, int64_t *first)
{
    decoder *self = state;
    const int64_t *dim = self->series->page.shape.dim;
    const int64_t length = dim[WIDTH] * dim[SAMPLES];
    const int64_t row = wanted.begin / length;
    const int64_t count =
        tu_min(tu_ceil_div(TU_SLAB_SIZE, self->row_size), dim[HEIGHT] - row % dim[HEIGHT]);
    tu_tensor *rows = tu_tensor_new(self->series->page.dtype, TU_SHAPE(count, length));
    if (!rows || !approach_row(self, row))
        return NULL;
    while (self->next_row < row + count) {
        if (!read_next_row(self,
                           (char *)rows->data + tu_max(self->next_row - row, 0) * self->row_size))
            return NULL;
    }
    *first = row * length;
    return rows;
}

static tu_tensor *on_demand(tu_tiff_series *series)
{
    const tu_tiff_layout *page = &series->page;
    decoder *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    pthread_mutex_init(&self->lock, NULL);
    self->series = tu_retain(series);
    self->row_size =
        tu_shape_product(&page->shape, WIDTH, AXES) * (int64_t)tu_dtype_size(page->dtype);
    if (series->has_tiles || page->needs_colours ||
        page->block_height * self->row_size <= LARGEST_STRIP)
        return in_chunks(self);
    return tu_stored_from_runs(page->dtype, &series->shape, read_rows, self, true);
}

static tu_tensor *as_stored(tu_tiff_series *series, tu_tiff *file)
{
    int64_t size = 0;
    if (!tu_shape_bytes(&series->shape, (int64_t)tu_dtype_size(series->page.dtype), &size))
        return NULL;
    const bool has_parts =
        series->has_tiles || (series->count > 1 && series->page.compression != COMPRESSION_NONE);
    const bool is_small = size < TU_LEAST_CUT && !has_parts;
    if ((size_t)series->count > series->places.count || (!is_small && lies_end_to_end(series)))
        return own_bytes(series);
    /* A chunk would be the whole of such a page. */
    return is_small || (series->page.needs_colours && series->count == 1)
               ? read_at_once(series, file)
               : on_demand(series);
}

tu_tensor *tu_tiff_series_tensor(tu_tiff_series *series, tu_tiff *file)
{
    tu_tensor *stored = as_stored(series, file);
    if (!stored || !series->has_planes_last)
        return stored;
    const int *order = stored->shape.rank == 3 ? (int[]){1, 2, 0} : (int[]){0, 2, 3, 1};
    return tu_is_stored(stored) || stored->buffer->is_mapped ? tu_stored_permuted(stored, order)
                                                             : tu_tensor_permute(stored, order);
}
