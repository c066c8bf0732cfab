/* replay TARGET FILE...: gives a fuzz target each file, whole and cut at every length, and prints
 * whether the whole was accepted. The paths are absolute. Alone, it lists the targets. */
#include "../fuzz/targets.inc"

/* Not tu_read_file, which would unzip it. */
static tu_bytes read_input(const char *path)
{
    static unsigned char data[1 << 16];
    FILE *file = fopen(path, "rb");
    require(file, "the input can be opened");
    const size_t size = fread(data, 1, sizeof data, file);
    require(feof(file), "the input is small");
    fclose(file);
    return (tu_bytes){data, size};
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        for (size_t i = 0; i < TU_COUNT(targets); i++)
            puts(targets[i].name);
        return 0;
    }
    const fuzz_target *target = target_named(argv[1]);
    require(target, "the first argument names a target");
    enter_scratch_folder();
    for (int i = 2; i < argc; i++) {
        const tu_bytes whole = read_input(argv[i]);
        const bool ok = run_target(target, whole);
        printf("%s: %s\n", argv[i], ok ? "accepted" : tu_last_error()->message);
        fflush(stdout);
        for (size_t size = 0; size < whole.size; size++)
            run_target(target, (tu_bytes){whole.data, size});
    }
    return 0;
}
