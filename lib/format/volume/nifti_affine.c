/* NIfTI's two ways from voxels to the world: a matrix (sform) and a quaternion (qform). Each has a
 * code that names its world, such as the scanner or an atlas. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "format/metadata.h"
#include "format/volume/nifti.h"
#include "io/unicode.h"

/* Names in a record's metadata. Each has one digit. */
#define SFORM_CODE "nifti_sform_code"
#define QFORM_CODE "nifti_qform_code"
#define VERSION_READ "nifti_version"

typedef struct {
    double at[3][4];
} transform;

double tu_nifti_zoom(const tu_nifti_header *header, int axis)
{
    return header->pixdim[axis + 1] == 0 ? 1 : fabs(header->pixdim[axis + 1]);
}

static int valid_code(double code)
{
    return code > 0 && code <= TU_NIFTI_LAST_WORLD ? (int)code : 0;
}

static transform sform_of(const tu_nifti_header *header)
{
    transform sform;
    memcpy(sform.at, header->srow, sizeof sform.at);
    return sform;
}

/* The square of the part that is not stored. */
static double rest_of_quaternion(const tu_nifti_header *header)
{
    long double rest = 1;
    for (int i = 0; i < 3; i++)
        rest -= (long double)header->quatern[i] * header->quatern[i];
    return (double)rest;
}

static transform qform_of(const tu_nifti_header *header)
{
    const double rest = rest_of_quaternion(header);
    const double a = rest < 3 * (header->version == 1 ? FLT_EPSILON : DBL_EPSILON) ? 0 : sqrt(rest);
    const double *v = header->quatern;
    const double scale = 2 / (a * a + v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    transform qform;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3;
        const int k = (i + 2) % 3;
        qform.at[i][i] = 1 - scale * (v[j] * v[j] + v[k] * v[k]);
        qform.at[i][j] = scale * (v[i] * v[j] - a * v[k]);
        qform.at[i][k] = scale * (v[i] * v[k] + a * v[j]);
        qform.at[i][3] = header->qoffset[i];
        for (int column = 0; column < 3; column++)
            qform.at[i][column] *= tu_nifti_zoom(header, column);
        qform.at[i][2] *= header->pixdim[0] == -1 ? -1 : 1;
    }
    return qform;
}

/* The middle of the volume is the origin, and the first axis runs leftwards. */
static transform centred(const tu_nifti_header *header)
{
    transform plain = {0};
    for (int axis = 0; axis < 3; axis++) {
        const bool is_there = axis < header->dim[0];
        plain.at[axis][axis] = (is_there ? tu_nifti_zoom(header, axis) : 1) * (axis == 0 ? -1 : 1);
        plain.at[axis][3] = is_there ? (1 - header->dim[axis + 1]) / 2 * plain.at[axis][axis] : 0;
    }
    return plain;
}

/* Within a share of a voxel, at each step and at the origin. */
static bool forms_agree(const tu_nifti_header *header, transform other, double share)
{
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 4; column++) {
            const double own = header->srow[row][column];
            const double voxel = tu_nifti_zoom(header, column % 3);
            if (!(fabs(own - other.at[row][column]) <= share * voxel + FLT_EPSILON * fabs(own)))
                return false;
        }
    }
    return true;
}

/* A quaternion in f32 is that coarse near half a turn. */
static bool qform_agrees(const tu_nifti_header *header)
{
    return forms_agree(header, qform_of(header), 2e-3);
}

bool tu_nifti_get_affine(const tu_nifti_header *header, tu_space *space)
{
    const bool has_sform = valid_code(header->sform_code);
    const bool has_qform = valid_code(header->qform_code);
    if (!has_sform && has_qform && !(rest_of_quaternion(header) > -3 * FLT_EPSILON))
        return tu_fail("the NIfTI header is damaged: its quaternion is no rotation");
    const transform best = has_sform   ? sform_of(header)
                           : has_qform ? qform_of(header)
                                       : centred(header);
    memset(space->affine, 0, sizeof space->affine);
    memcpy(space->affine, best.at, sizeof best.at);
    space->affine[3][3] = 1;
    space->has_affine = true;
    return true;
}

