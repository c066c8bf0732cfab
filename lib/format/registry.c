#include "format/registry.h"

#include <ctype.h>

#include "format/foreign.h"
#include "format/raw.h"

/* In the order in which a file is tried against them. A guess comes after all that have a magic
 * number. CSV takes any text, so it comes last. */
static const tu_format *const formats[] = {
    &tu_stream_format,
    &tu_npy_format,
    &tu_npz_format,
    &tu_safetensors_format,
    &tu_png_format,
    &tu_jpeg_format,
    &tu_mjpeg_format,
    &tu_tiff_format,
    &tu_ome_tiff_format,
    &tu_webp_format,
    &tu_bmp_format,
    &tu_ppm_format,
    TU_SOUND_FORMATS,
    &tu_nifti_format,
    &tu_zarr_format,
    &tu_hdf5_format,
    &tu_idx_format,
    &tu_onnx_format,
    &tu_oversized_safetensors_format,
    &tu_json_format,
    &tu_csv_format,
    &tu_tsv_format,
    &tu_raw_format,
};

const tu_format *tu_format_named(const char *name)
{
    char lower[16] = "";
    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    for (size_t i = 0; i < TU_COUNT(formats); i++) {
        if (formats[i]->write && tu_choice_index(formats[i]->names, lower) >= 0)
            return formats[i];
    }
    return NULL;
}

const char *tu_format_names(void)
{
    tu_text *names = tu_text_new();
    for (size_t i = 0; names && i < TU_COUNT(formats); i++) {
        if (formats[i]->write)
            tu_text_printf(names, "%s%s", names->length ? "|" : "", formats[i]->names);
    }
    return names && !names->failed ? names->data : "those in tensorutils(7)";
}

/* Those that have no magic number of their own. */
static bool is_guess(const tu_format *format)
{
    return format == &tu_csv_format || format == &tu_idx_format;
}

const tu_format *tu_format_matching(tu_bytes head)
{
    for (size_t i = 0; i < TU_COUNT(formats); i++) {
        if (formats[i]->matches && formats[i]->matches(head))
            return !is_guess(formats[i]) || tu_check_not_foreign(head) ? formats[i] : NULL;
    }
    if (!tu_check_not_foreign(head))
        return NULL;
    return tu_fail_null("not in a known format; tensorutils-formats(7) lists them, bare numbers "
                        "need tread --raw, and UTF-16 without a byte order mark needs --encoding");
}
