/* The one splitter of CSV, for tables of numbers, of boxes and of metadata. */
#ifndef TU_SYNTAX_CSV_H
#define TU_SYNTAX_CSV_H

#include "syntax/decimal.h"

/* What a user has said of a file. Where a pointer to it is NULL, nothing was said. */
typedef struct tu_csv_options {
    char delimiter; /* 0 if the file must show it. */
    char decimal;   /* Likewise. */
    bool has_skipped_lines;
    int64_t skipped_lines;
} tu_csv_options;

/* The arguments of %.*s for the start of a cell. */
#define TU_CSV_SHOWN(text) (int)tu_min((int64_t)(text).size, 40), (const char *)(text).data

/* A place in the text. It may be copied, to read a row again. */
typedef struct {
    const unsigned char *at;
    const unsigned char *end;
    int64_t line;      /* From 1. */
    char delimiter;    /* A space stands for any run of blanks. */
    char decimal;      /* 0 if it may be either mark. */
    bool has_comments; /* A # after a number and a blank ends the row. */
    bool ends_row;     /* The last cell was the last of its row. */
} tu_csv_cursor;

typedef enum { TU_CELL_EMPTY, TU_CELL_NUMBER, TU_CELL_TEXT } tu_cell_kind;

typedef struct {
    tu_cell_kind kind;
    tu_bytes text;     /* Without quotes and surrounding blanks. */
    tu_decimal number; /* NaN if it is empty. */
    char mark;         /* The decimal mark that its spelling implies, or 0. */
    bool is_ambiguous; /* As in 1,234: the mark could also separate thousands. */
} tu_csv_cell;

/* After the lines that the options skip, and with the delimiter that they or Excel's line `sep=;`
 * give, if any. */
tu_csv_cursor tu_csv_start(tu_bytes text, const tu_csv_options *options);

/* Reads the next cell. A blank line is a row of one empty cell. */
void tu_csv_next_cell(tu_csv_cursor *cursor, tu_csv_cell *cell);

/* Whether the line starts with #, after any blanks. */
bool tu_csv_is_at_hash(const tu_csv_cursor *cursor);
void tu_csv_skip_line(tu_csv_cursor *cursor);

/* The length of the first of the words, as in "a|b", that the text starts with in any case, or 0.
 */
size_t tu_csv_prefix_length(tu_bytes text, const char *words);

/* Copies a number that has this decimal mark as C spells it, and gives its length; 0 if the text is
 * too long. What is no number stays none. */
size_t tu_csv_respell(tu_bytes text, char mark, char plain[TU_LONGEST_DECIMAL]);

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
bool tu_csv_refuse_mark(tu_bytes number);

#endif
