/* NIfTI: a header, extensions, and voxels with the first axis fastest, so ours are the reverse. */
#include "format/volume/nifti.h"

#include <math.h>
#include <unistd.h>

#include "core/element.h"
#include "core/stored.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/bytes.h"
#include "io/paths.h"
#include "kernel/cast.h"

enum { TIME_AXIS = 4 };

/* Doubles hold all whole numbers up to this. */
static const double most_exact = 0x1p53;

static bool matches(tu_bytes head)
{
    return tu_nifti_version(head);
}

static bool read_shape(const tu_nifti_header *header, tu_shape *shape)
{
    if (header->dim[0] < 1 || header->dim[0] > TU_NIFTI_MOST_AXES)
        return tu_fail("the NIfTI header is damaged: it has %g axes", header->dim[0]);
    shape->rank = (int)header->dim[0];
    for (int axis = 1; axis <= shape->rank; axis++) {
        /* That is where FreeSurfer puts the length of a long vector. */
        const bool is_elsewhere = axis == 1 && header->dim[1] == -1 && header->glmin > 0;
        const double length = is_elsewhere ? header->glmin : header->dim[axis];
        if (length < 1 || length > most_exact)
            return tu_fail("the NIfTI header is damaged: an axis has the length %g", length);
        shape->dim[shape->rank - axis] = (int64_t)length;
    }
    return true;
}

/* What f32 holds of 0.7 is read as 0.7. */
static double as_meant(const tu_nifti_header *header, double step)
{
    if (header->version == 1)
        tu_parse_real(tu_number_format(step, TU_F32).text, &step);
    return isfinite(step) && step > 0 ? step : NAN;
}

/* A fourth axis in Hz, ppm or rad/s is a spectrum. */
static tu_space read_axes(const tu_nifti_header *header, int rank)
{
    static const char lengths[TU_NIFTI_LENGTH_BITS + 1][3] = {"", "m", "mm", "um"};
    tu_space space = tu_space_unknown(rank);
    const int units = (int)header->xyzt_units;
    const int time = units & TU_NIFTI_TIME_BITS;
    memcpy(space.layout, &TU_NIFTI_LETTERS[TU_NIFTI_MOST_AXES - rank], (size_t)rank);
    memcpy(space.unit, lengths[units & TU_NIFTI_LENGTH_BITS], sizeof *lengths);
    for (int axis = 0; axis < tu_min(rank, TU_NIFTI_SPATIAL_AXES); axis++)
        space.spacing[rank - 1 - axis] = as_meant(header, tu_nifti_zoom(header, axis));
    if (rank >= TIME_AXIS && time > TU_NIFTI_US)
        space.layout[rank - TIME_AXIS] = 'n';
    else if (rank >= TIME_AXIS)
        space.spacing[rank - TIME_AXIS] =
            as_meant(header, header->pixdim[TIME_AXIS]) / (time == TU_NIFTI_MS   ? 1e3
                                                           : time == TU_NIFTI_US ? 1e6
                                                                                 : 1);
    return space;
}

/* Another program may have kept the note for other axes, so it counts only if it fits. */
static void follow_note(const char *note, tu_shape *shape, tu_space *space)
{
    const char *letters = note + strlen(TU_NIFTI_NOTE);
    if (strncmp(note, TU_NIFTI_NOTE, strlen(TU_NIFTI_NOTE)) != 0 ||
        strlen(letters) != (size_t)shape->rank)
        return;
    tu_shape kept = {0};
    tu_space noted = tu_space_unknown(0);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (letters[axis] == '-' && shape->dim[axis] == 1)
            continue;
        noted.layout[kept.rank] = letters[axis];
        noted.spacing[kept.rank] = space->spacing[axis];
        kept.dim[kept.rank++] = shape->dim[axis];
    }
    if (!tu_is_layout(noted.layout))
        return;
    noted.rank = kept.rank;
    memcpy(noted.unit, space->unit, sizeof noted.unit);
    *shape = kept;
    *space = noted;
}

