#include "train/variables.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "core/hash.h"
#include "core/space.h"
#include "core/sparse_fields.h"

bool tu_gather_wrt(const tu_stage *stage, tu_words *wrt)
{
    const tu_words *fields = &stage->common.fields;
    /* An -f that tpipe lends to all its stages is only a default. */
    const bool is_lent = stage->outer && fields->items == stage->outer->common.fields.items;
    if (fields->count == 0 || (is_lent && wrt->count > 0))
        return true;
    const tu_words all = {tu_alloc(wrt->count + fields->count, sizeof(char *)),
                          wrt->count + fields->count};
    for (size_t i = 0; all.items && i < all.count; i++)
        all.items[i] = i < wrt->count ? wrt->items[i] : fields->items[i - wrt->count];
    *wrt = all;
    return all.items;
}

tu_record *tu_find_frozen(const tu_words *globs, const tu_record *params)
{
    tu_record *frozen = tu_record_new();
    for (size_t i = 0; frozen && i < globs->count; i++) {
        tu_words names;
        if (!tu_record_select(params, &(tu_words){&globs->items[i], 1}, &names))
            return tu_fail_usage_null("--freeze %s matches no parameter; tinfo lists those of a "
                                      "file",
                                      globs->items[i]);
        for (size_t k = 0; k < names.count; k++) {
            if (!tu_record_set(frozen, names.items[k], tu_record_get(params, names.items[k])))
                return NULL;
        }
    }
    return frozen;
}

/* The word must end a part of the name, as in bn0_moving_var or bn/moving_mean:0. */
static bool has_word(const char *name, const char *word)
{
    for (const char *at = strstr(name, word); at; at = strstr(at + 1, word)) {
        if ((at == name || !isalnum((unsigned char)at[-1])) && strchr("./:", at[strlen(word)]))
            return true;
    }
    return false;
}

static bool names_statistic(const char *name)
{
    static const char *const words[] = {
        "running_mean", "running_var",      "num_batches_tracked", /* PyTorch */
        "moving_mean",  "moving_variance",  "moving_stddev",       /* Keras */
        "moving_var",                                              /* MXNet */
        "batch_stats",                                             /* Flax */
        "mean_ema",     "var_ema",                                 /* Haiku */
        "_mean",        "_variance",                               /* Paddle */
        "avg_mean",     "avg_var",                                 /* Chainer */
        "rolling_mean", "rolling_variance",                        /* Darknet */
    };
    for (size_t i = 0; i < TU_COUNT(words); i++) {
        if (has_word(name, words[i]))
            return true;
    }
    return false;
}

static bool add_constants_of(const tu_stage *stage, const tu_record *params, tu_record *constants)
{
    for (size_t i = 0; i < stage->constants.count; i++) {
        const char *name = stage->constants.items[i];
        tu_tensor *param = tu_record_get(stage->params, name) ? NULL : tu_record_get(params, name);
        if (param && !tu_record_set(constants, name, param))
            return false;
    }
    return true;
}

tu_record *tu_find_constants(const tu_stages *stages, const tu_record *params)
{
    tu_record *constants = tu_record_new();
    for (size_t i = 0; constants && i < params->fields.count; i++) {
        const tu_field *param = &params->fields.items[i];
        if (names_statistic(param->name) && !tu_record_add(constants, param->name, param->tensor))
            return NULL;
    }
    for (size_t i = 0; constants && i < stages->count; i++) {
        if (!add_constants_of(stages->items[i], params, constants))
            return NULL;
    }
    return constants;
}

typedef struct {
    const tu_variable_choice *choice;
    tu_variables *variables;
    const tu_record *input;
    const tu_record *params;
    tu_dict *names; /* Of the variables. */
    bool has_failed;
    bool awaits_input; /* A name is no parameter's, and may be a field's. */
} search;

static void add_variable(search *found, const tu_field *field, bool is_param)
{
    const size_t length = strlen(field->name);
    if (tu_dict_find(found->names, field->name, length) ||
        (is_param && tu_record_get(found->choice->frozen, field->name)))
        return;
    found->has_failed |= !tu_dict_put(found->names, field->name, length, 0);
    found->variables->items[found->variables->count++] =
        (tu_variable){field->name, is_param, field->tensor, NULL};
}

typedef enum { WEIGHTS, CONSTANTS, FIELDS } group;

static bool add_matches(search *found, const char *glob, group among)
{
    const tu_record *record = among == FIELDS ? found->input : found->params;
    bool has_match = false;
    for (size_t i = 0; record && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_is_inexact(field->tensor->dtype) && strncmp(field->name, "opt/", 4) != 0 &&
            fnmatch(glob, field->name, 0) == 0 && !tu_is_space_field(record, field->name) &&
            !(among == WEIGHTS && tu_record_get(found->choice->constants, field->name))) {
            add_variable(found, field, among != FIELDS);
            has_match = true;
        }
    }
    return has_match;
}

static bool add_named(search *found, const char *name)
{
    const tu_field *field = found->input ? tu_record_field(found->input, name) : NULL;
    const tu_field *param = tu_record_field(found->params, name);
    if (field || param) {
        add_variable(found, field ? field : param, !field);
        return true;
    }
    if (add_matches(found, name, WEIGHTS) || add_matches(found, name, CONSTANTS) ||
        add_matches(found, name, FIELDS))
        return true;
    if (tu_has_sparse(found->params, name) || (found->input && tu_has_sparse(found->input, name)))
        return tu_fail("%s is sparse; --wrt %s/values takes what it stores", name, name);
    found->awaits_input = !found->input;
    return found->awaits_input ||
           tu_fail("--wrt %s is neither a field nor a parameter (-p %s=FILE)", name, name);
}

static bool add_usual(search *found)
{
    if (add_matches(found, "*", WEIGHTS))
        return true;
    found->awaits_input = !found->input;
    if (found->awaits_input)
        return true;
    const tu_field *field = tu_record_main(found->input);
    if (!field)
        return tu_fail("there is no float parameter and no main field; name a variable with --wrt");
    add_variable(found, field, false);
    return true;
}

bool tu_choose_variables(const tu_variable_choice *choice, const tu_record *input,
                         const tu_record *params, tu_variables *variables)
{
    const size_t most = (input ? input->fields.count : 0) + params->fields.count;
    *variables = (tu_variables){tu_alloc(most, sizeof(tu_variable)), 0};
    search found = {choice, variables, input, params, tu_dict_new()};
    if (!variables->items || !found.names)
        return false;
    for (size_t i = 0; i < choice->wrt.count; i++) {
        if (!add_named(&found, choice->wrt.items[i]))
            return false;
    }
    if ((choice->wrt.count == 0 && !add_usual(&found)) || found.has_failed)
        return false;
    return variables->count > 0 || found.awaits_input ||
           tu_fail_usage("--freeze has frozen every variable");
}
