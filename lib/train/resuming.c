#include "train/resuming.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "call/draws.h"
#include "core/element.h"
#include "format/reader.h"
#include "io/atomic_file.h"
#include "op/cast.h"
#include "train/training.h"

/* Lines of "NAME VALUE", after one with the algorithm. They are u8, since safetensors has no text.
 */
static const char options_name[] = "opt/options";

bool tu_take_history(tu_record *params, tu_history *history)
{
    tu_tensor *options = tu_record_get(params, options_name);
    if (options) {
        const tu_tensor *bytes = tu_convert_exactly(options, TU_U8);
        const char *text = bytes ? tu_sprintf("%.*s", (int)tu_min(bytes->count, INT32_MAX),
                                              (const char *)bytes->data)
                                 : NULL;
        if (!text || !tu_split(text, '\n', &history->options))
            return tu_fail_in("%s", options_name);
    }
    return tu_take_bookmark(params, &history->bookmark) && tu_record_remove(params, options_name);
}

bool tu_training_has_drawn(const tu_stage *stage)
{
    const tu_training *self = stage->state;
    for (size_t i = 0; i < stage->before.count; i++) {
        if (stage->before.items[i]->has_drawn && stage->before.items[i]->is_seeded)
            return true;
    }
    return self->model && tu_model_has_drawn(self->model);
}

static void add_names(tu_text *text, const tu_words *globs)
{
    for (size_t i = 0; i < globs->count; i++)
        tu_text_printf(text, "%s%s", i ? "," : "", globs->items[i]);
    tu_text_printf(text, "%s", globs->count ? "" : "''");
}

static void describe_setting(tu_text *text, const tu_option *option, const void *value)
{
    tu_text_printf(text, "\n--%s ", option->name);
    if (option->kind == TU_OPTION_REAL) {
        tu_text_printf(text, "%s", tu_number_format(*(const double *)value, TU_F64).text);
    } else if (option->kind == TU_OPTION_NAMES) {
        add_names(text, value);
    } else if (option->kind == TU_OPTION_CHOICE) {
        tu_text_printf(text, "%d", *(const int *)value);
    } else {
        tu_text_printf(text, "%s", *(const bool *)value ? "on" : "off");
    }
}

static void describe_names(tu_text *text, const char *name, const tu_words *globs)
{
    if (globs->count == 0)
        return;
    tu_text_printf(text, "\n--%s ", name);
    add_names(text, globs);
}

static void describe_if_given(tu_text *text, const char *name, const char *value)
{
    if (value && *value)
        tu_text_printf(text, "\n--%s %.*s", name, (int)strcspn(value, "\n"), value);
}

/* Text formats give every float back as f64. */
static bool is_all_f64(const tu_record *params)
{
    for (size_t i = 0; i < params->fields.count; i++) {
        const tu_dtype dtype = params->fields.items[i].tensor->dtype;
        if (tu_is_inexact(dtype) && tu_real_dtype(dtype) != TU_F64)
            return false;
    }
    return true;
}

static const char *describe_call(const tu_stage *stage, bool draws, bool is_unfinished)
{
    const tu_training *self = stage->state;
    const char *algorithm = self->optimizer->scheme.name;
    tu_text *text = tu_text_new();
    if (!text)
        return NULL;
    tu_text_printf(text, "%s\nparameters %s f64", algorithm,
                   is_all_f64(self->optimizer->params) ? "of type" : "of a type below");
    for (const tu_option *option = stage->tool->options; option->help; option++) {
        if (option->offset - offsetof(tu_training, settings) < sizeof self->settings &&
            (!option->only || tu_choice_index(option->only, algorithm) >= 0))
            describe_setting(text, option, (const char *)self + option->offset);
    }
    describe_if_given(text, "lr", tu_stage_has(stage, "lr") ? self->lr : NULL);
    if (is_unfinished) {
        describe_names(text, "wrt", &self->wrt);
        describe_names(text, "freeze", &self->freeze);
    }
    if (self->keep_best) {
        tu_text_printf(text, "\n--keep-best on");
        describe_if_given(text, "every", self->every ? tu_stage_inherited(stage, "every") : NULL);
    }
    describe_if_given(text, "seed", draws ? tu_stage_seed(stage) : NULL);
    describe_if_given(text, "salt", draws ? tu_stage_salt(stage) : NULL);
    return tu_text_string(text);
}

/* Of the stages that go by position, and with `must_draw` by a seed too, the last; or NULL. Those
 * ahead of a tbatch --skip are given the whole input again. */
static const tu_stage *find_positional(const tu_stages *stages, bool must_draw)
{
    for (size_t i = stages->count; i-- > 0 && !tu_stage_has(stages->items[i], "skip");) {
        const tu_stage *stage = stages->items[i];
        if (must_draw ? stage->goes_by_position && stage->has_drawn && stage->is_seeded
                      : stage->goes_by_position || tu_reads_no_input(stage))
            return stage;
    }
    return NULL;
}

static const tu_stage *find_any_positional(const tu_stage *stage)
{
    const tu_training *self = stage->state;
    const tu_stage *join = self->model ? find_positional(&self->model->stages, false) : NULL;
    return join ? join : find_positional(&stage->before, false);
}

bool tu_add_history(const tu_stage *stage, bool has_input_ended, tu_record *checkpoint)
{
    const tu_training *self = stage->state;
    const bool draws =
        (self->schedule && tu_expr_draws(self->schedule)) || tu_training_has_drawn(stage);
    const char *text = describe_call(stage, draws, !has_input_ended);
    if (!text || !tu_record_add(checkpoint, options_name,
                                tu_tensor_from(TU_U8, TU_SHAPE((int64_t)strlen(text)), text)))
        return false;
    return has_input_ended || tu_add_bookmark(&self->bookmark, checkpoint);
}

