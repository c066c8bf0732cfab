/* The common filters are undone here, on all threads; the library has one. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include "format/volume/chunks.h"
#include "format/volume/codecs.h"
#include "io/bytes.h"

/* Their registered numbers. */
enum { LZF = 32000, BLOSC = 32001, ZSTD = 32015 };

enum { CHECKSUM_SIZE = 4 };

static bool is_compressor(H5Z_filter_t id)
{
    return id == H5Z_FILTER_DEFLATE || id == LZF || (id == BLOSC && tu_codec_is_built(TU_BLOSC)) ||
           (id == ZSTD && tu_codec_is_built(TU_ZSTD));
}

/* The top three bits of a control byte are 0 before literals, and else the length of a repeat. */
static bool unpack_lzf(tu_bytes packed, unsigned char *to, size_t room, size_t *size)
{
    enum { LONG_REPEAT = 7 };
    const unsigned char *at = packed.data;
    const unsigned char *const end = at + packed.size;
    size_t done = 0;
    while (end - at >= 2) {
        const size_t low = *at & 31;
        size_t length = *at++ >> 5;
        if (length == 0) {
            if (low >= (size_t)(end - at) || low >= room - done)
                return tu_fail("its lzf data are damaged");
            memcpy(to + done, at, low + 1);
            at += low + 1;
            done += low + 1;
            continue;
        }
        length += 2 + (length == LONG_REPEAT ? (size_t)*at++ : 0);
        const size_t distance = at < end ? (low << 8 | *at++) + 1 : SIZE_MAX;
        if (distance > done || length > room - done)
            return tu_fail("its lzf data are damaged");
        for (; length > 0; length--, done++)
            to[done] = to[done - distance];
    }
    *size = done;
    return at == end || tu_fail("its lzf data are cut short");
}

static bool unpack(H5Z_filter_t id, tu_bytes packed, void *to, size_t room, size_t *size)
{
    const tu_codec_kind kind = id == BLOSC ? TU_BLOSC : id == ZSTD ? TU_ZSTD : TU_ZLIB;
    return id == LZF ? unpack_lzf(packed, to, room, size)
                     : tu_codec_unpack(kind, packed, to, room, size);
}

/* For the library, which reads text and tables. It does not tell how much to expect. */
static size_t unpack_for_library(H5Z_filter_t id, unsigned flags, size_t packed_size, size_t *room,
                                 void **data)
{
    size_t size = 0;
    for (size_t trial = TU_MIB; flags & H5Z_FLAG_REVERSE && trial <= TU_LARGEST_CHUNK; trial *= 4) {
        TU_SCOPE;
        void *plain = tu_h5.H5allocate_memory(trial, false);
        if (plain && unpack(id, (tu_bytes){*data, packed_size}, plain, trial, &size) && size > 0) {
            tu_h5.H5free_memory(*data);
            *data = plain;
            *room = trial;
            return size;
        }
        tu_h5.H5free_memory(plain);
    }
    return 0;
}

#define FILTER_FUNCTION(id)                                                                        \
    static size_t filter_##id(unsigned flags, size_t count, const unsigned values[], size_t size,  \
                              size_t *room, void **data)                                           \
    {                                                                                              \
        (void)count, (void)values;                                                                 \
        return unpack_for_library(id, flags, size, room, data);                                    \
    }
FILTER_FUNCTION(LZF)
FILTER_FUNCTION(BLOSC)
FILTER_FUNCTION(ZSTD)

static bool lend_to_library(H5Z_filter_t id)
{
    const H5Z_class2_t class = {
        .version = H5Z_CLASS_T_VERS,
        .id = id,
        .decoder_present = 1,
        .filter = id == LZF     ? filter_LZF
                  : id == BLOSC ? filter_BLOSC
                                : filter_ZSTD,
    };
    return tu_hdf5_ok(tu_h5.H5Zregister(&class));
}

static bool check_available(H5Z_filter_t id, const char *name)
{
    if (tu_h5.H5Zfilter_avail(id) > 0)
        return true;
    if (is_compressor(id))
        return id == H5Z_FILTER_DEFLATE || lend_to_library(id);
    if (id == BLOSC || id == ZSTD)
        return tu_codec_load(id == BLOSC ? TU_BLOSC : TU_ZSTD);
    return tu_fail("it needs the HDF5 filter %d (%.*s), from a plugin in HDF5_PLUGIN_PATH", id,
                   *name ? (int)strcspn(name, ";") : -1, *name ? name : "nameless");
}

