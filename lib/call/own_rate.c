#include "call/own_rate.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/sound.h"

tu_tensor *tu_scaled_hertz(const tu_tensor *old, double times, double over, bool is_rate)
{
    tu_tensor *reals = tu_tensor_new(TU_F64, &old->shape);
    tu_tensor *integers = tu_tensor_new(TU_I64, &old->shape);
    if (!reals || !integers)
        return NULL;
    bool is_whole = is_rate;
    for (int64_t i = 0; i < old->count; i++) {
        const double value = tu_real_at(old, i) * times / over;
        is_whole &= fabs(value) < 0x1p53 && fabs(value - round(value)) <= 1e-12 * fabs(value);
        ((double *)reals->data)[i] = value;
        ((int64_t *)integers->data)[i] = is_whole ? llround(value) : 0;
    }
    return is_whole ? integers : reals;
}

bool tu_common_rate(const tu_tensor *rates, double *rate)
{
    *rate = tu_real_at(rates, 0);
    for (int64_t i = 1; i < rates->count; i++) {
        if (tu_real_at(rates, i) != *rate)
            return tu_fail("the batch has the rates %s and %s; put tresample --rate before tbatch",
                           tu_number_at(rates, 0).text, tu_number_at(rates, i).text);
    }
    return true;
}

const tu_field *tu_sound_left_out(const tu_call *call, const tu_record *record,
                                  const tu_words *names)
{
    const tu_shape *batch = &tu_rate_field(record)->tensor->shape;
    const tu_tensor *first = names->count ? tu_record_get(record, names->items[0]) : NULL;
    const int64_t length =
        first ? tu_time_length(call->slab ? &call->slab->whole : &first->shape, batch) : 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const tu_shape *shape = &field->tensor->shape;
        if (tu_words_have(names, field->name) || !tu_may_be_sound(field) ||
            tu_shape_equal(shape, batch))
            continue;
        if (strcmp(field->name, "x") == 0 ||
            (length > TU_FEW_CHANNELS && tu_time_length(shape, batch) == length))
            return field;
    }
    return NULL;
}
