/* Chooses the kind of TIFF that keeps a record's axes: the first that can hold them of ImageJ's,
 * OME's and tifffile's. */
#include <math.h>

#include "core/element.h"
#include "format/image/image.h"
#include "format/image/tiff_series.h"
#include "format/image/tiff_write.h"
#include "format/volume/imagej.h"
#include "format/volume/ome_tiff.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

enum { MOST_SAMPLES = 4 };

static bool has_samples(const tu_tensor *tensor, const tu_space *space)
{
    const int rank = tensor->shape.rank;
    return rank > 2 && tensor->shape.dim[rank - 1] <= MOST_SAMPLES && tensor->dtype != TU_BOOL &&
           (!*space->layout || space->layout[rank - 1] == 'c');
}

/* Members for tifffile's description. */
static const char *json_of(const tu_space *space, bool ends_in_samples)
{
    static const char theirs[] = "QTCZYX"; /* For TU_LAYOUT_LETTERS. */
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    char axes[TU_MAX_RANK + 1] = "";
    for (int axis = 0; space->layout[axis]; axis++)
        axes[axis] = theirs[strcspn(TU_LAYOUT_LETTERS, (char[]){space->layout[axis], '\0'})];
    if (*axes && ends_in_samples)
        axes[space->rank - 1] = 'S';
    if (*axes)
        tu_text_printf(json, ", \"axes\": \"%s\"", axes);
    for (int axis = 0; tu_space_has_spacing(space) && axis < space->rank; axis++) {
        const double step = space->spacing[axis];
        tu_text_printf(json, "%s%s%s", axis ? ", " : ", \"spacing\": [",
                       isnan(step) ? "null" : tu_number_format(step, TU_F64).text,
                       axis + 1 < space->rank ? "" : "]");
    }
    if (*space->unit) {
        tu_text_printf(json, ", \"unit\": ");
        tu_json_add_string(json, tu_string_bytes(space->unit));
    }
    return tu_text_string(json);
}

/* What goes on from a file that is rewritten. */
typedef struct {
    tu_text *ome;   /* Its description, if that is OME's and true of the pages. */
    bool is_shaped; /* tifffile's description names its axes. */
    tu_tiff_notes notes;
} heritage;

static bool write_tif(tu_output *output, const tu_record *record, const heritage *old)
{
    tu_tensor *tensor = tu_record_result(record);
    if (!tensor)
        return false;
    const tu_space space = tu_record_space(record, tensor);
    tu_tiff_plan plan;
    const bool ends_in_samples = has_samples(tensor, &space);
    if (!*space.layout || old->is_shaped ||
        !(tu_imagej_plan(tensor, &space, &plan) || tu_ome_plan(tensor, &space, NULL, &plan)))
        plan =
            tu_tiff_shaped_plan(&tensor->shape, ends_in_samples, json_of(&space, ends_in_samples));
    plan.notes = old->notes;
    return tu_tiff_write_planned(output, tensor, &plan);
}

bool tu_tiff_write(tu_output *output, const tu_record *record)
{
    return write_tif(output, record, &(heritage){0});
}

/* Without a layout, only a grey picture and one in bytes of RGB or RGBA leave no doubt. */
static bool write_ome(tu_output *output, const tu_record *record, const heritage *old)
{
    tu_tensor *tensor = tu_record_result(record);
    if (!tensor)
        return false;
    const tu_shape *shape = &tensor->shape;
    tu_space space = tu_record_space(record, tensor);
    const bool is_rgb = shape->rank == 3 && tensor->dtype == TU_U8 && shape->dim[2] >= 3 &&
                        shape->dim[2] <= MOST_SAMPLES;
    if (!*space.layout && (shape->rank == 2 || is_rgb))
        memcpy(space.layout, "hwc", (size_t)shape->rank);
    if (!*space.layout && shape->rank > 2)
        return tu_fail(
            "OME-TIFF names its axes, and those of %s are in doubt; give them letters from "
            "tdchw, as in tmath 'layout = \"%s\"; x = x'",
            TU_SHAPE_TEXT(shape),
            shape->rank == 3   ? "dhw"
            : shape->rank == 4 ? "dchw"
                               : "tdchw");
    tu_tiff_plan plan;
    if (!tu_ome_plan(tensor, &space, old->ome && old->ome->length ? old->ome->data : NULL, &plan))
        return false;
    plan.notes = old->notes;
    return tu_tiff_write_planned(output, tensor, &plan);
}

