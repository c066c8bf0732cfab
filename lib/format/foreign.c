#include "format/foreign.h"

#include <ctype.h>
#include <strings.h>

#include "format/format.h"
#include "io/bytes.h"
#include "io/unicode.h"

typedef enum {
    BINARY,  /* The magic counts only in a file that is no text, as a table may start so too. */
    PICTURE, /* Likewise. */
    TEXT,
    MARKUP, /* In any case, and after blanks. */
} file_kind;

typedef struct {
    const char *name;
    const char *magic;
    size_t size;
    size_t at;
    file_kind kind;
    const char *cure;
} signature;

#define AT(offset, magic) magic, sizeof(magic) - 1, offset

#define FRAMES "pipe a video's frames in from ffmpeg -i FILE -f image2pipe -c:v ppm -"
#define SAMPLES "pipe the sound in from ffmpeg -i FILE -f wav -"
#define BIO_FORMATS "convert it with bfconvert FILE out.ome.tif"
#define MRC "use tread --raw TYPE:NZ,NY,NX --offset N, where N is 1024 plus any extended header"
#define DOWNLOAD "if it should be data, the download gave an error page; fetch it again"
#define SAVE_ANEW "save the arrays as .npz or .safetensors"
#define TO_CSV "export it as CSV, for tread --from table"
#define TO_NIFTI "convert it to NIfTI, as SimpleITK does, or read its data with tread --raw"
#define UNPACK(tool) "pipe it in from " tool " -dc FILE"

/* The first that fits is taken. */
static const signature signatures[] = {
    {"GIF", AT(0, "GIF87a"), PICTURE},
    {"GIF", AT(0, "GIF89a"), PICTURE},
    {"AVIF", AT(4, "ftypavi"), PICTURE},
    {"HEIC", AT(4, "ftyphei"), PICTURE},
    {"HEIF", AT(4, "ftypmif1"), PICTURE},
    {"JPEG 2000", AT(4, "jP  \r\n"), PICTURE},
    {"JPEG 2000", AT(0, "\xFF\x4F\xFF\x51"), PICTURE},
    {"JPEG XL", AT(4, "JXL \r\n"), PICTURE},
    {"OpenEXR", AT(0, "v/1\x01"), PICTURE},
    {"Photoshop", AT(0, "8BPS"), PICTURE},

    {"M4A", AT(4, "ftypM4A"), BINARY, SAMPLES},
    {"MP3", AT(0, "ID3"), BINARY, SAMPLES},
    {"AIFF", AT(8, "AIFF"), BINARY, SAMPLES},
    {"QuickTime", AT(4, "ftypqt"), BINARY, FRAMES},
    {"QuickTime", AT(4, "moov"), BINARY, FRAMES},
    {"MP4", AT(4, "ftyp"), BINARY, FRAMES},
    {"AVI", AT(8, "AVI LIST"), BINARY, FRAMES},
    {"Matroska or WebM", AT(0, "\x1A\x45\xDF\xA3"), BINARY, FRAMES},
    {"MPEG", AT(0, "\0\0\1\xBA"), BINARY, FRAMES},
    {"Flash video", AT(0, "FLV\1"), BINARY, FRAMES},
    {"Windows Media", AT(0, "\x30\x26\xB2\x75\x8E\x66\xCF\x11"), BINARY, FRAMES},
    {"YUV4MPEG", AT(0, "YUV4MPEG2 "), TEXT, FRAMES},

    {"DICOM", AT(128, "DICM"), BINARY, "convert the series to NIfTI with dcm2niix"},
    {"MRC", AT(208, "MAP "), BINARY, MRC},
    {"MRC", AT(208, "MAP\0"), BINARY, MRC},
    {"FITS", AT(0, "SIMPLE  = "), TEXT, "save its data as .npy with astropy.io.fits"},
    {"NRRD", AT(0, "NRRD000"), TEXT, TO_NIFTI},
    {"MetaImage", AT(0, "ObjectType = "), TEXT, TO_NIFTI},
    {"VTK", AT(0, "# vtk DataFile"), TEXT, TO_NIFTI},
    {"Amira", AT(0, "# AmiraMesh"), TEXT, BIO_FORMATS},
    {"Zeiss CZI", AT(0, "ZISRAWFILE"), BINARY, BIO_FORMATS},
    {"Nikon ND2", AT(0, "\xDA\xCE\xBE\x0A"), BINARY, BIO_FORMATS},
    {"Leica LIF", AT(0, "\x70\0\0\0"), BINARY, BIO_FORMATS},
    {"Olympus OIR", AT(0, "OLYMPUSRAWFORMAT"), BINARY, BIO_FORMATS},
    {"MATLAB", AT(0, "MATLAB 5.0 MAT-file"), TEXT, "save it with -v7.3, which is HDF5"},
    {"NetCDF classic", AT(0, "CDF\1"), BINARY, "make it HDF5 with nccopy -k nc4 FILE out.nc"},
    {"NetCDF classic", AT(0, "CDF\2"), BINARY, "make it HDF5 with nccopy -k nc4 FILE out.nc"},
    {"NetCDF classic", AT(0, "CDF\5"), BINARY, "make it HDF5 with nccopy -k nc4 FILE out.nc"},
    {"HDF4", AT(0, "\x0E\x03\x13\x01"), BINARY, "convert it with h4toh5"},
    {"GRIB", AT(0, "GRIB"), BINARY, "make it HDF5 with cdo -f nc4 copy FILE out.nc"},

    {"Parquet", AT(0, "PAR1"), BINARY, TO_CSV},
    {"Arrow or Feather", AT(0, "ARROW1"), BINARY, TO_CSV},
    {"SQLite", AT(0, "SQLite format 3"), BINARY, TO_CSV},
    {"Excel or other OLE", AT(0, "\xD0\xCF\x11\xE0\xA1\xB1"), BINARY, TO_CSV},
    {"Excel or other Office", AT(30, TU_OFFICE_MEMBER), BINARY, TO_CSV},
    {"Python pickle", AT(0, "\x80\x02"), BINARY, SAVE_ANEW},
    {"Python pickle", AT(0, "\x80\x03"), BINARY, SAVE_ANEW},
    {"Python pickle", AT(0, "\x80\x04"), BINARY, SAVE_ANEW},
    {"Python pickle", AT(0, "\x80\x05"), BINARY, SAVE_ANEW},
    {"GGUF", AT(0, "GGUF"), BINARY, SAVE_ANEW},
    {"TensorFlow Lite", AT(4, "TFL3"), BINARY, "convert it to ONNX"},

    {"zstd", AT(0, "\x28\xB5\x2F\xFD"), BINARY, UNPACK("zstd")},
    {"xz",
     AT(0, "\xFD"
           "7zXZ"),
     BINARY, UNPACK("xz")},
    {"bzip2", AT(0, "BZh"), BINARY, UNPACK("bzip2")},
    {"LZ4", AT(0, "\x04\x22\x4D\x18"), BINARY, UNPACK("lz4")},
    {"7-Zip", AT(0, "7z\xBC\xAF\x27\x1C"), BINARY, "unpack it first"},
    {"RAR", AT(0, "Rar!\x1A\x07"), BINARY, "unpack it first"},
    {"tar", AT(257, "ustar"), BINARY, "unpack it first, or give it to tread as a WebDataset"},

    {"PDF", AT(0, "%PDF-"), TEXT, "take its pictures out with pdfimages -png"},
    {"Git LFS pointer", AT(0, "version https://git-lfs"), TEXT, "fetch the data with git lfs pull"},
    {"HTML", AT(0, "<!doctype html"), MARKUP, DOWNLOAD},
    {"HTML", AT(0, "<html"), MARKUP, DOWNLOAD},
    {"HTML", AT(0, "<head"), MARKUP, DOWNLOAD},
    {"HTML", AT(0, "<body"), MARKUP, DOWNLOAD},
    {"SVG", AT(0, "<svg"), MARKUP, "convert it to PNG"},
    {"XML", AT(0, "<?xml"), MARKUP, "tread takes VOC's folders and CVAT's files, and " DOWNLOAD},
};

