#include "tool/feed.h"

#include <string.h>

#include "format/onnx/tensor.h"
#include "op/cast.h"

typedef struct {
    tu_operand operand;
    bool is_param; /* For a weight: a parameter stands in for it. */

    /* That parameter at the start, if it has another type, and in the model's type. As long as it
     * stays the same, the model is given the same tensor, and can keep what it prepares. */
    tu_tensor *param;
    tu_tensor *converted;
} supply;

struct tu_feed {
    const tu_graph *graph;
    supply *supplies;   /* For each source. */
    size_t open_inputs; /* Those that are read, and have no operand. */
};

static const tu_graph_source *source_named(const tu_graph *graph, const char *name, size_t length)
{
    for (size_t i = 0; i < graph->sources.count; i++) {
        const char *own = graph->sources.items[i].name;
        if (strncmp(own, name, length) == 0 && own[length] == '\0')
            return &graph->sources.items[i];
    }
    return NULL;
}

static const char *input_names(const tu_graph *graph)
{
    tu_text *names = tu_text_new();
    for (size_t i = 0; names && i < graph->sources.count; i++) {
        if (!graph->sources.items[i].weight)
            tu_text_printf(names, "%s%.80s", names->length ? ", " : "",
                           graph->sources.items[i].name);
    }
    return names && names->length && !names->failed ? names->data : "none";
}

/* A number on the command line is meant as it is written, so it may become a float. */
static bool convert_literal(const tu_graph_source *source, tu_operand *operand)
{
    const tu_onnx_type *type =
        source->port->type ? tu_onnx_type_numbered(source->port->type) : NULL;
    if (operand->tensor && type && tu_is_inexact(type->dtype))
        return (operand->tensor = tu_convert(operand->tensor, type->dtype));
    return true;
}

static bool take_operand(tu_feed *feed, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return tu_fail_usage("'%s' is not NAME=OPERAND", text);
    const tu_graph_source *source = source_named(feed->graph, text, (size_t)(equals - text));
    if (!source || !source->port)
        return tu_fail_usage("the model has no input %.*s; it has %s", (int)(equals - text), text,
                             input_names(feed->graph));
    tu_operand *operand = &feed->supplies[source - feed->graph->sources.items].operand;
    return tu_operand_parse(equals + 1, operand) && convert_literal(source, operand) &&
           tu_operand_load(operand);
}

static bool supply_weight(supply *own, const tu_call *call, const tu_graph *graph,
                          const tu_graph_source *source)
{
    tu_tensor *param = tu_call_param(call, source->name);
    own->is_param = param;
    if (!param)
        return tu_source_load(graph, source);
    tu_tensor *converted = tu_as_source(source, param);
    if (converted != param)
        *own = (supply){own->operand, true, tu_adopt(tu_retain(param)), converted};
    return converted || tu_fail_in("the parameter %.200s", source->name);
}

const tu_feed *tu_feed_new(tu_stage *stage, const tu_graph *graph, const tu_words *inputs)
{
    const tu_call call = tu_stage_call(stage);
    tu_feed *feed = tu_alloc(1, sizeof *feed);
    if (!feed || !(feed->supplies = tu_alloc(graph->sources.count, sizeof(supply))))
        return NULL;
    feed->graph = graph;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!take_operand(feed, inputs->items[i]))
            return tu_fail_in_null("--input");
    }
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (!tu_source_is_read(graph, source))
            continue;
        feed->open_inputs += !source->weight && !feed->supplies[i].operand.text;
        if (source->weight && !supply_weight(&feed->supplies[i], &call, graph, source))
            return NULL;
    }
    return feed;
}

static bool is_operand(const tu_words *inputs, const char *name)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const char *equals = strchr(inputs->items[i], '=');
        if (equals && equals[1] == '@' && strcmp(equals + 2, name) == 0)
            return true;
    }
    return false;
}

/* A misspelt name would leave the old weight in place, and nothing would show it. */
bool tu_check_params_fit(const tu_stage *stage, const tu_graph *graph, const tu_words *inputs)
{
    TU_SCOPE;
    const tu_field *fields = stage->params->fields.items;
    bool *is_source = tu_alloc(stage->params->fields.count, sizeof *is_source);
    if (!is_source)
        return false;
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_field *param = tu_record_field(stage->params, graph->sources.items[i].name);
        if (param)
            is_source[param - fields] = true;
    }
    for (size_t i = 0; i < stage->params->fields.count; i++) {
        const char *name = fields[i].name;
        if (strncmp(name, "opt/", strlen("opt/")) != 0 && !is_source[i] &&
            !is_operand(inputs, name))
            return tu_fail_usage("-p: the model has no weight or input %.200s; --info -v lists "
                                 "them, and tfield --drop leaves one out",
                                 name);
    }
    return true;
}

/* -f names the field for a lone input, whatever that is called. */
static bool find_source(const tu_feed *feed, const tu_call *call, const tu_record *record,
                        size_t index, tu_tensor **tensor)
{
    const tu_graph_source *source = &feed->graph->sources.items[index];
    const supply *own = &feed->supplies[index];
    if (own->operand.text)
        return tu_operand_get(call, record, &own->operand, tensor);
    if (!source->weight && feed->open_inputs == 1 && call->stage->common.fields.count > 0)
        return true;
    *tensor = source->port ? tu_record_get(record, source->name) : NULL;
    if (!*tensor && (own->is_param || !source->weight))
        *tensor = tu_call_param(call, source->name);
    if (*tensor && *tensor == own->param)
        *tensor = own->converted;
    return true;
}

static bool fail_lacking(const char *name)
{
    return tu_fail("nothing gives the input %.200s; it needs a field or a parameter of that name, "
                   "or --input %.200s=OPERAND",
                   name, name);
}

static bool give_main_field(const tu_feed *feed, const tu_call *call, const tu_record *record,
                            size_t index, tu_tensor **sources)
{
    const char *name = feed->graph->sources.items[index].name;
    tu_words fields;
    if (!tu_call_fields(call, record, &fields))
        return call->stage->common.fields.count == 0 && fail_lacking(name);
    if (fields.count > 1)
        return tu_fail_usage("-f chooses %zu fields for the one input %.200s", fields.count, name);
    tu_tensor *tensor = tu_record_get(record, fields.items[0]);
    for (size_t i = 0; call->stage->common.fields.count == 0 && i < feed->graph->sources.count;
         i++) {
        if (sources[i] == tensor)
            return fail_lacking(name);
    }
    sources[index] = tensor;
    return true;
}

tu_tensor **tu_feed_record(const tu_feed *feed, const tu_call *call, const tu_record *record)
{
    const tu_graph *graph = feed->graph;
    tu_tensor **sources = tu_alloc(graph->sources.count, sizeof(tu_tensor *));
    size_t left = 0;
    size_t last_left = 0;
    for (size_t i = 0; sources && i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (!tu_source_is_read(graph, source))
            continue;
        if (!find_source(feed, call, record, i, &sources[i]))
            return NULL;
        if (!sources[i] && !source->weight) {
            left++;
            last_left = i;
        }
    }
    if (left > 1)
        fail_lacking(graph->sources.items[last_left].name);
    return left == 0 || (left == 1 && give_main_field(feed, call, record, last_left, sources))
               ? sources
               : NULL;
}
