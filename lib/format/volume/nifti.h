/* NIfTI-1 and NIfTI-2: what reading and writing share. */
#ifndef TU_FORMAT_VOLUME_NIFTI_H
#define TU_FORMAT_VOLUME_NIFTI_H

#include "core/space.h"
#include "format/format.h"

enum {
    TU_NIFTI_MOST_AXES = 7,
    TU_NIFTI_SPATIAL_AXES = 3,
    TU_NIFTI_EXTENDER_SIZE = 4, /* After the header; its first byte tells of extensions. */
};

/* The values of xyzt_units, and of sform_code and qform_code. */
enum { TU_NIFTI_METRE = 1, TU_NIFTI_MM = 2, TU_NIFTI_MICRON = 3, TU_NIFTI_LENGTH_BITS = 7 };
enum { TU_NIFTI_SECOND = 8, TU_NIFTI_MS = 16, TU_NIFTI_US = 24, TU_NIFTI_TIME_BITS = 56 };
enum { TU_NIFTI_ALIGNED = 2, TU_NIFTI_LAST_WORLD = 5 };

/* The letters of a file's axes, the slowest first. One with fewer axes has the last of them. */
#define TU_NIFTI_LETTERS "nnctdhw"

/* Where ours differ, unused bytes of the header hold this and then a letter for each axis, or a
 * dash for one of length 1 that only fills a place. */
#define TU_NIFTI_NOTE "tu:"

/* The members that we use, by their names in the standard. Doubles hold those of both versions. */
typedef struct {
    int version;
    bool is_big_endian;
    bool is_pair;
    double dim[TU_NIFTI_MOST_AXES + 1];
    double pixdim[TU_NIFTI_MOST_AXES + 1];
    double datatype, bitpix, intent_code, xyzt_units;
    double vox_offset;
    double scl_slope, scl_inter;
    double glmin;
    double qform_code, sform_code;
    double quatern[3], qoffset[3];
    double srow[3][4];
    char note[16];
} tu_nifti_header;

typedef struct {
    int code;
    tu_dtype dtype;
    int colours; /* 0 unless a voxel is RGB or RGBA. */
} tu_nifti_type;

/* nifti.c */

/* Refuses the .img of a pair, whose voxels could pass for another format. */
bool tu_nifti_check_not_image(const char *path);

/* nifti_header.c */

size_t tu_nifti_header_size(int version);

/* 1 or 2 if the bytes begin with the size of such a header, else 0. */
int tu_nifti_version(tu_bytes head);

/* Takes the header from an input. */
bool tu_nifti_read_header(tu_input *input, tu_nifti_header *header);

/* A little-endian one for a single file without extensions. It sets vox_offset itself. */
bool tu_nifti_write_header(tu_output *output, tu_nifti_header header);

/* The first fails for a type that is not read; the second gives NULL, and no error. */
const tu_nifti_type *tu_nifti_type_coded(int code);
const tu_nifti_type *tu_nifti_type_for(tu_dtype dtype, int colours);

/* nifti_affine.c */

/* The length of a voxel along a spatial axis, 0 for the fastest, with nibabel's repairs. */
double tu_nifti_zoom(const tu_nifti_header *header, int axis);

/* Gives a space the header's affine: its sform, else its qform, else Analyze's convention. */
bool tu_nifti_get_affine(const tu_nifti_header *header, tu_space *space);

/* Has a record's metadata tell which world its affine leads to, and the version. */
bool tu_nifti_remember_world(const tu_nifti_header *header, tu_record *record);

/* Sets both forms of a header that has its dim and pixdim, with the codes that were remembered,
 * and raises the version to that one. */
void tu_nifti_set_affine(tu_nifti_header *header, const tu_space *space, const tu_record *record);

/* nifti_write.c */

bool tu_nifti_write(tu_output *output, const tu_record *record);

#endif
