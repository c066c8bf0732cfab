/* Box tables in CSV: a row for each box, which names its picture. */
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/lines/imagefolder.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "dataset/table/rows.h"
#include "io/text_file.h"

#define ROBOFLOW_TABLE "_annotations.csv"
#define USUAL_NAMES ROBOFLOW_TABLE "|annotations.csv|" TU_METADATA_TABLE

/* Such a table is no table of numbers, so a fault in its header is best told here. */
static bool last_row_names_picture(char *text)
{
    const char *line_break = strrchr(tu_trim(text), '\n');
    return line_break && !strchr(line_break, '#') &&
           (strcasestr(line_break, ".jpg") || strcasestr(line_break, ".jpeg") ||
            strcasestr(line_break, ".png"));
}

static bool folder_matches(const tu_dataset *dataset)
{
    const tu_samples *files = tu_find_part_files(dataset, USUAL_NAMES);
    if (!files || files->count == 0)
        return false;
    if (!tu_is_any_of(tu_base_name(files->items->path), TU_METADATA_TABLE))
        return true;
    const char *text = tu_read_head(files->items->path);
    tu_table_layout layout;
    return text && tu_find_table_layout(text, dataset->options->csv, &layout) &&
           layout.place[TU_COLUMN_X0] >= 0;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return folder_matches(dataset);
    const char *source = dataset->source;
    char *text = tu_is_any_of(tu_base_name(source), TU_CLASS_TABLE) ? NULL : tu_plain_text(head);
    tu_table_layout layout;
    return text && (tu_find_table_layout(text, dataset->options->csv, &layout) ||
                    (tu_has_extension(source, "csv|tsv") && last_row_names_picture(text) &&
                     !tu_is_metadata_table(source, dataset->options->csv)));
}

static const char *read_whole(const tu_dataset *dataset, const char *path)
{
    if (!dataset->pipe)
        return tu_read_text(path);
    const tu_tensor *bytes = tu_input_take_rest(dataset->pipe);
    return bytes ? tu_whole_text(tu_tensor_bytes(bytes)) : NULL;
}

/* A column of that name may as well have the numbers of folds. */
static bool column_names_parts(const tu_table_layout *layout)
{
    TU_SCOPE;
    tu_csv_cell *cells = tu_alloc(TU_COLUMNS, sizeof *cells);
    for (tu_csv_cursor cursor = layout->rows; cells && cursor.at < cursor.end;) {
        TU_SCOPE;
        tu_read_table_row(layout, &cursor, cells);
        const char *name = tu_cell_string(&cells[TU_COLUMN_PART]);
        if (name && tu_role_of_part(name) != TU_NO_PART)
            return true;
    }
    return false;
}

/* Roboflow has no row for a picture without objects. */
static bool add_unlisted(tu_dataset *dataset, tu_sheet *sheet)
{
    const tu_sample *file = sheet->file;
    if (!file->split || strcmp(tu_base_name(file->path), ROBOFLOW_TABLE) != 0 ||
        !tu_sheet_has(sheet, TU_COLUMN_X0))
        return true;
    const tu_entries *entries = tu_list_folder(tu_folder_of(file->path));
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (tu_has_extension(name, TU_PICTURE_EXTENSIONS) &&
            tu_sheet_picture(dataset, sheet, name) < 0)
            return false;
    }
    return entries;
}

static bool add_sheet(tu_dataset *dataset, const tu_sample *file)
{
    const char *text = read_whole(dataset, file->path);
    tu_sheet *sheet = text ? tu_alloc(1, sizeof *sheet) : NULL;
    if (!sheet)
        return false;
    *sheet = (tu_sheet){.file = file, .by_name = tu_dict_new()};
    tu_table_layout *layout = &sheet->layout;
    if (!tu_find_table_layout(text, dataset->options->csv, layout))
        return tu_fail(
            "%s has no header such as filename,class,xmin,ymin,xmax,ymax; --delimiter and "
            "--skip-lines may help to find it",
            file->path);
    if (layout->fault)
        return tu_fail("%s: %s", file->path, layout->fault);
    const bool carries_folds = tu_sheet_has(sheet, TU_COLUMN_PART) && !column_names_parts(layout);
    if (carries_folds)
        layout->place[TU_COLUMN_PART] = -1;
    if (carries_folds || layout->has_other_columns) {
        sheet->other_columns = tu_other_columns(layout);
        if (!sheet->other_columns)
            return false;
    }
    return sheet->by_name && tu_read_sheet(dataset, sheet) && add_unlisted(dataset, sheet);
}

