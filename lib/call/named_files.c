#include "call/named_files.h"

#include <string.h>

#include "io/atomic_file.h"
#include "io/member_path.h"

/* True ends the search. */
typedef bool name_test(void *context, const char *name);

/* A path may stand alone or after NAME=. */
static bool mentions(const char *word, name_test *test, void *context)
{
    const char *equals = word ? strchr(word, '=') : NULL;
    return word && (test(context, word) || (equals && test(context, equals + 1)));
}

static bool may_name_input(const tu_option *option)
{
    return option->kind == TU_OPTION_OPERAND || option->kind == TU_OPTION_ORDERED ||
           (option->kind == TU_OPTION_TEXT && strcmp(option->name, "log") != 0);
}

static bool call_names(const tu_stage *stage, name_test *test, void *context)
{
    bool found = false;
    for (size_t i = 0; !found && i < stage->files.count; i++)
        found = test(context, stage->files.items[i]);
    for (size_t i = 0; !found && i < stage->common.params.count; i++)
        found = mentions(stage->common.params.items[i], test, context);
    for (size_t i = 0; !found && i < stage->given.count; i++) {
        const tu_given *given = &stage->given.items[i];
        found = may_name_input(given->option) && mentions(given->value, test, context);
    }
    return found;
}

static bool any_input(const tu_stage *stage, name_test *test, void *context)
{
    bool found = test(context, "-") || call_names(stage, test, context);
    for (size_t i = 0; i < stage->before.count; i++) {
        for (const tu_stage *call = stage->before.items[i]; !found && call && call != stage;
             call = call->outer)
            found = call_names(call, test, context);
    }
    return found;
}

static const char *path_for(const char *name)
{
    return strcmp(name, "-") == 0 ? "/dev/stdin" : tu_file_of(name);
}

static bool leads_to(void *file, const char *name)
{
    return tu_is_same_path(*(const char **)file, path_for(name));
}

bool tu_stage_may_read(const tu_stage *stage, const char *file)
{
    return any_input(stage, leads_to, &file);
}

static bool names_member(void *unused, const char *name)
{
    (void)unused;
    return tu_file_of(name) != name;
}

/* A file's value says whether only members of it are named. It ends the search if it fails. */
static bool fails_to_note(void *files, const char *name)
{
    tu_file_identity file;
    if (!tu_identify_file(path_for(name), &file))
        return false;
    const int64_t *so_far = tu_dict_find(files, &file, sizeof file);
    return !tu_dict_put(files, &file, sizeof file,
                        (!so_far || *so_far) && names_member(NULL, name));
}

tu_dict *tu_files_read_in_part(const tu_stage *stage)
{
    tu_dict *files = tu_dict_new();
    return files && any_input(stage, names_member, NULL) && any_input(stage, fails_to_note, files)
               ? NULL
               : files;
}

bool tu_check_keeps_members(const tu_dict *files, const char *path)
{
    tu_file_identity file;
    const int64_t *is_in_part =
        path && tu_identify_file(path, &file) ? tu_dict_find(files, &file, sizeof file) : NULL;
    return !is_in_part || !*is_in_part ||
           tu_fail_usage("%s would lose its other members; write to another file, or if they "
                         "are fields, read it whole and choose one with -f NAME",
                         path);
}
