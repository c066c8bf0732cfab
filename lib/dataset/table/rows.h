/* The rows of box tables, gathered by picture. */
#ifndef TU_DATASET_TABLE_ROWS_H
#define TU_DATASET_TABLE_ROWS_H

#include "dataset/dataset.h"
#include "dataset/table/layout.h"

/* One file. */
typedef struct {
    const tu_sample *file;
    tu_table_layout layout;
    const char *const *other_columns; /* NULL if it has none. */
    tu_csv_marks marks;
    const char *picture_folder;
    tu_dict *by_name; /* The numbers of its pictures. */
} tu_sheet;

typedef struct {
    double box[4];
    float score;
    int64_t label;
    int64_t next; /* The picture's next row, or -1. */
    const unsigned char *text;
} tu_table_row;

typedef struct {
    const tu_sheet *sheet;
    tu_range rows; /* The first and the last. */
    int64_t count;
    int64_t size[2];
    const unsigned char *own_row; /* One that has no box, and so speaks of the picture. */
    const char *error;            /* From the first of its rows that is bad. */
    tu_csv_marks marks;
} tu_table_picture;

/* A dataset's state. */
typedef struct {
    tu_classes *classes; /* In the order in which they appear. */
    tu_tensor *class_names;
    TU_ARRAY(tu_table_row) rows;
    TU_ARRAY(tu_table_picture) pictures; /* By the samples' numbers. */
} tu_table_rows;

static inline bool tu_sheet_has(const tu_sheet *sheet, tu_column column)
{
    return sheet->layout.place[column] >= 0;
}

/* Adds a sheet's rows to the dataset's state, and its pictures to the samples. A row that is bad
 * spoils only its picture, which then fails in its turn. */
bool tu_read_sheet(tu_dataset *dataset, tu_sheet *sheet);

/* The number of the sheet's picture of this name, which is added if it is new; -1 on failure. */
int64_t tu_sheet_picture(tu_dataset *dataset, tu_sheet *sheet, const char *name);

#endif