/* The line that starts with the same word as `like`, or NULL. */
static const char *find_line(const tu_words *lines, const char *like)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (strncmp(lines->items[i], like, strcspn(like, " ") + 1) == 0)
            return lines->items[i];
    }
    return NULL;
}

/* To give another value for these is how training goes on; to forget them is a mistake. */
static bool may_change(const tu_stage *stage, const char *line)
{
    const char *name = tu_sprintf("%.*s", (int)strcspn(line, " "), line);
    return name && (tu_choice_index("--lr|--seed|--salt|--every", name) >= 0 ||
                    (tu_choice_index("--clip-norm|--weight-decay", name) >= 0 &&
                     tu_stage_has(stage, name + 2)));
}

static const char *cure_for(const char *changed_line)
{
    return changed_line && strcmp(changed_line, "parameters of type f64") == 0
               ? "resume from .npz, .safetensors or .npys, which keep the types"
               : "give the same";
}

/* These are saved only if they are given, and only by a run that is cut short. */
static bool check_no_new_choice(const tu_words *saved, const tu_words *given)
{
    static const char *const choices[] = {"--wrt ", "--freeze "};
    for (size_t i = 0; i < TU_COUNT(choices); i++) {
        const char *line = find_line(given, choices[i]);
        if (line && !find_line(saved, choices[i]))
            return tu_fail_usage("the run was cut short, and had no %s; leave that out, or allow "
                                 "the change with tfield --drop %s",
                                 line, options_name);
    }
    return true;
}

static bool check_options(const tu_stage *stage, const tu_history *history)
{
    TU_SCOPE;
    const tu_words *saved = &history->options;
    const char *text = describe_call(stage, true, true);
    tu_words given;
    if (!text || !tu_split(text, '\n', &given))
        return false;
    /* Of another algorithm, the optimizer has taken only the count of steps. */
    if (saved->count == 0 || strcmp(saved->items[0], given.items[0]) != 0)
        return true;
    for (size_t i = 1; i < saved->count; i++) {
        const char *line = find_line(&given, saved->items[i]);
        if (!line || (strcmp(line, saved->items[i]) != 0 && !may_change(stage, line)))
            return tu_fail_usage("the checkpoint was trained with %s, %s %s; %s, or "
                                 "allow the change with tfield --drop %s",
                                 saved->items[i], line ? "not" : "which",
                                 line ? line : "this call lacks", cure_for(line), options_name);
    }
    return history->bookmark.taken == 0 || check_no_new_choice(saved, &given);
}

/* Whether -p NAME=FILE leaves behind the state of NAME, or state that the output will replace.
 * Anything but a plain file could not be read a second time. */
static bool loses_state(const char *text, const char *output)
{
    TU_SCOPE;
    const char *path = tu_param_source(text);
    struct stat file;
    if (path == text || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    const tu_record *record = tu_read_record(path);
    const char *name = tu_sprintf("%.*s", (int)(path - 1 - text), text);
    return record && name && tu_record_get(record, "opt/step") &&
           (tu_record_get(record, name) || tu_is_same_file(path, output));
}

static bool check_named_params(const tu_stage *stage)
{
    const char *output = NULL;
    for (const tu_stage *call = stage; call && !output; call = call->outer)
        output = call->common.output.path;
    for (; stage; stage = stage->outer) {
        for (size_t i = 0; i < stage->common.params.count; i++) {
            const char *text = stage->common.params.items[i];
            if (loses_state(text, output))
                return tu_fail_usage("-p %s leaves out the file's opt/ state; give -p %s to "
                                     "resume, or add -p opt/step=0 to start afresh",
                                     text, tu_param_source(text));
        }
    }
    return true;
}

bool tu_check_resumed_call(const tu_stage *stage)
{
    const tu_training *self = stage->state;
    if (!self->is_given_count)
        return check_named_params(stage);
    return !self->resumes || check_options(stage, &self->history);
}

static bool has_new_seed(const tu_stage *stage, const tu_history *history)
{
    const char *line = find_line(&history->options, "--seed ");
    const char *seed = tu_stage_seed(stage);
    return line && seed && strcmp(strchr(line, ' ') + 1, seed) != 0;
}

/* After a run that reached its end, any input is a new pass; only its draws must be new too. */
bool tu_check_resumed_input(const tu_stage *stage)
{
    const tu_training *self = stage->state;
    const tu_history *history = &self->history;
    if (!self->resumes || tu_stage_has(stage, "skip"))
        return true;
    const int64_t taken = history->bookmark.taken;
    const bool has_ended = history->options.count > 0 && taken == 0;
    const tu_stage *culprit =
        has_ended ? find_positional(&stage->before, true) : find_any_positional(stage);
    if (!culprit || (has_ended && has_new_seed(stage, history)))
        return true;
    return tu_fail_usage(
        "%s %s; to resume, give the whole input again and --skip %" PRId64
        ", or --skip 0 for a new pass",
        culprit->tool->name,
        culprit->hooks.map_in_order
            ? "--add pairs records without keys by their position"
            : "runs ahead of the steps, and would read, count, draw or shuffle afresh",
        taken > 0 ? taken : self->saved_step);
}

bool tu_params_come_from(const tu_stage *stage, const char *path)
{
    for (; path && stage; stage = stage->outer) {
        for (size_t i = 0; i < stage->common.params.count; i++) {
            if (tu_is_same_path(path, tu_param_source(stage->common.params.items[i])))
                return true;
        }
    }
    return false;
}
