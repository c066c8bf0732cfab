/* All the formats, and how one is found. tensorutils-formats(7) describes them. */
#ifndef TU_FORMAT_REGISTRY_H
#define TU_FORMAT_REGISTRY_H

#include "format/format.h"

/* Plain .npy, and the stream: the same bytes, but any number of records with all fields. */
extern const tu_format tu_npy_format;
extern const tu_format tu_stream_format;

/* What a terminal is shown. */
extern const tu_format tu_summary_format;

extern const tu_format tu_npz_format;
extern const tu_format tu_safetensors_format;
extern const tu_format tu_oversized_safetensors_format; /* A guess, to be refused as such. */
extern const tu_format tu_onnx_format;
extern const tu_format tu_png_format;
extern const tu_format tu_jpeg_format;
extern const tu_format tu_mjpeg_format; /* The name of a file of several JPEGs. */
extern const tu_format tu_ppm_format;
extern const tu_format tu_tiff_format;
extern const tu_format tu_ome_tiff_format; /* Another way to write it. */
extern const tu_format tu_webp_format;
extern const tu_format tu_bmp_format;
extern const tu_format tu_nifti_format;
extern const tu_format tu_zarr_format; /* A folder, which no first bytes tell. */
extern const tu_format tu_hdf5_format;
extern const tu_format tu_idx_format;
extern const tu_format tu_json_format;
extern const tu_format tu_csv_format;
extern const tu_format tu_tsv_format;

/* Those after the first three are other ways to write them. */
extern const tu_format tu_wav_format;
extern const tu_format tu_flac_format;
extern const tu_format tu_ogg_format;
extern const tu_format tu_opus_format;
extern const tu_format tu_wav24_format;
extern const tu_format tu_flac24_format;
extern const tu_format tu_ulaw_format;
extern const tu_format tu_alaw_format;

#define TU_SOUND_FORMATS                                                                           \
    &tu_wav_format, &tu_flac_format, &tu_ogg_format, &tu_opus_format, &tu_wav24_format,            \
        &tu_flac24_format, &tu_ulaw_format, &tu_alaw_format

bool tu_is_sound_format(const tu_format *format);

/* HDF5 may begin with anything, as MATLAB's files do with text. */
bool tu_hdf5_follows_user_block(tu_input *input);

/* The format with this name, whatever its case; NULL, and no error, if none is written. */
const tu_format *tu_format_named(const char *name);

/* The names that tu_format_named knows, for a message. */
const char *tu_format_names(void);

/* The format of a file that starts so, or NULL and an error. */
const tu_format *tu_format_matching(tu_bytes head);

#endif
