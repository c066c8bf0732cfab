#include "tool/registry.h"

#include <string.h>

const tu_tool *const tu_tools[] = {
#define TU_TOOL(name) &tu_##name##_tool,
#include "tool/tools.def"
    NULL};

const tu_tool *tu_tool_named(const char *name)
{
    const char *slash = strrchr(name, '/');
    for (const tu_tool *const *tool = tu_tools; *tool; tool++) {
        if (strcmp((*tool)->name, slash ? slash + 1 : name) == 0)
            return *tool;
    }
    return tu_fail_usage_null("'%s' is not a tool of tensorutils, and a pipeline runs no others",
                              name);
}
