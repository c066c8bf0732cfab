#include <math.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "core/element.h"
#include "core/sound.h"
#include "core/sparse_fields.h"
#include "op/cast.h"
#include "tool/registry.h"

typedef struct {
    const char *type;
    tu_cast_options cast;
    bool saturate;
    bool wrap;
    bool floats;
    tu_operand mean;
    tu_operand std;
} tcast;

#define AT(member) offsetof(tcast, member)

static const tu_option arguments[] = {
    {"TYPE", TU_OPTION_TEXT, AT(type), "TYPE",
     "One of bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64 c64 c128, or NumPy's name for "
     "it."},
    {0},
};

static const tu_option options[] = {
    {"round", TU_OPTION_CHOICE, AT(cast.rounding), "trunc|nearest|floor|ceil|stochastic",
     "How to round; nearest is to even. Default: nearest into a float type, trunc into an integer "
     "type."},
    {"saturate", TU_OPTION_FLAG, AT(saturate), NULL,
     "Clamp a value that does not fit. NaN becomes 0 in an integer type."},
    {"wrap", TU_OPTION_FLAG, AT(wrap), NULL,
     "Let a value that does not fit wrap around in an integer type, or become Inf in a float "
     "type."},
    {"exact", TU_OPTION_FLAG, AT(cast.exact), NULL, "Make any change of value an error."},
    {"rescale", TU_OPTION_FLAG, AT(cast.rescale), NULL,
     "An integer type's 0...max stands for 0...1; in a sound, all of its range for -1...1. Rounds "
     "to nearest and saturates."},
    {"mean", TU_OPTION_OPERAND, AT(mean), "M",
     "Subtract this after rescaling: one number, or one per channel of the last axis."},
    {"std", TU_OPTION_OPERAND, AT(std), "S", "Then divide by this, given likewise."},
    {"floats", TU_OPTION_FLAG, AT(floats), NULL,
     "Convert every float field, as for a checkpoint; with -f, every float field among those."},
    {0},
};

static const tu_example examples[] = {
    {"Turn a picture into floats from 0 to 1", "tcast f32 --rescale photos/camera.png -o x.npy"},
    {"And back", "tcast u8 --rescale x.npy -o camera.png"},
    {"Write a tone with 16 bits", "tmath -n 'rate = 8000; x = sin(arange(rate) * .3) / 2' |\n"
                                  "    tcast i16 --rescale -o tone.flac"},
    {"Normalise a photograph for an ImageNet model",
     "tcast f32 --rescale --mean .485,.456,.406 --std .229,.224,.225 \\\n"
     "    photos/cat.png -o cat.npy"},
    {"Halve the size of every float tensor in a file",
     "tcast bf16 --floats cat.npy -o cat.safetensors"},
    {0},
};

static bool setup(tu_stage *stage)
{
    tcast *self = stage->state;
    tu_cast_options *cast = &self->cast;
    if (!tu_dtype_parse(self->type, &cast->to))
        return false;
    if (self->saturate + self->wrap + cast->exact > 1)
        return tu_fail_usage("--saturate, --wrap and --exact exclude each other");
    if (!tu_stage_has(stage, "round") && (cast->rescale || tu_is_inexact(cast->to)))
        cast->rounding = TU_ROUND_NEAREST;
    if (self->wrap)
        cast->misfit = TU_MISFIT_WRAPS;
    else if (self->saturate || (cast->rescale && !cast->exact && !tu_is_inexact(cast->to)))
        cast->misfit = TU_MISFIT_SATURATES;
    return true;
}

/* How loud floats on the scale of -1...1 may get. */
enum { LOUDEST = 4 };

/* Floats on that scale, and not all whole. */
static bool is_at_unit_scale(const tu_tensor *samples)
{
    bool has_fraction = false;
    for (int64_t i = 0; i < samples->count; i++) {
        const double value = tu_real_at(samples, i);
        if (fabs(value) > LOUDEST)
            return false;
        has_fraction |= value != floor(value);
    }
    return has_fraction;
}

/* The type of a sound's samples says how loud they are. */
static bool check_unscaled(const tu_tensor *samples, tu_dtype to)
{
    const tu_dtype from = samples->dtype;
    const bool is_widened = tu_is_integer(from) && (to == TU_I16 || to == TU_I32) &&
                            tu_dtype_size(from) < tu_dtype_size(to);
    if (is_widened || (tu_is_float(from) && tu_is_integer(to) && is_at_unit_scale(samples)))
        return tu_fail("this sound would be all but silent in %s; add --rescale, or if it is no "
                       "sound, tfield --drop rate",
                       tu_dtype_name(to));
    return true;
}

