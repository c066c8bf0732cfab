/* For LD_PRELOAD with glibc: of the allocations that a program makes itself, the one whose number,
 * from 1, is in REFUSED_ALLOCATION fails. A program that makes fewer exits with 77. */
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_TOO_FEW = 77 };

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static atomic_long countdown;
static uintptr_t program_start;
static uintptr_t program_end;

/* The first object is the program. */
static int find_program(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            program_start = object->dlpi_addr + segment->p_vaddr;
            program_end = program_start + segment->p_memsz;
        }
    }
    return 1;
}

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("REFUSED_ALLOCATION");
    countdown = number ? strtol(number, NULL, 10) : 0;
    dl_iterate_phdr(find_program, NULL);
}

__attribute__((destructor)) static void finish(void)
{
    if (countdown > 0)
        _exit(STATUS_TOO_FEW);
}

static bool refuses(const void *caller)
{
    if ((uintptr_t)caller < program_start || (uintptr_t)caller >= program_end || --countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : real_realloc(ptr, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    void *memory = refuses(__builtin_return_address(0)) ? NULL : real_memalign(alignment, size);
    if (memory)
        *memptr = memory;
    return memory ? 0 : ENOMEM;
}

char *strdup(const char *s)
{
    const size_t size = strlen(s) + 1;
    char *copy = refuses(__builtin_return_address(0)) ? NULL : real_malloc(size);
    return copy ? memcpy(copy, s, size) : NULL;
}
