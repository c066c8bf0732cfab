#include "call/operand.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "core/sparse_fields.h"
#include "format/metadata.h"
#include "format/reader.h"

/* A literal, as it is read: each number both ways, until it is known whether all are integers. */
typedef struct {
    const char *at;
    tu_shape shape; /* The rank is -1 until the first number or empty list. */
    int64_t count;
    int64_t *ints;
    double *reals;
    bool has_reals;
} literal;

static bool accept(literal *l, char wanted)
{
    while (isspace((unsigned char)*l->at))
        l->at++;
    const bool found = *l->at == wanted;
    l->at += found && wanted;
    return found;
}

static bool fail_ragged(void)
{
    return tu_fail_usage("its lists differ in length or depth");
}

static bool reach_depth(literal *l, int depth)
{
    if (l->shape.rank < 0)
        l->shape.rank = depth;
    return l->shape.rank == depth || fail_ragged();
}

static bool parse_number(literal *l, int depth)
{
    const size_t length = strcspn(l->at, ",[] \t\n");
    const char *word = tu_sprintf("%.*s", (int)length, l->at);
    if (!word)
        return false;
    if (!tu_parse_real(word, &l->reals[l->count]))
        return tu_fail_usage("'%s' is not a number", word);
    l->has_reals |= !tu_parse_int(word, &l->ints[l->count]);
    l->count++;
    l->at += length;
    return reach_depth(l, depth);
}

static bool parse_value(literal *l, int depth)
{
    if (!accept(l, '['))
        return parse_number(l, depth);
    if (depth == TU_MAX_RANK)
        return tu_fail_usage("a tensor has at most %d axes", TU_MAX_RANK);
    int64_t length = 0;
    for (bool has_comma = true; !accept(l, ']'); length++) {
        if (!has_comma)
            return tu_fail_usage("',' or ']' is missing");
        if (!parse_value(l, depth + 1))
            return false;
        has_comma = accept(l, ',');
    }
    if (l->shape.dim[depth] >= 0 && l->shape.dim[depth] != length)
        return fail_ragged();
    l->shape.dim[depth] = length;
    return length > 0 || reach_depth(l, depth + 1);
}

static tu_tensor *parse_literal(const char *text)
{
    TU_SCOPE;
    const bool lacks_brackets = text[0] != '[' && strchr(text, ',');
    literal l = {.at = lacks_brackets ? tu_sprintf("[%s]", text) : text,
                 .ints = tu_alloc(strlen(text), sizeof(int64_t)),
                 .reals = tu_alloc(strlen(text), sizeof(double))};
    memset(&l.shape, -1, sizeof l.shape);
    if (!l.at || !l.ints || !l.reals || !parse_value(&l, 0))
        return NULL;
    if (!accept(&l, '\0'))
        return tu_fail_usage_null("'%s' follows the literal", l.at);
    return tu_escape(l.has_reals ? tu_tensor_from(TU_F64, &l.shape, l.reals)
                                 : tu_tensor_from(TU_I64, &l.shape, l.ints));
}

/* `first` is the text up to its first comma. */
static bool is_literal(const char *text, const char *first)
{
    double number = 0;
    if (!strchr(text, ',') && tu_parse_real(first, &number))
        return true;
    return (text[0] == '[' || tu_parse_real(first, &number)) && access(text, F_OK) != 0;
}

bool tu_operand_parse(const char *text, tu_operand *operand)
{
    *operand = (tu_operand){text, NULL};
    const char *first = tu_sprintf("%.*s", (int)strcspn(text, ","), text);
    if (!first)
        return false;
    if (!is_literal(text, first))
        return (*text && strcmp(text, "@") != 0) || tu_fail_usage("a name is missing");
    operand->tensor = parse_literal(text);
    return operand->tensor;
}

bool tu_operand_load(tu_operand *operand)
{
    if (operand->tensor || !operand->text || tu_operand_is_reference(operand))
        return true;
    const tu_record *record = tu_read_record(operand->text);
    const tu_field *field = record ? tu_record_main(record) : NULL;
    if (record && !field && tu_first_sparse(record))
        return tu_fail_in("%s (which -p FILE takes whole)", operand->text);
    if (record && !field)
        return tu_fail("%s has no main field; give it as -p %s, and name a field as @NAME",
                       operand->text, operand->text);
    operand->record = record;
    operand->rate = field ? tu_rate_of(record, field) : NULL;
    operand->tensor = field ? tu_adopt(tu_retain(field->tensor)) : NULL;
    return operand->tensor;
}

