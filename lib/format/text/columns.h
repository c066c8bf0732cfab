/* Which columns and rows of a table a record's fields fill. */
#ifndef TU_FORMAT_TEXT_COLUMNS_H
#define TU_FORMAT_TEXT_COLUMNS_H

#include "core/record.h"

#define TU_NO_COLUMN "the table has no column for %s, which its first record lacked"

typedef enum {
    TU_CELLS_PLAIN,    /* A column for each element of a row. */
    TU_CELLS_LIST,     /* One column, since rows differ in length. */
    TU_CELLS_BY_LABEL, /* One column, with the entry for the row's class. */
} tu_cells_kind;

/* The columns of one field. */
typedef struct {
    const char *name; /* Interned. */
    tu_cells_kind kind;
    tu_shape shape; /* Of the columns; a scalar for one. */
    int64_t width;
} tu_cells;

/* A counted object. */
typedef struct {
    tu_object object;
    size_t count;
    tu_cells fields[];
} tu_columns;

/* Where a record has what one field's columns show. */
typedef struct {
    const tu_tensor *tensor; /* NULL leaves them empty. */
    int64_t row_length;      /* In elements. */
    int64_t step;            /* From row to row; 0 if all rows show the same. */
} tu_cells_source;

/* The scope owns it. */
typedef struct {
    int64_t count;
    tu_cells_source labels;
    tu_cells_source *fields; /* In the order of the columns. */
    tu_words left_out;       /* Outlines and attributes that have none. */
} tu_rows;

/* Those that suit this record. */
tu_columns *tu_columns_of(const tu_record *record);

/* Fails if the record would need other columns. */
bool tu_find_rows(const tu_columns *columns, const tu_record *record, tu_rows *rows);

#endif