bool tu_hdf5_find_filters(hid_t properties, tu_hdf5_filters *filters)
{
    unsigned options = 0;
    filters->count = (int)tu_min(tu_h5.H5Pget_nfilters(properties), H5Z_MAX_NFILTERS);
    if (!tu_hdf5_ok(filters->count) || !tu_hdf5_ok(tu_h5.H5Pget_chunk_opts(properties, &options)))
        return false;
    filters->are_ours = options == 0;
    for (int i = 0; i < filters->count; i++) {
        unsigned first = 0;
        char name[64] = "";
        const H5Z_filter_t id = tu_h5.H5Pget_filter2(properties, (unsigned)i, NULL, &(size_t){1},
                                                     &first, sizeof name - 1, name, NULL);
        if (!tu_hdf5_ok(id) || !check_available(id, name))
            return false;
        filters->steps[i].id = id;
        filters->steps[i].item_size = first;
        filters->are_ours &=
            is_compressor(id) || id == H5Z_FILTER_SHUFFLE || id == H5Z_FILTER_FLETCHER32;
    }
    return true;
}

/* Bytes as a matrix, transposed. Those past the last whole item stay where they are. */
static inline void transpose(tu_bytes from, size_t item_size, bool is_undoing,
                             unsigned char *restrict to)
{
    const size_t count = from.size / item_size;
    for (size_t item = 0; item < count; item++) {
#pragma GCC unroll 4
        for (size_t byte = 0; byte < item_size; byte++) {
            const size_t plain = item * item_size + byte;
            const size_t shuffled = byte * count + item;
            to[is_undoing ? plain : shuffled] = from.data[is_undoing ? shuffled : plain];
        }
    }
    memcpy(to + count * item_size, from.data + count * item_size, from.size % item_size);
}

/* A size that the compiler knows makes it several times as fast. */
#define TRANSPOSE(from, size, is_undoing, to)                                                      \
    ((size) == 2   ? transpose(from, 2, is_undoing, to)                                            \
     : (size) == 4 ? transpose(from, 4, is_undoing, to)                                            \
                   : transpose(from, size, is_undoing, to))

void tu_hdf5_shuffle(tu_bytes from, size_t item_size, void *to)
{
    TRANSPOSE(from, item_size, false, to);
}

/* Fletcher's sums of big-endian words, modulo 65,535. */
static bool take_off_checksum(tu_bytes *data)
{
    enum { MODULUS = 65535, BLOCK = 1 << 16 };
    if (data->size < CHECKSUM_SIZE)
        return tu_fail("it lacks its checksum");
    data->size -= CHECKSUM_SIZE;
    uint64_t sums[2] = {0};
    for (size_t at = 0; at < data->size; at += 2) {
        sums[0] += (uint64_t)data->data[at] << 8 | (at + 1 < data->size ? data->data[at + 1] : 0);
        sums[1] += sums[0];
        if (at % BLOCK == 0) {
            sums[0] %= MODULUS;
            sums[1] %= MODULUS;
        }
    }
    /* The library before 1.6.3 had them in the other byte order. */
    const unsigned char *stored = data->data + data->size;
    for (int is_old = 0; is_old < 2; is_old++) {
        if (tu_load_number(stored, 2, is_old) % MODULUS == sums[0] % MODULUS &&
            tu_load_number(stored + 2, 2, is_old) % MODULUS == sums[1] % MODULUS)
            return true;
    }
    return tu_fail("its checksum is wrong");
}

bool tu_hdf5_unfilter(const tu_hdf5_filters *filters, uint32_t skipped, tu_bytes packed, void *to,
                      size_t size)
{
    tu_bytes data = packed;
    for (int i = filters->count - 1; i >= 0; i--) {
        const H5Z_filter_t id = filters->steps[i].id;
        const size_t item_size = filters->steps[i].item_size;
        if (skipped >> i & 1 || (id == H5Z_FILTER_SHUFFLE && item_size <= 1))
            continue;
        if (id == H5Z_FILTER_FLETCHER32) {
            if (!take_off_checksum(&data))
                return false;
            continue;
        }
        const size_t room = i == 0 ? size : tu_codec_bound(size);
        unsigned char *next = i == 0 ? to : tu_scratch(room);
        if (!next || (id != H5Z_FILTER_SHUFFLE && !unpack(id, data, next, room, &data.size)))
            return false;
        if (data.size > room)
            break;
        if (id == H5Z_FILTER_SHUFFLE)
            TRANSPOSE(data, item_size, true, next);
        data.data = next;
    }
    if (data.size != size)
        return tu_fail("it is damaged: it has %zu bytes, and not %zu", data.size, size);
    if (data.data != to)
        memcpy(to, data.data, size);
    return true;
}
#endif