static bool open_table(tu_dataset *dataset)
{
    const tu_samples *files = tu_find_part_files(dataset, USUAL_NAMES);
    if (files && files->count == 0)
        return tu_fail("%s has no annotations.csv; name the file", dataset->source);
    tu_table_rows *self =
        files && tu_check_part_files(dataset, files) ? tu_alloc(1, sizeof *self) : NULL;
    if (!self || !tu_array_scoped(&self->rows) || !tu_array_scoped(&self->pictures))
        return false;
    dataset->state = self;
    self->classes = tu_classes_new();
    for (size_t i = 0; self->classes && i < files->count; i++) {
        if (!add_sheet(dataset, &files->items[i]))
            return false;
    }
    const tu_record *fields = self->classes ? tu_classes_record(self->classes) : NULL;
    self->class_names = fields ? tu_record_get(fields, "classes") : NULL;
    dataset->classes = fields ? tu_classes_by_name(self->classes) : NULL;
    return dataset->classes && tu_choose_part(dataset);
}

/* The whole table shows what the marks mean, but a number in doubt spoils only its picture. */
static bool check_marks(const tu_table_picture *owner)
{
    const tu_sheet *sheet = owner->sheet;
    const char delimiter = sheet->layout.rows.delimiter;
    tu_csv_marks marks = owner->marks;
    memcpy(marks.certain, sheet->marks.certain, sizeof marks.certain);
    return tu_csv_check_marks(&marks, delimiter) || tu_fail_in("%s", sheet->file->path);
}

static bool load_boxes(const tu_loading *loading, const tu_table_rows *self,
                       const tu_table_picture *owner)
{
    tu_record *record = loading->record;
    const bool is_scored = tu_sheet_has(owner->sheet, TU_COLUMN_SCORE);
    const bool is_relative = owner->sheet->layout.has_fractions;
    if (is_relative && owner->count > 0 && loading->height <= 0)
        return tu_fail("its boxes are fractions of the size of a picture that is missing");
    float *boxes = tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(owner->count, 4));
    int64_t *labels = tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(owner->count));
    float *scores =
        is_scored ? tu_add_zeros(record, "scores", TU_F32, TU_SHAPE(owner->count)) : NULL;
    if (!boxes || !labels || (is_scored && !scores))
        return false;
    const double scale[] = {is_relative ? (double)loading->width : 1,
                            is_relative ? (double)loading->height : 1};
    for (int64_t i = 0, at = owner->rows.begin; i < owner->count; i++) {
        const tu_table_row *entry = &self->rows.items[at];
        for (int edge = 0; edge < 4; edge++)
            boxes[4 * i + edge] = (float)(entry->box[edge] * scale[edge % 2]);
        labels[i] = entry->label;
        if (scores)
            scores[i] = entry->score;
        at = entry->next;
    }
    return true;
}

static bool load_attributes(tu_record *record, const tu_table_rows *self,
                            const tu_table_picture *owner)
{
    const tu_sheet *sheet = owner->sheet;
    if (!sheet->other_columns)
        return true;
    const bool has_boxes = tu_sheet_has(sheet, TU_COLUMN_X0);
    const char *own =
        owner->own_row ? tu_other_cells(&sheet->layout, sheet->other_columns, owner->own_row) : "";
    if (!own || ((*own || !has_boxes) &&
                 !tu_record_set(record, TU_IMAGE_ATTRIBUTES, tu_tensor_string(own))))
        return false;
    const char **texts = has_boxes ? tu_alloc((size_t)owner->count, sizeof *texts) : NULL;
    for (int64_t i = 0, at = owner->rows.begin; texts && i < owner->count; i++) {
        texts[i] = tu_other_cells(&sheet->layout, sheet->other_columns, self->rows.items[at].text);
        if (!texts[i])
            return false;
        at = self->rows.items[at].next;
    }
    return !has_boxes || (texts && tu_set_box_attributes(record, texts, owner->count));
}

static bool load(tu_loading *loading)
{
    const tu_table_rows *self = loading->dataset->state;
    const tu_table_picture *owner = &self->pictures.items[loading->sample->number];
    if (owner->error)
        return tu_fail("%s", owner->error);
    if (!check_marks(owner))
        return false;
    loading->height = owner->size[0];
    loading->width = owner->size[1];
    loading->has_fractions = owner->sheet->layout.has_fractions;
    return tu_load_file(loading, loading->sample->path) &&
           (tu_sheet_has(owner->sheet, TU_COLUMN_X0)
                ? load_boxes(loading, self, owner)
                : tu_set_int(loading->record, "label",
                             self->rows.items[owner->rows.begin].label)) &&
           load_attributes(loading->record, self, owner) &&
           tu_record_set(loading->record, "classes", self->class_names);
}

const tu_dataset_kind tu_box_table_kind = {.matches = matches,
                                           .open = open_table,
                                           .load = load,
                                           .has_splits = true,
                                           .takes_image_folder = true};
