#include "run/main.h"
#include "tool/registry.h"

int main(int argc, char **argv)
{
    return tu_main(&tu_tresample_tool, argc, argv);
}
