#include "format/volume/codecs.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

#include "core/buffer.h"
#include "core/library.h"

/* Each sets `size`, which comes as the room that there is. */
typedef struct {
    const char *name;
    tu_library *library;
    bool (*unpack)(tu_codec_kind kind, tu_bytes packed, void *to, size_t *size);
    bool (*pack)(const tu_codec *codec, tu_bytes plain, void *to, size_t *size);
} method;

static bool fail_too_long(const char *name, size_t room)
{
    return tu_fail("its %s data unpack to more than the %zu bytes expected", name, room);
}

#ifdef TU_SONAME_BLOSC
#include <blosc.h>

#define BLOSC_FUNCTIONS(X)                                                                         \
    X(blosc_cbuffer_validate)                                                                      \
    X(blosc_cbuffer_sizes)                                                                         \
    X(blosc_compname_to_compcode) X(blosc_compress_ctx) X(blosc_decompress_ctx)
TU_LIBRARY(blosc, TU_SONAME_BLOSC, BLOSC_FUNCTIONS);

/* The library does not check that it got its working memory, which is a few blocks. */
static bool has_room_for_blocks(size_t block_size)
{
    return tu_library_has_room(4 * block_size + TU_MIB) || tu_out_of_memory(4 * block_size);
}

static bool unpack_blosc(tu_codec_kind kind, tu_bytes packed, void *to, size_t *size)
{
    (void)kind;
    size_t claimed = 0;
    size_t own = 0;
    size_t block_size = 0;
    if (packed.size >= BLOSC_MIN_HEADER_LENGTH)
        blosc.blosc_cbuffer_sizes(packed.data, &claimed, &own, &block_size);
    /* HDF5's filter may leave bytes behind them. */
    if (own == 0 || own > packed.size ||
        blosc.blosc_cbuffer_validate(packed.data, own, &claimed) != 0)
        return tu_fail("its blosc data are damaged or cut short");
    if (claimed > *size)
        return fail_too_long("blosc", *size);
    *size = claimed;
    return has_room_for_blocks(block_size < claimed ? block_size : claimed) &&
           (blosc.blosc_decompress_ctx(packed.data, to, claimed, 1) == (int)claimed ||
            tu_fail("its blosc data are damaged, or need a compressor that %s lacks",
                    TU_SONAME_BLOSC));
}

static bool pack_blosc(const tu_codec *codec, tu_bytes plain, void *to, size_t *size)
{
    /* The library would print its own complaints. */
    if (blosc.blosc_compname_to_compcode(codec->compressor) < 0)
        return tu_fail("%s has no compressor '%s'", TU_SONAME_BLOSC, codec->compressor);
    if (!has_room_for_blocks(plain.size))
        return false;
    const int packed = blosc.blosc_compress_ctx(
        (int)tu_clamp(codec->level, 0, 9), (int)tu_clamp(codec->shuffle, 0, 2),
        codec->item_size ? codec->item_size : 1, plain.size, plain.data, to,
        plain.size + BLOSC_MAX_OVERHEAD, codec->compressor, codec->block_size, 1);
    *size = (size_t)packed;
    return packed > 0 || tu_fail_fatal("blosc cannot pack %zu bytes", plain.size);
}
#endif

#ifdef TU_SONAME_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

#define ZSTD_FUNCTIONS(X)                                                                          \
    X(ZSTD_decompress)                                                                             \
    X(ZSTD_getErrorCode)                                                                           \
    X(ZSTD_getErrorName)                                                                           \
    X(ZSTD_createCCtx) X(ZSTD_freeCCtx) X(ZSTD_CCtx_setParameter) X(ZSTD_compress2)
TU_LIBRARY(zstd, TU_SONAME_ZSTD, ZSTD_FUNCTIONS);

static bool unpack_zstd(tu_codec_kind kind, tu_bytes packed, void *to, size_t *size)
{
    (void)kind;
    const size_t result = zstd.ZSTD_decompress(to, *size, packed.data, packed.size);
    switch (zstd.ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        *size = result;
        return true;
    case ZSTD_error_dstSize_tooSmall:
        return fail_too_long("zstd", *size);
    case ZSTD_error_memory_allocation:
        return tu_out_of_memory(*size);
    default:
        return tu_fail("its zstd data are damaged or cut short: %s",
                       zstd.ZSTD_getErrorName(result));
    }
}