static bool is_text(tu_bytes head)
{
    for (size_t at = 0; at < head.size; at++) {
        if (head.data[at] < ' ' && !isspace(head.data[at]))
            return false;
    }
    return true;
}

static tu_bytes after_blanks(tu_bytes text)
{
    while (text.size > 0 && isspace(*text.data))
        text = tu_bytes_from(text, 1);
    return text;
}

static bool fits(const signature *sign, tu_bytes head, tu_bytes text)
{
    if (sign->kind == MARKUP)
        return text.size >= sign->size &&
               strncasecmp((const char *)text.data, sign->magic, sign->size) == 0;
    return head.size > sign->at &&
           tu_starts_with(tu_bytes_from(head, sign->at), sign->magic, sign->size) &&
           (sign->kind == TEXT || !is_text(text));
}

static const signature *signature_of(tu_bytes head)
{
    TU_SCOPE;
    head.size = (size_t)tu_min((int64_t)head.size, TU_FORMAT_HEAD);
    const tu_bytes text = after_blanks(tu_decode_head(head));
    for (size_t i = 0; i < TU_COUNT(signatures); i++) {
        if (fits(&signatures[i], head, text))
            return &signatures[i];
    }
    return NULL;
}

bool tu_is_foreign(tu_bytes head)
{
    return signature_of(head);
}

bool tu_check_not_foreign(tu_bytes head)
{
    const signature *sign = signature_of(head);
    if (!sign)
        return true;
    return sign->kind == PICTURE ? tu_fail(TU_FOREIGN_PICTURE, sign->name)
                                 : tu_fail("%s files are not read; %s", sign->name, sign->cure);
}
