/* The files that a call names. */
#ifndef TU_CALL_NAMED_FILES_H
#define TU_CALL_NAMED_FILES_H

#include "call/stage.h"
#include "core/hash.h"

/* Whether the file is, under any name, standard input, or an input, parameter or operand of the
 * stage or of those before it. */
bool tu_stage_may_read(const tu_stage *stage, const char *file);

/* The files of which those read only a member, as FILE:NAME; for tu_check_keeps_members. */
tu_dict *tu_files_read_in_part(const tu_stage *stage);

/* Fails if the path, which may be NULL, leads to one of them, whose other members would be lost. */
bool tu_check_keeps_members(const tu_dict *files, const char *path);

#endif
