/* The files that list classes. */
#include <string.h>

#include "dataset/classes.h"
#include "io/paths.h"
#include "io/text_file.h"
#include "io/unicode.h"

static tu_classes *from_lines(char *text)
{
    tu_classes *classes = tu_classes_new();
    for (const char *line = NULL; classes && (line = tu_next_line(&text));) {
        if (*line && !tu_classes_add(classes, line, TU_NO_CLASS_ID))
            return NULL;
    }
    return classes;
}

/* A number that the map leaves out, or leaves empty, is its own name. */
static bool add_numbered(tu_classes *classes, const tu_tree *map)
{
    tu_classes *given = tu_classes_new();
    if (!given)
        return false;
    TU_EACH_CHILD(entry, map)
    {
        int64_t number = 0;
        if (!tu_parse_int(entry->name, &number) || number < 0 ||
            tu_classes_find_id(given, number) >= 0)
            return tu_fail("'%s' is not a new class number", entry->name) ||
                   (entry->line > 0 && tu_fail_in("line %u", entry->line));
        if (!tu_classes_add(given, *entry->text ? entry->text : entry->name, number))
            return false;
    }
    given = tu_classes_by_id(given);
    for (size_t i = 0; given && i < given->list.count; i++) {
        if (!tu_classes_extend(classes, given->list.items[i].id) ||
            !tu_classes_add(classes, given->list.items[i].name, TU_NO_CLASS_ID))
            return false;
    }
    return given;
}

tu_classes *tu_classes_from_yaml(const tu_tree *names)
{
    if (!names || (names->kind != TU_TREE_LIST && names->kind != TU_TREE_MAP))
        return tu_fail_null("it has no list of names");
    tu_classes *classes = tu_classes_new();
    if (!classes || names->kind == TU_TREE_MAP)
        return classes && add_numbered(classes, names) ? classes : NULL;
    TU_EACH_CHILD(entry, names)
    {
        if (!tu_classes_add(classes, entry->text, TU_NO_CLASS_ID))
            return NULL;
    }
    return classes;
}

/* A model's config.json from Hugging Face. */
static tu_classes *from_config(const char *text)
{
    const tu_tree *config = tu_tree_from_json(tu_string_bytes(text));
    const tu_tree *names = tu_tree_get(config, "id2label");
    if (config && !names)
        return tu_fail_null("it has no id2label");
    return config ? tu_classes_from_yaml(names) : NULL;
}

/* Label maps are in the text form of protocol buffers. */
typedef struct {
    const char *at;
    int line;
    tu_dict *aliases;
} scanner;

static char unescape(scanner *scan)
{
    static const char letters[] = "nrt";
    const char *letter = strchr(letters, *scan->at);
    if (letter) {
        scan->at++;
        return "\n\r\t"[letter - letters];
    }
    int value = 0;
    int digits = 0;
    for (; digits < 3 && *scan->at >= '0' && *scan->at <= '7'; digits++)
        value = value * 8 + (*scan->at++ - '0');
    return (char)(digits ? value : *scan->at++);
}

static const char *scan_string(scanner *scan)
{
    const char quote = *scan->at++;
    tu_text *text = tu_text_new();
    while (text && *scan->at != quote) {
        if (!*scan->at || *scan->at == '\n')
            return tu_fail_null("a quote is not closed");
        char byte = *scan->at++;
        if (byte == '\\' && *scan->at)
            byte = unescape(scan);
        tu_text_add(text, &byte, 1);
    }
    scan->at++;
    return text ? tu_text_string(text) : NULL;
}

/* Passes blanks, comments and separators, and gives the character that follows. */
static char peek(scanner *scan)
{
    for (;; scan->at++) {
        if (*scan->at == '#')
            scan->at += strcspn(scan->at, "\n");
        if (!*scan->at || !strchr(" \t\n:,;", *scan->at))
            return *scan->at;
        scan->line += *scan->at == '\n';
    }
}

static const char *scan_word(scanner *scan)
{
    const char first = peek(scan);
    if (first == '"' || first == '\'')
        return scan_string(scan);
    const size_t length = strcspn(scan->at, " \t\n:,;#{}");
    scan->at += length;
    return length ? tu_copy_string(scan->at - length, length) : tu_fail_null("a word is missing");
}

/* Reads a message after its opening brace. Without `classes` it is one inside an item. */
static bool scan_item(scanner *scan, tu_classes *classes, int depth)
{
    enum { NAME, DISPLAY_NAME, ID, FIELDS, MOST_DEPTH = 20 };
    const char *values[FIELDS] = {0};
    if (depth > MOST_DEPTH)
        return tu_fail("it is nested more than %d deep", MOST_DEPTH);
    while (peek(scan) != '}') {
        const char *field = scan_word(scan);
        if (field && peek(scan) == '{') {
            scan->at++;
            if (!scan_item(scan, NULL, depth + 1))
                return false;
            continue;
        }
        const char *value = field ? scan_word(scan) : NULL;
        if (!value)
            return false;
        const int which = tu_choice_index("name|display_name|id", field);
        if (which >= 0)
            values[which] = value;
    }
    scan->at++;
    int64_t id = 0;
    const char *name = values[DISPLAY_NAME] ? values[DISPLAY_NAME] : values[NAME];
    return !classes ||
           (tu_field_int(values[ID], "an item's id", &id) &&
            tu_classes_add(classes, name ? name : values[ID], id) &&
            (!values[NAME] || tu_dict_put(scan->aliases, values[NAME], strlen(values[NAME]), id)));
}

static tu_classes *from_label_map(const char *text)
{
    scanner scan = {text, 1, tu_dict_new()};
    tu_classes *classes = scan.aliases ? tu_classes_new() : NULL;
    while (classes && peek(&scan)) {
        if (!scan_word(&scan) || peek(&scan) != '{')
            return tu_fail_null("line %d: 'item {' was expected", scan.line);
        scan.at++;
        if (!scan_item(&scan, classes, 0))
            return tu_fail_in_null("line %d", scan.line);
    }
    classes = tu_classes_by_id(classes);
    if (classes)
        classes->aliases = tu_retain(scan.aliases);
    return classes;
}

tu_classes *tu_classes_load(const char *path)
{
    if (!path)
        return NULL;
    tu_classes *classes = NULL;
    if (tu_has_extension(path, "yaml|yml")) {
        const tu_tree *document = tu_tree_from_yaml(path);
        if (!document)
            return NULL;
        classes = tu_classes_from_yaml(tu_tree_get(document, "names"));
    } else {
        char *text = tu_read_text(path);
        if (!text)
            return NULL;
        classes = tu_has_extension(path, "pbtxt")  ? from_label_map(text)
                  : tu_has_extension(path, "json") ? from_config(text)
                                                   : from_lines(text);
    }
    return classes ? classes : tu_fail_in_null("%s", path);
}
