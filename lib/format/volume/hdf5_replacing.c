/* An HDF5 file holds much that a record does not, so one that the record came from is replaced only
 * if none of that is lost. After a pipe, only the fields' names tell where it came from. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include <stdio.h>
#include <string.h>

#include "format/reader.h"
#include "format/registry.h"

enum { LONGEST_LOSS = 256 };

typedef struct {
    const tu_hdf5_file *file;
    const tu_record *record;
    int64_t datasets;
    bool shares_name;
    bool shares_ending;           /* A field may have come from a group that was read alone. */
    char dataset[LONGEST_LOSS];   /* The first that the record lacks. */
    char structure[LONGEST_LOSS]; /* The first of anything else that would be lost. */
} survey;

static void note(char *loss, const char *what, const char *name, const char *path)
{
    if (!*loss)
        snprintf(loss, LONGEST_LOSS, "%.40s%.80s%s/%.120s", what, name, *name ? " of " : "", path);
}

typedef struct {
    survey *found;
    const char *path;
    const tu_space *space; /* NULL unless it is written again. */
} owner;

static herr_t survey_attribute(hid_t id, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    const owner *self = context;
    if (!(self->space && tu_hdf5_is_of_space(self->found->file, id, name, self->space)) &&
        (*self->path || strcmp(name, TU_HDF5_METADATA) != 0))
        note(self->found->structure, "the attribute ", name, self->path);
    return *self->found->structure != '\0';
}

static bool survey_attributes(hid_t id, owner self)
{
    return tu_hdf5_ok(
        tu_h5.H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, survey_attribute, &self));
}

static bool survey_column(void *context, const char *name, const tu_hdf5_column *column)
{
    const owner *self = context;
    if (column->loses_names)
        note(self->found->structure, "the type of ", "", self->path);
    self->found->shares_name |= tu_record_get(self->found->record, name) != NULL;
    return true;
}

/* Whether the dataset stays without its axes. Those of x are the sink's to check. */
static bool loses_axes(const tu_record *record, const char *path)
{
    const tu_tensor *tensor = tu_record_get(record, path);
    if (!tensor || strcmp(path, "x") == 0)
        return false;
    const tu_space space = tu_record_space(record, tensor);
    return !tu_space_is_known(&space);
}

static bool survey_dataset(survey *found, const tu_hdf5_object *object)
{
    const char *path = object->path;
    found->datasets++;
    if (!tu_record_get(found->record, path)) {
        note(found->dataset, "the dataset ", "", path);
        for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
            found->shares_ending |= tu_record_get(found->record, slash + 1) != NULL;
    }
    owner self = {found, path};
    const hid_t properties = tu_hdf5_own(tu_h5.H5Dget_create_plist(object->id));
    tu_shape shape;
    if (properties < 0 || tu_h5.H5Pget_layout(properties) == H5D_VIRTUAL ||
        !tu_hdf5_shape_of(tu_hdf5_own(tu_h5.H5Dget_space(object->id)), &shape) ||
        !tu_hdf5_each_column(tu_hdf5_own(tu_h5.H5Dget_type(object->id)), path, survey_column,
                             &self))
        return false;
    tu_space space = tu_space_unknown(shape.rank);
    if (!loses_axes(found->record, path) && tu_hdf5_read_space(found->file, object->id, &space))
        self.space = &space;
    return survey_attributes(object->id, self);
}

static bool survey_object(void *context, const tu_hdf5_object *object)
{
    survey *found = context;
    if (object->is_shared || object->is_empty || object->kind == H5I_DATATYPE)
        note(found->structure, object->is_shared ? "the link " : "", "", object->path);
    if (!(object->kind == H5I_DATASET
              ? survey_dataset(found, object)
              : survey_attributes(object->id, (owner){found, object->path})))
        note(found->structure, "", "", object->path);
    return true;
}

static bool is_one_tensor(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_choice_index("x|" TU_SPACE_FIELDS, record->fields.items[i].name) < 0)
            return false;
    }
    return true;
}

/* Fields that are missing after all of a file was read have been dropped on purpose. */
static const char *loss_of(const survey *found, bool is_own_input)
{
    const char *member = NULL;
    if (is_own_input && found->record->from.file)
        tu_split_member(found->record->from.file, &member);
    const bool may_be_member =
        is_own_input
            ? member != NULL
            : found->shares_ending || (is_one_tensor(found->record) && found->datasets > 1);
    if (may_be_member && *found->dataset)
        return found->dataset;
    return is_own_input || found->shares_name || is_one_tensor(found->record) ? found->structure
                                                                              : "";
}

bool tu_hdf5_check_replacing(const char *path, const tu_record *record, bool is_own_input)
{
    TU_SCOPE;
    /* A file that cannot be read is replaced like any other. */
    const tu_reader *old = is_own_input || !record->from.file ? tu_reader_open(path, NULL) : NULL;
    const tu_hdf5_file *file =
        old && old->format == &tu_hdf5_format ? tu_hdf5_open(old->input) : NULL;
    const hid_t root = file ? tu_hdf5_open_object(file->id, "/") : -1;
    if (root < 0)
        return true;
    survey found = {file, record};
    if (file->content.data != file->bytes->data)
        snprintf(found.structure, LONGEST_LOSS, "its user block");
    if (!survey_attributes(root, (owner){&found, ""}) || !tu_hdf5_walk(root, survey_object, &found))
        snprintf(found.structure, LONGEST_LOSS, "what cannot be read of it");
    const char *loss = loss_of(&found, is_own_input);
    const char *cure = !is_own_input           ? ", or remove it if it is not the input"
                       : loss == found.dataset ? ", or read it whole and choose one with -f NAME"
                                               : "";
    return !*loss || tu_fail_usage("%s would lose %s; write to another file%s", path, loss, cure);
}
#endif
