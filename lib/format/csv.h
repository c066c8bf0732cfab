/* The parts of the CSV reader: cutting text into cells, and telling what a cell holds. */
#ifndef TU_FORMAT_CSV_H
#define TU_FORMAT_CSV_H

#include "format/decimal.h"

/* A place in the text. It may be copied, to read a row again. */
typedef struct {
    const unsigned char *at;
    const unsigned char *end;
    int64_t line;   /* From 1. */
    char delimiter; /* A space stands for any run of blanks. */
    bool ends_row;  /* The last cell was the last of its row. */
} tu_csv_cursor;

typedef enum { TU_CELL_EMPTY, TU_CELL_NUMBER, TU_CELL_TEXT } tu_cell_kind;

typedef struct {
    tu_cell_kind kind;
    tu_bytes text;     /* Without quotes and surrounding blanks. */
    tu_decimal number; /* NaN if it is empty. */
    char mark;         /* The decimal mark that its spelling implies, or 0. */
    bool is_ambiguous; /* As in 1,234: the mark could also separate thousands. */
} tu_csv_cell;

/* Reads the next cell. A blank line or a comment is a row of one empty cell. */
void tu_csv_next_cell(tu_csv_cursor *cursor, tu_csv_cell *cell);

/* The length of the spreadsheet's error value that the text starts with, or 0. In any language,
 * such a value is like #DIV/0! or #NAME?, or is its #N/A. */
size_t tu_csv_error_length(tu_bytes text);

typedef struct {
    int64_t line; /* 0 if none was seen. */
    tu_bytes text;
} tu_csv_sighting;

/* A table's numbers by their decimal mark: [0] for the point and [1] for the comma. */
typedef struct {
    tu_csv_sighting certain[2];
    tu_csv_sighting ambiguous[2];
} tu_csv_marks;

static inline void tu_csv_note_mark(tu_csv_marks *marks, const tu_csv_cell *cell, int64_t line)
{
    tu_csv_sighting *seen = cell->is_ambiguous ? marks->ambiguous : marks->certain;
    if (cell->mark)
        seen[cell->mark == ','] = (tu_csv_sighting){line, cell->text};
}

/* Fails if a number that was read with decimals may have had thousands. */
bool tu_csv_check_marks(const tu_csv_marks *marks, char delimiter);

#endif