static void note_if_barred(tu_stage *stage, const char *name)
{
    for (; stage && !tu_record_get(stage->params, name); stage = stage->outer) {
        const tu_field *variable = stage->barred ? tu_record_field(stage->barred, name) : NULL;
        if (variable)
            stage->barred_used = variable->name;
    }
}

tu_tensor *tu_call_param(const tu_call *call, const char *name)
{
    note_if_barred(call->stage, name);
    tu_tensor *tensor = tu_record_get(call->stage->params, name);
    if (!tensor && call->params)
        tensor = tu_record_get(call->params, name);
    for (const tu_stage *outer = call->stage->outer; !tensor && outer; outer = outer->outer)
        tensor = tu_record_get(outer->params, name);
    return tensor;
}

const tu_record *tu_sparse_holder(const tu_call *call, const tu_record *record, const char *name)
{
    if (record && (tu_record_get(record, name) || tu_has_sparse(record, name)))
        return tu_record_get(record, name) ? NULL : record;
    for (const tu_stage *stage = call->stage; stage; stage = stage->outer) {
        if (tu_record_get(stage->params, name))
            return NULL;
        if (tu_has_sparse(stage->params, name))
            return stage->params;
    }
    return NULL;
}

bool tu_operand_get(const tu_call *call, const tu_record *record, const tu_operand *operand,
                    tu_tensor **tensor)
{
    *tensor = operand->tensor;
    if (!tu_operand_is_reference(operand))
        return true;
    const char *name = operand->text + 1;
    *tensor = record ? tu_record_get(record, name) : NULL;
    if (!*tensor && tu_sparse_holder(call, record, name))
        return tu_refuse_sparse(name);
    if (!*tensor)
        *tensor = tu_call_param(call, name);
    return *tensor || tu_fail("@%s is neither a field nor a parameter (-p %s=FILE)", name, name);
}

/* The file's record and its rate may be NULL. */
static bool set_param(tu_stage *stage, const char *name, tu_tensor *tensor, const tu_record *file,
                      const tu_field *rate)
{
    const tu_space space = file ? tu_record_space(file, tensor) : tu_space_unknown(0);
    return tu_record_set(stage->params, name, tensor) && tu_note_param_rate(stage, name, rate) &&
           tu_note_param_space(stage, name, &space);
}

static bool load_named_param(tu_stage *stage, const char *text, const char *equals)
{
    const tu_call call = tu_stage_call(stage);
    tu_operand operand;
    tu_tensor *tensor = NULL;
    if (equals == text)
        return tu_fail_usage("'%s' lacks a name", text);
    const char *name = tu_sprintf("%.*s", (int)(equals - text), text);
    return name && tu_operand_parse(equals + 1, &operand) && tu_operand_load(&operand) &&
           tu_operand_get(&call, NULL, &operand, &tensor) &&
           set_param(stage, name, tensor, operand.record, operand.rate);
}

static bool load_param_file(tu_stage *stage, const char *path)
{
    const char *member = NULL;
    const tu_record *whole = tu_split_member(path, &member) ? tu_read_record(path) : NULL;
    const tu_record *record =
        whole && tu_is_space_field(whole, "layout") ? tu_record_without_space(whole) : whole;
    for (size_t i = 0; record && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const char *name = !record->is_bare ? field->name : member ? member : tu_path_stem(path);
        if (!set_param(stage, name, field->tensor, whole, tu_rate_of(record, field)))
            return false;
    }
    return record && tu_metadata_merge(stage->params, record);
}

const char *tu_param_source(const char *text)
{
    const char *equals = strchr(text, '=');
    return equals && access(tu_file_of(text), F_OK) != 0 ? equals + 1 : text;
}

bool tu_load_params(tu_stage *stage)
{
    for (size_t i = 0; i < stage->common.params.count; i++) {
        const char *text = stage->common.params.items[i];
        const char *source = tu_param_source(text);
        if (!(source != text ? load_named_param(stage, text, source - 1)
                             : load_param_file(stage, text)))
            return tu_fail_in("-p");
    }
    return true;
}
