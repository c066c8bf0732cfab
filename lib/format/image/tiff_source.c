/* Mapped pages count as memory, and a TIFF is read in any order and on any thread. So the windows
 * that were read last are noted in a small table, and each leaves memory when it loses its place.
 */
#include "core/spool.h"
#include "format/image/tiff_file.h"

enum {
    WINDOW = 2 << 20,  /* What one fault may bring in. */
    MARGIN = 64 << 10, /* And how far it may reach beyond that. */
    LEAST_SPOOLED = 16 << 20,
};

static void destroy(void *object)
{
    tu_release(((tu_tiff_source *)object)->home);
}

tu_tiff_source *tu_tiff_source_new(tu_bytes bytes, tu_buffer *home)
{
    tu_tiff_source *source = tu_object_new(sizeof *source, destroy);
    if (source) {
        source->bytes = bytes;
        source->home = tu_retain(home);
    }
    return source;
}

static tu_tiff_source *spooled(tu_input *input)
{
    tu_spool *spool = tu_spool_new();
    tu_bytes piece;
    do {
        if (!spool || !tu_input_peek(input, 1, &piece) || !tu_spool_append(spool, piece))
            return NULL;
        tu_input_advance(input, piece.size);
    } while (piece.size > 0);
    tu_buffer *map = tu_spool_map(spool);
    return map ? tu_tiff_source_new((tu_bytes){map->data, map->size}, map) : NULL;
}

tu_tiff_source *tu_tiff_source_of(tu_input *input)
{
    tu_bytes head;
    if (!input || !tu_input_peek(input, LEAST_SPOOLED, &head))
        return NULL;
    if (head.size >= LEAST_SPOOLED && !tu_input_is_mapped(input))
        return spooled(input);
    const tu_tensor *bytes = tu_input_take_rest(input);
    return bytes ? tu_tiff_source_new(tu_tensor_bytes(bytes), bytes->buffer) : NULL;
}

void tu_tiff_touch(tu_tiff_source *source, size_t at)
{
    const tu_buffer *home = source->home;
    if (!home || !home->is_mapped)
        return;
    const size_t window = ((size_t)(source->bytes.data - home->data) + at) / WINDOW + 1;
    atomic_size_t *place = &source->resident[window % TU_TIFF_RESIDENT_WINDOWS];
    if (atomic_load(place) == window)
        return;
    const int64_t old = (int64_t)atomic_exchange(place, window);
    if (old == 0)
        return;
    const int64_t begin = tu_max((old - 1) * WINDOW - MARGIN, 0);
    const int64_t end = tu_min(old * WINDOW + MARGIN, (int64_t)home->size);
    tu_buffer_evict(home, home->data + begin, (size_t)(end - begin));
}

void tu_tiff_evict(tu_tiff_source *source)
{
    if (source->home)
        tu_buffer_evict(source->home, source->bytes.data, source->bytes.size);
}
