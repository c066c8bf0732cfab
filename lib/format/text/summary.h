/* Tensors described in text, for people or as JSON. A terminal is shown records in this way. */
#ifndef TU_FORMAT_TEXT_SUMMARY_H
#define TU_FORMAT_TEXT_SUMMARY_H

#include "format/format.h"
#include "format/text/statistics.h"

/* Appends a name: for people as it is, unless it holds a control character. */
void tu_summary_name(tu_text *text, const char *name, bool is_json);

/* Appends one element. JSON has no NaN or Inf, so there they are strings. */
void tu_summary_element(tu_text *text, const tu_tensor *tensor, int64_t index, bool is_json);

/* Appends a mean or a deviation; in JSON null if it is NaN. */
void tu_summary_figure(tu_text *text, double value, bool is_json);

/* What is said of a field. */
typedef struct {
    const char *name;
    tu_dtype dtype;
    tu_shape shape;           /* An axis of -1 varies from record to record; so may the rank. */
    tu_statistics statistics; /* Not shown for text. */
    const tu_tensor *scalar;  /* If not NULL, people are shown this in place of the figures. */
} tu_summary;

/* Appends a line without its end, with the name padded to `width`; or a JSON member whose object
 * is still open. */
void tu_summary_add(tu_text *text, const tu_summary *summary, int width, bool is_json);

/* The width that lines up a record's fields. */
int tu_summary_width(const tu_record *record);

/* Appends all elements in nested brackets: a row to a line, or as JSON. Whenever the text has
 * grown long, it is moved to the output. */
bool tu_summary_values(tu_text *text, const tu_tensor *tensor, bool is_json, tu_output *output);

#endif
