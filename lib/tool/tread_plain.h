/* The sources of tread that are no datasets: bare numbers, and tables of named columns. */
#ifndef TU_TOOL_TREAD_PLAIN_H
#define TU_TOOL_TREAD_PLAIN_H

#include "call/stage.h"
#include "format/raw.h"
#include "syntax/csv.h"

typedef struct {
    const char *raw; /* NULL for tables. */
    tu_raw_layout layout;
    const tu_csv_options *csv;
    size_t opened;
    tu_reader *reader;
} tu_plain_source;

/* Refuses the options that are for datasets. The source must last as long as the stage. */
bool tu_plain_source_setup(tu_plain_source *source, const tu_stage *stage);

/* As a stage's `next`. */
bool tu_plain_source_next(tu_plain_source *source, const tu_call *call, tu_record **record);

#endif
