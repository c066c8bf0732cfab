/* The note by which tnet tells a later stage about its model's outputs: a JSON object with the list
 * "outputs" of their fields, and the texts of a detector's metadata, as Ultralytics names them. */
#ifndef TU_TOOL_MODEL_NOTE_H
#define TU_TOOL_MODEL_NOTE_H

#include "format/onnx/rewrite.h"
#include "syntax/tree.h"

/* Interned, or NULL if there is nothing to say. With a new head, what the metadata say of the old
 * one is left out. */
bool tu_make_model_note(const tu_onnx_file *file, const tu_words *fields, bool has_new_head,
                        const char **note);

/* The record's note, or NULL if it has none. The scope owns it. */
bool tu_read_model_note(const tu_record *record, const tu_tree **note);

/* The value of a member that is a list or a dictionary of Python or JSON; NULL if there is none. */
bool tu_model_note_literal(const tu_tree *note, const char *name, const tu_tree **value);

#endif
