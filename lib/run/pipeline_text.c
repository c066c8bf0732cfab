#include "run/pipeline_text.h"

#include <ctype.h>
#include <string.h>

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

/* The text may come from a file that Windows saved, with a byte order mark and its line ends. */
static const char *with_plain_lines(const char *text)
{
    char *plain = tu_alloc(strlen(text) + 1, 1);
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (char *out = plain; out && *text; text++) {
        if (text[0] != '\r' || text[1] != '\n')
            *out++ = (char)(*text == '\r' ? '\n' : *text);
    }
    return plain;
}

bool tu_split_pipeline(const char *text, tu_commands *commands)
{
    text = with_plain_lines(text);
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

static tu_stage *make_stage(const tu_words *command, tu_tool_finder *find, const tu_stage *outer)
{
    const tu_tool *tool = find(command->items[0]);
    if (!tool)
        return NULL;
    bool ok = false;
    tu_stage *stage =
        tu_stage_parse(tool, &(tu_words){command->items + 1, command->count - 1}, outer, &ok);
    if (ok && (stage->common.help || stage->common.version))
        ok = tu_fail_usage("--help and --version do not work inside a pipeline");
    if (ok && outer && outer->lends_fields && stage->common.fields.count == 0)
        stage->common.fields = outer->common.fields;
    return ok && tu_stage_prepare(stage) ? stage : tu_fail_in_null("%s", tool->name);
}

bool tu_parse_pipeline(const char *text, tu_tool_finder *find, const tu_stage *outer,
                       tu_stages *stages)
{
    int depth = 0;
    for (const tu_stage *around = outer; around; around = around->outer)
        depth++;
    if (depth > MOST_NESTING)
        return tu_fail_usage("pipelines are nested more than %d deep", MOST_NESTING);
    tu_commands commands;
    if (!tu_split_pipeline(text, &commands))
        return false;
    tu_stage **made = tu_alloc(commands.count, sizeof(tu_stage *));
    if (!made)
        return false;
    for (size_t i = 0; i < commands.count; i++) {
        made[i] = make_stage(&commands.items[i], find, outer);
        if (!made[i])
            return false;
    }
    *stages = (tu_stages){made, commands.count};
    return true;
}