static bool pack_zstd(const tu_codec *codec, tu_bytes plain, void *to, size_t *size)
{
    ZSTD_CCtx *context = zstd.ZSTD_createCCtx();
    if (!context)
        return tu_out_of_memory(plain.size);
    zstd.ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, codec->level);
    zstd.ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, codec->has_checksum);
    *size = zstd.ZSTD_compress2(context, to, *size, plain.data, plain.size);
    zstd.ZSTD_freeCCtx(context);
    return zstd.ZSTD_getErrorCode(*size) == ZSTD_error_no_error ||
           tu_fail_fatal("zstd cannot pack %zu bytes: %s", plain.size,
                         zstd.ZSTD_getErrorName(*size));
}
#endif

static int window_bits(tu_codec_kind kind)
{
    return MAX_WBITS + (kind == TU_GZIP ? 16 : 0);
}

static z_stream stream_between(tu_bytes from, void *to, size_t room)
{
    return (z_stream){
        .next_in = from.data, .avail_in = (uInt)from.size, .next_out = to, .avail_out = (uInt)room};
}

static bool unpack_deflated(tu_codec_kind kind, tu_bytes packed, void *to, size_t *size)
{
    const char *name = kind == TU_GZIP ? "gzip" : "zlib";
    z_stream stream = stream_between(packed, to, *size);
    int status = inflateInit2(&stream, window_bits(kind));
    while (status == Z_OK) {
        status = inflate(&stream, Z_FINISH);
        if (status == Z_STREAM_END && kind == TU_GZIP && stream.avail_in > 0)
            status = inflateReset(&stream); /* Another member follows. */
    }
    const char *damage = stream.msg ? stream.msg : "they are cut short";
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        return tu_out_of_memory(*size);
    if (status == Z_BUF_ERROR && stream.avail_in > 0)
        return fail_too_long(name, *size);
    *size -= stream.avail_out;
    return status == Z_STREAM_END || tu_fail("its %s data are damaged: %s", name, damage);
}

static bool pack_deflated(const tu_codec *codec, tu_bytes plain, void *to, size_t *size)
{
    enum { USUAL_MEMORY_LEVEL = 8 };
    z_stream stream = stream_between(plain, to, *size);
    const bool ok =
        deflateInit2(&stream, (int)tu_clamp(codec->level, -1, 9), Z_DEFLATED,
                     window_bits(codec->kind), USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK &&
        deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    *size -= stream.avail_out;
    return ok || tu_out_of_memory(plain.size);
}

static const method methods[] = {
#ifdef TU_SONAME_BLOSC
    [TU_BLOSC] = {"blosc", &blosc_library, unpack_blosc, pack_blosc},
#else
    [TU_BLOSC] = {"blosc"},
#endif
#ifdef TU_SONAME_ZSTD
    [TU_ZSTD] = {"zstd", &zstd_library, unpack_zstd, pack_zstd},
#else
    [TU_ZSTD] = {"zstd"},
#endif
    [TU_GZIP] = {"gzip", NULL, unpack_deflated, pack_deflated},
    [TU_ZLIB] = {"zlib", NULL, unpack_deflated, pack_deflated},
};

bool tu_codec_is_built(tu_codec_kind kind)
{
    return methods[kind].unpack;
}

bool tu_codec_load(tu_codec_kind kind)
{
    const method *own = &methods[kind];
    if (!own->unpack)
        return tu_fail("this build has no %s; configure it --with-%s", own->name, own->name);
    return !own->library || tu_library_load(own->library);
}

static bool check_size(size_t size)
{
    return size < INT_MAX - TU_KIB || tu_fail("a chunk of %zu bytes is too large", size);
}

bool tu_codec_unpack(tu_codec_kind kind, tu_bytes packed, void *to, size_t room, size_t *size)
{
    *size = room;
    return check_size(packed.size) && check_size(room) && tu_codec_load(kind) &&
           methods[kind].unpack(kind, packed, to, size);
}

size_t tu_codec_bound(size_t size)
{
    return size + size / 6 + 4 * TU_KIB;
}

bool tu_codec_pack(const tu_codec *codec, tu_bytes plain, tu_bytes *packed)
{
    size_t size = tu_codec_bound(plain.size);
    void *to = check_size(size) && tu_codec_load(codec->kind) ? tu_scratch(size) : NULL;
    if (!to || !methods[codec->kind].pack(codec, plain, to, &size))
        return false;
    *packed = (tu_bytes){to, size};
    return true;
}
