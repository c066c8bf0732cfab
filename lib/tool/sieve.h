/* The test of tbatch --keep. Its draws do not depend on the text, so that calls with
 * opposite tests part the records. A later test of those that passed must draw anew. */
#ifndef TU_TOOL_SIEVE_H
#define TU_TOOL_SIEVE_H

#include "call/stage.h"

typedef struct tu_sieve tu_sieve;

/* The scope owns it. */
tu_sieve *tu_sieve_new(const char *text);

/* A test that draws marks the record as having been sieved. */
bool tu_sieve_test(tu_sieve *sieve, const tu_call *call, tu_record *record, bool *passes);

/* At the end. Only streams hold those marks, so this fails if the draws show that the records have
 * been chosen by them before. */
bool tu_sieve_finish(tu_sieve *sieve);

#endif