bool tu_ome_tiff_write(tu_output *output, const tu_record *record)
{
    return write_ome(output, record, &(heritage){0});
}

/* False if it is no TIFF that can be read, and so is replaced like any other file. */
static bool open_old(const char *path, tu_tiff_pages *pages)
{
    tu_input *input = tu_input_open(path, NULL);
    tu_bytes head;
    return input && tu_input_peek(input, TU_FORMAT_HEAD, &head) &&
           tu_image_kind_of(head) == TU_IMAGE_TIFF &&
           tu_tiff_find_pages(tu_tiff_source_of(input), pages);
}

/* A stage can keep these only if it has read the file itself. */
static const char *metadata_of(const tu_tiff_pages *pages, bool is_ome)
{
    if (is_ome)
        return strstr(pages->description, "Creator=\"tensorutils\"") ? NULL : "its OME metadata";
    return tu_imagej_has_notes(pages, TU_IMAGEJ_TEXTS "|labl") ? "ImageJ's info or labels" : NULL;
}

/* After a pipe, the record may have come from that file. */
bool tu_tiff_check_replacing(const char *path, const tu_record *record, bool is_own_input)
{
    TU_SCOPE;
    tu_tiff_pages pages;
    if ((!is_own_input && record->from.file) || !open_old(path, &pages))
        return true;
    const char *cure = is_own_input ? "" : ", or remove it if it is not the input";
    const char *loss = tu_imagej_irreplaceable(&pages);
    if (loss)
        return tu_fail_usage("%s would lose %s; write to another file%s", path, loss, cure);
    const tu_tiff_contents *old = tu_tiff_find_series(&pages, path, NULL);
    if (old && old->has_other_files)
        return tu_fail_usage(
            "%s is one file of an OME set, which it would break; write to another file%s", path,
            cure);
    const bool has_several = old ? old->series.count > 1 : is_own_input || pages.odd_page;
    if (has_several || tu_image_kind_of(tu_tiff_what_follows(&pages)) == TU_IMAGE_TIFF)
        return tu_fail_usage("%s would lose its other series; write to another file%s", path, cure);
    loss = is_own_input ? NULL : metadata_of(&pages, old && old->is_ome);
    return !loss || tu_fail_usage("%s would lose %s; write to another file%s", path, loss, cure);
}

static bool inherit(const char *path, const tu_record *record, heritage *kept)
{
    TU_SCOPE;
    tu_tiff_pages pages;
    const tu_tiff_contents *old =
        open_old(path, &pages) ? tu_tiff_find_series(&pages, path, NULL) : NULL;
    if (!old)
        return true;
    kept->is_shaped = *pages.axes;
    if (old->is_ome)
        tu_text_printf(kept->ome, "%s", pages.description);
    const tu_tensor *tensor = tu_record_result(record);
    if (!tensor || !tu_text_string(kept->ome))
        return false;
    const tu_space space = tu_record_space(record, tensor);
    return tu_imagej_keep_notes(&pages, old->series.items[0], &tensor->shape, &space, &kept->notes);
}

bool tu_tiff_rewrite(const tu_format *format, tu_output *output, const char *path,
                     const tu_record *record)
{
    heritage old = {tu_text_new(), .notes = {tu_text_new(), tu_text_new()}};
    if (!old.ome || !old.notes.sizes || !old.notes.data || !inherit(path, record, &old))
        return false;
    if (old.ome->length > 0)
        return write_ome(output, record, &old) ||
               (tu_last_error()->kind == TU_ERROR_DATA && tu_fail_in("rewriting %s", path));
    return (format->write == tu_tiff_write ? write_tif : write_ome)(output, record, &old);
}
