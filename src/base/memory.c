#include "base/memory.h"

#include <stdio.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("coldspot: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *cs_alloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *cs_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

char *cs_copy(const char *text)
{
    return checked(strdup(text));
}

char *cs_vformat(const char *format, va_list arguments)
{
    char *text;

    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *cs_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = cs_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void cs_append(char **text, const char *format, ...)
{
    size_t length = *text ? strlen(*text) : 0;
    va_list arguments;

    va_start(arguments, format);
    char *more = cs_vformat(format, arguments);
    va_end(arguments);
    *text = cs_resize(*text, length + strlen(more) + 1, 1);
    memcpy(*text + length, more, strlen(more) + 1);
    free(more);
}

void *cs_vector_grow(void *items, size_t *capacity, size_t count, size_t size)
{
    if (!items || count == *capacity) {
        *capacity = MAX(2 * count, 4);
        items = cs_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