bool tu_nifti_remember_world(const tu_nifti_header *header, tu_record *record)
{
    const int qform = valid_code(header->qform_code);
    const int world = valid_code(header->sform_code) ? valid_code(header->sform_code) : qform;
    /* A qform that leads elsewhere is lost, and its code must not pass to the sform's matrix. */
    const int second = qform && qform_agrees(header) ? qform : world;
    if (world == TU_NIFTI_ALIGNED && second == world && header->version == 1)
        return true;
    const char *json = tu_sprintf("{\"" SFORM_CODE "\":\"%d\",\"" QFORM_CODE
                                  "\":\"%d\",\"" VERSION_READ "\":\"%d\"}",
                                  world, second, header->version);
    return json && tu_metadata_parse(record, tu_string_bytes(json));
}

static int remembered(const tu_record *record, const char *name, int most, int usual)
{
    const char *value = record->metadata ? tu_json_member(record->metadata->data, name) : NULL;
    return value && value[0] == '"' && value[1] >= '0' && value[1] <= '0' + most && value[2] == '"'
               ? value[1] - '0'
               : usual;
}

static double determinant(const transform *m)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += m->at[0][i] * (m->at[1][(i + 1) % 3] * m->at[2][(i + 2) % 3] -
                              m->at[1][(i + 2) % 3] * m->at[2][(i + 1) % 3]);
    return sum;
}

/* A rotation gives four times each product of two parts. The largest part divides best. */
static void set_quaternion(tu_nifti_header *header, const transform *rotation)
{
    const double(*r)[4] = rotation->at;
    const double trace = r[0][0] + r[1][1] + r[2][2];
    double products[4][4] = {{1 + trace}};
    int largest = 0;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3;
        const int k = (i + 2) % 3;
        products[i + 1][i + 1] = 1 + 2 * r[i][i] - trace;
        products[0][i + 1] = products[i + 1][0] = r[k][j] - r[j][k];
        products[i + 1][j + 1] = products[j + 1][i + 1] = r[i][j] + r[j][i];
        if (products[i + 1][i + 1] > products[largest][largest])
            largest = i + 1;
    }
    const double *parts = products[largest];
    const double length = hypot(hypot(parts[0], parts[1]), hypot(parts[2], parts[3]));
    for (int i = 0; i < 3; i++)
        header->quatern[i] = parts[i + 1] / (parts[0] < 0 ? -length : length);
}

static void set_qform(tu_nifti_header *header)
{
    transform rotation = sform_of(header);
    header->pixdim[0] = determinant(&rotation) < 0 ? -1 : 1;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            rotation.at[row][column] /= tu_nifti_zoom(header, column);
        rotation.at[row][2] *= header->pixdim[0];
        header->qoffset[row] = header->srow[row][3];
    }
    set_quaternion(header, &rotation);
}

void tu_nifti_set_affine(tu_nifti_header *header, const tu_space *space, const tu_record *record)
{
    if (remembered(record, VERSION_READ, 2, 1) == 2)
        header->version = 2;
    if (space->has_affine)
        memcpy(header->srow, space->affine, sizeof header->srow);
    for (int axis = 0; !space->has_affine && axis < 3; axis++)
        header->srow[axis][axis] = tu_nifti_zoom(header, axis);
    set_qform(header);
    const int most = space->has_affine ? TU_NIFTI_LAST_WORLD : -1;
    const int world = remembered(record, SFORM_CODE, most, TU_NIFTI_ALIGNED);
    if (world == 0 && forms_agree(header, centred(header), 1e-6))
        return;
    header->sform_code = world ? world : TU_NIFTI_ALIGNED;
    const int second = remembered(record, QFORM_CODE, most, 0);
    /* A quaternion cannot shear. */
    if (qform_agrees(header))
        header->qform_code = second ? second : header->sform_code;
}
