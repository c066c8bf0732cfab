#include "call/pipeline_text.h"

#include <ctype.h>
#include <string.h>

#include "call/chain.h"
#include "call/draws.h"
#include "io/text_file.h"
#include "io/unicode.h"

enum { MOST_NESTING = 16 };

typedef struct {
    const char *at;
    char *out; /* The words' characters never outnumber the text's. */
} scanner;

static void skip_blanks(scanner *s)
{
    for (;;) {
        if (isspace((unsigned char)*s->at))
            s->at++;
        else if (s->at[0] == '\\' && s->at[1] == '\n')
            s->at += 2;
        else if (*s->at == '#')
            s->at += strcspn(s->at, "\n");
        else
            return;
    }
}

/* Passes a backslash and keeps what follows, unless that is a line break. */
static void scan_escape(scanner *s)
{
    if (s->at[1] != '\n')
        *s->out++ = s->at[1];
    s->at += 2;
}

static bool scan_quoted(scanner *s)
{
    const char quote = *s->at++;
    while (*s->at != quote) {
        if (!*s->at)
            return tu_fail_usage("the pipeline has a %c that is never closed", quote);
        if (quote == '"' && *s->at == '\\' && s->at[1] && strchr("\"\\$`\n", s->at[1]))
            scan_escape(s);
        else
            *s->out++ = *s->at++;
    }
    s->at++;
    return true;
}

static const char *scan_word(scanner *s)
{
    const char *word = s->out;
    while (*s->at && *s->at != '|' && !isspace((unsigned char)*s->at)) {
        if (strchr(";&<>", *s->at))
            return tu_fail_usage_null("a pipeline is no shell, and takes '%c' only in quotes",
                                      *s->at);
        if (*s->at == '\\' && s->at[1])
            scan_escape(s);
        else if (*s->at != '\'' && *s->at != '"')
            *s->out++ = *s->at++;
        else if (!scan_quoted(s))
            return NULL;
    }
    *s->out++ = '\0';
    return word;
}

bool tu_split_pipeline(const char *text, tu_commands *commands)
{
    /* The text may come from a file that Windows saved. */
    text = tu_plain_lines(tu_string_bytes(tu_after_mark(text)));
    if (!text)
        return false;
    const size_t most_words = strlen(text) / 2 + 1;
    scanner s = {text, tu_alloc(strlen(text) + 1, 1)};
    const char **words = tu_alloc(most_words, sizeof(char *));
    *commands = (tu_commands){tu_alloc(most_words + 1, sizeof(tu_words)), 0};
    if (!s.out || !words || !commands->items)
        return false;
    do {
        tu_words *command = &commands->items[commands->count++];
        command->items = words;
        for (skip_blanks(&s); *s.at && *s.at != '|'; skip_blanks(&s)) {
            words[command->count] = scan_word(&s);
            if (!words[command->count++])
                return false;
        }
        if (command->count == 0)
            return tu_fail_usage("stage %zu of the pipeline is empty", commands->count);
        words += command->count;
    } while (*s.at++);
    return true;
}

static tu_stage *make_stage(const tu_words *command, tu_tool_finder *find, tu_stage *outer)
{
    const tu_tool *tool = find(command->items[0]);
    if (!tool)
        return NULL;
    bool ok = false;
    tu_stage *stage =
        tu_stage_parse(tool, &(tu_words){command->items + 1, command->count - 1}, outer, &ok);
    if (ok && (stage->common.help || stage->common.version))
        ok = tu_fail_usage("--help and --version do not work inside a pipeline");
    if (ok && outer->lends_fields && stage->common.fields.count == 0)
        stage->common.fields = outer->common.fields;
    return ok && tu_stage_prepare(stage) && tu_draw_unlike_twins(stage)
               ? stage
               : tu_fail_in_null("%s", tool->name);
}

bool tu_parse_pipeline(const char *text, tu_tool_finder *find, tu_stage *outer)
{
    return tu_parse_pipeline_start(text, find, outer, SIZE_MAX);
}

bool tu_parse_pipeline_start(const char *text, tu_tool_finder *find, tu_stage *outer, size_t count)
{
    int depth = 1;
    for (const tu_stage *around = outer->outer; around; around = around->outer)
        depth++;
    if (depth > MOST_NESTING)
        return tu_fail_usage("pipelines are nested more than %d deep", MOST_NESTING);
    tu_commands commands;
    if (!tu_split_pipeline(text, &commands))
        return false;
    const tu_sink_options output = outer->common.output;
    for (size_t i = 0; i < commands.count && outer->before.count < count; i++) {
        tu_stage *stage = make_stage(&commands.items[i], find, outer);
        if (!stage || !tu_chain_add(outer, stage)) {
            /* The failure must reach standard output, whatever an earlier stage would write. */
            outer->common.output = output;
            outer->hooks.output = TU_EMITS_RECORDS;
            return false;
        }
    }
    return true;
}
