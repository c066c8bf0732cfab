/* What is amiss in a dataset: its boxes, its copies of pictures, and the balance of its parts. */
#ifndef TU_DATASET_AUDIT_AUDIT_H
#define TU_DATASET_AUDIT_AUDIT_H

#include "core/record.h"

typedef struct {
    tu_words allowed;   /* Kinds that are only notes, and */
    tu_words forbidden; /* kinds that are findings, against their nature. */
    double tolerance;   /* Of near-duplicates: usually 1, and 0 for none. */
} tu_audit_options;

/* A counted object. */
typedef struct tu_audit tu_audit;

tu_audit *tu_audit_new(const tu_audit_options *options);

/* The costly half of adding a sample or a batch, for any thread: it leaves the fingerprints of the
 * pictures in the record. `field` holds those; NULL means image, else x. */
bool tu_audit_prepare(tu_record *record, const char *field);

/* Takes a prepared record. `file`, which may be NULL, names a sample that has no key. */
bool tu_audit_add(tu_audit *audit, tu_record *record, const char *file);

/* Compares the samples with each other. Nothing may be added afterwards. */
bool tu_audit_finish(tu_audit *audit);

int64_t tu_audit_findings(const tu_audit *audit);

/* Append the report. If it `is_brief`, long lists are cut short. */
bool tu_audit_report(const tu_audit *audit, bool is_brief, tu_text *text);
void tu_audit_report_json(const tu_audit *audit, tu_text *text);

#endif
