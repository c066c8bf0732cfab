#include "format/image/tiff_file.h"

#include <errno.h>

#include "io/bounds.h"

TU_LIBRARY(lib, TU_SONAME_TIFF, TU_TIFF_FUNCTIONS);

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments)
{
    (void)tiff;
    (void)module;
    tu_tiff *file = context;
    if (!file->problem[0])
        vsnprintf(file->problem, sizeof file->problem, format, arguments);
    return true;
}

/* Decoders often only warn of damage, and make pixels up. These few warnings leave them right. */
static bool is_harmless(const char *warning)
{
    static const char *const starts[] = {
        "Old-style LZW",
        "Deprecated and troublesome old-style JPEG",
        "Subsampling ",
        "JPEG strip size exceeds",
        "The JPEG strip/tile is encoded with progressive",
        "Too large strip byte count",
        "Too large tile byte count",
    };
    for (size_t i = 0; i < TU_COUNT(starts); i++) {
        if (strncmp(warning, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return false;
}

__attribute__((format(printf, 4, 0))) static int
on_warning(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments)
{
    const tu_tiff *file = context;
    if (file->is_decoding && !is_harmless(format))
        on_error(tiff, context, module, format, arguments);
    return true;
}

static tmsize_t read_memory(thandle_t source, void *to, tmsize_t size)
{
    tu_tiff *file = source;
    const tu_bytes bytes = file->source->bytes;
    const int64_t left = (int64_t)(bytes.size - file->position);
    file->is_cut_short |= size > left;
    size = tu_min(size, left);
    for (int64_t done = 0; done < size; done += TU_MIB) {
        const size_t piece = (size_t)tu_min(size - done, TU_MIB);
        memcpy((char *)to + done, bytes.data + file->position, piece);
        tu_tiff_touch(file->source, file->position);
        file->position += piece;
        tu_tiff_touch(file->source, file->position - 1);
    }
    return size;
}

static toff_t seek_memory(thandle_t source, toff_t offset, int whence)
{
    tu_tiff *file = source;
    if (whence != SEEK_SET)
        offset += whence == SEEK_END ? file->source->bytes.size : file->position;
    file->points_past_end = offset > file->source->bytes.size;
    if (file->points_past_end)
        return (toff_t)-1;
    file->position = offset;
    return offset;
}

static int close_memory(thandle_t source)
{
    (void)source;
    return 0;
}

static toff_t size_of_memory(thandle_t source)
{
    return ((tu_tiff *)source)->source->bytes.size;
}

static int map_memory(thandle_t source, void **data, toff_t *size)
{
    *data = (void *)((tu_tiff *)source)->source->bytes.data;
    *size = size_of_memory(source);
    return true;
}

static void destroy(void *object)
{
    tu_tiff *file = object;
    if (file->tiff)
        lib.TIFFCleanup(file->tiff);
    tu_release(file->source);
}

tu_tiff *tu_tiff_open(tu_tiff_source *source, tu_tiff_mode mode)
{
    tu_tiff *file =
        source && tu_library_load(&lib_library) ? tu_object_new(sizeof *file, destroy) : NULL;
    if (!file)
        return NULL;
    memcpy(&file->lib, &lib, sizeof lib);
    file->source = tu_retain(source);
    errno = 0;
    TIFFOpenOptions *options = lib.TIFFOpenOptionsAlloc();
    if (!options)
        return tu_out_of_memory(sizeof *file);
    lib.TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    lib.TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    lib.TIFFOpenOptionsSetMaxSingleMemAlloc(options, tu_most_unpacked((int64_t)source->bytes.size));
    file->tiff =
        lib.TIFFClientOpenExt("TIFF", mode == TU_TIFF_AT_FIRST ? "r" : "rh", file, read_memory,
                              read_memory, seek_memory, close_memory, size_of_memory,
                              mode == TU_TIFF_WITHOUT_COPY ? map_memory : NULL, NULL, options);
    lib.TIFFOpenOptionsFree(options);
    /* What it complains of, yet opens, is a tag that has been ignored. */
    if (file->tiff)
        file->problem[0] = '\0';
    return tu_tiff_check(file, file->tiff) ? file : NULL;
}

bool tu_tiff_go_to(tu_tiff *file, uint64_t directory)
{
    if (lib.TIFFCurrentDirOffset(file->tiff) == directory)
        return true;
    if (!lib.TIFFSetSubDirectory(file->tiff, directory))
        return tu_tiff_check(file, false);
    file->problem[0] = '\0';
    return true;
}

const char *tu_tiff_description(const tu_tiff *file)
{
    const char *text = NULL;
    return lib.TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &text) && text ? text : "";
}

bool tu_tiff_check(const tu_tiff *file, bool ok)
{
    if (file->is_cut_short)
        return tu_fail("the TIFF file is cut short");
    if (ok && !file->problem[0])
        return true;
    if (file->points_past_end)
        return tu_fail("unreadable TIFF: it is cut short, or points past its end");
    return tu_fail("unreadable TIFF: %s", file->problem[0] ? file->problem : "it is damaged") ||
           tu_library_blame_memory();
}

int64_t tu_tiff_tag(const tu_tiff *file, uint32_t tag)
{
    uint32_t value = 0; /* The host is little-endian, so 16 bits land in its low half. */
    file->lib.TIFFGetFieldDefaulted(file->tiff, tag, &value);
    return value;
}

uint16_t tu_tiff_sample_format(tu_dtype dtype)
{
    if (dtype == TU_BF16 || dtype == TU_TEXT)
        return 0;
    if (tu_is_inexact(dtype))
        return tu_is_complex(dtype) ? SAMPLEFORMAT_COMPLEXIEEEFP : SAMPLEFORMAT_IEEEFP;
    return tu_is_signed_integer(dtype) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}
