/* Strings of any length lie in heaps, in which a single wrong byte makes the library crash or loop.
 * So it only tells where each is, and they are looked up here. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include "core/hash.h"
#include "io/bounds.h"
#include "io/bytes.h"

/* The headers of a heap and of its objects have a size at the same place. */
enum { HEADER_SIZE = 16, SIZE_AT = 8, ALIGNMENT = 8, WORD = 4 };

/* In the file, a place is a length, an address of up to 8 bytes, and an index. */
static herr_t convert_places(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride,
                             size_t background_stride, void *data, void *background, hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    if (state->command == H5T_CONV_INIT)
        return tu_h5.H5Tget_size(to) == sizeof(tu_hdf5_string) ? 0 : -1;
    if (state->command != H5T_CONV_CONV)
        return 0;
    const size_t size = tu_h5.H5Tget_size(from);
    if (size <= 2 * WORD || size > sizeof(tu_hdf5_string))
        return -1;
    for (size_t i = count; i-- > 0;) {
        const unsigned char *old = (unsigned char *)data + i * (stride ? stride : size);
        const tu_hdf5_string place = {tu_load_number(old + WORD, size - 2 * WORD, false),
                                      (uint32_t)tu_load_number(old + size - WORD, WORD, false),
                                      (uint32_t)tu_load_number(old, WORD, false)};
        memcpy((char *)data + i * (stride ? stride : sizeof place), &place, sizeof place);
    }
    return 0;
}

hid_t tu_hdf5_string_type(void)
{
    static bool is_registered;
    const hid_t text = tu_hdf5_type_for(TU_TEXT, 0);
    const hid_t place = tu_hdf5_own(tu_h5.H5Tcreate(H5T_OPAQUE, sizeof(tu_hdf5_string)));
    if (!is_registered && text >= 0 && place >= 0)
        is_registered =
            tu_hdf5_ok(tu_h5.H5Tregister(H5T_PERS_SOFT, "places", text, place, convert_places));
    return is_registered ? place : -1;
}

typedef struct {
    tu_bytes file;
    tu_dict *objects; /* Where each is, by heap and index. The index 0 marks a heap as known. */
    size_t unseen;    /* Bytes. Heaps do not overlap. */
} heaps;

static bool fail_damaged(void)
{
    return tu_fail("its strings are damaged");
}

static const int64_t *find(const heaps *self, uint64_t heap, uint64_t index)
{
    const uint64_t key[] = {heap, index};
    return tu_dict_find(self->objects, (const char *)key, sizeof key);
}

static bool note(const heaps *self, uint64_t heap, uint64_t index, size_t at)
{
    const uint64_t key[] = {heap, index};
    return find(self, heap, index)
               ? fail_damaged()
               : tu_dict_put(self->objects, (const char *)key, sizeof key, (int64_t)at);
}

static size_t size_at(const heaps *self, size_t header)
{
    return tu_load_number(self->file.data + header + SIZE_AT, WORD, false);
}

static bool list_heap(heaps *self, uint64_t heap)
{
    if (self->file.size < HEADER_SIZE || heap > self->file.size - HEADER_SIZE ||
        !tu_starts_with(tu_bytes_from(self->file, heap), "GCOL\1", 5))
        return fail_damaged();
    const size_t size = size_at(self, heap);
    if (size > self->file.size - heap || size > self->unseen)
        return fail_damaged();
    self->unseen -= size;
    for (size_t at = HEADER_SIZE; at + HEADER_SIZE <= size;) {
        const uint64_t index = tu_load_number(self->file.data + heap + at, 2, false);
        const size_t own = size_at(self, heap + at);
        if (index == 0) /* The rest is free. */
            break;
        if (own > size - at - HEADER_SIZE)
            return fail_damaged();
        if (!note(self, heap, index, heap + at))
            return false;
        at += HEADER_SIZE + (size_t)tu_round_up((int64_t)own, ALIGNMENT);
    }
    return note(self, heap, 0, heap);
}

static bool copy_string(heaps *self, tu_hdf5_string place, char *to)
{
    if (place.heap == 0 || place.length == 0)
        return true;
    if (!find(self, place.heap, 0) && !list_heap(self, place.heap))
        return false;
    const int64_t *at = place.index ? find(self, place.heap, place.index) : NULL;
    if (!at || size_at(self, (size_t)*at) != place.length)
        return fail_damaged();
    const char *string = (const char *)self->file.data + *at + HEADER_SIZE;
    memcpy(to, string, strnlen(string, place.length));
    return true;
}

tu_tensor *tu_hdf5_look_up(tu_bytes file, const tu_hdf5_string *places, const tu_shape *shape)
{
    TU_SCOPE;
    const int64_t count = tu_shape_product(shape, 0, shape->rank);
    int64_t width = 1;
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        width = tu_max(width, places[i].length);
        total += places[i].length;
        if (width > (int64_t)file.size || total > tu_most_unpacked(0) + (int64_t)file.size)
            return tu_fail_null("its strings are damaged: they are longer than the file");
    }
    heaps self = {file, tu_dict_new(), file.size};
    tu_tensor *text = self.objects && tu_check_padding(count, width, total)
                          ? tu_tensor_new_text((size_t)width, shape)
                          : NULL;
    for (int64_t i = 0; text && i < count; i++) {
        if (!copy_string(&self, places[i], (char *)text->data + i * width))
            return NULL;
    }
    return tu_escape(text);
}
#endif
