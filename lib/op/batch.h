/* Stacking records into a batch, and taking one apart. Nothing here is recorded on the tape. Fields
 * may be stored, though not read once if they are to be stacked; large ones then stay so. */
#ifndef TU_OP_BATCH_H
#define TU_OP_BATCH_H

#include "core/hash.h"
#include "op/batch_space.h"

#define TU_SHAPE_FIELD "%s/shape"

/* Fails unless the record can share a batch with the model: the same fields, of the same types,
 * and of the same shapes or, with `pads`, ranks. Text may differ in width, sounds in being f32 or
 * f64, and the fields of sink/blanks.h in any way. */
bool tu_batch_check(const tu_record *model, const tu_record *record, bool pads);

/* Two parts of that check. `verb` is for the message. */
bool tu_batch_check_names(const tu_record *model, const tu_record *record);
bool tu_batch_check_type(const tu_record *model, const tu_record *record, const char *name,
                         const char *verb);

/* Gives tensors that passed it one type. Only sounds can differ. */
bool tu_batch_widen(tu_tensor **tensors, int64_t count);

/* Replaces those that are deferred. Some may be NULL. */
bool tu_batch_settle(tu_tensor **tensors, int64_t count);

/* Gives what was made of several records all that the first has besides fields. */
void tu_batch_inherit(tu_record *batch, const tu_record *first);

/* Stacks each field of one or more records that passed that check. A ragged field is filled with
 * zeros and followed by NAME/shape. `ragged`, which is NULL without padding, remembers such fields
 * so that later batches have the same; per-box fields count as ragged from the start. Carried
 * fields are filled with their blanks, even without padding. */
tu_record *tu_batch_stack(tu_record *const *records, int64_t count, tu_dict *ragged);

/* How a record comes apart. The scope owns it; it borrows the record. */
typedef struct {
    const tu_record *batch;
    int64_t rows;
    struct tu_split_field *fields;
    tu_taken_space space;
    bool is_read_on_demand;
} tu_batch_split;

/* Scalars go to every row, as do the fields that describe a sample. Others must be of
 * one length; but if `leaders` names any, only those must, and the misfits go to every row too. */
bool tu_batch_plan_split(const tu_record *batch, const tu_words *leaders, tu_batch_split *split);

/* One row as a record, with the padding that NAME/shape describes, or needless blanks, taken
 * off. Rows of a stored field must be taken in order. A large one is stored too, and may be one to
 * read once, before the next is taken. */
tu_record *tu_batch_row(const tu_batch_split *split, int64_t row);

#endif
