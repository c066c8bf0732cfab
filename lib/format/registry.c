#include "format/registry.h"

#include <ctype.h>

#include "format/image/image.h"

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

const tu_format *tu_format_matching(tu_bytes head)
{
    for (size_t i = 0; i < TU_COUNT(formats); i++) {
        if (formats[i]->matches && formats[i]->matches(head))
            return formats[i];
    }
    const char *picture = tu_image_foreign_format(head);
    if (picture)
        return tu_fail_null(TU_FOREIGN_PICTURE, picture);
    const char *video = tu_video_format(head);
    if (video)
        return tu_fail_null("%s files are not read; pipe a video's frames in from "
                            "ffmpeg -i FILE -f image2pipe -c:v ppm -",
                            video);
    return tu_fail_null("not in a known format; tensorutils-formats(7) lists them, and UTF-16 "
                        "without a byte order mark needs --encoding");
}