static void add_colours(int count, tu_shape *shape, tu_space *space)
{
    const int vector = tu_space_axis(space, 'c');
    if (vector >= 0)
        space->layout[vector] = 'n';
    space->layout[space->rank++] = 'c';
    shape->dim[shape->rank++] = count;
}

typedef struct {
    tu_object object;
    double slope;
    double intercept;
} scaling;

static tu_dtype scaled_type(tu_dtype stored)
{
    return tu_is_complex(stored) ? TU_C128 : TU_F64;
}

static tu_tensor *scale(void *state, tu_tensor *stored)
{
    const double slope = ((const scaling *)state)->slope;
    const double intercept = ((const scaling *)state)->intercept;
    const int parts = tu_is_complex(stored->dtype) ? 2 : 1;
    const int64_t count = stored->count * parts;
    tu_tensor *scaled = tu_tensor_new(scaled_type(stored->dtype), &stored->shape);
    if (!scaled)
        return NULL;
    double *values = scaled->data;
    tu_cast_kernel()->widen(tu_real_dtype(stored->dtype), stored->data, values, count);
    for (int64_t i = 0; slope != 1 && i < count; i++)
        values[i] *= slope;
    for (int64_t i = 0; intercept != 0 && i < count; i += parts)
        values[i] += intercept;
    return scaled;
}

static tu_tensor *with_scaling(const tu_nifti_header *header, tu_tensor *stored)
{
    if (!stored || header->scl_slope == 0 || !isfinite(header->scl_slope) ||
        (header->scl_slope == 1 && header->scl_inter == 0))
        return stored;
    if (!isfinite(header->scl_inter))
        return tu_fail_null("the NIfTI header is damaged: its scl_inter is %g", header->scl_inter);
    scaling *self = tu_object_new(sizeof *self, NULL);
    if (!self)
        return NULL;
    self->slope = header->scl_slope;
    self->intercept = header->scl_inter;
    return tu_stored_map(stored, scaled_type(stored->dtype), scale, self);
}

/* NAME.img for NAME.hdr or the reverse, in the same case; either may be under gzip. */
static const char *other_of_pair(const char *path)
{
    const bool is_packed = strcasecmp(strrchr(path, '.'), ".gz") == 0;
    const int stem = (int)(strlen(path) - strlen(is_packed ? "hdr.gz" : "hdr"));
    const char first = path[stem];
    const char *ending = first == 'h' ? "img" : first == 'H' ? "IMG" : first == 'i' ? "hdr" : "HDR";
    const char *like = tu_sprintf("%.*s%s%s", stem, path, ending, is_packed ? ".gz" : "");
    const char *unlike = tu_sprintf("%.*s%s%s", stem, path, ending, is_packed ? "" : ".gz");
    return like && unlike && access(like, F_OK) != 0 && access(unlike, F_OK) == 0 ? unlike : like;
}

static tu_input *open_image(const char *path)
{
    if (!path || !tu_has_extension(path, "hdr"))
        return tu_fail_null("this NIfTI header has its voxels in another file; give it by a name "
                            "that ends in .hdr, with the .img beside it");
    const char *image = other_of_pair(path);
    tu_input *input = image ? tu_input_open(image, NULL) : NULL;
    return input || !image ? input : tu_fail_in_null("%s", image);
}

bool tu_nifti_check_not_image(const char *path)
{
    TU_SCOPE;
    const char *header = tu_has_extension(path, "img") ? other_of_pair(path) : NULL;
    tu_input *input = header && tu_is_plain_file(header) ? tu_input_open(header, NULL) : NULL;
    tu_bytes head;
    return !input || !tu_input_peek(input, TU_FORMAT_HEAD, &head) || !matches(head) ||
           tu_fail("it has only the voxels of a pair; name its header, %s", header);
}