/* Arithmetic makes 64 bits of any integers, and leaves their scale as it was. */
static bool check_wide(const tu_tensor *samples)
{
    double peak = 0;
    for (int64_t i = 0; i < samples->count; i++)
        peak = fmax(peak, fabs(tu_real_at(samples, i)));
    return peak == 0 || peak > 0x1p40 ||
           tu_fail("this sound is all but silent on the scale of %s; use tcast f32 --rescale "
                   "before computing with integers, or leave out --rescale here",
                   tu_dtype_name(samples->dtype));
}

/* Floats that were computed from integers are still on the scale of those. */
static bool check_clipping(const tu_tensor *samples)
{
    int64_t sounding = 0;
    int64_t clipped = 0;
    for (int64_t i = 0; i < samples->count; i++) {
        const double value = tu_real_at(samples, i);
        if (isnan(value))
            return tu_fail("this sound has NaN; --saturate makes silence of it");
        sounding += value != 0;
        clipped += fabs(value) > LOUDEST;
    }
    return 2 * clipped <= sounding ||
           tu_fail("most of this sound is far outside -1...1; leave out --rescale if it was "
                   "computed from integers, or clip it with --saturate");
}

static bool check_audible(const tcast *self, const tu_tensor *samples)
{
    const tu_dtype from = samples->dtype;
    if (self->mean.text || self->std.text)
        return true;
    if (!self->cast.rescale)
        return check_unscaled(samples, self->cast.to);
    if (from == TU_I64 || from == TU_U64)
        return check_wide(samples);
    return !tu_is_float(from) || !tu_is_integer(self->cast.to) || self->saturate || self->wrap ||
           check_clipping(samples);
}

static tu_tensor *cast_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tcast *self = call->state;
    tu_cast_options cast = self->cast;
    if (!tu_operand_get(call, record, &self->mean, &cast.mean) ||
        !tu_operand_get(call, record, &self->std, &cast.std))
        return NULL;
    cast.is_sound = tu_is_wave(record, field);
    if (cast.is_sound && !check_audible(self, field->tensor))
        return NULL;
    if (cast.rounding == TU_ROUND_STOCHASTIC) {
        const tu_random random = tu_call_random(call, record);
        cast.random = tu_random_fork(&random, field->name_hash);
    }
    cast.slab = call->slab;
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    tu_tensor *result = tu_cast(field->tensor, &cast);
    return result == field->tensor ? result : tu_tell_steps(call, field, result, steps);
}

static bool select_floats(const tu_call *call, const tu_record *record, tu_words *names)
{
    static const char *all = "*";
    const tu_words *chosen = &call->stage->common.fields;
    tu_words found = {0};
    if (record->fields.count > 0 &&
        !tu_record_select_data(record, chosen->count ? chosen : &(tu_words){&all, 1}, &found))
        return false;
    *names = (tu_words){found.items, 0};
    for (size_t i = 0; i < found.count; i++) {
        if (tu_is_float(tu_record_get(record, found.items[i])->dtype))
            names->items[names->count++] = found.items[i];
    }
    /* The zeros of a sparse tensor would not be shifted. */
    const tcast *self = call->state;
    return !self->mean.text || tu_check_dense_choice(record, chosen, names);
}

static bool map(const tu_call *call, tu_record *record)
{
    const tcast *self = call->state;
    tu_words names;
    return (self->floats ? select_floats : tu_call_fields)(call, record, &names) &&
           tu_map_named_fields(call, record, &names, cast_field);
}

static bool is_one_number(const tu_operand *operand)
{
    return !operand->text || (operand->tensor && operand->tensor->count == 1);
}

/* To tell whether a sound stays audible, all of its samples may be needed. */
static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    const tcast *self = call->state;
    const bool has_channels = !is_one_number(&self->mean) || !is_one_number(&self->std);
    const tu_dtype from = field->tensor->dtype;
    const bool listens = tu_is_wave(record, field) &&
                         (tu_is_integer(self->cast.to) || from == TU_I64 || from == TU_U64);
    if (!listens && (!self->floats || tu_is_bare_but_for_space(record)))
        *cuts = tu_plan_elementwise(field->tensor, has_channels);
    return true;
}

const tu_tool tu_tcast_tool = {
    .name = "tcast",
    .summary = "convert tensors to another type",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tcast),
    .setup = setup,
    .hooks = {.map = map, .plan_slabs = plan_slabs, .has_gradient = true},
};
