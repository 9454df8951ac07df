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

struct ranked {
    uint64_t value;
    size_t position;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    return a->value != b->value ? CS_COMPARE(b->value, a->value) : CS_COMPARE(a->position, b->position);
}

void cs_sort_largest_first(void *items, size_t count, size_t size, size_t offset)
{
    if (count < 2)
        return;
    struct ranked *order = cs_alloc(count, sizeof *order);
    char *before = memcpy(cs_alloc(count, size), items, count * size);
    for (size_t i = 0; i < count; i++) {
        memcpy(&order[i].value, before + i * size + offset, sizeof order->value);
        order[i].position = i;
    }
    qsort(order, count, sizeof *order, compare_ranked);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * size, before + order[i].position * size, size);
    free(order);
    free(before);
}