static bool go_to_voxels(tu_input *input, const tu_nifti_header *header)
{
    const int64_t passed = header->is_pair ? 0 : (int64_t)tu_nifti_header_size(header->version);
    const double least = header->is_pair ? 0 : (double)(passed + TU_NIFTI_EXTENDER_SIZE);
    const double offset = header->vox_offset == 0 ? least : header->vox_offset;
    if (!(offset >= least && offset <= most_exact))
        return tu_fail("the NIfTI header is damaged: its vox_offset is %g", offset);
    for (int64_t left = (int64_t)offset - passed; left > 0; left -= TU_SLAB_SIZE) {
        TU_SCOPE;
        if (!tu_input_take(input, (size_t)tu_min(left, TU_SLAB_SIZE)))
            return tu_fail_in("reading up to the voxels at byte %.0f", offset);
    }
    return true;
}

/* After the voxels, zeros may pad the file, and another may follow. This meets gzip's checksum. */
static bool go_to_next(tu_input *input, bool is_pair, bool *has_next)
{
    for (*has_next = false;;) {
        tu_bytes rest;
        if (!tu_input_peek(input, TU_NIFTI_EXTENDER_SIZE, &rest))
            return false;
        *has_next = !is_pair && tu_nifti_version(rest);
        if (*has_next || rest.size == 0)
            return true;
        size_t zeros = 0;
        while (zeros < rest.size && rest.data[zeros] == 0)
            zeros++;
        if (zeros == 0)
            return tu_fail("the NIfTI file is longer than its header says");
        tu_input_advance(input, zeros);
    }
}

static tu_record *read_volume(tu_reader *reader)
{
    tu_nifti_header header;
    tu_shape shape;
    if (!tu_nifti_read_header(reader->input, &header) || !read_shape(&header, &shape))
        return NULL;
    const tu_nifti_type *type = tu_nifti_type_coded((int)header.datatype);
    tu_space space = read_axes(&header, shape.rank);
    follow_note(header.note, &shape, &space);
    if (!type || !tu_nifti_get_affine(&header, &space))
        return NULL;
    if (type->colours)
        add_colours(type->colours, &shape, &space);
    if (header.is_pair && !(reader->state = tu_retain(open_image(reader->path))))
        return NULL;
    tu_input *input = header.is_pair ? reader->state : reader->input;
    tu_tensor *voxels =
        go_to_voxels(input, &header) ? tu_input_take_numbers(input, type->dtype, &shape) : NULL;
    bool has_next = false;
    if (!voxels || (!tu_is_read_once(voxels) && !go_to_next(input, header.is_pair, &has_next)))
        return NULL;
    if (header.is_big_endian)
        voxels = tu_swapped_numbers(voxels);
    tu_record *record =
        tu_record_in_space(type->colours ? voxels : with_scaling(&header, voxels), &space);
    return record && tu_nifti_remember_world(&header, record) ? record : NULL;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    tu_input *image = reader->state;
    bool has_next = false;
    if (image)
        return tu_input_has_broken_off(image) ||
               (tu_input_catch_up(image) && go_to_next(image, true, &has_next));
    return go_to_next(reader->input, false, &has_next) &&
           (!has_next || (*record = read_volume(reader)));
}

/* They cannot be kept, as they may no longer be true of the voxels. */
static bool check_replacing(const char *path, const tu_record *record, bool is_own_input)
{
    (void)record;
    tu_input *old = is_own_input ? tu_input_open(path, NULL) : NULL;
    tu_nifti_header header;
    tu_bytes extender;
    if (!old || !tu_nifti_read_header(old, &header) || !tu_input_peek(old, 1, &extender))
        return true;
    const size_t least = tu_nifti_header_size(header.version) + TU_NIFTI_EXTENDER_SIZE;
    return extender.size == 0 || extender.data[0] == 0 || header.vox_offset <= (double)least ||
           tu_fail_usage("%s would lose the extensions of its header; write to another file", path);
}

const tu_format tu_nifti_format = {
    .names = "nii",
    .matches = matches,
    .read = read_record,
    .write = tu_nifti_write,
    .takes_stored = true,
    .check_replacing = check_replacing,
};
